"""Reasoning from earlier turns, which is valid only after exactly what its model saw before it."""

import zlib
from collections.abc import Sequence

import msgspec

from galpi.messages.cost import with_content
from galpi.messages.formats.anthropic import THINKING_TYPES
from galpi.messages.message import Block, Json, Message, Part, content_of

UNREPEATABLE = 0  # the fingerprint of a context that no later turn sends again as it was


def fingerprint(system: str, tools: Sequence[Json]) -> int:
    """A checksum of what a model sees before the messages. It is never `UNREPEATABLE`."""
    return zlib.crc32(msgspec.json.encode([system, tools])) or 1


def has_reasoning(message: Message) -> bool:
    return not isinstance(message.content, str) and any(map(_is_reasoning, message.content))


def without_reasoning(message: Message) -> Message:
    if not has_reasoning(message):
        return message
    return with_content(message, content_of([part for part in message.parts if not _is_reasoning(part)]))


def _is_reasoning(part: Part) -> bool:
    """Whether it is a provider's reasoning that is valid only after the same context."""
    if not isinstance(part, Block):
        return False
    if part.data.get("type") in THINKING_TYPES:
        return True
    return part.format == "chat" and "type" not in part.data
