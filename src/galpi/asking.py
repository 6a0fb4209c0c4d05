"""A whole turn through the model."""

from collections.abc import AsyncGenerator, Generator, Set
from contextlib import aclosing, closing

from galpi.errors import ModelError
from galpi.messages.message import Message
from galpi.models.model import Model
from galpi.tools.memory_tools import MemoryTools
from galpi.turn import Turn

MOST_ROUNDS = 16  # of calls to memory tools, in one turn
_ENOUGH = "Error: No more memory tools can be run in this turn. Answer with what you have."


class ModelTurn:
    """Runs a turn through the Memory's model, for `ask` and `stream`.

    It yields the answer's text: piece by piece when streaming, or else whole, once it is stored.
    """

    def __init__(self, turn: Turn, model: Model, stream: bool, tools: MemoryTools, offered: Set[str]) -> None:
        self._turn = turn
        self._model = model
        self._stream = stream
        self._tools = tools
        self._offered = offered  # the names of the memory tools that the caller gave the model
        self._rounds = 0
        self._answer: Message | None = None
        self._streamed = False

    def pieces(self) -> Generator[str, None, None]:
        with self._turn as turn:
            while not turn.answer:
                with closing(self._model.answer(turn.context, self._stream)) as items:
                    yield from filter(None, map(self._take, items))
                self._go_on()
        if rest := self._rest():
            yield rest

    async def apieces(self) -> AsyncGenerator[str, None]:
        from galpi.threads import in_model_threads, in_thread

        async with self._turn as turn:
            while not turn.answer:
                async with aclosing(
                    in_model_threads(self._model.answer(turn.context, self._stream))
                ) as items:
                    async for item in items:
                        if piece := self._take(item):
                            yield piece
                await in_thread(self._go_on)
        if rest := self._rest():
            yield rest

    def _go_on(self) -> None:
        """Run the answer's calls if all are to memory tools. Any other answer ends the turn."""
        calls = self._answer.tool_calls if self._answer else ()
        if not calls or any(call.name not in self._offered for call in calls):
            self._turn.reply(self._answer)
            return
        self._rounds += 1
        if self._rounds > MOST_ROUNDS + 1:
            raise ModelError(f"The model still called memory tools after {MOST_ROUNDS} rounds of them.")
        self._turn.add(self._answer)
        for call in calls:
            if self._rounds > MOST_ROUNDS:
                self._turn.add(Message("tool", _ENOUGH, tool_call_id=call.id, is_error=True))
            else:
                self._turn.add(self._tools.run(call))
        self._answer = None
        self._streamed = False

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
