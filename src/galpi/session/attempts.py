"""The finished tool calls of a replacement that failed. They wait outside the conversation for its retry."""

from datetime import UTC, datetime, timedelta

import msgspec

from galpi.messages.message import Message
from galpi.session.record_cache import decoded
from galpi.session.records import attempts_space
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan

KEPT_FOR = timedelta(days=1)


def put(transaction: Transaction, conversation: str, request_id: str, messages: list[Message]) -> None:
    """Keep the messages for a day. They must be masked already."""
    transaction.conversation(conversation).attempts = datetime.now(UTC) + KEPT_FOR
    transaction.documents[attempts_space(conversation), request_id] = msgspec.json.encode(messages)


def by_request(session: UserSession, conversation: str) -> dict[str, list[Message]]:
    """The messages that wait, by request id."""
    if not session.conversation(conversation).attempts:
        return {}
    found = session.read(scans=[Scan(attempts_space(conversation))]).documents[0]
    return {document.key: decoded(document.value, list[Message]) for document in found}


def drop(transaction: Transaction, conversation: str) -> None:
    """Remove all that waits. Any rewrite or later message does, so that nothing outlives its source."""
    record = transaction.conversation(conversation)
    if record.attempts:
        record.attempts = None
        transaction.purge = True
        transaction.drop_spaces.append(attempts_space(conversation))
