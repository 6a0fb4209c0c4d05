"""A whole turn through the model."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing

from galpi.errors import ModelError
from galpi.messages.message import Message
from galpi.models.model import Model
from galpi.turn import Turn


class ModelTurn:
    """Runs a turn through the Memory's model, for `ask` and `stream`.

    It yields the answer's text: piece by piece when streaming, or else whole, once it is stored.
    """

    def __init__(self, turn: Turn, model: Model, stream: bool) -> None:
        self._turn = turn
        self._model = model
        self._stream = stream
        self._answer: Message | None = None
        self._streamed = False

    def pieces(self) -> Generator[str, None, None]:
        with self._turn as turn:
            if not turn.replayed:
                with closing(self._model.answer(turn.context, self._stream)) as items:
                    yield from filter(None, map(self._take, items))
                turn.reply(self._answer)
        if rest := self._rest():
            yield rest

    async def apieces(self) -> AsyncGenerator[str, None]:
        from galpi.threads import in_model_threads

        async with self._turn as turn:
            if not turn.replayed:
                async with aclosing(
                    in_model_threads(self._model.answer(turn.context, self._stream))
                ) as items:
                    async for item in items:
                        if piece := self._take(item):
                            yield piece
                await turn.areply(self._answer)
        if rest := self._rest():
            yield rest

    def _take(self, item: str | Message) -> str:
        """Note a piece or the whole answer, and return what the caller is to see of it now."""
        if isinstance(item, str):
            self._turn.write(item)
            self._streamed = self._streamed or (self._stream and bool(item))
            return item if self._stream else ""
        if not (item.text.strip() or item.tool_calls):
            raise ModelError("The model's answer was empty, so the turn was not stored.")
        self._answer = item
        return ""

    def _rest(self) -> str:
        """The answer's text, unless it was streamed."""
        # The stored answer may be masked, so the caller gets the model's own unless it is a replay.
        answer = self._turn.answer if self._turn.replayed else self._answer
        return answer.text if answer and not self._streamed else ""
