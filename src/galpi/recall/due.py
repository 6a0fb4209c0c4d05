"""What is due: the events of some days, each with what the user later said to move or cancel it."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.index.index import Index, Location
from galpi.recall.index.live import LiveIndex
from galpi.recall.question.small_talk import is_small_talk
from galpi.recall.results import Due, DuePassage, Scope
from galpi.recall.text.events import CHANGE_TERM, day_terms, events_in, subject_of
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.terms import term_key
from galpi.session.log import Place
from galpi.session.session import UserSession
from galpi.text.dates import NamedTime, dated, times_in
from galpi.text.periods import Period, with_weekday
from galpi.text.tense import Tense

_DAYS_BEFORE_RETURN = 4
_DAYS_AFTER_RETURN = 7
_MOST_ON_RETURN = 5  # events that nobody asked for
_MOST_READ = 64  # passages with events, and as many with changes
_MOST_CHANGES = 3  # of one event: the latest
_NEARBY = 4  # messages; a change this soon after an event need not name it


class _Passage(NamedTuple):
    """A passage of the index, read from the store."""

    location: Location
    message: Message
    text: str
    said_on: date


class _Event(NamedTuple):
    """A passage, and the time in it that is due."""

    passage: _Passage
    time: NamedTime


class Agenda:
    """Looks up the events within one context's reach. It takes a locked, up-to-date session."""

    def __init__(self, session: UserSession, scope: Scope, now: datetime, tokenizer: Tokenizer) -> None:
        self._session = session
        self._scope = scope
        self._zone = now.tzinfo
        self._today = now.date()
        self._tokenizer = tokenizer
        live = session.slot(LiveIndex)
        is_current = live.covers(session, scope.conversation, scope.window_start)
        self._index: Index = live.index if is_current else live.update(session)

    def asked(self, periods: Sequence[Period], room: int, sent: Collection[Place]) -> Due:
        """The events of these periods, as many as fit `room`. The messages in `sent` are not repeated."""
        longest = max(7, *(period.length for period in periods))
        events = [event for event in self._events(periods) if event.time.period.length <= longest]
        return self._listed(events, room, sent)

    def on_return(self, room: int, sent: Collection[Place]) -> Due:
        """What is due soon or has just passed, for a user who comes back."""
        today = self._today
        around = Period(today - timedelta(_DAYS_BEFORE_RETURN), today + timedelta(_DAYS_AFTER_RETURN))
        events = [event for event in self._events([around]) if self._is_worth_raising(event)]
        return self._listed(events[:_MOST_ON_RETURN], room, sent)

    def _is_worth_raising(self, event: _Event) -> bool:
        """A remark on the day itself, such as "I'm tired today", is no plan."""
        period = event.time.period
        if event.passage.message.role != "user" and period.last < self._today:
            return False
        return period.length <= 7 and (period.first > event.passage.said_on or event.time.tense is Tense.FUTURE)

    def _events(self, periods: Sequence[Period]) -> list[_Event]:
        """The events of these periods: the user's own first, then exact days, then the nearest."""
        events = []
        for passage in self._passages([term for period in periods for term in day_terms(period)]):
            times = events_in(passage.text, passage.message, passage.said_on)
            due = [time for time in times if any(map(time.period.overlaps, periods))]
            if due and not is_small_talk(passage.text):  # "see you tomorrow"
                events.append(_Event(passage, min(due, key=lambda time: time.period.length)))

        def rank(event: _Event) -> tuple[bool, bool, int]:
            period = event.time.period
            return event.passage.message.role != "user", period.length > 1, period.distance_from(self._today)

        return _without_echoes(sorted(events, key=rank))

    def _passages(self, terms: list[str], since: float = float("-inf")) -> list[_Passage]:
        """The latest passages within reach that have one of the terms, newest first."""
        index = self._index
        rows = index.rows_in(index.postings([term_key(term) for term in terms]))
        rows = rows[index.rows.time[rows] >= since]
        lengths: dict[Location, int] = {}
        for row in map(int, rows[index.rows.time[rows].argsort(kind="stable")[::-1]]):
            location = index.locate(row)
            if self._is_in_reach(location):
                lengths[location] = index.rows.length.item(row)
                if len(lengths) == _MOST_READ:
                    break
        messages = self._session.log.pick({location.place for location in lengths})
        passages = []
        for location in sorted(lengths, reverse=True):
            message = messages.get(location.place)
            if message and message.at:
                text = recallable_text(message)[location.start : location.start + lengths[location]]
                passages.append(_Passage(location, message, text, message.at.astimezone(self._zone).date()))
        return passages

    def _is_in_reach(self, location: Location) -> bool:
        scope = self._scope
        record = self._session.conversation(location.conversation)
        if location.position in record.muted:
            return False
        if location.conversation == scope.conversation:
            return location.position < scope.window_start and location.position not in scope.pins
        return scope.crosses and not record.isolated

    def _listed(self, events: list[_Event], room: int, sent: Collection[Place]) -> Due:
        """The events that fit, in the order of their days. Each comes with its changes, or not at all."""
        if not events:
            return Due()
        changes = self._passages([CHANGE_TERM], since=min(event.passage.location.time for event in events))
        subjects = {change.location: subject_of(change.text, change.said_on) for change in changes}
        shown: set[Location] = set()
        entries: list[tuple[Period, list[DuePassage]]] = []
        for event in events:
            later = _changes_to(event, changes, lambda change: subjects[change.location])
            if event.passage.location in shown or (event.passage.location.place in sent and not later):
                continue
            entry = [self._quoted(event.passage, event.time.period)]
            entry += [self._quoted(change, None) for change in later]
            tokens = sum(passage.tokens for passage in entry)
            if tokens <= room:
                room -= tokens
                shown.update(passage.location for passage in (event.passage, *later))
                entries.append((event.time.period, entry))
        entries.sort(key=lambda entry: entry[0])
        return Due([passage for _, entry in entries for passage in entry])

    def _quoted(self, passage: _Passage, period: Period | None) -> DuePassage:
        location = passage.location
        span = (location.start, location.start + len(passage.text))
        line = due_line(passage.message, span, period, self._zone)
        tokens = self._tokenizer.recount(line + "\n") + 1
        return DuePassage(location.conversation, passage.message, span, period, line, tokens)


def due_line(message: Message, span: tuple[int, int], period: Period | None, zone: tzinfo | None) -> str:
    """An event under the day that it points to. With no period, a change to the event above it."""
    assert message.at
    said_at = message.at.astimezone(zone)
    # On one line, so that stored text cannot pose as another event.
    words = " ".join(recallable_text(message)[span[0] : span[1]].split())
    speaker = " ".join((message.name or message.role).split())
    if period is None:
        return escape_tags(f"  later, {speaker} on {said_at.date()}: {dated(words, said_at)}")
    day = with_weekday(period.first) if period.length == 1 else period
    return escape_tags(f"{day}, from {speaker} on {said_at.date()}: {words}")


def _changes_to(
    event: _Event, changes: list[_Passage], subject: Callable[[_Passage], set[str]]
) -> list[_Passage]:
    """Of changes given newest first, those that may be to this event, oldest first."""
    said = event.passage.location
    words = subject_of(event.passage.text, event.passage.said_on)

    def bears_on_it(change: _Passage) -> bool:
        at = change.location
        if at <= said:
            return False
        if at.conversation == said.conversation and at.position - said.position <= _NEARBY:
            return True
        days = [time.period for time in times_in(change.text, change.said_on, ahead=True)]
        return event.time.period in days or not words.isdisjoint(subject(change))

    return list(filter(bears_on_it, changes))[:_MOST_CHANGES][::-1]


def _without_echoes(events: list[_Event]) -> list[_Event]:
    """Leave out a fork's copies, and an answer or result that repeats the day of a nearby event."""
    kept: list[_Event] = []
    for event in events:
        if not any(_repeats(event, other) for other in kept):
            kept.append(event)
    return kept


def _repeats(event: _Event, other: _Event) -> bool:
    if event.time.period != other.time.period:
        return False
    here = event.passage.location
    there = other.passage.location
    is_nearby = here.conversation == there.conversation and abs(here.position - there.position) <= _NEARBY
    return event.passage.text == other.passage.text or (is_nearby and event.passage.message.role != "user")
