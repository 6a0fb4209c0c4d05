"""A message as its log holds it. Field names would outweigh most texts, so a plain one is a JSON array."""

from datetime import datetime

import msgspec
from msgspec import Struct

from galpi.messages.message import Message, Role
from galpi.messages.tokenizer import DEFAULT_TOKENIZER
from galpi.session.record_cache import decoded_or_none

_encode = msgspec.json.Encoder().encode


class _Row(Struct, array_like=True):
    """A message that has nothing but text."""

    role: Role
    text: str
    at: datetime | None
    position: int
    nonce: str
    tokens: int
    offset: int
    tokenizer: str = DEFAULT_TOKENIZER


def row_of(message: Message) -> bytes:
    """Encode a message: as an array if a `_Row` holds all of it, and else as an object."""
    if type(message.content) is not str:
        return _encode(message)
    fields = (
        message.role,
        message.content,
        message.at,
        message.position,
        message.nonce,
        message.tokens,
        message.offset,
    )
    if _message(_Row(*fields, message.tokenizer)) != message:
        return _encode(message)
    if message.tokenizer == DEFAULT_TOKENIZER:
        return _encode(fields)
    return _encode((*fields, message.tokenizer))


def message_or_none(value: bytes) -> Message | None:
    """Decode what `row_of` encoded. None if it is damaged."""
    if not value.startswith(b"["):
        return decoded_or_none(value, Message)
    row = decoded_or_none(value, _Row)
    return None if row is None else _message(row)


def _message(row: _Row) -> Message:
    return Message(
        row.role,
        row.text,
        at=row.at,
        position=row.position,
        nonce=row.nonce,
        tokens=row.tokens,
        tokenizer=row.tokenizer,
        offset=row.offset,
    )
