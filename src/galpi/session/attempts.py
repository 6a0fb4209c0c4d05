"""What waits outside a conversation for a retry or a continuation, such as a failed replacement's calls."""

from datetime import UTC, datetime, timedelta

import msgspec

from galpi.messages.message import Message
from galpi.session.record_cache import decoded
from galpi.session.records import attempts_space
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan

REASONING = ""  # in place of a request id, which is never empty
KEPT_FOR = timedelta(days=1)  # signed reasoning is not masked, and its turn may never be taken up


def put(transaction: Transaction, conversation: str, request_id: str, messages: list[Message]) -> None:
    """The messages must be masked already, but for signed reasoning."""
    transaction.conversation(conversation).attempts = datetime.now(UTC) + KEPT_FOR
    transaction.documents[attempts_space(conversation), request_id] = msgspec.json.encode(messages)


def by_request(session: UserSession, conversation: str) -> dict[str, list[Message]]:
    if not session.conversation(conversation).attempts:
        return {}
    found = session.read(scans=[Scan(attempts_space(conversation))]).documents[0]
    return {document.key: decoded(document.value, list[Message]) for document in found}


def drop(transaction: Transaction, conversation: str) -> None:
    """Any rewrite or later message ends them, so they never outlive what they came from."""
    if (record := transaction.conversation(conversation)).attempts:
        record.attempts, transaction.purge = None, True
        transaction.drop_spaces.append(attempts_space(conversation))
