"""The one type that every model has."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

from msgspec import Struct

from galpi.errors import InputError, ModelError
from galpi.messages.formats import anthropic, chat, langchain
from galpi.messages.message import Message
from galpi.messages.reading import read_messages


class Prompt(Protocol):
    """What a model is sent. `to` gives it in a wire format, as `Context.to` does."""

    def to(self, format: str) -> Any: ...


# Takes a prompt, and whether to stream. Yields any pieces of text, and last the whole answer.
Answering = Callable[[Prompt, bool], Generator[str | Message, None, None]]


class Model(Struct, frozen=True):
    """A provider's client, a LangChain model or a user's function, behind one interface."""

    answer: Answering
    tokenizer: str | None = None  # if it is known
    close: Callable[[], object] = lambda: None

    def __call__(self, messages: Sequence[Any]) -> Message:
        """The answer to plain messages. One cut at its length limit is marked `interrupted`."""
        *_, answer = self.answer(_MessagePrompt(read_messages(messages)), False)
        assert isinstance(answer, Message)
        return answer


class _MessagePrompt(Struct):
    """A prompt made of plain messages, for galpi's own requests such as summaries."""

    messages: list[Message]

    def to(self, format: str) -> Any:
        system = "\n\n".join(message.text for message in self.messages if message.role == "system")
        dialogue = [message for message in self.messages if message.role != "system"]
        if format == "langchain":
            return langchain.write(system, dialogue)
        if format == "anthropic":
            return anthropic.write(system, dialogue, ())
        return chat.write(system, dialogue, ())


def read_answer(result: object) -> Message:
    """What a model returned as one assistant message. Anything else is a `ModelError`."""
    try:
        messages = read_messages("" if result is None else result, "assistant")
    except InputError as error:
        raise ModelError(f"The model's answer cannot be used. {error}") from error
    if len(messages) != 1 or messages[0].role != "assistant":
        raise ModelError("The model must answer with a string or with one assistant message.")
    return messages[0]
