"""What a context holds of the user's other conversations: the latest notes, and the one asked about."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, time, timedelta, tzinfo
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from galpi.context.inputs import Lines
from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer
from galpi.session.log import Place
from galpi.session.session import UserSession
from galpi.session.withheld import is_shared
from galpi.summaries.latest import LatestConversations
from galpi.summaries.notes import QUICK_READ, note_lines, picked, prioritised, read_span, telling
from galpi.summaries.outdated import Changes
from galpi.summaries.passages import SAME_SITTING, lines_in
from galpi.summaries.records import SummaryLine
from galpi.summaries.references import reference_to
from galpi.text.dates import Period
from galpi.text.last_time import LookBack, look_back_in
from galpi.text.words import word_keys

LATEST_NOTES = 3
MOST_READ = 6  # conversations, for one context
MOST_LOOKED_AT = 64  # of the latest, most of which may be isolated or forks
OPENING_TURNS = 3  # within which "it" may still lie in another conversation
MOST_CACHED = 16
_READ_FIRST = 8  # of those looked at, whose records a cold process reads together
_OLDER_SHARE = 0.5  # of its priorities that a conversation keeps for each later one
_SUBJECT_WEIGHT = 12.0

# Finds the conversations that hold some words, best first.
Search = Callable[[str], Iterable[str]]
_SourcedLine = tuple[str, SummaryLine]  # with its conversation


class _Source(NamedTuple):
    """A conversation, as it stood when its lines were read."""

    conversation: str
    rewrites: int
    lines: list[SummaryLine]  # weighed by priority


class _Head:
    """The notes that one conversation was given. They are kept, so that its prefix stays the same."""

    def __init__(self, candidates: list[str], sources: list[_Source], start: int, turns: int) -> None:
        self.start = start  # the window's first position
        self.candidates = candidates
        self.sources = sources
        self.turns = turns
        self.key: object = None
        self.fitted: Sequence[_SourcedLine] = ()


class HeadCache:
    """A session cache of the notes that each of the latest conversations starts with."""

    def __init__(self) -> None:
        self.heads: dict[str, _Head] = {}

    @property
    def nbytes(self) -> int:
        return 12_000 * len(self.heads)


class EarlierConversations:
    """The other conversations of a user who has consented, as one context sees them."""

    def __init__(
        self, session: UserSession, conversation: str, now: datetime, tokenizer: Tokenizer, changes: Changes
    ) -> None:
        """`now` is in the user's time zone."""
        assert now.tzinfo
        self._session = session
        self._conversation = conversation
        self._record = session.conversation(conversation)
        self._now = now
        self._zone: tzinfo = now.tzinfo
        self._tokenizer = tokenizer
        self._changes = changes

    def latest_notes(self, room: int, quoted: Collection[Place], first: Message) -> Sequence[Lines]:
        """The latest notes in `room` tokens, without the messages that are `quoted` already.

        `first` is the window's first message. Conversations begun after it wait until the window moves.
        """
        head = self._head(first)
        if head.key != (room, self._tokenizer, quoted):
            head.key = (room, self._tokenizer, frozenset(quoted))
            head.fitted = self._fitted(head.sources, room, quoted)
        return self._current(head.fitted, quoted)

    def asked_about(
        self, question: str, search: Search, room: int, quoted: Collection[Place]
    ) -> Sequence[Lines]:
        """More of the conversation that the question asks about, if it asks about one."""
        opens = self._record.turns < OPENING_TURNS
        asked = look_back_in(question, self._now.date(), opens_conversation=opens)
        if not asked:
            return ()
        sources = [_by_subject(self._in_full(id), asked.subject) for id in self._candidates(asked, search)]
        meant = sources if asked.periods else _meant(sources, asked)
        return self._current(self._fitted(meant, room, quoted), quoted)

    # Which conversations

    def _head(self, first: Message) -> _Head:
        heads = self._session.slot(HeadCache).heads
        head = heads.get(self._conversation)
        if head and self._may_keep(head, first):
            head.turns = self._record.turns
            return head
        candidates = self._begun_before(first)
        notes = (self._note(id) for id in candidates)
        useful = (source for source in notes if any(line.weight for line in source.lines))
        sources = [_scaled(source, _OLDER_SHARE**n) for n, source in enumerate(islice(useful, LATEST_NOTES))]
        if len(heads) >= MOST_CACHED:
            heads.clear()
        heads[self._conversation] = _Head(candidates, sources, first.position, self._record.turns)
        return heads[self._conversation]

    def _may_keep(self, head: _Head, first: Message) -> bool:
        """Whether the conversation is under way with these notes, and none of their sources has changed."""
        if not self._record.turns or head.start != first.position:
            return False
        if not head.turns and head.candidates != self._begun_before(first):  # they were a preview's
            return False
        for source in head.sources:
            record = self._session.conversation(source.conversation)
            if record.rewrites != source.rewrites or not self._is_visible(source.conversation):
                return False
        return True

    def _candidates(self, asked: LookBack, search: Search) -> list[str]:
        if asked.periods:
            found = (id for period in asked.periods[:2] for id in self._around(period))
            return list(dict.fromkeys(found))[:MOST_READ]
        latest = self._latest()[:LATEST_NOTES]
        if self._record.turns and self._now - self._record.created > SAME_SITTING:
            # "Last time" may have been in this conversation, and then the window has it.
            latest = [id for id in latest if self._session.conversation(id).updated > self._record.updated]
        if not asked.subject:
            return latest
        matching = filter(self._is_visible, search(asked.words))
        return list(dict.fromkeys([*latest, *matching]))[:MOST_READ]

    def _begun_before(self, first: Message) -> list[str]:
        start = first.at or self._now
        begun = (id for id in self._visible() if self._session.conversation(id).created <= start)
        return list(islice(begun, MOST_READ))

    def _latest(self, before: datetime | None = None) -> list[str]:
        return list(islice(self._visible(before), MOST_READ))

    def _visible(self, before: datetime | None = None) -> Iterable[str]:
        newest_first = self._session.slot(LatestConversations).newest_first(self._session, before)
        for count in (_READ_FIRST, MOST_LOOKED_AT - _READ_FIRST):
            ids = list(islice(newest_first, count))
            self._session.read_conversations(ids)
            yield from filter(self._is_visible, ids)

    def _around(self, period: Period) -> list[str]:
        """Those of the period, or else those near it: people are vaguer the longer ago it was."""
        slack = timedelta(1 + max((self._now.date() - period.last).days, 0) // 4)
        return self._during(period) or self._during(Period(period.first - slack, period.last + slack))

    def _during(self, period: Period) -> list[str]:
        """The latest of the conversations that ended in the period, or began before its end and went on."""
        start = datetime.combine(period.first, time(), self._zone)
        end = datetime.combine(period.last + timedelta(1), time(), self._zone)
        records = {id: self._session.conversation(id) for id in [*self._latest(end), *self._latest()]}
        return [id for id, record in records.items() if record.created < end and record.updated >= start]

    def _is_visible(self, id: str) -> bool:
        """A fork and its origin hold the same messages, so neither is told of the other."""
        record = self._session.conversation(id)
        is_kin = id in self._record.ancestors or self._conversation in record.ancestors
        return id != self._conversation and record.exists and is_shared(self._session, id) and not is_kin

    # Their lines

    def _note(self, id: str) -> _Source:
        rewrites = self._session.conversation(id).rewrites
        extracted = picked(self._session, id, self._zone, QUICK_READ)
        return _Source(id, rewrites, note_lines(self._session, id, extracted))

    def _in_full(self, id: str) -> _Source:
        """Its note, and every passage of its last messages."""
        note = self._note(id)
        last = self._session.conversation(id).next - 1
        first = last - QUICK_READ + 1
        ending = prioritised(telling(lines_in(read_span(self._session, id, first, last), self._zone)), last)
        before = [line for line in note.lines if not line.spans or line.last < first]
        return note._replace(lines=[*before, *ending])

    def _fitted(self, sources: Sequence[_Source], room: int, quoted: Collection[Place]) -> list[_SourcedLine]:
        """The lines of highest priority that fit, by conversation and oldest first."""
        offered = [
            (source.conversation, number, line)
            for source in sources
            for number, line in enumerate(source.lines)
            if line.weight and _place_of(source.conversation, line) not in quoted
        ]
        chosen: dict[str, dict[int, SummaryLine]] = {source.conversation: {} for source in sources}
        texts = set()
        for id, number, line in sorted(offered, key=lambda item: -item[2].weight):
            cost = self._tokenizer.count(escape_tags(line.text)) + 1
            if all(line.day != other.day for other in chosen[id].values()):
                cost += self._tokenizer.count(_day_heading(line.day)) + 1
            if cost <= room and line.text not in texts:
                room -= cost
                texts.add(line.text)
                chosen[id][number] = line
        chosen = {id: _without_parts(lines) for id, lines in chosen.items()}
        order = sorted(filter(chosen.get, chosen), key=lambda id: self._session.conversation(id).updated)
        return [(id, line) for id in order for _, line in sorted(chosen[id].items())]

    def _current(self, fitted: Sequence[_SourcedLine], quoted: Collection[Place]) -> list[Lines]:
        """The lines as a context takes them, but for those that would lack their change."""
        by_conversation = groupby(self._changes.without_outdated(fitted, quoted), itemgetter(0))
        return [_as_lines(id, [line for _, line in group]) for id, group in by_conversation]


def note_text(lines: Sequence[SummaryLine]) -> str:
    """A note as a context shows it: under the date of each day."""
    by_day: dict[str, list[str]] = {}
    for line in lines:
        by_day.setdefault(line.day, [_day_heading(line.day)]).append(line.text)
    return "\n".join(text for texts in by_day.values() for text in texts)


def _day_heading(day: str) -> str:
    return f"[{day}]"


def _as_lines(conversation: str, lines: Sequence[SummaryLine]) -> Lines:
    places = frozenset(_place_of(conversation, line) for line in lines)
    return Lines(conversation, note_text(lines), [reference_to(line) for line in lines], places)


def _place_of(conversation: str, line: SummaryLine) -> Place:
    """The message that a line quotes. A model's line quotes none, so it gets a place that no message has."""
    return conversation, line.last if line.spans else -reference_to(line)[1]


def _without_parts(lines: dict[int, SummaryLine]) -> dict[int, SummaryLine]:
    """Without the lines that a later one takes along whole, as what it leans on."""
    leads = {(line.spans[0],) for line in lines.values() if len(line.spans) > 1}
    return {number: line for number, line in lines.items() if line.spans not in leads}


def _meant(sources: Sequence[_Source], asked: LookBack) -> list[_Source]:
    """The latest conversation that speaks of the subject, and the latest of all if that may be meant."""
    sources = [source for source in sources if any(line.weight for line in source.lines)]
    chosen = [source for source in sources if _speaks_of(source, asked.subject)][:1]
    if asked.names_latest or not asked.subject:
        return [*chosen, *(source for source in sources[:1] if source not in chosen)]
    # The subject may be in other words than it was then, so offer all that was left open.
    return chosen or [s._replace(lines=[line for line in s.lines if line.open]) for s in sources]


def _scaled(source: _Source, share: float) -> _Source:
    """A model's lines come first within their note, but not before a later conversation's."""
    top = max(line.weight for line in source.lines)
    return source._replace(lines=[replace(line, weight=line.weight / top * share) for line in source.lines])


def _by_subject(source: _Source, subject: frozenset[str]) -> _Source:
    """Lines on the subject come first, and those that follow them next: they say what came of it."""
    lines = []
    bonus = 0.0
    for line in source.lines:
        bonus = max(bonus / 2, _SUBJECT_WEIGHT * _share_of(subject, line))
        lines.append(replace(line, weight=line.weight + bonus))
    return source._replace(lines=lines)


def _speaks_of(source: _Source, subject: frozenset[str]) -> bool:
    return any(_share_of(subject, line) >= 0.5 for line in source.lines)


def _share_of(subject: frozenset[str], line: SummaryLine) -> float:
    """How much of the subject the line names. Three words are enough."""
    return min(1.0, len(subject & word_keys(line.text)) / min(len(subject), 3)) if subject else 0.0
