"""The facts that one conversation may see: their ranks, and what may change each."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any

from msgspec import Struct, field

from galpi.facts.lines import ProfileLine
from galpi.facts.links import LinkIndex, Links
from galpi.facts.profile import Endings, Profile, when_said
from galpi.facts.records import FactRecord
from galpi.session.log import Place

MOST_CHANGES = 2  # the likeliest later statements that go with one statement

IsKnown = Callable[[ProfileLine], bool]
_rank = attrgetter("rank")
_time = attrgetter("fact.at")


class ViewState(Struct):
    """All of a view that takes reading its facts' words. It depends on nothing but those facts, in order."""

    ranked: list[str] = []  # every id, best first
    implied: set[str] = set()
    endings: Endings = field(default_factory=Endings)
    links: LinkIndex = field(default_factory=LinkIndex)


class View:
    """The facts that one conversation may see."""

    def __init__(self, lines: Sequence[ProfileLine], state: ViewState | None = None) -> None:
        """`lines` are in the order said. `state` is that of a view of the first of them."""
        state = state or ViewState()
        self.lines: dict[str, ProfileLine] = {}  # in the order said
        self.profile = Profile(state.endings)
        self.links = Links(self.lines, state.links)
        self.order: dict[str, int] = {}
        self.by_place: dict[Place, list[ProfileLine]] = defaultdict(list)
        self.implied = state.implied  # those that are sent only as another's change, if at all
        self.deliberate: list[ProfileLine] = []  # all but what was said in passing
        self.corrected: list[ProfileLine] = []  # what the application reworded
        self.outdated: dict[Place, ProfileLine] = {}  # the statements that have ended, by their messages
        self.stored = len(state.ranked)  # how many facts the stored state has, as far as is known
        self.cached: dict[object, Any] = {}  # what callers made of it; emptied when it grows
        self._changes: dict[str, list[ProfileLine]] = {}  # by id: all that `_follow` finds
        self._leads_to: dict[str, set[str]] = defaultdict(set)  # the reverse of that
        self._later_places: dict[Place, list[Place]] = {}

        for line in lines[: self.stored]:
            self._list(line)
        self._note_ended(self.profile.ended_by)
        for line in lines[self.stored :]:
            self._read(line)
        self._by_time = sorted(lines, key=_time)
        self.ranked = [self.lines[id] for id in state.ranked]
        if self.ranked:
            for line in lines[self.stored :]:
                insort(self.ranked, line, key=_rank)
        else:
            self.ranked = sorted(lines, key=_rank)

    def state(self) -> ViewState:
        """Encode it at once: it shares its parts with the view."""
        return ViewState(
            [line.id for line in self.ranked], self.implied, self.profile.endings, self.links.index
        )

    def add(self, line: ProfileLine) -> None:
        """Take a fact that was said after all others."""
        for id in self._read(line):
            self._forget_changes(id)
        for place in line.places:
            self._later_places.pop(place, None)
        insort(self.ranked, line, key=_rank)
        insort(self._by_time, line, key=_time)
        self.cached.clear()

    def said_since(self, time: datetime) -> list[ProfileLine]:
        return self._by_time[bisect_left(self._by_time, time, key=_time) :]

    @property
    def latest_time(self) -> datetime:
        """When the last fact was said. There must be one."""
        return self._by_time[-1].fact.at

    def precedes(self, fact: FactRecord) -> bool:
        """Whether all of its facts were said before this one."""
        return all(when_said(line.fact) < when_said(fact) for line in self.said_since(fact.at))

    def holds(self, line: ProfileLine, known: IsKnown | None = None) -> bool:
        """Whether no fact has ended it; with `known`, no fact of those."""
        newer = self.profile.ended_by.get(line.id)
        return newer is None or (known is not None and not known(self.lines[newer]))

    def changes_of(self, line: ProfileLine, known: IsKnown | None = None) -> list[ProfileLine]:
        """The later statements that hold, and may change this one or one another; with `known`, of those."""
        found = self._changes.get(line.id)
        if found is None:
            found = self._changes[line.id] = self._follow(line, None)
            for later in found:
                self._leads_to[later.id].add(line.id)
        if not found:
            return []
        if known and not all(map(known, found)):
            found = self._follow(line, known)
        return [later for later in found if self.holds(later, known)]

    def later_places(self, place: Place) -> list[Place]:
        """The later messages that may change what this one stated."""
        if place not in self.by_place:
            return []
        if place not in self._later_places:
            changes = [later for line in self.by_place[place] for later in self.changes_of(line)]
            places = [other for later in changes for other in later.places if other != place]
            self._later_places[place] = list(dict.fromkeys(places))
        return self._later_places[place]

    def changed_in(self, conversation: str) -> dict[Place, str]:
        """The texts of a conversation's statements that later ones end or may change, by their messages."""
        key = ("changed", conversation)
        if key not in self.cached:
            linked = {
                place: self.lines[id] for id in self.links.index.later for place in self.lines[id].places
            }
            self.cached[key] = {
                place: line.fact.quote or line.fact.text
                for place, line in (linked | self.outdated).items()
                if place[0] == conversation
            }
        changed: dict[Place, str] = self.cached[key]
        return changed

    def _note_ended(self, ids: Iterable[str]) -> None:
        ended = [self.lines[id] for id in ids if not self.profile.is_repeated(id)]
        self.outdated.update({place: line for line in ended for place in line.places})

    def _follow(self, line: ProfileLine, known: IsKnown | None) -> list[ProfileLine]:
        """All that the likeliest links and the endings lead to from a statement, whether or not it holds."""
        found: dict[str, ProfileLine] = {}
        unvisited = [line]
        while unvisited:
            older = unvisited.pop()
            if self.holds(older, known):
                links = self.links.from_statement(older.id)
                if known:
                    links = [link for link in links if known(self.lines[link[1]])]
                ids = [id for _, id in sorted(links, key=itemgetter(0))[-MOST_CHANGES:]]
            else:
                ids = [self.profile.ended_by[older.id]]
            for id in ids:
                if id not in found:
                    found[id] = self.lines[id]
                    unvisited.append(found[id])
        return list(found.values())

    def _forget_changes(self, id: str) -> None:
        """A new statement may change this one, and so each that leads to it."""
        for earlier in (id, *self._leads_to.pop(id, ())):
            if self._changes.pop(earlier, None) is not None:
                for place in self.lines[earlier].places:
                    self._later_places.pop(place, None)

    def _read(self, line: ProfileLine) -> list[str]:
        """Take a fact that the state lacks. Returns the ids of those that it ends or may change."""
        ended = self.profile.add(line.id, line.fact)
        linked = self.links.add(line)
        self._note_ended(ended)
        if line.fact.only_ends:
            self.implied.add(line.id)
        for place in line.places:
            # A statement may quote an earlier one of its burst again, for its subject.
            self.implied.update(old.id for old in self.by_place[place] if _is_part_of(old.fact, line.fact))
        self._list(line)
        return ended + linked

    def _list(self, line: ProfileLine) -> None:
        fact = line.fact
        self.order[line.id] = len(self.lines)
        self.lines[line.id] = line
        self.profile.records[line.id] = fact
        for position in fact.sources:
            self.by_place[fact.conversation, position].append(line)
        if not fact.is_passing:
            self.deliberate.append(line)
        if fact.by == "application" and fact.conversation:
            self.corrected.append(line)


def _is_part_of(part: FactRecord, whole: FactRecord) -> bool:
    is_plain = part.by == whole.by == "rules" and not (part.asked or part.instruction)
    return is_plain and part.text != whole.text and part.text in whole.text
