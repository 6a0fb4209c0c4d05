"""`add` and `undo` under a request id, so that a retry changes nothing more."""

from datetime import datetime

from galpi.errors import ConflictError
from galpi.ledger.appending import note_request
from galpi.ledger.change import Change
from galpi.ledger.lookup import past_request, request_scan
from galpi.ledger.records import Committed, Head
from galpi.messages.limits import checked_id
from galpi.messages.message import Message
from galpi.runtime import changes
from galpi.runtime.engine import Engine
from galpi.runtime.footing import is_same
from galpi.stores.contract import Document


def add_once(
    engine: Engine,
    change: Change,
    conversation: str,
    messages: list[Message],
    at: datetime | None,
    request_id: str | None,
) -> list[Message]:
    if request_id is None:
        return changes.add(engine, change, conversation, messages, at)
    key = "add/" + checked_id(request_id, "request_id")
    if not (noted := _noted(change, conversation, key)):
        return _note(change, conversation, key, changes.add(engine, change, conversation, messages, at))
    past = past_request(change.ledger, conversation, request_id, noted)
    if not (past and is_same(past.messages, messages)):
        raise ConflictError(f"The request_id {request_id!r} was used for other messages. Use a new one.")
    return past.messages


def undo_once(change: Change, conversation: str, request_id: str | None) -> list[Message]:
    """A retry returns nothing, since the turn is gone."""
    if request_id is None:
        return changes.undo(change, conversation)
    key = "undo/" + checked_id(request_id, "request_id")
    if _noted(change, conversation, key):
        return []
    return _note(change, conversation, key, changes.undo(change, conversation))


def _noted(change: Change, conversation: str, key: str) -> list[Document]:
    change.get(Head, conversation)  # so that of two at once, the later is planned again
    return change.ledger.read(scans=[request_scan(conversation, key)]).documents[0]


def _note(change: Change, conversation: str, key: str, messages: list[Message]) -> list[Message]:
    if messages:
        note_request(change, conversation, key, Committed(messages[0].position, messages[-1].position, True))
    return messages
