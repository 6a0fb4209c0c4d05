"""A recalled passage as a model reads it, for a context and again for its trace."""

from datetime import tzinfo
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.text.dates import dated
from galpi.text.periods import local_time

GAP = "…"  # a line of its own, where messages are left out
_MAX_NAME_LENGTH = 40


class QuotedSpan(NamedTuple):
    """Which words of a message's `recallable_text` are quoted. It holds no content."""

    start: int
    end: int
    with_dates: bool = False  # whether a word such as "tomorrow" is followed by its date


def speaker_of(message: Message) -> str:
    if not message.name:
        return message.role
    name = " ".join(message.name.split())[:_MAX_NAME_LENGTH]
    return f"tool {name}" if message.role == "tool" else name


def passage_line(message: Message, whole: str, passage: QuotedSpan, zone: tzinfo | None) -> str:
    """The passage of `whole` after the speaker's name, with an ellipsis wherever the message goes on."""
    text = whole[passage.start : passage.end].strip()
    if passage.with_dates and message.at:
        text = dated(text, local_time(message.at, zone))
    if not text.isprintable():
        # Later lines are indented, so that stored text cannot pose as a date or as another speaker.
        text = "\n ".join(filter(str.strip, text.splitlines()))
    before = "…" if passage.start else ""
    after = "…" if passage.end < len(whole) else ""
    line = f"{speaker_of(message)}: {before}{text}{after}"
    # Escaped as if the next line's speaker had a tag's name, which could complete a tag begun here.
    return escape_tags(f"{line}\nrecalled").removesuffix("\nrecalled")
