"""`fit`: a list of messages in, a context out, with no store."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import force_setattr

from galpi.context.builder import ESSENTIALS, ContextBuilder
from galpi.context.context import Context
from galpi.context.filters import Criteria, Names, filter_messages, read_criteria
from galpi.context.inputs import ContextInputs
from galpi.context.reasoning import kept_reasoning
from galpi.context.shortening import is_text, possible_saving, shorten
from galpi.context.trace import Reason, TraceRow
from galpi.context.turns import PastTurn, turns_backward, with_reasoning
from galpi.errors import BudgetError, GalpiError, InputError
from galpi.messages.cost import MESSAGE_FRAME, cost
from galpi.messages.formats.caching import read_marks
from galpi.messages.formats.request import Target
from galpi.messages.formats.tools import read_tools
from galpi.messages.limits import checked_count, checked_text
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import ModelTraits, traits_of
from galpi.messages.reading import message_items, read_messages
from galpi.messages.tokenizer import Tokenizer, TokenizerChoice, tokenizer_for
from galpi.messages.turns import last_turn_start
from galpi.text.size import utf8_size

TYPICAL_MESSAGE_BYTES = 130
GENEROUS_TOKEN_BYTES = 6
LEAST_PARTIAL_TOKENS = 4  # of each message in a shortened turn
_NEVER_SYSTEM = ("human", "ai", "user", "assistant", "tool")
_NO_BUDGET = 2**62


def fit(
    messages: object,
    budget: int,
    *,
    system: str | None = None,
    tools: Iterable[object] | None = None,
    model: str | None = None,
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

    `model` names the model that will get them, for its token counts and cache marks.
    With `partial`, the turn at the edge is shortened instead of left out. A message passes the filters
    if it matches any `include_` given and no `exclude_`. Calls and their results go together.
    """
    checked_count(budget, "The budget", 1)
    if keep not in ("last", "first"):
        raise InputError(f'keep must be "last" or "first", not {keep!r}.')
    items = message_items(messages)
    traits = traits_of(model)
    options = _FitOptions(
        budget=budget,
        system=None if system is None else checked_text(system, "system"),
        tools=read_tools(tools),
        tokenizer=tokenizer_for(tokenizer or traits.tokenizer),
        model=traits,
        keep=keep,
        partial=partial,
        include=read_criteria(include_roles, include_names, include_ids),
        exclude=read_criteria(exclude_roles, exclude_names, exclude_ids),
    )
    if keep == "last" and (context := _fit_from_the_end(items, options)):
        return context
    return _fit(items, options).context


class _FitOptions(Struct, frozen=True):
    """The arguments of `fit`, checked."""

    budget: int
    system: str | None
    tools: list[Json]
    tokenizer: Tokenizer
    model: ModelTraits
    keep: str
    partial: bool
    include: Criteria
    exclude: Criteria


class _FitResult(NamedTuple):
    """A context, and where the budget ran out."""

    context: Context
    overflowed_at: int  # the position of the first turn that did not fit whole, or 0


def _fit(items: list[Any], options: _FitOptions) -> _FitResult:
    """Read and filter the items, keep what cannot be cut, and add turns while they fit."""
    tokenizer = options.tokenizer
    given = _read_numbered(items, tokenizer)
    passed = given
    if options.include or options.exclude:
        passed = filter_messages(given, options.include, options.exclude)

    system = options.system
    if system is None:
        system = "\n\n".join(m.text for m in passed if m.role == "system" and m.text.strip())
    dialogue = [message for message in passed if message.role != "system"]
    start = _running_turn_start(dialogue) if options.keep == "last" else len(dialogue)
    history = dialogue[:start]
    target = Target(options.model, read_marks(items))
    inputs = ContextInputs(system=system, tools=options.tools, running=dialogue[start:], target=target)

    builder = _start_builder(inputs, options)
    turns, overflowed_at = _choose_turns(builder, history, options)
    if builder.minimum > options.budget:
        raise BudgetError(builder.minimum, options.budget, ESSENTIALS)
    _add_turns(builder, turns, options.keep)
    builder.rendering.slides = overflowed_at > 0 and options.keep == "last"
    _note_left_out(builder, Reason.HISTORY_NO_ROOM, history, [m for turn in turns for m in turn.stored])
    _note_left_out(builder, Reason.HISTORY_FILTERED, given, passed)

    unabridged = sum(row.tokens for row, _ in builder.rows) + builder.framing_tokens
    context = builder.finish(unabridged).completed(inputs.running[1:])
    return _FitResult(context, overflowed_at)


def _read_numbered(items: list[Any], tokenizer: Tokenizer) -> list[Message]:
    """The items as messages, with the positions and token counts that a store would give them."""
    messages = read_messages(items)
    for position, message in enumerate(messages, 1):  # `read_messages` made these, so no one else holds them
        force_setattr(message, "source_id", message.id)
        force_setattr(message, "nonce", "")
        force_setattr(message, "position", position)
        force_setattr(message, "tokens", cost(message, tokenizer))
        force_setattr(message, "tokenizer", tokenizer.name)
    return messages


def _running_turn_start(dialogue: list[Message]) -> int:
    """Where the last turn begins if it still waits for its answer, or else the dialogue's end."""
    if dialogue and (dialogue[-1].role != "assistant" or dialogue[-1].tool_calls):
        return last_turn_start(dialogue, default=len(dialogue))
    return len(dialogue)


def _start_builder(inputs: ContextInputs, options: _FitOptions) -> ContextBuilder:
    """A builder with what cannot be cut. With `partial`, a question that is too long is shortened."""
    builder = ContextBuilder(inputs, options.budget, options.tokenizer)
    excess = builder.minimum - options.budget
    if excess > 0 and options.partial:
        question = shorten(inputs.running[:1], excess, options.tokenizer, is_text, keep_end=True)
        if question:
            inputs.running = [*question, *inputs.running[1:]]
            builder = ContextBuilder(inputs, options.budget, options.tokenizer)
            builder.notes.append("The question was shortened to fit.")
    return builder


def _choose_turns(
    builder: ContextBuilder, history: list[Message], options: _FitOptions
) -> tuple[list[PastTurn], int]:
    """The turns that fit, starting from the end to keep, and `_FitResult.overflowed_at`."""
    tokenizer = options.tokenizer
    keep_last = options.keep == "last"
    kept = kept_reasoning(options.model, options.tools)
    all_turns = turns_backward(reversed(history), tokenizer, _NO_BUDGET, kept)
    newest_first = (turn for turn in all_turns if turn.messages)
    room = max(0, builder.free + builder.loop.least - builder.loop.tokens)  # the running turn comes first
    chosen: list[PastTurn] = []
    for turn in newest_first if keep_last else reversed(list(newest_first)):
        if turn.tokens <= room:
            room -= turn.tokens
            chosen.append(turn)
            continue
        minimum = turn.tokens
        if options.partial:
            minimum -= possible_saving(turn.messages, tokenizer, is_text)
            minimum += LEAST_PARTIAL_TOKENS * len(turn.messages)
        if minimum <= room:
            cut = shorten(turn.messages, turn.tokens - room, tokenizer, is_text, keep_end=keep_last) or []
            chosen.append(turn.sent_as(cut, tokenizer, shortened=True))
        elif not chosen and not builder.inputs.running:
            what = f"the system text, the tools and the {options.keep} turn"
            raise BudgetError(builder.minimum + minimum, builder.budget, what)
        return chosen, turn.stored[0].position
    # Nothing was trimmed, so earlier reasoning is still valid.
    return with_reasoning(chosen, room, tokenizer) or chosen, 0


def _add_turns(builder: ContextBuilder, turns: list[PastTurn], keep: str) -> None:
    shortened_reason = Reason.EARLIEST_SHORTENED
    verbatim_reason = Reason.EARLIEST
    if keep == "last":
        turns = turns[::-1]
        shortened_reason = Reason.RECENT_SHORTENED
        verbatim_reason = Reason.RECENT
    builder.add_turns_row(shortened_reason, [turn for turn in turns if turn.shortened])
    builder.add_turns_row(verbatim_reason, [turn for turn in turns if not turn.shortened])
    builder.layout.history = [message for turn in turns for message in turn.messages]


def _note_left_out(
    builder: ContextBuilder, reason: Reason, offered: list[Message], kept: list[Message]
) -> None:
    positions = {message.position for message in kept}
    left_out = [message for message in offered if message.position not in positions]
    if left_out:
        tokens = sum([cost(message, builder.tokenizer) for message in left_out])
        builder.add_row(TraceRow(reason, tokens, count=len(left_out)))


# A shortcut for long lists, which changes only the time taken.


def _fit_from_the_end(items: list[Any], options: _FitOptions) -> Context | None:
    """The same context from the list's end alone, if that overflows. The rest is read only for the trace."""
    length = _likely_to_overflow(items, options.budget) + 2
    if length * 2 > len(items):
        return None
    roles = [item.get("role") if type(item) is dict else getattr(item, "type", None) for item in items]
    while length * 2 <= len(items):
        cut = next((n for n in range(len(items) - length, 0, -1) if roles[n] in ("user", "human")), 0)
        maybe_system = [
            item for item, role in zip(items, roles[:cut], strict=False) if role not in _NEVER_SYSTEM
        ]
        try:
            context, overflowed_at = _fit(maybe_system + items[cut:], options)
        except GalpiError:
            return None  # the whole list gives the error its true figures
        if overflowed_at > len(maybe_system):
            context.explain = lambda: _fit(items, options).context.trace
            return context
        length *= 3
    return None


def _likely_to_overflow(items: list[Any], budget: int) -> int:
    """How many of the last items to read first. A guess that is too low costs only time."""
    for length, item in enumerate(reversed(items), 1):
        text = item.get("content") if type(item) is dict else getattr(item, "content", None)
        size = utf8_size(text) if type(text) is str else TYPICAL_MESSAGE_BYTES
        budget -= MESSAGE_FRAME + size // GENEROUS_TOKEN_BYTES
        if budget < 0:
            return length
    return len(items)
