"""Reasoning from earlier turns, which is valid only after exactly what its model saw before it."""

import zlib
from collections.abc import Sequence

import msgspec

from galpi.messages.cost import with_content
from galpi.messages.formats.anthropic import THINKING_TYPES
from galpi.messages.message import Block, Json, Message, Part, content_of, is_signed
from galpi.messages.model_traits import ModelTraits

UNREPEATABLE = 0  # the fingerprint of a context that no later turn sends again as it was


def fingerprint(system: str, tools: Sequence[Json]) -> int:
    """A checksum of what a model sees before the messages. It is never `UNREPEATABLE`."""
    return zlib.crc32(msgspec.json.encode([system, tools])) or 1


def has_reasoning(message: Message) -> bool:
    return not isinstance(message.content, str) and any(map(_is_reasoning, message.content))


def needs_reasoning_text(model: ModelTraits, tools: Sequence[object]) -> bool:
    """Whether earlier answers keep their `reasoning_content`. An unknown model may insist on it."""
    return bool(tools) and (model.wants_reasoning or not model.tokenizer)


def without_reasoning(message: Message, *, keep_text: bool = False) -> Message:
    """With `keep_text`, a `reasoning_content` stays unless it is signed: it is valid after any context."""
    if not has_reasoning(message):
        return message
    parts = [
        part for part in message.parts if not _is_reasoning(part) or (keep_text and _is_plain_text(part))
    ]
    return with_content(message, content_of(parts))


def _is_plain_text(part: Part) -> bool:
    return isinstance(part, Block) and "reasoning_content" in part.data and not is_signed(part)


def _is_reasoning(part: Part) -> bool:
    """Whether it is a provider's reasoning that is valid only after the same context."""
    if not isinstance(part, Block):
        return False
    if part.data.get("type") in THINKING_TYPES:
        return True
    return part.format == "chat" and "type" not in part.data
