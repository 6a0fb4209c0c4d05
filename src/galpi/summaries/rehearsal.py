"""The summary that a conversation would have by now, had it run under other settings. Nothing is stored."""

from datetime import tzinfo

from msgspec.structs import replace

from galpi.context.policy import Policy
from galpi.session.session import UserSession
from galpi.summaries.coverage import PositionRange, range_to_cover
from galpi.summaries.extractive import merged
from galpi.summaries.job import lead_in_to, next_batch
from galpi.summaries.passages import lines_in
from galpi.summaries.records import Summaries, SummaryPart

MOST_REHEARSED = 2_000  # of the latest messages


def rehearsed(
    session: UserSession, conversation: str, policy: Policy, budget: int, zone: tzinfo
) -> Summaries:
    """Picked sentences, folded in after each turn as the job would have."""
    record = session.conversation(conversation)
    first = max(record.next - MOST_REHEARSED, 1)
    messages = list(session.log.stream(conversation, first))
    room = int(budget * policy.summary_share)
    summary = SummaryPart(last=first - 1)
    for count, message in enumerate(messages, 1):
        if count < len(messages) and not messages[count].opens_turn:
            continue
        offset = message.offset + message.tokens
        then = replace(record, budget=budget, next=message.position + 1, offset=offset, full_window=None)
        then.tokens = record.tokens - (record.offset - offset)
        if wanted := range_to_cover(policy, then, reversed(messages[:count]), summary.last):
            earlier = summary if policy.summary_turns is None else SummaryPart()
            summary = _extended(session, conversation, earlier, wanted, room, zone)
    return Summaries(extracted=summary if summary.first else SummaryPart())


def _extended(
    session: UserSession,
    conversation: str,
    summary: SummaryPart,
    wanted: PositionRange,
    room: int,
    zone: tzinfo,
) -> SummaryPart:
    while summary.last < wanted.last:
        first = max(wanted.first, summary.last + 1)
        messages, last = next_batch(session, conversation, PositionRange(first, wanted.last), False, 1)
        lead_in = lead_in_to(session, conversation, first) if summary.last else []
        found = lines_in([*lead_in, *messages], zone, after=first - 1)
        lines = (
            merged(summary.lines, found, len(messages), room, session.tokenizer)
            if messages
            else summary.lines
        )
        summary = SummaryPart(tuple(lines), summary.first or first, last)
    return summary
