"""What a model call is sent."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, overload

from msgspec import Struct
from msgspec.structs import replace

from galpi.context.compaction import ToolLoop
from galpi.context.reasoning import UNREPEATABLE
from galpi.context.trace import RowContent, StoredTrace, Trace, explain
from galpi.errors import BudgetError
from galpi.messages.formats.request import Target, write_request
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import traits_of


class ContextPrefix(Struct):
    """A context up to and including its question. It changes only when the tool loop needs more room."""

    system: str
    tools: Sequence[Json]
    messages: list[Message]
    tokens: int
    stored_trace: StoredTrace
    row_contents: list[RowContent]  # one for each row of the trace
    fingerprint: int  # stored with any reasoning that the model produces after it
    target: Target
    loop: ToolLoop
    stretches: bool  # no budget was set, so the loop has a room of its own
    shared_room: int  # what history and the loop had to share
    loop_room: int  # of that, what was kept for the loop

    def suits(self, calls: Sequence[Message]) -> bool:
        """Whether this is the prefix that would be built for these running calls and results."""
        self.loop.follow(calls)
        return self.stretches or self.loop.share_of(self.shared_room) == self.loop_room

    def completed(self, calls: Sequence[Message]) -> "Context":
        """The context with the running calls and results, compacted if need be."""
        trace = self.stored_trace
        if not calls:
            return Context(self, self.messages, self.tokens, trace, self.row_contents)

        self.loop.follow(calls)
        sent = self.loop.under_ceiling() if self.stretches else self.loop.within(trace.budget - self.tokens)
        if sent is None:
            minimum = self.tokens + self.loop.least
            raise BudgetError(minimum, trace.budget, "this turn's latest tool calls and all before them")

        if not sent.repeatable:
            self.fingerprint = UNREPEATABLE
        dialogue = [*self.messages[:-1], sent.after(self.messages[-1]), *sent.messages]
        rows = [row for row, _ in sent.rows]
        tokens = self.tokens + sum(row.tokens for row in rows)
        unabridged = trace.unabridged + self.loop.tokens
        trace = StoredTrace(
            max(trace.budget, tokens), unabridged, [*trace.rows, *rows], trace.notes, trace.rendering
        )
        contents = [*self.row_contents, *(content for _, content in sent.rows)]
        return Context(self, dialogue, tokens, trace, contents)


class Context:
    """Messages that fit a budget and suit every provider. `tokens` is an upper bound on their cost."""

    def __init__(
        self,
        prefix: ContextPrefix,
        dialogue: list[Message],
        tokens: int,
        stored_trace: StoredTrace,
        row_contents: list[RowContent],
    ) -> None:
        self.tokens = tokens
        self.stored_trace = stored_trace
        self.explain: Callable[[], Trace] | None = None  # for `fit`, whose trace may need more work
        self._row_contents = row_contents
        self.target = prefix.target
        self._prefix = prefix
        self._dialogue = dialogue
        self._messages: list[Json] | None = None

    @property
    def messages(self) -> list[Any]:
        """OpenAI Chat dicts: the `messages` of `to("chat")`."""
        if self._messages is None:
            self._messages = self.to("chat")["messages"]
        return self._messages

    @property
    def unwritten(self) -> list[Message]:
        """For a format of your own: the messages, neither merged nor repaired. Do not change them."""
        system = [Message("system", self._prefix.system)] if self._prefix.system else []
        return [*system, *self._dialogue]

    @cached_property
    def trace(self) -> Trace:
        """What went in, what stayed out, and why."""
        if self.explain:
            return self.explain()
        return explain(self.stored_trace, self._row_contents, self.to("chat")["messages"])

    @overload
    def to(self, format: Literal["langchain"], *, model: str | None = None) -> list[Any]: ...  # type: ignore[overload-overlap]
    @overload
    def to(self, format: str, *, model: str | None = None) -> Json: ...
    def to(self, format: str, *, model: str | None = None) -> Any:
        """Keyword arguments for an SDK call, tools included: "chat", "responses" or "anthropic".

        "langchain" gives a list of LangChain messages. `model` names the model that gets them, for its
        cache marks, if the turn has not named it.
        """
        prefix = self._prefix
        target = self.target if model is None else replace(self.target, model=traits_of(model))
        return write_request(format, prefix.system, self._dialogue, prefix.tools, target)

    def __repr__(self) -> str:
        return f"<Context: {self.tokens} of {self.stored_trace.budget} tokens>"
