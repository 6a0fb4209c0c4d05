"""Keeping the messages that a client has moved away from, by an edit or a regeneration.

A kept branch is a conversation of its own, with only those messages. They are all muted, so it can be read
and exported, but gives no context, fact or search result. It is erased with its origin.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from galpi.messages.message import Message
from galpi.messages.transcript import as_text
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
    keep(transaction, conversation, messages)
    rewriting.remove(transaction, conversation, messages)
    record = transaction.conversation(conversation)
    record.moved = Positions.of([*record.moved, *(message.position for message in messages)])


def times_said(session: UserSession, conversation: str) -> dict[tuple[str, str], datetime | None]:
    """When the messages of the latest branches were said, by role and text, for a client that returns."""
    ids = sorted(branches_of(session, conversation), key=lambda id: session.conversation(id).written)
    latest = islice(reversed(ids), _BRANCHES_READ)
    return {(m.role, as_text(m)): m.at for id in latest for m in session.log.stream(id)}
