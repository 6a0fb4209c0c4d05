"""A user's function as a model."""

from collections.abc import AsyncIterable, Awaitable, Callable, Generator, Iterator
from typing import Any

from galpi.errors import ModelError
from galpi.messages.message import Json, Message
from galpi.models.model import Model, Prompt, read_answer


def function_model(function: Callable[..., Any], options: Json) -> Model:
    """A model that calls the function, which may be async and may yield its text in pieces."""

    def answer(prompt: Prompt, stream: bool) -> Generator[str | Message, None, None]:
        result = function(prompt.to("chat")["messages"], **options)
        if isinstance(result, Awaitable):
            from galpi.threads import awaited

            result = awaited(result)
        if isinstance(result, AsyncIterable | Iterator):
            pieces = []
            for piece in result if isinstance(result, Iterator) else _blocking(result):
                if not isinstance(piece, str):
                    raise ModelError(f"A model function must yield strings, not {type(piece).__name__}.")
                pieces.append(piece)
                yield piece
            result = "".join(pieces)
        yield read_answer(result)

    return Model(answer)


def _blocking(pieces: AsyncIterable[object]) -> Iterator[object]:
    """An async iterable as a plain iterator."""
    from galpi.threads import awaited

    iterator = aiter(pieces)
    end = object()
    while (piece := awaited(anext(iterator, end))) is not end:
        yield piece
