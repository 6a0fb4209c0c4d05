"""A message as its log holds it. Field names would outweigh most texts, so a plain one is a JSON array."""

from datetime import datetime

import msgspec
from msgspec import Struct

from galpi.messages.message import Message, Role
from galpi.messages.tokenizer import DEFAULT_TOKENIZER
from galpi.session.record_cache import decoded

_encode = msgspec.json.Encoder().encode


class _Row(Struct, array_like=True):
    role: Role
    text: str
    at: datetime | None
    position: int
    nonce: str
    tokens: int
    offset: int
    tokenizer: str = DEFAULT_TOKENIZER


def row_of(m: Message) -> bytes:
    if type(m.content) is not str:
        return _encode(m)
    row = (m.role, m.content, m.at, m.position, m.nonce, m.tokens, m.offset)
    if _message(_Row(*row, m.tokenizer)) != m:
        return _encode(m)
    return _encode(row if m.tokenizer == DEFAULT_TOKENIZER else (*row, m.tokenizer))


def message_in(value: bytes) -> Message:
    return _message(decoded(value, _Row)) if value.startswith(b"[") else decoded(value, Message)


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
