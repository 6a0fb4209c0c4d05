"""The wording of quoted memory, and what its marks cost."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from galpi.context.shortening import JOINT
from galpi.messages.cost import cost, with_content
from galpi.messages.message import File, Image, Message, Part, Text, content_of
from galpi.messages.quoting import Mark, escape_tags, quoted
from galpi.messages.tokenizer import Tokenizer
from galpi.messages.transcript import as_text

PROFILE = "About the user:"
PINS = "Pinned messages:"
SUMMARY = "Summary of earlier turns:"
OPENING = "The conversation opened with:"


@lru_cache(maxsize=64)
def marks_cost(mark: Mark, tokenizer: Tokenizer) -> int:
    return tokenizer.count(quoted(mark, "") + "\n\n") + 2 * JOINT


def section(heading: str, text: str) -> str:
    return f"{heading}\n{escape_tags(text)}"


def section_cost(heading: str, text: str, tokenizer: Tokenizer) -> int:
    return tokenizer.recount(section(heading, text)) + JOINT


def with_tags_escaped(message: Message) -> Message:
    """A past message with nothing in it that passes for a mark."""
    if escape_tags(text := message.text) == text:
        return message
    parts = [replace(p, text=escape_tags(p.text)) if isinstance(p, Text) else p for p in message.parts]
    return with_content(message, content_of(parts))


def spoken(messages: Sequence[Message]) -> str:
    return "\n".join(f"{message.name or message.role}: {as_text(message)}" for message in messages)


def media_of(messages: Sequence[Message]) -> tuple[Part, ...]:
    return tuple(part for message in messages for part in message.parts if isinstance(part, Image | File))


def pins_cost(pins: Sequence[Message], tokenizer: Tokenizer) -> int:
    media = cost(Message("user", parts), tokenizer) if (parts := media_of(pins)) else 0
    return section_cost(PINS, spoken(pins), tokenizer) + media


def opening_cost(messages: Sequence[Message], tokenizer: Tokenizer) -> int:
    """A context must open with the user, so what came before the first question is quoted."""
    return marks_cost("remembered", tokenizer) + section_cost(OPENING, spoken(messages), tokenizer)
