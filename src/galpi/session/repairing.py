"""Deleting what is damaged, and bringing a conversation's record in line with what is left."""

from collections.abc import Collection

from galpi.session import records
from galpi.session.damage import Address
from galpi.session.lookup import forks_of, position_in
from galpi.session.rebuilding import recounted
from galpi.session.rewriting import add_tombstone, choose_opening, note_rewrite, remove
from galpi.session.session import Cause, Removal, Transaction, UserSession


def damaged_among(session: UserSession, conversation: str, ids: Collection[str]) -> dict[str, int]:
    """Those of the ids that name a damaged message, with their positions. Only its position is known."""
    positions = {id: position for id in ids if (position := position_in(id))}
    with session.damage.watching() as damaged:
        session.log.pick((conversation, position) for position in positions.values())
    log = records.messages_log(conversation)
    return {id: position for id, position in positions.items() if Address(log, position) in damaged}


def delete_damaged(
    transaction: Transaction, conversation: str, ids: Collection[str], damaged_here: dict[str, int]
) -> None:
    """Delete what `damaged_among` found, its copies in forks, and damaged copies of the rest."""
    session = transaction.session
    _delete_unreadable(transaction, conversation, damaged_here)
    for fork in forks_of(session, conversation):
        copies = session.log.pick((fork, position) for position in damaged_here.values()).values()
        remove(transaction, fork, [copy for copy in copies if copy.id in ids])
        _delete_unreadable(transaction, fork, damaged_among(session, fork, ids))


def _delete_unreadable(transaction: Transaction, conversation: str, positions: dict[str, int]) -> None:
    if positions:
        remove_unreadable(transaction, conversation, set(positions.values()))
    for id, position in positions.items():
        add_tombstone(transaction, conversation, id, position)


def delete_damaged_record(session: UserSession, kind: type[records.Record], id: str) -> bool:
    """Delete the record if it is damaged. False if it is not."""

    def plan(transaction: Transaction) -> bool:
        transaction.get(kind, id)
        transaction.purge = True
        session.replace_if_damaged(transaction, records.record_key(kind, id))
        return transaction.removes(kind, id)

    return session.update(plan)


def remove_unreadable(
    transaction: Transaction, conversation: str, positions: Collection[int], cause: Cause = "deleted"
) -> None:
    """Remove damaged or lost messages and what was derived from them, and count the rest anew."""
    log = records.messages_log(conversation)
    for position in positions:
        transaction.entries[log, position] = None
        transaction.entries[records.media_log(conversation), position] = None
        transaction.entries[records.traces_log(conversation), position] = None
    stored = transaction.session.log.stream(conversation)
    staying = [message for message in stored if transaction.entries.get((log, message.position), True)]
    record = recounted(note_rewrite(transaction, conversation, positions), staying)
    record.muted = record.muted.without(positions)
    choose_opening(record, staying)
    transaction.put(conversation, record)
    if positions:
        transaction.announce(Removal(conversation, cause, frozenset(positions)))
