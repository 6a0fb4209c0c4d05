"""What waits outside a conversation for a retry or a continuation, such as a failed replacement's calls."""

from datetime import UTC, datetime, timedelta

import msgspec

from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import attempts_space
from galpi.ledger.state import decoded
from galpi.messages.message import Message
from galpi.stores.contract import Scan

REASONING = ""  # in place of a request id, which is never empty
KEPT_FOR = timedelta(days=1)  # signed reasoning is not masked, and its turn may never be taken up


def put(change: Change, conversation: str, request_id: str, messages: list[Message]) -> None:
    """The messages must be masked already, but for signed reasoning."""
    change.head(conversation).attempts = datetime.now(UTC) + KEPT_FOR
    change.documents[attempts_space(conversation), request_id] = msgspec.json.encode(messages)


def by_request(ledger: Ledger, conversation: str) -> dict[str, list[Message]]:
    if not ledger.head(conversation).attempts:
        return {}
    found = ledger.read(scans=[Scan(attempts_space(conversation))]).documents[0]
    return {document.key: decoded(document.value, list[Message]) for document in found}


def drop(change: Change, conversation: str) -> None:
    """Any rewrite or later message ends them, so they never outlive what they came from."""
    if (head := change.head(conversation)).attempts:
        head.attempts, change.purge = None, True
        change.drop_spaces.append(attempts_space(conversation))
