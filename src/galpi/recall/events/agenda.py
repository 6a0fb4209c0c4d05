"""What is due: the events of some days, each with what the user later said to move or cancel it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.events.due import HEADING, Due, DueLine, LineKind
from galpi.recall.events.passages import EventPassage, PassageReader, Quote, Wording
from galpi.recall.events.reading import CHANGE_TERM, day_terms
from galpi.recall.index.index import Index, Location
from galpi.recall.index.live import LiveIndex
from galpi.recall.results import Scope
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.terms import term_keys
from galpi.session.log import Place
from galpi.session.session import UserSession
from galpi.session.withheld import is_shared
from galpi.text.dates import NamedTime
from galpi.text.periods import Period
from galpi.text.tense import Tense

_DAYS_BEFORE_RETURN = 4
_DAYS_AFTER_RETURN = 7
_MOST_ON_RETURN = 5  # events that nobody asked for
_MOST_READ = 64  # passages with events, and as many with changes
_MOST_CHANGES = 3  # of one event: the latest
_LONGEST_LEAD_IN = 160  # characters
_NEARBY = 4  # messages; a change this soon after an event need not name it


class _Event(NamedTuple):
    """A passage, and the time in it that is due."""

    passage: EventPassage
    time: NamedTime


class _Entry(NamedTuple):
    """An event and its changes, as they are quoted."""

    period: Period
    quotes: list[Quote]
    wording: Wording


class Agenda:
    """Looks up the events within one context's reach. It takes a locked, up-to-date session."""

    def __init__(self, session: UserSession, scope: Scope, now: datetime, tokenizer: Tokenizer) -> None:
        self._session = session
        self._scope = scope
        self._today = now.date()
        live = session.slot(LiveIndex)
        self._index: Index = live.index if live.covers(session, scope) else live.update(session, scope)
        self._reader = PassageReader(session, self._index, tokenizer, now.tzinfo)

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
            for time in passage.events:
                if any(map(time.period.overlaps, periods)):
                    events.append(_Event(passage, time))
                    break

        def rank(event: _Event) -> tuple[bool, bool, int]:
            period = event.time.period
            return event.passage.message.role != "user", period.length > 1, period.distance_from(self._today)

        return _without_echoes(sorted(events, key=rank))

    def _passages(self, terms: list[str], since: float = float("-inf")) -> list[EventPassage]:
        """The latest passages within reach that have one of the terms, newest first."""
        index = self._index
        postings = index.postings(np.fromiter(term_keys(terms), "<u4"))
        rows, _ = postings.read(np.arange(len(terms)))
        rows = rows[index.rows.time[rows] >= since]
        latest: set[int] = set()
        for row in rows[index.rows.time[rows].argsort(kind="stable")[::-1]].tolist():
            if row not in latest and self._is_in_reach(*index.place_of(row)):
                latest.add(row)
                if len(latest) == _MOST_READ:
                    break
        return sorted(self._reader.passages(list(latest)), key=attrgetter("location"), reverse=True)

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
        lead_ins = self._lead_ins(events)
        shown: set[Location] = set()
        entries: list[_Entry] = []
        tokens = self._reader.count(HEADING)
        for event in events:
            if event.passage.location in shown:
                continue
            quote = _quote_of(event, sent)
            if tokens + self._reader.wording([quote]).tokens > room:
                continue
            later = _changes_to(event, changes)
            lead_in = lead_ins.get(event.passage.location, [])
            entry = self._entry(quote, lead_in, later)
            if lead_in and tokens + entry.wording.tokens > room:
                entry = self._entry(quote, [], later)
            if tokens + entry.wording.tokens <= room:
                tokens += entry.wording.tokens
                shown.update(passage.location for passage in (event.passage, *later))
                entries.append(entry)
        if not entries:
            return Due()
        entries.sort(key=lambda entry: entry.period)
        return Due(
            text="\n".join([HEADING, *(entry.wording.text for entry in entries)]),
            tokens=tokens,
            lines=[line for entry in entries for line, _ in entry.quotes],
            messages=[message for entry in entries for _, message in entry.quotes],
        )

    def _lead_ins(self, events: list[_Event]) -> dict[Location, list[Message]]:
        """For each event that is a reply, the short messages just before it, which name its subject."""
        wanted: dict[Location, list[Place]] = {}
        for passage, _ in events:
            if passage.is_reply:
                at = passage.location
                before = [(at.conversation, at.position - back) for back in (2, 1)]
                wanted[at] = [place for place in before if place[1] > 0 and self._is_in_reach(*place)]
        found = self._reader.messages({place for places in wanted.values() for place in places})
        short = {
            place: message
            for place, message in found.items()
            if message.role != "tool" and 0 < len(recallable_text(message)) <= _LONGEST_LEAD_IN
        }
        return {at: [short[place] for place in places if place in short] for at, places in wanted.items()}

    def _entry(self, event: Quote, lead_in: list[Message], changes: list[EventPassage]) -> _Entry:
        line, _ = event
        quotes = [event]
        for message in lead_in:
            end = len(recallable_text(message))
            before = DueLine(LineKind.LEAD_IN, line.conversation, message.position, 0, end, line.period)
            quotes.append((before, message))
        quotes += [change.quote(LineKind.CHANGE, line.period) for change in changes]
        return _Entry(line.period, quotes, self._reader.wording(quotes))


def _quote_of(event: _Event, sent: str) -> Quote:
    """The event's passage, or only a pointer to it if `sent` quotes it."""
    passage, time = event
    if passage.text.strip() not in sent:
        return passage.quote(LineKind.EVENT, time.period)
    start = passage.location.start + passage.text.index(time.words, time.start)
    pointer = DueLine(LineKind.POINTER, *passage.location.place, start, start + len(time.words), time.period)
    return pointer, passage.message


def _changes_to(event: _Event, changes: list[EventPassage]) -> list[EventPassage]:
    """Of changes given newest first, the latest that may be to this event, oldest first."""
    said = event.passage.location
    found: list[EventPassage] = []
    for change in changes:
        at = change.location
        if at <= said or len(found) == _MOST_CHANGES:
            break
        is_nearby = at.conversation == said.conversation and at.position - said.position <= _NEARBY
        if is_nearby or event.time.period in change.periods or event.passage.subject & change.subject:
            found.append(change)
    return found[::-1]


def _without_echoes(events: list[_Event]) -> list[_Event]:
    """Leave out a fork's copies, and an answer or result that repeats the day of a nearby event."""
    kept = []
    kept_by_period: dict[Period, dict[str, Location]] = defaultdict(dict)  # where each text was said
    for event in events:
        passage = event.passage
        others = kept_by_period[event.time.period]
        is_echo = passage.message.role != "user" and any(
            _are_near(passage.location, other) for other in others.values()
        )
        if not is_echo and passage.text not in others:
            others[passage.text] = passage.location
            kept.append(event)
    return kept


def _are_near(here: Location, there: Location) -> bool:
    return here.conversation == there.conversation and abs(here.position - there.position) <= _NEARBY
