"""The index's passages as lines that a model can read. The one part of recall that keeps text."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from sys import getsizeof
from typing import TypeVar

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.index.index import Index, Location
from galpi.recall.index.links import BEFORE_1
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.traits import DATED, LENGTHY
from galpi.recall.wording import QuotedSpan, passage_line, speaker_of
from galpi.session.log import Place
from galpi.session.records import messages_log
from galpi.session.rows import message_or_none
from galpi.session.session import UserSession
from galpi.session.slots import CacheSlots
from galpi.stores.contract import Slice

T = TypeVar("T")

_MAX_BYTES = 16 * 2**20
_BYTES_PER_ENTRY = 250  # beyond its text
_BYTES_PER_MESSAGE = 500
_SHORT_HISTORY = 6_000  # rows, which may well fit in the cache whole
_MAX_PAGE_SIZE = 64  # messages
_LEAST_REPEAT = 8  # characters; a shorter line, such as "yes", may mean something else each time

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A day inside what a datetime can hold, so that any time zone can show them.
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC).timestamp()
_LATEST = datetime(9999, 12, 30, tzinfo=UTC).timestamp()
_QUARTER_HOUR = 900  # seconds; every time zone's midnight falls on one


class Excerpt(Struct, frozen=True, gc=False):
    """A passage as it is quoted: "speaker: text". Joined, excerpts take at most the sum of their tokens."""

    message: Message
    place: Place
    previous: Place  # of the message before it that has a passage; position 0 if there is none
    passages: tuple[QuotedSpan, ...]  # its own, for a trace; none if it is the whole message as it was said
    words: str  # as they were said; empty if too short to count as a repeat
    text: str
    tokens: int  # including the line break
    day: str  # the ISO date that it is shown under
    day_tokens: int
    sitting: tuple[float, str]  # when it began, and in which conversation
    identity: tuple[str, str]  # the same for excerpts that are shown once
    order: tuple[float, str, int, int]  # by sitting, then as said


class ExcerptCache:
    """The excerpts of one index's rows. It must be cleared whenever a stored message changes or goes."""

    def __init__(self) -> None:
        self._format: tuple[Tokenizer, tzinfo | None] | None = None  # what the excerpts were made with
        self.clear()

    @property
    def nbytes(self) -> int:
        return self._bytes + sum([slot.nbytes for slot in self._slots.values()])

    def clear(self) -> None:
        self._bytes = 0
        self._page_size = 1
        self._messages: dict[Place, Message | bytes] = {}  # bytes until first used
        self._clear_excerpts()

    def slot(self, kind: type[T], tokenizer: Tokenizer, zone: tzinfo | None) -> T:
        """Another cache of what rows say, which is dropped with the excerpts. It reports its `nbytes`."""
        self._make_room(tokenizer, zone)
        return self._slots.of(kind)

    def add_message(self, conversation: str, message: Message) -> None:
        """Keep a plain text message that the caller has read, to save reading it again."""
        if not isinstance(message.content, str) or message.metadata or message.extra:
            return
        text = recallable_text(message)
        size = getsizeof(text) + _BYTES_PER_MESSAGE + _BYTES_PER_ENTRY
        if text and self._bytes + size < _MAX_BYTES // 2:
            self._messages[conversation, message.position] = message
            self._bytes += size

    def get(
        self,
        session: UserSession,
        index: Index,
        rows: Iterable[int],
        tokenizer: Tokenizer,
        zone: tzinfo | None,
    ) -> dict[int, Excerpt]:
        """Excerpts by row, for these rows and maybe others, with at most one round trip to the store.

        A row whose message has just been deleted has none.
        """
        self._make_room(tokenizer, zone)
        excerpts = self._excerpts
        missing = {row: index.locate(row) for row in rows if row not in excerpts}
        if not missing:
            return excerpts

        messages = self._load(session, index, [location.place for location in missing.values()])
        for row, location in missing.items():
            if message := messages.get(location.place):
                excerpts[row] = self._excerpt(index, row, location, message, tokenizer, zone)
        self._clear_if_too_large()
        return excerpts

    def messages(self, session: UserSession, index: Index, places: Collection[Place]) -> dict[Place, Message]:
        """Those of these messages that exist, without their media, in at most one round trip."""
        messages = self._load(session, index, places)
        self._clear_if_too_large()
        return messages

    def _load(self, session: UserSession, index: Index, places: Collection[Place]) -> dict[Place, Message]:
        """As `messages`, but it may leave the cache too large."""
        unread = [place for place in places if place not in self._messages]
        if unread:
            self._read(session, unread, read_ahead=index.size < _SHORT_HISTORY)
        return {place: message for place in places if (message := self._message(place))}

    def _clear_if_too_large(self) -> None:
        if self.nbytes > _MAX_BYTES:
            self.clear()

    def _make_room(self, tokenizer: Tokenizer, zone: tzinfo | None) -> None:
        """Drop what was made in another format, and everything if it has grown too large."""
        self._clear_if_too_large()
        if self._format != (tokenizer, zone):
            self._format = (tokenizer, zone)
            self._clear_excerpts()

    def _clear_excerpts(self) -> None:
        self._excerpts: dict[int, Excerpt] = {}  # by row
        self._slots = CacheSlots()
        self._days: dict[float, tuple[str, int]] = {}  # the date and its tokens, by quarter of an hour
        self._extra_tokens: dict[str, int] = {}  # by speaker
        self._last_text: tuple[Message | None, str] = (None, "")  # a long result takes time to prepare

    def _read(self, session: UserSession, places: list[Place], *, read_ahead: bool) -> None:
        """Read these messages. A round trip costs far more than a message, so read growing pages of them."""
        page_size = self._page_size if read_ahead and self.nbytes < _MAX_BYTES // 2 else 1
        self._page_size = min(2 * page_size, _MAX_PAGE_SIZE)
        pages = {(conversation, position - position % page_size) for conversation, position in places}
        slices = [Slice(messages_log(name), first, first + page_size - 1) for name, first in pages]
        for (conversation, _), entries in zip(pages, session.read(slices).entries, strict=True):
            for position, value in entries:
                if (conversation, position) not in self._messages:
                    self._messages[conversation, position] = value
                    self._bytes += len(value) + _BYTES_PER_ENTRY

    def _message(self, place: Place) -> Message | None:
        """The cached message, decoded on first use."""
        message = self._messages.get(place)
        if isinstance(message, bytes):
            message = message_or_none(message)
            if message is None:
                return None
            self._messages[place] = message
            self._bytes += getsizeof(message.text) + _BYTES_PER_MESSAGE
        return message

    def _excerpt(
        self,
        index: Index,
        row: int,
        location: Location,
        message: Message,
        tokenizer: Tokenizer,
        zone: tzinfo | None,
    ) -> Excerpt:
        count = tokenizer.count
        speaker = speaker_of(message)
        if speaker not in self._extra_tokens:
            # A name may take more tokens after another line than on its own.
            extra = count(f".\n{speaker}:") - count(".\n") - count(f"{speaker}:")
            self._extra_tokens[speaker] = max(0, extra)

        quarter_hour = location.time // _QUARTER_HOUR
        if quarter_hour not in self._days:
            day = _local_time(quarter_hour * _QUARTER_HOUR, zone).date().isoformat()
            self._days[quarter_hour] = (day, count(f"{day}\n"))
        day, day_tokens = self._days[quarter_hour]

        if self._last_text[0] is not message:
            self._last_text = (message, recallable_text(message))
        whole = self._last_text[1]
        end = location.start + index.rows.length.item(row)
        passage = whole[location.start : end].strip()
        # A long message may name many days, at a high cost.
        names_day = index.rows.traits.item(row) & (DATED | LENGTHY) == DATED
        with_dates = message.role == "user" and names_day and _EARLIEST < location.time < _LATEST
        quoted = QuotedSpan(location.start, end, with_dates)
        text = passage_line(message, whole, quoted, zone)
        passages = () if quoted == QuotedSpan(0, len(whole)) else (quoted,)
        tokens = count(f"{text}\n") + self._extra_tokens[speaker]
        self._bytes += 2 * getsizeof(text) + 3 * _BYTES_PER_ENTRY

        links = index.links
        sitting = (index.rows.time.item(links.sitting.item(row)), location.conversation)
        previous = index.rows.position.item(links.neighbours.item(links.message.item(row), BEFORE_1))
        may_repeat = len(passage) >= _LEAST_REPEAT
        return Excerpt(
            message=message,
            place=location.place,
            previous=(location.conversation, previous),
            passages=passages,
            words=passage if may_repeat else "",
            text=text,
            tokens=tokens,
            day=day,
            day_tokens=day_tokens,
            sitting=sitting,
            # A line is shown once a day. A short one is shown each time, but for a fork's copy of it.
            identity=(day if may_repeat else message.id, text),
            order=(*sitting, location.position, location.start),
        )


def _local_time(timestamp: float, zone: tzinfo | None) -> datetime:
    seconds = min(max(timestamp, _EARLIEST), _LATEST)
    return (_EPOCH + timedelta(seconds=seconds)).astimezone(zone)
