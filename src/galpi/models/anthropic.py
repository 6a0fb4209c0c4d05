"""Anthropic's Messages API."""

from collections.abc import Generator

from galpi.errors import InputError, ModelError
from galpi.extras import needs_extra
from galpi.messages.formats.request import with_options
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import traits_of
from galpi.models.model import Model, Prompt, read_answer
from galpi.models.options import client_options, request_options

DEFAULT_MAX_TOKENS = 4_096  # the API requires a value


def anthropic_model(name: str, options: Json) -> Model:
    """A model that calls Anthropic through its SDK."""
    with needs_extra("anthropic"):
        import anthropic
    client = anthropic.Anthropic(**client_options(options))
    traits = traits_of(f"anthropic:{name}")
    fixed: Json = {"max_tokens": DEFAULT_MAX_TOKENS, **options, "model": name}

    def answer(prompt: Prompt, stream: bool) -> Generator[str | Message, None, None]:
        request = request_options(with_options(prompt.to("anthropic"), fixed, traits), client.messages.create)
        try:
            if not stream:
                yield read_answer(client.messages.create(**request))
                return
            with client.messages.stream(**request) as events:
                yield from events.text_stream
                final = events.get_final_message()
        except TypeError as error:
            if client.api_key or client.auth_token:
                raise
            raise InputError(
                "There is no API key. Set ANTHROPIC_API_KEY, or pass the option api_key."
            ) from error
        if final.stop_reason is None:
            raise ModelError("The model's stream ended before its answer did.")
        yield read_answer(final)

    return Model(answer, traits, client.close)
