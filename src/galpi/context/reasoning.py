"""Reasoning from earlier turns, which is valid only after exactly what its model saw before it."""

import zlib
from collections.abc import Sequence
from typing import Literal

import msgspec

from galpi.messages.cost import with_content
from galpi.messages.formats.anthropic import THINKING_TYPES
from galpi.messages.message import Block, Json, Message, Part, content_of, is_signed
from galpi.messages.model_traits import ModelTraits

# What earlier answers keep even when the context before them has changed. "text" is an unsigned
# `reasoning_content`, which is valid after any context.
KeptReasoning = Literal["none", "text", "all"]

UNREPEATABLE = 0  # the fingerprint of a context that no later turn sends again as it was


def fingerprint(system: str, tools: Sequence[Json]) -> int:
    """A checksum of what a model sees before the messages. It is never `UNREPEATABLE`."""
    return zlib.crc32(msgspec.json.encode([system, tools])) or 1


def has_reasoning(message: Message) -> bool:
    return not isinstance(message.content, str) and any(map(_is_reasoning, message.content))


def kept_reasoning(model: ModelTraits, tools: Sequence[object]) -> KeptReasoning:
    """With tools, DeepSeek insists on all of it, in any format. An unknown model may be DeepSeek."""
    if tools and model.wants_reasoning:
        return "all"
    return "text" if tools and not model.tokenizer else "none"


def without_reasoning(message: Message, kept: KeptReasoning = "none") -> Message:
    if kept == "all" or not has_reasoning(message):
        return message
    parts = [
        part for part in message.parts if not _is_reasoning(part) or (kept == "text" and _is_plain_text(part))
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
