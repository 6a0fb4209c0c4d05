"""OpenAI, and every server that speaks its Chat Completions protocol."""

import os
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from galpi.errors import InputError
from galpi.extras import needs_extra
from galpi.messages.formats.request import with_options
from galpi.messages.limits import plain_data
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import traits_of
from galpi.models.chunks import StreamedAnswer
from galpi.models.model import Model, Prompt, read_answer
from galpi.models.options import client_options, request_options

if TYPE_CHECKING:
    from openai import OpenAI

PROVIDERS = ("openai", "ollama")


def openai_client(provider: str, options: Json) -> "OpenAI":
    """The SDK's client for OpenAI, for Ollama, or for the server at the option `base_url`."""
    with needs_extra("openai"):
        import openai
    settings = client_options(options)
    if provider == "ollama":
        settings.setdefault("base_url", _ollama_url(os.environ.get("OLLAMA_HOST") or "localhost"))
    if "base_url" in settings and urlsplit(str(settings["base_url"])).hostname != "api.openai.com":
        settings.setdefault("api_key", "none")  # or the SDK would send OPENAI_API_KEY to this other server
    try:
        return openai.OpenAI(**settings)
    except openai.OpenAIError as error:
        raise InputError("There is no API key. Set OPENAI_API_KEY, or pass the option api_key.") from error


def openai_model(provider: str, name: str, options: Json) -> Model:
    """A model that calls Chat Completions through OpenAI's SDK."""
    client = openai_client(provider, options)
    create: Callable[..., Any] = client.chat.completions.create
    traits = traits_of(f"ollama:{name}" if provider == "ollama" else name)
    fixed = options | {"model": name}

    def answer(prompt: Prompt, stream: bool) -> Generator[str | Message, None, None]:
        request = request_options(with_options(prompt.to("chat", model=name), fixed, traits), create)
        if not stream:
            yield read_answer(create(**request))
            return
        streamed = StreamedAnswer()
        with create(**request | {"stream": True}) as chunks:
            for chunk in chunks:
                if text := streamed.take(plain_data(chunk)):
                    yield text
        yield read_answer(streamed.choice())

    return Model(answer, traits, client.close)


def _ollama_url(host: str) -> str:
    """As Ollama reads OLLAMA_HOST: the port is 11434 unless a scheme or a port is given."""
    if "://" not in host:
        has_port = urlsplit("//" + host).port
        host = f"http://{host}" if has_port else f"http://{host}:11434"
    return host.rstrip("/").removesuffix("/v1") + "/v1"
