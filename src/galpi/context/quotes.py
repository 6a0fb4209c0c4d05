"""The wording of quoted memory, and what its tags cost."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from galpi.context.shortening import JOIN_TOKENS
from galpi.messages.cost import cost, with_content
from galpi.messages.message import File, Image, Message, Part, Text, content_of
from galpi.messages.quoting import Mark, escape_brackets, escape_tags, quoted
from galpi.messages.tokenizer import Tokenizer
from galpi.messages.transcript import as_text

PROFILE = "About the user:"
STATEMENTS = "Also about the user:"
NOTES = "Notes on earlier conversations:"
LAST_TIME = "From the earlier conversation that this may refer to:"
PINS = "Pinned messages:"
SUMMARY = "Summary of earlier turns:"
OPENING = "The conversation opened with:"
HEADINGS = (PROFILE, NOTES, PINS, SUMMARY, OPENING)  # in the order sent


@lru_cache(maxsize=64)
def tags_cost(mark: Mark, tokenizer: Tokenizer) -> int:
    """The cost of one pair of tags, such as <recalled>, with nothing between them."""
    return tokenizer.count(quoted(mark, "") + "\n\n") + 2 * JOIN_TOKENS


def section(heading: str, text: str) -> str:
    return f"{heading}\n{escape_tags(text)}"


def section_cost(heading: str, text: str, tokenizer: Tokenizer) -> int:
    return tokenizer.recount(section(heading, text)) + JOIN_TOKENS


@lru_cache(maxsize=64)
def facts_frame_cost(tokenizer: Tokenizer) -> int:
    """The most that the tags and the heading around one quote of facts can cost."""
    tags = tags_cost("remembered", tokenizer) + tags_cost("from_application", tokenizer)
    return tags + section_cost(STATEMENTS, "", tokenizer) + JOIN_TOKENS


def with_tags_escaped(message: Message) -> Message:
    """The message with nothing in it that passes for one of galpi's tags."""
    if isinstance(message.content, str):
        text = escape_tags(message.content)
        return message if text == message.content else with_content(message, text)
    parts = [replace(p, text=escape_tags(p.text)) if isinstance(p, Text) else p for p in message.parts]
    joined = "".join(part.text for part in parts if isinstance(part, Text))
    if escape_tags(joined) != joined:  # a tag is split between parts
        parts = [replace(p, text=escape_brackets(p.text)) if isinstance(p, Text) else p for p in parts]
    return message if tuple(parts) == message.parts else with_content(message, content_of(parts))


def transcript(messages: Sequence[Message]) -> str:
    """The messages as lines of "speaker: text" each."""
    return "\n".join(f"{message.name or message.role}: {as_text(message)}" for message in messages)


def media_of(messages: Sequence[Message]) -> tuple[Part, ...]:
    return tuple(part for message in messages for part in message.parts if isinstance(part, Image | File))


def pins_cost(pins: Sequence[Message], tokenizer: Tokenizer) -> int:
    """The cost of the pins' section, with the images and files that go with it."""
    tokens = section_cost(PINS, transcript(pins), tokenizer)
    if media := media_of(pins):
        tokens += cost(Message("user", media), tokenizer)
    return tokens


def opening_cost(messages: Sequence[Message], tokenizer: Tokenizer) -> int:
    """The cost of quoting what came before the first question, tags included."""
    return tags_cost("remembered", tokenizer) + section_cost(OPENING, transcript(messages), tokenizer)
