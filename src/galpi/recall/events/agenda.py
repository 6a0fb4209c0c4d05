"""What is due: the events of some days, each with what the user later said to move or cancel it."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.events.due import HEADING, Due, DueLine, LineKind
from galpi.recall.events.reading import CHANGE_TERM, day_terms, events_in, is_reply, subject_of
from galpi.recall.index.index import Index, Location
from galpi.recall.index.live import LiveIndex
from galpi.recall.results import Scope
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.small_talk import is_small_talk
from galpi.recall.text.terms import term_key
from galpi.session.log import Place
from galpi.session.session import UserSession
from galpi.session.withheld import is_shared
from galpi.text.dates import NamedTime, times_in
from galpi.text.periods import Period, local_time
from galpi.text.tense import Tense

_DAYS_BEFORE_RETURN = 4
_DAYS_AFTER_RETURN = 7
_MOST_ON_RETURN = 5  # events that nobody asked for
_MOST_READ = 64  # passages with events, and as many with changes
_MOST_CHANGES = 3  # of one event: the latest
_LONGEST_LEAD_IN = 160  # characters
_NEARBY = 4  # messages; a change this soon after an event need not name it

_Quote = tuple[DueLine, Message]


class _Passage(NamedTuple):
    """A passage of the index, read from the store."""

    location: Location
    message: Message
    text: str
    said_on: date

    def quote(self, kind: LineKind, period: Period) -> _Quote:
        start = self.location.start
        return DueLine(kind, *self.location.place, start, start + len(self.text), period), self.message


class _Event(NamedTuple):
    """A passage, and the time in it that is due."""

    passage: _Passage
    time: NamedTime


class _Entry(NamedTuple):
    """An event and its changes, as they are quoted."""

    period: Period
    quotes: list[_Quote]
    text: str
    tokens: int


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

    def asked(self, periods: Sequence[Period], room: int, sent: str) -> Due:
        """The events of these periods, as many as fit `room`. What `sent` quotes is not repeated."""
        longest = max(7, *(period.length for period in periods))
        events = [event for event in self._events(periods) if event.time.period.length <= longest]
        return self._listed(events, room, sent)

    def on_return(self, room: int, sent: str) -> Due:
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
        return period.length <= 7 and (
            period.first > event.passage.said_on or event.time.tense is Tense.FUTURE
        )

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
            if self._is_in_reach(*location.place):
                lengths[location] = index.rows.length.item(row)
                if len(lengths) == _MOST_READ:
                    break
        messages = self._session.log.without_media.pick({location.place for location in lengths})
        passages = []
        for location in sorted(lengths, reverse=True):
            message = messages.get(location.place)
            if message and message.at:
                text = recallable_text(message)[location.start : location.start + lengths[location]]
                passages.append(_Passage(location, message, text, local_time(message.at, self._zone).date()))
        return passages

    def _is_in_reach(self, conversation: str, position: int) -> bool:
        scope = self._scope
        record = self._session.conversation(conversation)
        if position in record.muted:
            return False
        if conversation == scope.conversation:
            return position < scope.window_start
        return scope.crosses and is_shared(self._session, conversation)

    def _listed(self, events: list[_Event], room: int, sent: str) -> Due:
        """The events that fit, in the order of their days. Each comes with its changes, or not at all."""
        if not events:
            return Due()
        changes = self._passages([CHANGE_TERM], since=min(event.passage.location.time for event in events))
        subjects = {change.location: subject_of(change.text, change.said_on) for change in changes}
        lead_ins = self._lead_ins(events)
        shown: set[Location] = set()
        entries: list[_Entry] = []
        tokens = self._count(HEADING)
        for event in events:
            later = _changes_to(event, changes, subjects)
            if event.passage.location in shown:
                continue
            entry = self._entry(event, lead_ins.get(event.passage.location, []), later, sent)
            if tokens + entry.tokens > room:
                entry = self._entry(event, [], later, sent)
            if tokens + entry.tokens <= room:
                tokens += entry.tokens
                shown.update(passage.location for passage in (event.passage, *later))
                entries.append(entry)
        if not entries:
            return Due()
        entries.sort(key=lambda entry: entry.period)
        return Due(
            text="\n".join([HEADING, *(entry.text for entry in entries)]),
            tokens=tokens,
            lines=[line for entry in entries for line, _ in entry.quotes],
            messages=[message for entry in entries for _, message in entry.quotes],
        )

    def _lead_ins(self, events: list[_Event]) -> dict[Location, list[Message]]:
        """For each event that is a reply, the short messages just before it, which name its subject."""
        wanted: dict[Location, list[Place]] = {}
        for passage, _ in events:
            at = passage.location
            if passage.message.role == "user" and not at.start and is_reply(passage.text, passage.said_on):
                before = [(at.conversation, at.position - back) for back in (2, 1)]
                wanted[at] = [place for place in before if place[1] > 0 and self._is_in_reach(*place)]
        found = self._session.log.without_media.pick(
            {place for places in wanted.values() for place in places}
        )
        short = {
            place: message
            for place, message in found.items()
            if message.role != "tool" and 0 < len(recallable_text(message)) <= _LONGEST_LEAD_IN
        }
        return {at: [short[place] for place in places if place in short] for at, places in wanted.items()}

    def _entry(self, event: _Event, lead_in: list[Message], changes: list[_Passage], sent: str) -> _Entry:
        period = event.time.period
        at = event.passage.location
        if event.passage.text.strip() in sent:
            start = at.start + event.passage.text.index(event.time.words, event.time.start)
            pointer = DueLine(LineKind.POINTER, *at.place, start, start + len(event.time.words), period)
            quotes = [(pointer, event.passage.message)]
        else:
            quotes = [event.passage.quote(LineKind.EVENT, period)]
        for message in lead_in:
            end = len(recallable_text(message))
            line = DueLine(LineKind.LEAD_IN, at.conversation, message.position, 0, end, period)
            quotes.append((line, message))
        quotes += [change.quote(LineKind.CHANGE, period) for change in changes]
        text = "\n".join(line.text(message, self._zone) for line, message in quotes)
        return _Entry(period, quotes, text, self._count(text))

    def _count(self, text: str) -> int:
        """With the line break, and one to spare for how it joins the next line."""
        return self._tokenizer.count(text + "\n") + 1


def _changes_to(event: _Event, changes: list[_Passage], subjects: dict[Location, set[str]]) -> list[_Passage]:
    """Of changes given newest first, those that may be to this event, oldest first."""
    said = event.passage.location
    changes = [change for change in changes if change.location > said]
    if not changes:
        return []
    words = subject_of(event.passage.text, event.passage.said_on)

    def bears_on_it(change: _Passage) -> bool:
        at = change.location
        if at.conversation == said.conversation and at.position - said.position <= _NEARBY:
            return True
        days = [time.period for time in times_in(change.text, change.said_on, ahead=True)]
        return event.time.period in days or not words.isdisjoint(subjects[at])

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
