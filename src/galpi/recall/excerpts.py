"""The index's passages as lines that a model can read. The one part of recall that keeps text."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from sys import getsizeof

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.index.index import Index, Moment
from galpi.recall.text.passages import recallable_text
from galpi.session.log import Place
from galpi.session.records import messages_log
from galpi.session.rows import message_in
from galpi.session.session import UserSession
from galpi.stores.contract import Slice

_MOST_BYTES = 4 * 2**20
_BYTES_PER_ENTRY = 250  # beyond its text
_BYTES_PER_MESSAGE = 500
_SHORT_HISTORY = 6_000  # rows, which may well fit whole
_WIDEST_PAGE = 64

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A day inside what a datetime can hold, so that any time zone can show them.
_EARLIEST, _LATEST = datetime(1, 1, 2, tzinfo=UTC).timestamp(), datetime(9999, 12, 30, tzinfo=UTC).timestamp()
_TICK = 900  # seconds; every time zone's midnight falls on a quarter of an hour
_LONGEST_NAME = 40


class Line(Struct, frozen=True, gc=False):
    """A passage as it is quoted. The counts of lines add up to no less than that of the lines joined."""

    moment: Moment
    conversation: str
    message: Message
    text: str
    tokens: int  # with the line's end
    day: str
    day_tokens: int


class Excerpts:
    """A cache for one index. It must be cleared whenever a stored message changes or goes."""

    def __init__(self) -> None:
        self._style: tuple[Tokenizer, tzinfo | None] | None = None
        self.clear()

    def clear(self) -> None:
        self.nbytes = 0
        self._page = 1
        self._messages: dict[Place, Message | bytes] = {}
        self._lines: dict[int, Line] = {}  # by row
        self._days: dict[float, tuple[str, int]] = {}  # by tick
        self._joints: dict[str, int] = {}  # by speaker

    def keep(self, conversation: str, message: Message) -> None:
        """Spare a later read of a message that is in hand."""
        only_text = isinstance(message.content, str) and not (message.metadata or message.extra)
        if only_text and (text := recallable_text(message)):
            size = getsizeof(text) + _BYTES_PER_MESSAGE + _BYTES_PER_ENTRY
            if self.nbytes + size < _MOST_BYTES // 2:
                self._messages[conversation, message.position] = message
                self.nbytes += size

    def lines(
        self,
        session: UserSession,
        index: Index,
        rows: Iterable[int],
        tokenizer: Tokenizer,
        zone: tzinfo | None,
    ) -> dict[int, Line]:
        """By row, with at most one round trip. A row whose message has just gone has none."""
        if self._style != (tokenizer, zone):
            self._style, self._lines, self._days, self._joints = (tokenizer, zone), {}, {}, {}
        lines = self._lines
        if missing := {row: index.moment(row) for row in rows if row not in lines}:
            if unread := [moment[1:3] for moment in missing.values() if moment[1:3] not in self._messages]:
                self._read(session, unread, ahead=index.size < _SHORT_HISTORY)
            for row, moment in missing.items():
                if message := self._message(moment[1:3]):
                    lines[row] = self._line(moment, index.rows.length.item(row), message, tokenizer, zone)
            if self.nbytes > _MOST_BYTES:
                self.clear()
        return lines

    def _read(self, session: UserSession, places: list[Place], *, ahead: bool) -> None:
        """A round trip costs far more than a message, so read ever more of their neighbours too."""
        page = self._page if ahead and self.nbytes < _MOST_BYTES // 2 else 1
        self._page = min(2 * page, _WIDEST_PAGE)
        firsts = {(name, position - position % page) for name, position in places}
        seen = session.read([Slice(messages_log(name), first, first + page - 1) for name, first in firsts])
        for (name, _), entries in zip(firsts, seen.entries, strict=True):
            for position, value in entries:
                if self._messages.setdefault((name, position), value) is value:
                    self.nbytes += len(value) + _BYTES_PER_ENTRY

    def _message(self, place: Place) -> Message | None:
        if isinstance(found := self._messages.get(place), bytes):
            found = self._messages[place] = message_in(found)
            self.nbytes += getsizeof(found.text) + _BYTES_PER_MESSAGE
        return found

    def _line(
        self, moment: Moment, length: int, message: Message, tokenizer: Tokenizer, zone: tzinfo | None
    ) -> Line:
        time, conversation, _, start = moment
        speaker = " ".join(message.name.split())[:_LONGEST_NAME] if message.name else message.role
        text, count = _quotation(speaker, message.text, start, start + length), tokenizer.count
        if speaker not in self._joints:  # a name may take more tokens after a line than on its own
            self._joints[speaker] = max(0, count(f".\n{speaker}:") - count(".\n") - count(f"{speaker}:"))
        if (tick := time // _TICK) not in self._days:
            day = _day(tick * _TICK, zone)
            self._days[tick] = day, count(f"{day}\n")
        self.nbytes += getsizeof(text) + 2 * _BYTES_PER_ENTRY
        tokens = count(f"{text}\n") + self._joints[speaker]
        return Line(moment, conversation, message, text, tokens, *self._days[tick])


def _quotation(speaker: str, text: str, start: int, end: int) -> str:
    # Later lines are indented, so that stored text cannot pose as a date or as another speaker.
    said = text[start:end].strip()
    if not said.isprintable():
        said = "\n ".join(filter(str.strip, said.splitlines()))
    line = f"{speaker}: {'…' if start else ''}{said}{'…' if end < len(text) else ''}"
    # Defused as if the next line's speaker bore a mark's name.
    return escape_tags(f"{line}\nrecalled").removesuffix("\nrecalled")


def _day(time: float, zone: tzinfo | None) -> str:
    return (_EPOCH + timedelta(0, min(max(time, _EARLIEST), _LATEST))).astimezone(zone).date().isoformat()
