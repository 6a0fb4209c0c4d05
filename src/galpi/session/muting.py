"""Keeping stored messages out of every context: for good, or until a hiding is lifted.

Readers look only at `ConversationRecord.muted`. `ConversationRecord.hidden` says which of those positions
can come back, and a muted position that it does not list is muted for good.
"""

from collections.abc import Collection

from galpi.session.positions import Positions
from galpi.session.records import ConversationRecord
from galpi.session.rewriting import choose_opening, note_rewrite
from galpi.session.session import Removal, Transaction

TITLE = 0  # stands for the title among a conversation's positions


def mute(transaction: Transaction, conversation: str, positions: Collection[int]) -> None:
    """Mute for good, whatever hides the same positions."""
    record = transaction.conversation(conversation)
    record.hidden = {id: hidden.without(positions) for id, hidden in record.hidden.items()}
    if TITLE in positions:
        record.title = ""
        record.hidden_title = ""
        transaction.purge = True
    _add(transaction, conversation, positions)


def hide(transaction: Transaction, conversation: str, positions: Collection[int], hiding: str) -> None:
    """Mute until `lift` is called with this id."""
    record = transaction.conversation(conversation)
    can_return = _hidden_positions(record)
    held = [position for position in positions if position in can_return or position not in record.muted]
    record.hidden = {**record.hidden, hiding: Positions.of([*record.hidden.get(hiding, ()), *held])}
    if TITLE in positions and record.title:
        record.hidden_title = record.title
        record.title = ""
    _add(transaction, conversation, positions)


def lift(transaction: Transaction, conversation: str, hiding: str) -> None:
    """Bring back what only this id hides, and have all that was derived from it made again."""
    record = transaction.conversation(conversation)
    held = set(record.hidden.get(hiding, ()))
    record.hidden = {id: positions for id, positions in record.hidden.items() if id != hiding}
    freed = held - _hidden_positions(record)
    if TITLE in freed:
        record.title = record.title or record.hidden_title
        record.hidden_title = ""
        freed.remove(TITLE)
    if not freed:
        return
    note_rewrite(transaction, conversation, freed)
    record.muted = record.muted.without(freed)
    if not record.opening_at or min(freed) < record.opening_at:
        choose_opening(record, transaction.session.log.without_media.stream(conversation))
    transaction.announce(Removal(conversation, "edited", frozenset(freed), unmuted=True))


def _add(transaction: Transaction, conversation: str, positions: Collection[int]) -> None:
    record = transaction.conversation(conversation)
    new = frozenset(position for position in positions if position != TITLE and position not in record.muted)
    if not new:
        return
    note_rewrite(transaction, conversation, new)
    record.muted = Positions.of([*record.muted, *new])
    if record.opening_at in new:
        first = record.muted.first_outside(record.opening_at)
        choose_opening(
            record, transaction.session.log.without_media.stream(conversation, first, record.next - 1)
        )
    transaction.announce(Removal(conversation, "muted", new))


def _hidden_positions(record: ConversationRecord) -> set[int]:
    return {position for positions in record.hidden.values() for position in positions}
