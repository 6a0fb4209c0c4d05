"""The one type that every model has."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from galpi.bulkheads import Bulkhead
from galpi.errors import InputError, ModelError
from galpi.messages.formats.chat import is_refusal
from galpi.messages.formats.request import Target, write_request
from galpi.messages.message import Message
from galpi.messages.model_traits import UNNAMED, ModelTraits, traits_of
from galpi.messages.reading import read_messages

BACKGROUND_SECONDS = 300.0  # enough for a local model with no GPU


class Prompt(Protocol):
    """What a model is sent. `to` gives it in a wire format, as `Context.to` does."""

    def to(self, format: str, *, model: str | None = None) -> Any: ...


# Takes a prompt, and whether to stream. Yields any pieces of text, and last the whole answer.
Answering = Callable[[Prompt, bool], Generator[str | Message, None, None]]


class Model(Struct, frozen=True):
    """A provider's client, a LangChain model or a user's function, behind one interface."""

    answer: Answering
    traits: ModelTraits = UNNAMED
    close: Callable[[], object] = lambda: None

    def __call__(self, messages: Sequence[Any]) -> Message:
        """The answer to plain messages. One that is cut off or refused is marked `interrupted`."""
        *_, answer = self.answer(_MessagePrompt(read_messages(messages)), False)
        assert isinstance(answer, Message)
        return replace(answer, interrupted=True) if is_refusal(answer) else answer


def with_time_limit(model: Model) -> Model:
    """The model for background work: a call that takes too long raises `TimeoutError`."""
    bulkhead = Bulkhead()

    def answer(prompt: Prompt, stream: bool) -> Generator[str | Message, None, None]:
        yield from bulkhead.call(lambda: list(model.answer(prompt, stream)), BACKGROUND_SECONDS)

    return replace(model, answer=answer)


class _MessagePrompt(Struct):
    """A prompt made of plain messages, for galpi's own requests such as summaries."""

    messages: list[Message]

    def to(self, format: str, *, model: str | None = None) -> Any:
        system = "\n\n".join(message.text for message in self.messages if message.role == "system")
        dialogue = [message for message in self.messages if message.role != "system"]
        return write_request(format, system, dialogue, (), Target(traits_of(model), history_repeats=False))


def read_answer(result: object) -> Message:
    """What a model returned as one assistant message. Anything else is a `ModelError`."""
    try:
        messages = read_messages("" if result is None else result, "assistant")
    except InputError as error:
        raise ModelError(f"The model's answer cannot be used. {error}") from error
    if len(messages) != 1 or messages[0].role != "assistant":
        raise ModelError("The model must answer with a string or with one assistant message.")
    return messages[0]
