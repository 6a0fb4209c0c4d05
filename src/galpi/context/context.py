"""What a model call is sent."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, overload

from msgspec import Struct

from galpi.context.shortening import is_result, possible_saving, shorten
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
    row_contents: list[RowContent]  # one for each row of the trace
    fingerprint: int  # stored with any reasoning that the model produces after it

    def completed(self, calls: Sequence[Message], tokenizer: Tokenizer) -> "Context":
        """The context with the running calls and results, the results shortened if need be."""
        trace = self.stored_trace
        if not calls:
            return Context(self, [], self.tokens, trace, self.row_contents)

        needed = sending_cost(calls, tokenizer)
        excess = self.tokens + needed - trace.budget
        sent = shorten(calls, excess, tokenizer, is_result) if excess > 0 else calls
        if sent is None:
            minimum = self.tokens + needed - possible_saving(calls, tokenizer, is_result)
            raise BudgetError(minimum, trace.budget, "this turn's tool calls and all before them")

        reason = Reason.CALLS_SHORTENED if excess > 0 else Reason.CALLS
        row = TraceRow(reason, sending_cost(sent, tokenizer), count=len(calls))
        trace = StoredTrace(trace.budget, trace.unabridged + needed, [*trace.rows, row], trace.notes)
        return Context(self, sent, self.tokens + row.tokens, trace, [*self.row_contents, RowContent(calls)])


class Context:
    """Messages that fit a budget and suit every provider. `tokens` is an upper bound on their cost."""

    def __init__(
        self,
        prefix: ContextPrefix,
        calls: Sequence[Message],
        tokens: int,
        stored_trace: StoredTrace,
        row_contents: list[RowContent],
    ) -> None:
        self.tokens = tokens
        self.stored_trace = stored_trace
        self.explain: Callable[[], Trace] = lambda: explain(
            stored_trace, row_contents
        )  # `fit` may replace it
        self._prefix = prefix
        self._dialogue = [*prefix.messages, *calls]
        self._messages: list[Json] | None = None

    @property
    def messages(self) -> list[Any]:
        """Plain OpenAI Chat dicts."""
        if self._messages is None:
            self._messages = chat.write_messages(self._prefix.system, self._dialogue)
        return self._messages

    @property
    def unwritten(self) -> list[Message]:
        """For a format of your own: the messages, neither merged nor repaired. Do not change them."""
        system = [Message("system", self._prefix.system)] if self._prefix.system else []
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
            return langchain.write(self._prefix.system, self._dialogue)
        if format not in WRITERS:
            raise InputError(f"There is no format {format!r}. Choose from {', '.join(WRITERS)}, langchain.")
        return WRITERS[format](self._prefix.system, self._dialogue, self._prefix.tools)

    def __repr__(self) -> str:
        return f"<Context: {self.tokens} of {self.stored_trace.budget} tokens>"
