"""Adding messages to a conversation."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from galpi.ledger import attempts
from galpi.ledger.change import Change
from galpi.ledger.records import Committed, Head, messages_log, requests_space
from galpi.ledger.rows import row_of
from galpi.messages.cost import cost
from galpi.messages.message import Message
from galpi.messages.transcript import opening_words

TITLE_CHARACTERS = 60


def new_nonce() -> str:
    return os.urandom(4).hex()


def written_head(change: Change, conversation: str, said: datetime | None = None) -> Head:
    """The head of a conversation that is being written to, and so exists from now on."""
    head = change.head(conversation)
    head.written = datetime.now(UTC)
    if not head.exists:
        head.exists, head.created, head.updated = True, said or head.written, said or head.written
    return head


def append(
    change: Change,
    conversation: str,
    messages: Sequence[Message],
    at: datetime | None = None,
    *,
    first_nonce: str = "",
) -> list[Message]:
    """The messages as they will be stored. They must be masked already. `at` dates those with no date."""
    if not messages:
        return []
    head = written_head(change, conversation, messages[0].at or at)
    attempts.drop(change, conversation)
    tokenizer, log = change.ledger.common.tokenizer, messages_log(conversation)
    sized = change.appended.setdefault(conversation, [])
    stored: list[Message] = []
    for message in messages:
        message = replace(
            message,
            at=message.at or at or head.written,
            position=head.next,
            nonce=new_nonce() if stored or not first_nonce else first_nonce,
            tokens=cost(message, tokenizer),
            tokenizer=tokenizer.name,
            offset=head.offset,
        )
        enter(head, message)
        value = change.entries[log, message.position] = row_of(message)
        sized.append((message, len(value)))
        stored.append(message)
    return stored


def note_request(change: Change, conversation: str, request_id: str, committed: Committed) -> None:
    change.documents[requests_space(conversation), request_id] = msgspec.json.encode(committed)


def note_opening(head: Head, message: Message) -> None:
    head.opening, head.opening_at = opening_words(message.text, TITLE_CHARACTERS), message.position


def enter(head: Head, message: Message) -> None:
    """Count the conversation's next message."""
    said = message.at or head.written
    head.next += 1
    if message.role == "system":
        follows = head.system[-1:] == (message.position - 1,)
        head.system = (*head.system, message.position) if follows else (message.position,)
        return
    head.unordered = head.unordered or (head.messages > 0 and said < head.updated)
    head.updated = max(head.updated, said) if head.messages else said
    head.oldest = min(head.oldest or said, said)
    head.messages += 1
    head.tokens += message.tokens
    head.offset += message.tokens
    if message.opens_turn:
        head.turns += 1
        if not head.opening:
            note_opening(head, message)
