"""A stored trace, with its ids resolved against what the store holds now."""

from datetime import date

from msgspec.structs import replace

from galpi.context.trace import Reason, RowContent, Trace, TraceRow, Usage, decode_trace, explain, totals
from galpi.engine import Engine
from galpi.errors import NotFoundError
from galpi.facts.forgetting.service import hidden_ids
from galpi.facts.forgetting.window import unforgotten
from galpi.messages.message import Message
from galpi.messages.turns import without_system
from galpi.recall.events.due import DueLine
from galpi.session.lookup import position_in, turn_around
from galpi.session.records import traces_log
from galpi.session.session import UserSession
from galpi.stores.contract import Slice
from galpi.text.periods import with_weekday


def stored_trace(engine: Engine, session: UserSession, conversation: str, message: Message) -> Trace:
    """The trace of the turn that holds this message."""
    turn = turn_around(session, conversation, message.position) or [message]
    part = Slice(traces_log(conversation), message.position, turn[-1].position, limit=1)
    for position, value in session.read([part]).entries[0]:
        trace = decode_trace(value)
        # With its question deleted, a turn runs into the one before it.
        start = next((row.first for row in trace.rows if row.reason == Reason.QUESTION), 0)
        turn = [m for m in turn if start <= m.position <= position] or [message]
        if hidden := hidden_ids(session, turn):
            trace.rows.append(TraceRow(Reason.HIDDEN, 0, ids=hidden))
        contents = (_content_now(engine, session, conversation, row, turn) for row in trace.rows)
        return explain(trace, [_with_edits(content, turn[0]) for content in contents])
    raise NotFoundError(
        f"The message {message.id!r} has no trace: it was added, not part of a turn that ran here."
    )


def stored_usage(session: UserSession, conversation: str, last: int, limit: int | None) -> list[Usage]:
    """The token totals of the latest turns up to the position `last`, oldest first."""
    part = Slice(traces_log(conversation), last=last, limit=limit, newest=True)
    traces = {(conversation, n): decode_trace(value) for n, value in session.read([part]).entries[0]}
    ends = session.log.pick(traces)
    return [Usage(ends[at].id, trace.budget, *totals(trace)) for at, trace in traces.items() if at in ends]


def _with_edits(content: RowContent, question: Message) -> RowContent:
    """Mark the content as changed if any of it was edited after the question."""
    assert question.at
    edited = any(message.edited_at and message.edited_at > question.at for message in content.messages)
    return replace(content, changed=True) if edited else content


def _content_now(
    engine: Engine, session: UserSession, conversation: str, row: TraceRow, turn: list[Message]
) -> RowContent:
    """What is still stored of the things that a row refers to."""
    questions = 1 if turn[0].opens_turn else 0  # the question may have been deleted
    match row.reason:
        case Reason.QUESTION:
            return RowContent(turn[:questions], changed=not questions)
        case Reason.CALLS | Reason.CALLS_SHORTENED | Reason.CALLS_STUBBED | Reason.CALLS_FOLDED:
            calls = turn[questions + row.first :][: row.count]
            return RowContent(calls, changed=len(calls) < row.count)
        case Reason.RECENT | Reason.RECENT_SHORTENED | Reason.OPENING:
            span = list(without_system(session.log.stream(conversation, row.first, row.last)))
            if len(span) > row.count:  # forgotten turns were left out
                span = list(unforgotten(span[::-1], session.conversation(conversation).muted))[::-1]
            return RowContent(span, changed=len(span) != row.count)
        case Reason.RECALLED | Reason.PINS:
            positions = [position_in(id) for id in row.ids] or [row.first]
            found = session.log.pick((row.conversation or conversation, n) for n in positions)
            return RowContent(list(found.values()), changed=len(found) < len(positions))
        case Reason.PROFILE | Reason.STATEMENTS:
            current = {fact.id for fact in engine.facts.find(session, history=False)}
            text = engine.facts.quote(session, row.ids).whole
            return RowContent(text=text, changed=not current.issuperset(row.ids))
        case Reason.TODAY:
            return RowContent(text=with_weekday(date.fromordinal(row.first)))
        case Reason.DUE:
            places = dict.fromkeys(DueLine.from_id(id).place for id in row.ids)
            found = session.log.pick(places)
            return RowContent([found[at] for at in places if at in found], changed=len(found) < len(places))
        case Reason.SUMMARY | Reason.NOTE | Reason.LAST_TIME:
            return engine.summaries.sent(session, conversation, row)
    return RowContent()
