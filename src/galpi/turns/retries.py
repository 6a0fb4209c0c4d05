"""`add` and `undo` under a request id, so that a retry changes nothing more."""

from datetime import datetime

from galpi.engine import Engine
from galpi.errors import ConflictError
from galpi.messages.limits import checked_id
from galpi.messages.message import Message
from galpi.session.appending import note_request
from galpi.session.lookup import past_request, request_scan
from galpi.session.records import Committed, ConversationRecord
from galpi.session.session import Transaction
from galpi.stores.contract import Document
from galpi.turns import edits
from galpi.turns.state import matches_stored


def add_once(
    engine: Engine,
    transaction: Transaction,
    conversation: str,
    messages: list[Message],
    at: datetime | None,
    request_id: str | None,
) -> list[Message]:
    if request_id is None:
        return edits.add(engine, transaction, conversation, messages, at)
    key = "add/" + checked_id(request_id, "request_id")
    if not (noted := _noted(transaction, conversation, key)):
        return _note(
            transaction, conversation, key, edits.add(engine, transaction, conversation, messages, at)
        )
    past = past_request(transaction.session, conversation, request_id, noted)
    if not (past and matches_stored(past.messages, messages)):
        raise ConflictError(f"The request_id {request_id!r} was used for other messages. Use a new one.")
    return past.messages


def undo_once(transaction: Transaction, conversation: str, request_id: str | None) -> list[Message]:
    """A retry returns nothing, since the turn is gone."""
    if request_id is None:
        return edits.undo(transaction, conversation)
    key = "undo/" + checked_id(request_id, "request_id")
    if _noted(transaction, conversation, key):
        return []
    return _note(transaction, conversation, key, edits.undo(transaction, conversation))


def _noted(transaction: Transaction, conversation: str, key: str) -> list[Document]:
    transaction.get(ConversationRecord, conversation)  # so that of two at once, the later is planned again
    return transaction.session.read(scans=[request_scan(conversation, key)]).documents[0]


def _note(transaction: Transaction, conversation: str, key: str, messages: list[Message]) -> list[Message]:
    if messages:
        note_request(
            transaction, conversation, key, Committed(messages[0].position, messages[-1].position, True)
        )
    return messages
