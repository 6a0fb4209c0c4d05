"""What a model call is sent."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, overload

from msgspec import Struct

from galpi.context.shortening import is_result, possible_saving, shortened
from galpi.context.trace import Reason, RowContent, StoredTrace, Trace, TraceRow, explain
from galpi.context.turns import sending_cost
from galpi.errors import BudgetError, InputError
from galpi.messages.formats import anthropic, chat, langchain, responses
from galpi.messages.message import Json, Message
from galpi.messages.tokenizer import Tokenizer

WRITERS = {
    "chat": chat.write,
    "openai": chat.write,
    "responses": responses.write,
    "anthropic": anthropic.write,
}


class ContextPrefix(Struct):
    """A context up to and including its question. It does not change while the turn runs."""

    system: str
    tools: Sequence[Json]
    messages: list[Message]
    tokens: int
    stored_trace: StoredTrace
    sources: list[RowContent]
    fingerprint: int  # for reasoning that is produced after it

    def completed(self, calls: Sequence[Message], tokenizer: Tokenizer) -> "Context":
        """The context with the running calls and results, the results shortened if need be."""
        if not calls:
            return Context(self, [], self.tokens, self.stored_trace, self.sources)
        needed = sending_cost(calls, tokenizer)
        excess = self.tokens + needed - self.stored_trace.budget
        sent = shortened(calls, excess, tokenizer, is_result) if excess > 0 else calls
        if sent is None:
            least = self.tokens + needed - possible_saving(calls, tokenizer, is_result)
            raise BudgetError(least, self.stored_trace.budget, "this turn's tool calls and all before them")
        piece = TraceRow(
            Reason.CALLS_SHORTENED if excess > 0 else Reason.CALLS,
            sending_cost(sent, tokenizer),
            count=len(calls),
        )
        sheet = StoredTrace(
            self.stored_trace.budget,
            self.stored_trace.unabridged + needed,
            [*self.stored_trace.rows, piece],
            self.stored_trace.notes,
        )
        return Context(self, sent, self.tokens + piece.tokens, sheet, [*self.sources, RowContent(calls)])


class Context:
    """Messages that fit a budget and suit every provider. `tokens` is an upper bound on their cost."""

    def __init__(
        self,
        frame: ContextPrefix,
        calls: Sequence[Message],
        tokens: int,
        sheet: StoredTrace,
        sources: list[RowContent],
    ) -> None:
        self.tokens = tokens
        self.stored_trace = sheet
        self.explain: Callable[[], Trace] = lambda: explain(sheet, sources)
        self._frame, self._dialogue = frame, [*frame.messages, *calls]
        self._messages: list[Json] | None = None

    @property
    def messages(self) -> list[Any]:
        """Plain OpenAI Chat dicts."""
        if self._messages is None:
            self._messages = chat.write_messages(self._frame.system, self._dialogue)
        return self._messages

    @property
    def unwritten(self) -> list[Message]:
        """For a format of your own: the messages, neither merged nor repaired. Do not change them."""
        system = [Message("system", self._frame.system)] if self._frame.system else []
        return [*system, *self._dialogue]

    @cached_property
    def trace(self) -> Trace:
        """What went in, what stayed out, and why."""
        return self.explain()

    @overload
    def to(self, format: Literal["langchain"]) -> list[Any]: ...  # type: ignore[overload-overlap]
    @overload
    def to(self, format: str) -> Json: ...
    def to(self, format: str) -> Json | list[Any]:
        """Keyword arguments for an SDK call, tools included: "chat", "responses" or "anthropic".

        "langchain" gives a list of LangChain messages.
        """
        if format == "langchain":
            return langchain.write(self._frame.system, self._dialogue)
        if format not in WRITERS:
            raise InputError(f"There is no format {format!r}. Choose from {', '.join(WRITERS)}, langchain.")
        return WRITERS[format](self._frame.system, self._dialogue, self._frame.tools)

    def __repr__(self) -> str:
        return f"<Context: {self.tokens} of {self.stored_trace.budget} tokens>"
