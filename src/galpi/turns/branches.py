"""Keeping the messages that a client has moved away from, by an edit or a regeneration.

A kept branch is a conversation of its own, with only those messages. They are all muted, so it can be read
and exported, but gives no context, fact or search result. It is erased with its origin.
"""

from collections.abc import Sequence

from galpi.messages.message import Message
from galpi.session import records, rewriting
from galpi.session.appending import count_message, new_nonce, written_record
from galpi.session.lookup import BRANCH_MARK, branches_of
from galpi.session.positions import Positions
from galpi.session.rows import row_of
from galpi.session.session import Transaction, UserSession

_LONGEST_STEM = 200  # of an id, so that the mark fits after it
_BRANCHES_READ = 8


def keep(transaction: Transaction, conversation: str, messages: Sequence[Message]) -> None:
    """Copy messages to a new branch. They keep their ids, so that deleting one finds it there."""
    if not messages:
        return
    origin = transaction.conversation(conversation)
    id = conversation[:_LONGEST_STEM] + BRANCH_MARK + new_nonce()
    record = written_record(transaction, id, messages[0].at)
    record.offset = messages[0].offset
    for message in messages:
        record.next = message.position
        count_message(record, message)
        transaction.entries[records.messages_log(id), message.position] = row_of(message)
    rewriting.choose_opening(record, ())
    record.title = "Earlier branch"
    record.retention = origin.retention
    record.muted = Positions.of(message.position for message in messages)
    record.isolated = True
    record.ancestors = (*origin.ancestors, conversation)


def move(transaction: Transaction, conversation: str, messages: Sequence[Message]) -> None:
    """Take messages out of the conversation, with all that was derived from them, into a new branch."""
    positions = [message.position for message in messages]
    record = transaction.conversation(conversation)
    forgotten = [position for position in positions if position in record.muted]
    keep(transaction, conversation, messages)
    rewriting.remove(transaction, conversation, messages)
    record.moved = Positions.of([*record.moved, *positions])
    if forgotten:  # for a client that returns to them
        record.muted = Positions.of([*record.muted, *forgotten])


def latest_kept(session: UserSession, conversation: str) -> list[Message]:
    """The messages of the latest branches, the newest branch last."""
    ids = sorted(branches_of(session, conversation), key=lambda id: session.conversation(id).written)
    return [message for id in ids[-_BRANCHES_READ:] for message in session.log.stream(id)]
