"""Copying a conversation up to some message."""

from galpi.errors import ConflictError, NotFoundError
from galpi.ledger import records
from galpi.ledger.appending import enter, written_head
from galpi.ledger.change import Change
from galpi.ledger.lookup import messages_by_id, tombstones, with_units
from galpi.ledger.positions import Positions
from galpi.ledger.records import Head
from galpi.ledger.rewriting import bury
from galpi.ledger.rows import row_of
from galpi.stores.contract import LAST_POSITION, Slice


def fork(change: Change, origin: str, new: str, at_message: str | None) -> None:
    """The copies keep their ids, so that deleting a message from the origin finds them."""
    ledger, source, used = change.ledger, change.get(Head, origin), change.get(Head, new)
    if not (source and source.exists):
        raise NotFoundError(f"There is no conversation {origin!r} to fork.")
    if used and (used.exists or used.next > 1):
        raise ConflictError(f"The conversation id {new!r} is in use, or has been. Choose another.")
    last = LAST_POSITION
    if at_message is not None:
        unit = with_units(ledger, origin, messages_by_id(ledger, origin, [at_message]))
        last = max(message.position for message in unit)

    change.exclusive()
    head = written_head(change, new)
    for message in ledger.log.stream(origin, last=last):
        head.next, head.offset = message.position, message.offset
        enter(head, message)
        change.entries[records.messages_log(new), message.position] = row_of(message)
    for position, trace in ledger.read([Slice(records.traces_log(origin), last=last)]).entries[0]:
        change.entries[records.traces_log(new), position] = trace
    for id, position in tombstones(ledger, origin).items():
        bury(change, new, id, position)

    head.title, head.metadata, head.retention = source.title, source.metadata, source.retention
    head.supplied = min(source.supplied, head.next)
    head.pins = tuple(n for n in source.pins if n <= last)
    head.muted = Positions.of(n for n in source.muted if n <= last)
    head.budget, head.isolated, head.ancestors = source.budget, source.isolated, (*source.ancestors, origin)
    head.rewrites += source.rewrites > 0  # or it would send reasoning that an edit has voided
    head.updated = max(head.updated, head.written)
