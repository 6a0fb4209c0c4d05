"""Copying a conversation up to some message, and finding the copies again."""

from galpi.errors import ConflictError, NotFoundError
from galpi.messages.message import Message
from galpi.session import records
from galpi.session.appending import count_message, write_message, written_record
from galpi.session.lookup import forks_of, messages_by_id, tombstones, with_units
from galpi.session.records import ConversationRecord
from galpi.session.rewriting import add_tombstone, choose_opening, note_rewrite
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import LAST_POSITION, Slice


def fork(transaction: Transaction, origin: str, new: str, at_message: str | None) -> None:
    """Copy `origin` to the id `new`. The copies keep their ids, so that deleting an original finds them."""
    session = transaction.session
    source = transaction.get(ConversationRecord, origin)
    target = transaction.get(ConversationRecord, new)
    if not (source and source.exists):
        raise NotFoundError(f"There is no conversation {origin!r} to fork.")
    if target and (target.exists or target.next > 1):
        raise ConflictError(f"The conversation id {new!r} is in use, or has been. Choose another.")
    last = LAST_POSITION
    if at_message is not None:
        unit = with_units(session, origin, messages_by_id(session, origin, [at_message]))
        last = max(message.position for message in unit)

    transaction.exclusive()
    record = written_record(transaction, new)
    for message in session.log.stream(origin, last=last):
        record.next = message.position
        record.offset = message.offset
        count_message(record, message)
        write_message(transaction, new, message)
    for position, trace in session.read([Slice(records.traces_log(origin), last=last)]).entries[0]:
        transaction.entries[records.traces_log(new), position] = trace
    for id, position in tombstones(session, origin).items():
        add_tombstone(transaction, new, id, position)

    record.title = source.title
    record.metadata = source.metadata
    record.retention = source.retention
    record.supplied = min(source.supplied, record.next)
    record.pins = tuple(position for position in source.pins if position <= last)
    record.muted = source.muted.up_to(last)
    record.hidden = {id: positions.up_to(last) for id, positions in source.hidden.items()}
    record.moved = source.moved.up_to(record.next)
    record.hidden_title = source.hidden_title
    if record.opening_at in record.muted:
        choose_opening(record, session.log.stream(origin, last=last))
    record.budget = source.budget
    record.isolated = source.isolated
    record.ancestors = (*source.ancestors, origin)
    if source.rewrites:
        # Or it would send reasoning that an edit has voided. The log also keeps what is muted from damage.
        note_rewrite(transaction, new, list(record.muted))
    record.updated = max(record.updated, record.written)


def forks_with_copies(session: UserSession, origin: str) -> list[str]:
    """The forks that still hold some message that they got from `origin`, in the order of their ids."""
    return sorted(fork for fork in forks_of(session, origin) if _starts_with_copy(session, fork, origin))


def forks_with_copy_of(session: UserSession, origin: str, message: Message) -> dict[str, Message]:
    """Each fork's copy of a message, unless it has been edited in that fork."""
    picked = session.log.pick((fork, message.position) for fork in forks_of(session, origin))
    return {
        fork: copy
        for (fork, _), copy in sorted(picked.items())
        if copy.id == message.id
        if copy.edited_at is None or copy.edited_at <= session.conversation(fork).created
    }


def _starts_with_copy(session: UserSession, fork: str, origin: str) -> bool:
    """Copies come before a fork's own messages, so the first one tells. Its original may be gone."""
    first = next(session.log.stream(fork), None)
    if first is None or first.position >= session.conversation(origin).next:
        return False
    original = next(session.log.stream(origin, first.position, first.position), None)
    return original is None or original.id == first.id
