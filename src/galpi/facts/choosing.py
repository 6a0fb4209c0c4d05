"""Which of the facts that it may see a context gets, in its head and in its tail.

The head has what was known when the window's first turn was said, so it stays the same until the window
moves, in every process and with nothing stored. The tail has what is newer, and what bears on the question.
What the window holds is not repeated. A statement is sent only with the later ones that may change it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from galpi.context.inputs import Quote
from galpi.facts.lines import ProfileLine, quote_of
from galpi.facts.links import MOST_RELEVANT
from galpi.facts.profile import wording_of
from galpi.facts.view import View
from galpi.messages.message import Message
from galpi.session.log import Place

MOST_MISSES = 12  # facts that do not fit, before the room counts as full
_END_OF_TIME = datetime(9999, 12, 30, tzinfo=UTC)
_MOST_CACHED = 64
_LEAST_LINE_TOKENS = 4
_NO_QUOTE = Quote("")
_rank = attrgetter("rank")

Lines = dict[str, ProfileLine]


class WindowStart(NamedTuple):
    """Where a context's window begins."""

    conversation: str
    position: int
    at: datetime

    def holds(self, line: ProfileLine) -> bool:
        """Whether the window has the fact, as it was said."""
        fact = line.fact
        is_inside = fact.conversation == self.conversation and fact.position >= self.position
        return is_inside and fact.by != "application"

    def follows(self, line: ProfileLine) -> bool:
        """Whether the fact was known before the window began."""
        if line.fact.conversation == self.conversation:
            return line.fact.position < self.position
        return line.fact.at < self.at


class _Plan(NamedTuple):
    """What does not depend on the question."""

    head: Lines
    quote: Quote  # of the head
    changes: Lines  # of facts in the head, which the tail must have
    newer: list[ProfileLine]  # than the head, best first


class ContextProfile:
    """The facts for one context. Call the methods in their order here."""

    def __init__(self, view: View, conversation: str, question: str, now: datetime) -> None:
        self._view = view
        self._question = question
        self._start = WindowStart(conversation, 0, now)
        self._sent: Lines = {}
        self._tail_yields = False
        self._head_yields = False

    def leave_to_recall(self, *, head_too: bool) -> None:
        """Keep what recall can quote out of the tail, and maybe the head. `more` still offers it."""
        self._tail_yields = True
        self._head_yields = head_too

    def wanted(self, most: int, *, whole_history: bool) -> int:
        """The tokens that the facts would take, up to `most`. A `whole_history` holds its own."""
        key = (self._start.conversation, most, whole_history)
        if key not in self._view.cached:
            tokens = 0
            for line in self._view.ranked:
                if tokens >= most:
                    break
                if not (whole_history and self._start.holds(line)):
                    tokens += line.cost
            self._remember(key, min(tokens, most))
        return int(self._view.cached[key])

    def head_and_tail(self, first: Message, head_room: int, room: int) -> tuple[Quote, Quote]:
        """Both, in `room` together. `first` is the window's first message, or else the question."""
        at = min(first.at or self._start.at, self._after_all_facts())  # any later time gives the same plan
        self._start = WindowStart(self._start.conversation, first.position, at)
        key = (self._start, head_room, room, self._head_yields)
        if key not in self._view.cached:
            self._remember(key, self._plan(head_room, room))
        plan: _Plan = self._view.cached[key]
        self._sent = plan.head | plan.changes

        binding = [line for line in plan.newer if line.is_binding]
        relevant: Iterable[ProfileLine] = ()
        if any(map(self._is_unsent, self._view.deliberate if self._tail_yields else self._view.ranked)):
            relevant = islice(
                filter(self._is_unsent, self._view.links.relevant(self._question)), MOST_RELEVANT
            )
        wanted = [*binding, *relevant, *plan.newer]
        if self._tail_yields:
            wanted = [line for line in wanted if not line.fact.is_passing]
        tail = self._take(wanted, room - _cost(self._sent.values()))
        return plan.quote, self._quote(plan.changes | tail)

    def more(self, room: int, recalled: Collection[Place] = ()) -> Quote:
        """The best of the unsent facts, for spare room. Those from `recalled` messages count as sent."""
        by_place = self._view.by_place
        self._sent.update({line.id: line for place in recalled for line in by_place.get(place, ())})
        return self._quote(self._take(self.ranked(), room))

    def ranked(self) -> Iterator[ProfileLine]:
        """The facts that hold and are not sent, best first."""
        return filter(self._is_unsent, self._view.ranked)

    @property
    def quoted(self) -> set[Place]:
        """The messages that the lines sent so far have words from."""
        return {place for line in self._sent.values() for place in line.places}

    def changes_of(self, place: Place) -> list[Place]:
        """The later messages that may change what this one stated."""
        return self._view.later_places(place)

    def _after_all_facts(self) -> datetime:
        return min(self._view.latest_time, _END_OF_TIME) + timedelta.resolution

    def _plan(self, head_room: int, room: int) -> _Plan:
        view = self._view
        is_known = self._start.follows

        def is_in_head(line: ProfileLine) -> bool:
            if self._head_yields and line.fact.is_passing:
                return False
            # An outdated field goes at once: with no date, it could not be told from its successor.
            holds = view.holds(line, is_known) if line.fact.conversation else view.holds(line)
            return holds and is_known(line) and line.id not in view.implied

        def with_known_changes(line: ProfileLine) -> list[ProfileLine]:
            return [line, *view.changes_of(line, is_known)]

        candidates = filter(is_in_head, view.ranked)
        head = _fitting(candidates, with_known_changes, {}, head_room)
        changes = self._changes_outside(head)
        while _cost(head.values()) + _cost(changes.values()) > room:
            # What cannot have its change beside it stays out, and so does whatever that may change.
            outdated = [
                line for line in head.values() if self._changes_outside({line.id: line}).keys() - head
            ]
            dropped = max(outdated, key=lambda line: line.rank)
            del head[dropped.id]
            head = {id: line for id, line in head.items() if dropped not in view.changes_of(line)}
            changes = self._changes_outside(head)
        return _Plan(head, self._quote(head), changes, self._newer(room // _LEAST_LINE_TOKENS))

    def _newer(self, most: int) -> list[ProfileLine]:
        """The best of the facts that were not known when the window began, and are not in it."""
        recent = {*self._view.said_since(self._start.at), *self._view.corrected}
        ranked = sorted(recent, key=_rank) if len(recent) < most else self._view.ranked
        newer = (line for line in ranked if not self._start.follows(line) and self._is_unsent(line))
        return list(islice(newer, most))

    def _changes_outside(self, head: Lines) -> Lines:
        """The later statements that may change those in the head, and are in neither it nor the window."""
        changes = {
            later.id: later
            for line in head.values()
            for later in self._view.changes_of(line)
            if later.id not in head and not self._start.holds(later)
        }
        repeats = {wording_of(line.fact) for line in head.values() if self._view.profile.is_repeated(line.id)}
        return {
            id: line for id, line in changes.items() if not repeats or wording_of(line.fact) not in repeats
        }

    def _take(self, candidates: Iterable[ProfileLine], room: int) -> Lines:
        """As many as fit, each with its changes. They count as sent from now on."""

        def with_changes(line: ProfileLine) -> list[ProfileLine]:
            return [each for each in (line, *self._view.changes_of(line)) if not self._start.holds(each)]

        taken = _fitting(candidates, with_changes, self._sent, room)
        self._sent.update(taken)
        return taken

    def _is_unsent(self, line: ProfileLine) -> bool:
        is_sent = line.id in self._sent or self._start.holds(line)
        return not is_sent and line.id not in self._view.implied and self._view.holds(line)

    def _quote(self, lines: Lines) -> Quote:
        if not lines:
            return _NO_QUOTE
        return quote_of([lines[id] for id in sorted(lines, key=self._view.order.__getitem__)])

    def _remember(self, key: object, value: object) -> None:
        if len(self._view.cached) >= _MOST_CACHED:
            self._view.cached.clear()
        self._view.cached[key] = value


def _fitting(
    candidates: Iterable[ProfileLine],
    with_changes: Callable[[ProfileLine], list[ProfileLine]],
    sent: Lines,
    room: int,
) -> Lines:
    """The first candidates that fit the room, each together with all that must go with it."""
    chosen: Lines = {}
    misses = 0
    for candidate in candidates:
        if room < _LEAST_LINE_TOKENS or misses >= MOST_MISSES:
            break
        if candidate.id in chosen or candidate.id in sent:
            continue
        if candidate.cost > room:
            misses += 1
            continue
        lines = [line for line in with_changes(candidate) if line.id not in chosen and line.id not in sent]
        cost = _cost(lines)
        if cost > room:
            misses += 1
            continue
        room -= cost
        for line in lines:
            chosen[line.id] = line
    return chosen


def _cost(lines: Iterable[ProfileLine]) -> int:
    return sum([line.cost for line in lines])
