"""`fit`: a list of messages in, a context out, with no store."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from galpi.context.assembly import ESSENTIALS
from galpi.context.builder import ContextBuilder
from galpi.context.context import Context
from galpi.context.filters import Marks, Names, filtered, marks
from galpi.context.inputs import ContextInputs
from galpi.context.shortening import is_text, possible_saving, shortened
from galpi.context.trace import Reason, TraceRow
from galpi.context.turns import PastTurn, turns_backward, with_reasoning
from galpi.errors import BudgetError, GalpiError, InputError
from galpi.messages.cost import MESSAGE_FRAME, cost
from galpi.messages.formats.tools import read_tools
from galpi.messages.limits import checked_count, checked_text
from galpi.messages.message import Json, Message
from galpi.messages.reading import message_items, read_messages
from galpi.messages.tokenizer import Tokenizer, TokenizerChoice, tokenizer_for

TYPICAL_MESSAGE_BYTES = 130
GENEROUS_TOKEN_BYTES = 6
_NEVER_SYSTEM = ("human", "ai", "user", "assistant", "tool")
LEAST_PARTIAL_TOKENS = 4


def fit(
    messages: object,
    budget: int,
    *,
    system: str | None = None,
    tools: Iterable[object] | None = None,
    tokenizer: TokenizerChoice | None = None,
    keep: Literal["last", "first"] = "last",
    partial: bool = False,
    include_roles: Names = None,
    include_names: Names = None,
    include_ids: Names = None,
    exclude_roles: Names = None,
    exclude_names: Names = None,
    exclude_ids: Names = None,
) -> Context:
    """The last (or first) whole turns that fit the budget, with runs of one role merged.

    With `partial`, the turn at the edge is shortened instead of left out. A message passes the filters
    if it matches any `include_` given and no `exclude_`. Calls and their results go together.
    """
    checked_count(budget, "The budget", 1)
    if keep not in ("last", "first"):
        raise InputError(f'keep must be "last" or "first", not {keep!r}.')
    job = _Job(
        budget,
        None if system is None else checked_text(system, "system"),
        read_tools(tools),
        tokenizer_for(tokenizer),
        keep,
        partial,
        marks(include_roles, include_names, include_ids),
        marks(exclude_roles, exclude_names, exclude_ids),
    )
    items = message_items(messages)
    return (_from_the_end(items, job) if keep == "last" else None) or _fitted(items, job)[0]


class _Job(Struct, frozen=True):
    budget: int
    system: str | None
    tools: list[Json]
    tokenizer: Tokenizer
    keep: str
    partial: bool
    include: Marks
    exclude: Marks


def _from_the_end(items: list[Any], job: _Job) -> Context | None:
    """The same context from the list's end alone, if that overflows. The rest is read only for the trace."""
    length = _likely_to_overflow(items, job.budget) + 2
    if length * 2 > len(items):
        return None
    speakers = [item.get("role") if type(item) is dict else getattr(item, "type", None) for item in items]
    while length * 2 <= len(items):
        cut = next((n for n in range(len(items) - length, 0, -1) if speakers[n] in ("user", "human")), 0)
        maybe_system = [
            item for item, by in zip(items, speakers[:cut], strict=False) if by not in _NEVER_SYSTEM
        ]
        try:
            context, overflowed_at = _fitted(maybe_system + items[cut:], job)
        except GalpiError:
            return None  # the whole list gives the error its true figures
        if overflowed_at > len(maybe_system):
            context.explain = lambda: _fitted(items, job)[0].trace
            return context
        length *= 3
    return None


def _likely_to_overflow(items: list[Any], budget: int) -> int:
    """How many of the last items to read first. A guess that is too low costs only time."""
    for length, item in enumerate(reversed(items), 1):
        text = item.get("content") if type(item) is dict else getattr(item, "content", None)
        size = len(text.encode(errors="replace")) if type(text) is str else TYPICAL_MESSAGE_BYTES
        if (budget := budget - MESSAGE_FRAME - size // GENEROUS_TOKEN_BYTES) < 0:
            return length
    return len(items)


def _fitted(items: list[Any], job: _Job) -> tuple[Context, int]:
    """The context, and the position of the first turn that did not fit whole, or 0."""
    given, tokenizer = read_messages(items), job.tokenizer
    for position, message in enumerate(given, 1):  # `read_messages` made these, so no one else holds them
        force_setattr(message, "source_id", message.id)
        force_setattr(message, "nonce", "")
        force_setattr(message, "position", position)
        force_setattr(message, "tokens", cost(message, tokenizer))
        force_setattr(message, "tokenizer", tokenizer.name)
    passed = filtered(given, job.include, job.exclude) if job.include or job.exclude else given

    system = job.system
    if system is None:
        system = "\n\n".join(m.text for m in passed if m.role == "system" and m.text.strip())
    dialogue = [message for message in passed if message.role != "system"]
    start = _running_start(dialogue) if job.keep == "last" else len(dialogue)
    inputs = ContextInputs(system=system, tools=job.tools, running=dialogue[start:])
    builder = _drafted(inputs, job.budget, tokenizer, job.partial)
    kept, overflowed_at = _add_turns(builder, dialogue[:start], job.keep, job.partial)
    if builder.least > job.budget:
        raise BudgetError(builder.least, job.budget, ESSENTIALS)

    unfiltered = {message.position for message in passed}
    for why, left_out in (
        (Reason.HISTORY_NO_ROOM, [message for message in dialogue[:start] if message.position not in kept]),
        (Reason.HISTORY_FILTERED, [message for message in given if message.position not in unfiltered]),
    ):
        if left_out:
            tokens = sum([cost(message, tokenizer) for message in left_out])
            builder.add(TraceRow(why, tokens, count=len(left_out)))
    frame = builder.frame(sum(piece.tokens for piece, _ in builder.rows) + builder.framing)
    return frame.completed(inputs.running[1:], tokenizer), overflowed_at


def _running_start(dialogue: list[Message]) -> int:
    """Where the turn begins that still waits for its answer, if the last one does."""
    if dialogue and (dialogue[-1].role != "assistant" or dialogue[-1].tool_calls):
        return next((n for n in reversed(range(len(dialogue))) if dialogue[n].opens_turn), len(dialogue))
    return len(dialogue)


def _drafted(inputs: ContextInputs, budget: int, tokenizer: Tokenizer, partial: bool) -> ContextBuilder:
    builder = ContextBuilder(inputs, budget, tokenizer)
    if builder.least > budget and partial:
        question = shortened(inputs.running[:1], builder.least - budget, tokenizer, is_text, keep_end=True)
        if question:
            inputs.running = [*question, *inputs.running[1:]]
            builder = ContextBuilder(inputs, budget, tokenizer)
            builder.notes.append("The question was shortened to fit.")
    return builder


def _add_turns(
    builder: ContextBuilder, history: list[Message], keep: str, partial: bool
) -> tuple[set[int], int]:
    """Add whole turns from one end while they fit. Returns the positions in, and that of the edge."""
    tokenizer, room, last = builder.tokenizer, builder.free, keep == "last"
    turns: Iterable[PastTurn] = (t for t in turns_backward(reversed(history), tokenizer, 2**62) if t.messages)
    chosen: list[PastTurn] = []
    edge = 0
    for turn in turns if last else reversed(list(turns)):
        if turn.tokens <= room:
            room -= turn.tokens
            chosen.append(turn)
            continue
        edge = turn.stored[0].position
        least = turn.tokens - possible_saving(turn.messages, tokenizer, is_text) if partial else turn.tokens
        if partial and least + LEAST_PARTIAL_TOKENS * len(turn.messages) <= room:
            cut = shortened(turn.messages, turn.tokens - room, tokenizer, is_text, keep_end=last) or []
            chosen.append(turn.sent_as(cut, tokenizer, shrunk=True))
        elif not chosen and not builder.inputs.running:
            needed = builder.least + least + LEAST_PARTIAL_TOKENS * len(turn.messages) * partial
            raise BudgetError(needed, builder.budget, f"the system text, the tools and the {keep} turn")
        break
    else:  # nothing was trimmed, so earlier reasoning is still valid
        chosen = with_reasoning(chosen, room, tokenizer) or chosen
    if last:
        chosen.reverse()
    builder.add_turns(
        Reason.RECENT_SHORTENED if last else Reason.EARLIEST_SHORTENED,
        [turn for turn in chosen if turn.shrunk],
    )
    builder.add_turns(
        Reason.RECENT if last else Reason.EARLIEST, [turn for turn in chosen if not turn.shrunk]
    )
    builder.history = [message for turn in chosen for message in turn.messages]
    return {message.position for turn in chosen for message in turn.stored}, edge
