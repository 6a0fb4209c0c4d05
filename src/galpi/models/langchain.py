"""A LangChain chat model."""

from collections.abc import Generator
from typing import Any, Protocol, runtime_checkable

from galpi.errors import ModelError
from galpi.messages.formats.caching import lengthen_lifetimes
from galpi.messages.formats.request import ONLY_MARKED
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
    name = next((name for name in names if isinstance(name, str) and name), "")
    inner = getattr(model, "bound", model)
    return f"ollama:{name}" if type(inner).__name__ == "ChatOllama" else name


def with_cache_options(model: object, messages: list[Any], options: Json) -> Json:
    """The options for a call with these marked messages, whose marks are made to agree with them."""
    own = getattr(model, "model_kwargs", None) or {}
    lengthen_lifetimes(own | options | {"messages": list(map(vars, messages))})
    takes_breakpoints = traits_of(name_of(model)).cache_field == "prompt_cache_breakpoint"
    is_unset = getattr(model, "prompt_cache_options", ...) is None and "prompt_cache_options" not in own
    return (
        {"prompt_cache_options": dict(ONLY_MARKED)} | options if takes_breakpoints and is_unset else options
    )


def langchain_model(model: Any, options: Json) -> Model:
    """A model that calls a LangChain one."""
    name = name_of(model)

    def answer(prompt: Prompt, stream: bool) -> Generator[str | Message, None, None]:
        tools = prompt.to("chat", model=name).get("tools")
        bound = model.bind_tools(tools) if tools else model
        messages = prompt.to("langchain", model=name)
        settings = with_cache_options(model, messages, options)
        if not stream:
            yield read_answer(bound.invoke(messages, **settings))
            return
        chunks = []
        for chunk in bound.stream(messages, **settings):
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
