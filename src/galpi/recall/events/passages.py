"""The passages that may name or change an event, each read and parsed once."""

from collections.abc import Collection, Sequence
from datetime import tzinfo
from functools import cached_property
from sys import getsizeof
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.events.due import DueLine, LineKind
from galpi.recall.events.reading import events_in, is_reply, subject_of
from galpi.recall.index.index import Index, Location
from galpi.recall.index.live import LiveIndex
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.small_talk import is_small_talk
from galpi.session.log import Place
from galpi.session.session import UserSession
from galpi.text.dates import NamedTime, times_in
from galpi.text.periods import Period, local_time

_BYTES_PER_PASSAGE = 2_000  # beyond its text, with all that may be worked out from it
_BYTES_PER_LINE = 400

Quote = tuple[DueLine, Message]


class EventPassage:
    """A passage of the index, and what it says of plans."""

    def __init__(self, location: Location, message: Message, length: int, zone: tzinfo | None) -> None:
        assert message.at
        self.location = location
        self.message = message
        self.text = recallable_text(message)[location.start : location.start + length]
        self.said_on = local_time(message.at, zone).date()

    @cached_property
    def events(self) -> list[NamedTime]:
        """The times ahead that it names, shortest first."""
        if is_small_talk(self.text):  # "see you tomorrow"
            return []
        return sorted(events_in(self.text, self.message, self.said_on), key=lambda time: time.period.length)

    @cached_property
    def periods(self) -> list[Period]:
        """All that it names, be they events or not."""
        return [time.period for time in times_in(self.text, self.said_on, ahead=True)]

    @cached_property
    def subject(self) -> set[str]:
        return subject_of(self.text, self.said_on)

    @cached_property
    def is_reply(self) -> bool:
        """Whether it is a user's reply, whose subject is in the messages before it."""
        return self.message.role == "user" and not self.location.start and is_reply(self.text, self.subject)

    def quote(self, kind: LineKind, period: Period) -> Quote:
        start = self.location.start
        return DueLine(kind, *self.location.place, start, start + len(self.text), period), self.message


class Wording(NamedTuple):
    """Quotes as a model reads them."""

    text: str
    tokens: int


class _Cache:
    """What `PassageReader` keeps from one turn to the next."""

    def __init__(self) -> None:
        self.passages: dict[int, EventPassage] = {}  # by row
        self.wordings: dict[tuple[DueLine, ...], Wording] = {}
        self.nbytes = 0


class PassageReader:
    """Reads and words the passages of an index, for one context."""

    def __init__(self, session: UserSession, index: Index, tokenizer: Tokenizer, zone: tzinfo | None) -> None:
        self._session = session
        self._index = index
        self._tokenizer = tokenizer
        self._zone = zone
        self._excerpts = session.slot(LiveIndex).excerpts
        self._cache = self._excerpts.slot(_Cache, tokenizer, zone)

    def messages(self, places: Collection[Place]) -> dict[Place, Message]:
        return self._excerpts.messages(self._session, self._index, places)

    def passages(self, rows: Sequence[int]) -> list[EventPassage]:
        """Those at these rows, in at most one round trip. A deleted or undated message has none."""
        known = self._cache.passages
        missing = {row: self._index.locate(row) for row in rows if row not in known}
        messages = self.messages([location.place for location in missing.values()])
        for row, location in missing.items():
            message = messages.get(location.place)
            if message and message.at:
                known[row] = EventPassage(location, message, self._index.rows.length.item(row), self._zone)
                self._cache.nbytes += getsizeof(known[row].text) + _BYTES_PER_PASSAGE
        return [known[row] for row in rows if row in known]

    def wording(self, quotes: Sequence[Quote]) -> Wording:
        """A line for each quote."""
        lines = tuple([line for line, _ in quotes])
        wording = self._cache.wordings.get(lines)
        if wording is None:
            text = "\n".join([line.text(message, self._zone) for line, message in quotes])
            wording = Wording(text, self.count(text))
            self._cache.wordings[lines] = wording
            self._cache.nbytes += getsizeof(text) + _BYTES_PER_LINE * len(lines)
        return wording

    def count(self, text: str) -> int:
        """With the line break, and one to spare for how it joins the next line."""
        return self._tokenizer.count(text + "\n") + 1
