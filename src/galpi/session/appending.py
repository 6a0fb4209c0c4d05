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
from galpi.session.media import split_media
from galpi.session.message_cache import SizedMessage
from galpi.session.records import Committed, ConversationRecord, media_log, messages_log, requests_space
from galpi.session.rows import row_of
from galpi.session.session import Transaction

TITLE_CHARACTERS = 60


def new_nonce() -> str:
    """The random part of a message's id."""
    return os.urandom(4).hex()


def written_record(
    transaction: Transaction, conversation: str, said_at: datetime | None = None
) -> ConversationRecord:
    """The record of a conversation that is being written to, and so exists from now on."""
    record = transaction.conversation(conversation)
    record.written = datetime.now(UTC)
    if not record.exists:
        record.exists = True
        record.created = said_at or record.written
        record.updated = record.created
    return record


def append(
    transaction: Transaction,
    conversation: str,
    messages: Sequence[Message],
    at: datetime | None = None,
    *,
    first_nonce: str = "",
) -> list[Message]:
    """Add messages, which must be masked already. Returns them as they will be stored.

    `at` dates those with no date. `first_nonce` fixes the first one's id, for a caller that has given it out.
    """
    if not messages:
        return []
    record = written_record(transaction, conversation, messages[0].at or at)
    attempts.drop(transaction, conversation)
    tokenizer = transaction.session.tokenizer
    sized = transaction.appended.setdefault(conversation, [])
    stored: list[Message] = []
    for message in messages:
        message = replace(
            message,
            at=message.at or at or record.written,
            position=record.next,
            nonce=first_nonce if first_nonce and not stored else new_nonce(),
            tokens=cost(message, tokenizer),
            tokenizer=tokenizer.name,
            offset=record.offset,
        )
        count_message(record, message)
        sized.append(write_message(transaction, conversation, message))
        stored.append(message)
    return stored


def write_message(transaction: Transaction, conversation: str, message: Message) -> SizedMessage:
    """Store a message at its position, with its images and files apart. Returns it without their data."""
    message, urls = split_media(message)
    if urls:
        transaction.conversation(conversation).media = True
        transaction.entries[media_log(conversation), message.position] = msgspec.json.encode(urls)
    value = row_of(message)
    transaction.entries[messages_log(conversation), message.position] = value
    return message, len(value)


def note_request(transaction: Transaction, conversation: str, request_id: str, committed: Committed) -> None:
    """Store which messages the request committed, for a retry to find."""
    transaction.documents[requests_space(conversation), request_id] = msgspec.json.encode(committed)


def note_opening(record: ConversationRecord, message: Message) -> None:
    """Keep the start of this message as the title of a conversation that has none."""
    record.opening = opening_words(message.text, TITLE_CHARACTERS)
    record.opening_at = message.position


def count_message(record: ConversationRecord, message: Message) -> None:
    """Update the record's counts and times for the conversation's next message."""
    record.next += 1
    if message.role == "system":
        continues_run = record.system and record.system[-1] == message.position - 1
        record.system = (*record.system, message.position) if continues_run else (message.position,)
        return
    said_at = message.at or record.written
    if record.messages and said_at < record.updated:
        record.unordered = True
    else:
        record.updated = said_at
    record.oldest = min(record.oldest or said_at, said_at)
    record.messages += 1
    record.tokens += message.tokens
    record.offset += message.tokens
    if message.opens_turn:
        record.turns += 1
        if not record.opening:
            note_opening(record, message)
