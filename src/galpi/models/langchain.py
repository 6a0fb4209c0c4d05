"""A LangChain chat model."""

from collections.abc import Generator
from typing import Any, Protocol, runtime_checkable

from galpi.errors import ModelError
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import traits_of
from galpi.models.model import Model, Prompt, read_answer


@runtime_checkable
class ChatModel(Protocol):
    """A LangChain chat model. Wrapped ones count too, as from `with_retry` or `with_fallbacks`."""

    def invoke(self, input: Any) -> Any: ...

    def stream(self, input: Any) -> Any: ...


def name_of(model: object) -> str:
    """The name of the provider's model inside a LangChain one. Empty if it shows none."""
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str) and name), "")


def langchain_model(model: Any, options: Json) -> Model:
    """A model that calls a LangChain one."""
    name = name_of(model)

    def answer(prompt: Prompt, stream: bool) -> Generator[str | Message, None, None]:
        tools = prompt.to("chat", model=name).get("tools")
        bound = model.bind_tools(tools) if tools else model
        messages = prompt.to("langchain", model=name)
        if not stream:
            yield read_answer(bound.invoke(messages, **options))
            return
        chunks = []
        for chunk in bound.stream(messages, **options):
            chunks.append(chunk)
            if text := str(getattr(chunk, "text", chunk)):
                yield text
        if not chunks:
            raise ModelError("The model's stream ended before its answer began.")
        yield read_answer(_joined(chunks))

    return Model(answer, traits_of(name))


def _joined(chunks: list[Any]) -> object:
    """Streamed chunks as one answer. LangChain's message chunks add up with `+`."""
    first, *rest = chunks
    if isinstance(first, str):
        return "".join(chunks)
    return first + rest if rest else first
