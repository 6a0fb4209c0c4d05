"""What is due, as a context quotes it and as a trace refers to it."""

from collections.abc import Sequence
from datetime import date, tzinfo
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.recall.text.passages import recallable_text
from galpi.text.dates import dated, times_in
from galpi.text.periods import Period, local_time, with_weekday

HEADING = "Plans, by the day that they point to:"


class LineKind(StrEnum):
    """What a line is. The values are stored, so they never change."""

    EVENT = "e"
    POINTER = "p"  # to an event that another part of the context quotes; it keeps the list complete
    LEAD_IN = "l"  # a message just before the event above it
    CHANGE = "c"  # a later message that may move or cancel that event


class DueLine(NamedTuple):
    """Which words a line quotes, and under which days. It holds no content."""

    kind: LineKind
    conversation: str
    position: int
    start: int  # in the message's text
    end: int
    period: Period  # the event's

    @property
    def place(self) -> tuple[str, int]:
        return (self.conversation, self.position)

    @property
    def id(self) -> str:
        """The line as a trace stores it."""
        first, last = map(date.toordinal, self.period)
        return f"{self.kind} {self.position} {self.start} {self.end} {first} {last} {self.conversation}"

    @classmethod
    def from_id(cls, id: str) -> "DueLine":
        kind, *numbers, conversation = id.split(" ", 6)
        position, start, end, first, last = map(int, numbers)
        period = Period(date.fromordinal(first), date.fromordinal(last))
        return cls(LineKind(kind), conversation, position, start, end, period)

    def text(self, message: Message, zone: tzinfo | None) -> str:
        """On one line, so that stored text cannot pose as another event."""
        assert message.at
        said_at = local_time(message.at, zone)
        words = " ".join(recallable_text(message)[self.start : self.end].split())
        speaker = " ".join((message.name or message.role).split())
        source = f"{speaker} on {said_at.date()}"
        days = with_weekday(self.period.first) if self.period.length == 1 else self.period
        match self.kind:
            case LineKind.LEAD_IN:
                line = f"  just before, {speaker}: {words}"
            case LineKind.CHANGE:
                line = f"  later, {source}: {dated(words, said_at)}"
            case LineKind.POINTER:
                line = f'{days} ({source}): see the other quote with "{words}"'
            case LineKind.EVENT:
                names_others = len(times_in(words, said_at.date())) > 1
                line = f"{days} ({source}): {dated(words, said_at) if names_others else words}"
        return escape_tags(line)


class Due(Struct, frozen=True):
    """All that is due for one context."""

    text: str = ""  # escaped already
    tokens: int = 0
    lines: Sequence[DueLine] = ()
    messages: Sequence[Message] = ()
