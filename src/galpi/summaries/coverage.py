"""Which messages a policy wants summarised."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from galpi.context.policy import Policy
from galpi.context.trace import Reason, StoredTrace
from galpi.messages.message import Message
from galpi.messages.turns import split_turns_backward, without_system
from galpi.session.records import ConversationRecord

_WINDOW = (Reason.RECENT, Reason.RECENT_SHORTENED)


class PositionRange(NamedTuple):
    """The first and last position of some messages."""

    first: int
    last: int


class _TurnStart(NamedTuple):
    """A turn's first message, and how far that is from the conversation's end."""

    first: Message
    messages: int  # from its start to the conversation's end
    turns: int


def full_window(trace: StoredTrace, end: int) -> tuple[int, int] | None:
    """Where a turn's window began, and its tokens, if the history overflowed it. The turn ends at `end`."""
    reasons = [row.reason for row in trace.rows]
    if Reason.HISTORY_NO_ROOM not in reasons:
        return None
    window = [row for row in trace.rows if row.reason in _WINDOW]
    return min([row.first for row in window], default=end), sum([row.tokens for row in window])


def range_to_cover(
    policy: Policy,
    record: ConversationRecord,
    newest_first: Iterable[Message],
    covered: int,
) -> PositionRange | None:
    """The positions that the summary should cover, if that is further than `covered`."""
    newest_first = iter(newest_first)
    newest = list(islice(newest_first, 1))
    if newest and _awaits_model(newest[0]):  # a new summary would void the tool loop's cached prefix
        return None
    newest_first = chain(newest, newest_first)
    budget = record.budget or policy.budget
    mark = _mark(policy, record, budget)
    if record.full_window:
        # A long system text, tools or documents leave the window less room than the policy suggests.
        window_start, window_tokens = record.full_window
        if window_start > covered + 1:
            mark = max(mark or 0, record.offset - window_tokens // 2)
    if mark is None and policy.turns is None and policy.messages is None:
        return None
    kept = _TurnStart(Message("user", position=record.next, offset=record.offset), 0, 0)
    turns = _turn_starts(newest_first)
    beyond = []
    for turn in turns:
        huge = record.offset - turn.first.offset > budget // 2
        crowded = mark is not None and turn.first.offset < mark and (huge or turn.turns > 1)
        if crowded or _exceeds(turn, policy.turns, policy.messages):
            beyond.append(turn)
            break
        kept = turn
    if not beyond or kept.first.position - 1 <= covered:
        return None
    if policy.summary_turns is not None:
        beyond += islice(turns, max(policy.summary_turns - 1, 0))
        return PositionRange(beyond[-1].first.position, kept.first.position - 1)
    if _is_triggered(policy, record, budget, chain(beyond, turns), covered):
        return PositionRange(1, kept.first.position - 1)
    return None


def _awaits_model(message: Message) -> bool:
    """Whether the conversation's last message leaves its turn open."""
    return (message.role == "tool" or bool(message.tool_calls)) and not message.interrupted


def _mark(policy: Policy, record: ConversationRecord, budget: int) -> int | None:
    """The offset to summarise up to: one of the stepped window's own marks, a little ahead of it."""
    window = min(budget // 2, budget if policy.history_tokens is None else policy.history_tokens)
    step = max(window // 2, 1)
    shares = policy.profile_share + policy.summary_share + policy.recall_share
    lead = max(step // 2, int(budget * (0.5 - shares)) if window == budget // 2 else 0)  # left unsummarised
    return (record.offset - lead) // step * step if record.tokens > window else None


def _is_triggered(
    policy: Policy, record: ConversationRecord, budget: int, beyond: Iterable[_TurnStart], covered: int
) -> bool:
    """Whether enough has gathered unsummarised for the policy's `fold_` limits, if it has any."""
    if policy.fold_turns is policy.fold_messages is policy.fold_tokens is None:
        return True
    most_tokens = min(budget // 2, budget if policy.fold_tokens is None else policy.fold_tokens)
    for turn in beyond:
        if turn.first.position <= covered:
            break
        if (
            _exceeds(turn, policy.fold_turns, policy.fold_messages)
            or record.offset - turn.first.offset > most_tokens
        ):
            return True
    return False


def _exceeds(turn: _TurnStart, turns: int | None, messages: int | None) -> bool:
    return (turns is not None and turn.turns > turns) or (messages is not None and turn.messages > messages)


def _turn_starts(newest_first: Iterable[Message]) -> Iterator[_TurnStart]:
    messages = 0
    for number, turn in enumerate(split_turns_backward(without_system(newest_first)), 1):
        messages += len(turn)
        yield _TurnStart(turn[0], messages, number)
