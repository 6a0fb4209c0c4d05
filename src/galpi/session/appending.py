"""Adding messages to a conversation."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from galpi.messages.cost import cost
from galpi.messages.message import Message
from galpi.messages.transcript import opening_words
from galpi.session import attempts
from galpi.session.records import Committed, ConversationRecord, messages_log, requests_space
from galpi.session.rows import row_of
from galpi.session.session import Transaction

TITLE_CHARACTERS = 60


def new_nonce() -> str:
    return os.urandom(4).hex()


def written_record(
    transaction: Transaction, conversation: str, said: datetime | None = None
) -> ConversationRecord:
    """The head of a conversation that is being written to, and so exists from now on."""
    record = transaction.conversation(conversation)
    record.written = datetime.now(UTC)
    if not record.exists:
        record.exists, record.created, record.updated = True, said or record.written, said or record.written
    return record


def append(
    transaction: Transaction,
    conversation: str,
    messages: Sequence[Message],
    at: datetime | None = None,
    *,
    first_nonce: str = "",
) -> list[Message]:
    """The messages as they will be stored. They must be masked already. `at` dates those with no date."""
    if not messages:
        return []
    record = written_record(transaction, conversation, messages[0].at or at)
    attempts.drop(transaction, conversation)
    tokenizer, log = transaction.session.tokenizer, messages_log(conversation)
    sized = transaction.appended.setdefault(conversation, [])
    stored: list[Message] = []
    for message in messages:
        message = replace(
            message,
            at=message.at or at or record.written,
            position=record.next,
            nonce=new_nonce() if stored or not first_nonce else first_nonce,
            tokens=cost(message, tokenizer),
            tokenizer=tokenizer.name,
            offset=record.offset,
        )
        enter(record, message)
        value = transaction.entries[log, message.position] = row_of(message)
        sized.append((message, len(value)))
        stored.append(message)
    return stored


def note_request(transaction: Transaction, conversation: str, request_id: str, committed: Committed) -> None:
    transaction.documents[requests_space(conversation), request_id] = msgspec.json.encode(committed)


def note_opening(record: ConversationRecord, message: Message) -> None:
    record.opening, record.opening_at = opening_words(message.text, TITLE_CHARACTERS), message.position


def enter(record: ConversationRecord, message: Message) -> None:
    """Count the conversation's next message."""
    said = message.at or record.written
    record.next += 1
    if message.role == "system":
        follows = record.system[-1:] == (message.position - 1,)
        record.system = (*record.system, message.position) if follows else (message.position,)
        return
    record.unordered = record.unordered or (record.messages > 0 and said < record.updated)
    record.updated = max(record.updated, said) if record.messages else said
    record.oldest = min(record.oldest or said, said)
    record.messages += 1
    record.tokens += message.tokens
    record.offset += message.tokens
    if message.opens_turn:
        record.turns += 1
        if not record.opening:
            note_opening(record, message)
