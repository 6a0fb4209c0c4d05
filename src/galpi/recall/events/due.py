"""What is due, as a context quotes it and as a trace refers to it."""

from collections.abc import Sequence
from datetime import date, tzinfo
from typing import NamedTuple

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.recall.text.passages import recallable_text
from galpi.text.dates import dated, times_in
from galpi.text.periods import Period, local_time, with_weekday

HEADING = "Plans, by the day that they point to:"


class DueLine(NamedTuple):
    """Which passage a line quotes, and under which days. It holds no content."""

    conversation: str
    position: int
    start: int  # in the message's text
    end: int
    period: Period | None  # None: it goes with the event above it
    earlier: bool = False  # then whether it leads up to that event, or changes it

    @property
    def place(self) -> tuple[str, int]:
        return (self.conversation, self.position)

    @property
    def id(self) -> str:
        """The line as a trace stores it."""
        first, last = map(date.toordinal, self.period) if self.period else (0, 0)
        return f"{self.position} {self.start} {self.end} {first} {last} {self.earlier:d} {self.conversation}"

    @classmethod
    def from_id(cls, id: str) -> "DueLine":
        *numbers, conversation = id.split(" ", 6)
        position, start, end, first, last, earlier = map(int, numbers)
        period = Period(date.fromordinal(first), date.fromordinal(last)) if first else None
        return cls(conversation, position, start, end, period, bool(earlier))

    def text(self, message: Message, zone: tzinfo | None) -> str:
        """On one line, so that stored text cannot pose as another event."""
        assert message.at
        said_at = local_time(message.at, zone)
        words = " ".join(recallable_text(message)[self.start : self.end].split())
        speaker = " ".join((message.name or message.role).split())
        source = f"{speaker} on {said_at.date()}"
        if self.earlier:
            return escape_tags(f"  just before, {speaker}: {words}")
        if self.period is None:
            return escape_tags(f"  later, {source}: {dated(words, said_at)}")
        if len(times_in(words, said_at.date())) > 1:
            words = dated(words, said_at)
        days = with_weekday(self.period.first) if self.period.length == 1 else self.period
        return escape_tags(f"{days} ({source}): {words}")


class Due(Struct, frozen=True):
    """All that is due for one context."""

    text: str = ""  # escaped already
    tokens: int = 0
    lines: Sequence[DueLine] = ()
    messages: Sequence[Message] = ()
