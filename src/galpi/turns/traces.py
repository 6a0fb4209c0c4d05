"""A conversation's stored traces: one in full, or the totals of many."""

from collections.abc import Iterator
from itertools import groupby, islice

from galpi.context.trace import Reason, Trace, TraceRow, Usage, explain, readable_traces, totals
from galpi.engine import Engine
from galpi.errors import NotFoundError
from galpi.facts.forgetting.service import hidden_ids
from galpi.messages.message import Message
from galpi.session.lookup import turn_around
from galpi.session.records import traces_log
from galpi.session.session import UserSession
from galpi.stores.contract import Slice
from galpi.turns.numbering import turn_numbers
from galpi.turns.rebuilding import RebuiltContext

FORMAT_1_NOTE = (
    "An earlier version of galpi stored this trace. It did not note the summary's lines or which sentences "
    "were recalled, and it worded memory differently."
)
_PAGE = 200  # traces


def stored_trace(engine: Engine, session: UserSession, conversation: str, message: Message) -> Trace:
    """The trace of the turn that holds this message."""
    turn = turn_around(session, conversation, message.position) or [message]
    part = Slice(traces_log(conversation), message.position, turn[-1].position, limit=1)
    for position, trace in readable_traces(session.read([part]).entries[0]).items():
        # With its question deleted, a turn runs into the one before it.
        start = next((row.first for row in trace.rows if row.reason == Reason.QUESTION), 0)
        turn = [m for m in turn if start <= m.position <= position] or [message]
        if hidden := hidden_ids(session, turn):
            trace.rows.append(TraceRow(Reason.HIDDEN, 0, ids=hidden))
        if not trace.rendering:
            trace.notes = [*trace.notes, FORMAT_1_NOTE]
        rebuilt = RebuiltContext(engine, session, conversation, trace, turn)
        return explain(trace, rebuilt.contents, rebuilt.messages)
    raise NotFoundError(
        f"The message {message.id!r} has no trace: it was added, not part of a turn that ran here."
    )


def stored_usage(session: UserSession, conversation: str, last: int, limit: int | None) -> list[Usage]:
    """The token totals of the latest turns up to the position `last`, oldest first.

    A turn that ran in several requests has a trace for each, and counts once, with the last.
    """
    numbers = turn_numbers(session, conversation)
    traces = _traces_backward(session, conversation, last)
    by_turn = islice(groupby(traces, lambda entry: numbers.at(entry[0])), limit)
    latest = [(number, *next(entries)) for number, entries in by_turn]
    ends = session.log.without_media.pick((conversation, position) for _, position, _ in latest)
    usage = []
    readable = readable_traces([(position, value) for _, position, value in latest])
    for number, position, _ in reversed(latest):
        end = ends.get((conversation, position))
        trace = readable.get(position)
        if end and trace:
            usage.append(Usage(end.id, trace.budget, *totals(trace), turn=number))
    return usage


def _traces_backward(session: UserSession, conversation: str, last: int) -> Iterator[tuple[int, bytes]]:
    """Each with its position."""
    while last > 0:
        page = session.read([Slice(traces_log(conversation), last=last, limit=_PAGE, newest=True)]).entries[0]
        yield from reversed(page)
        last = page[0][0] - 1 if len(page) == _PAGE else 0
