"""Which facts each conversation may see, cached from turn to turn."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from galpi.facts.index import facts_of, far_reaching_facts, is_far_reaching
from galpi.facts.lines import ProfileLine
from galpi.facts.links import Links
from galpi.facts.profile import Profile, Visibility, in_order, merged, when_said
from galpi.facts.records import FactRecord
from galpi.messages.tokenizer import Tokenizer
from galpi.session.changes import ChangeFeed
from galpi.session.log import Place
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.session.withheld import is_shared, withheld

MOST_VIEWS = 16
MOST_CHANGES = 2  # the likeliest later statements that go with one statement
_BYTES_PER_LINE = 1_600
_BYTES_PER_VIEWED = 900


class View:
    """The facts that one conversation may see."""

    def __init__(self, lines: Iterable[ProfileLine]) -> None:
        self.profile = Profile()
        self.links = Links()
        self.lines: dict[str, ProfileLine] = {}  # in the order said
        self.latest: tuple[datetime, str, int, int] | None = None
        self.order: dict[str, int] = {}
        self.by_place: dict[Place, list[ProfileLine]] = defaultdict(list)
        self.implied: set[str] = set()  # those that are sent only as another's change, if at all
        self._later_places: dict[Place, list[Place]] = {}
        self.cached: dict[object, Any] = {}  # what callers made of it; emptied when it grows
        for line in lines:
            self._take(line)
        self.ranked = sorted(self.lines.values(), key=lambda line: line.rank)

    def add(self, line: ProfileLine) -> None:
        """Take a fact that was said after all others."""
        self._take(line)
        insort(self.ranked, line, key=lambda line: line.rank)
        self.cached.clear()
        self._later_places.clear()

    def holds(self, line: ProfileLine, known: Callable[[ProfileLine], bool] | None = None) -> bool:
        """Whether no fact has ended it; with `known`, no fact of those."""
        newer = self.profile.ended_by.get(line.id)
        return newer is None or (known is not None and not known(self.lines[newer]))

    def changes_of(
        self, line: ProfileLine, known: Callable[[ProfileLine], bool] | None = None
    ) -> list[ProfileLine]:
        """The later statements that hold, and may change this one or one another; with `known`, of those."""
        if not self.links.from_statement(line.id) and line.id not in self.profile.ended_by:
            return []
        found: dict[str, ProfileLine] = {}
        unvisited = [line]
        while unvisited:
            older = unvisited.pop()
            if self.holds(older, known):
                links = self.links.from_statement(older.id)
                known_links = (link for link in links if known is None or known(self.lines[link[1]]))
                likeliest = sorted(known_links, key=lambda link: link[0])
                ids = [id for _, id in likeliest[-MOST_CHANGES:]]
            else:
                ids = [self.profile.ended_by[older.id]]
            for id in ids:
                if id not in found:
                    found[id] = self.lines[id]
                    unvisited.append(found[id])
        return [later for later in found.values() if self.holds(later, known)]

    def later_places(self, place: Place) -> list[Place]:
        """The later messages that may change what this one stated."""
        if place not in self.by_place:
            return []
        if place not in self._later_places:
            changes = [later for line in self.by_place[place] for later in self.changes_of(line)]
            places = dict.fromkeys(other for later in changes for other in later.places)
            self._later_places[place] = [other for other in places if other != place]
        return self._later_places[place]

    def outdated(self) -> dict[Place, str]:
        """The texts of the statements that have ended, by their messages."""
        if "outdated" not in self.cached:
            ended = (self.lines[id] for id in self.profile.ended_by if not self.profile.is_repeated(id))
            self.cached["outdated"] = {
                place: line.fact.quote or line.fact.text for line in ended for place in line.places
            }
        outdated: dict[Place, str] = self.cached["outdated"]
        return outdated

    def changed_in(self, conversation: str) -> dict[Place, str]:
        """The texts of a conversation's statements that later ones end or may change, by their messages."""
        key = ("changed", conversation)
        if key not in self.cached:
            linked = (self.lines[id] for id in self.links.later)
            texts = {place: line.fact.quote or line.fact.text for line in linked for place in line.places}
            texts |= self.outdated()
            self.cached[key] = {place: text for place, text in texts.items() if place[0] == conversation}
        changed: dict[Place, str] = self.cached[key]
        return changed

    def _take(self, line: ProfileLine) -> None:
        self.profile.add(line.id, line.fact)
        self.links.add(line)
        said = when_said(line.fact)
        self.latest = max(self.latest or said, said)
        self.order[line.id] = len(self.lines)
        self.lines[line.id] = line
        if line.fact.only_ends:
            self.implied.add(line.id)
        for place in line.places:
            # A statement may quote an earlier one of its burst again, for its subject.
            self.implied.update(old.id for old in self.by_place[place] if _is_part_of(old.fact, line.fact))
            self.by_place[place].append(line)


def _is_part_of(part: FactRecord, whole: FactRecord) -> bool:
    is_plain = part.by == whole.by == "rules" and not (part.asked or part.instruction)
    return is_plain and part.text != whole.text and part.text in whole.text


class Audience(NamedTuple):
    """Conversations that see the same facts."""

    conversation: str | None  # None: all but the isolated ones, where memory crosses
    crosses: bool
    consent: bool | None

    def sees(self, session: UserSession, fact: FactRecord) -> bool:
        if fact.conversation == self.conversation:
            return True
        if not is_shared(session, fact.conversation):
            return False
        return self.crosses or (fact.asked and self.consent is not False)


def audience_of(session: UserSession, conversation: str, crosses: bool) -> Audience:
    is_like_others = crosses and not session.conversation(conversation).isolated
    return Audience(None if is_like_others else conversation, crosses, session.account.consent)


def visibility(session: UserSession, crosses: bool) -> Visibility:
    """For listing a user's facts: one has ended only if its own conversation sees what ended it."""

    def reaches(newer: FactRecord, older: FactRecord) -> bool:
        return Audience(older.conversation, crosses, session.account.consent).sees(session, newer)

    return reaches


class Views:
    """A user's views. They follow the store, and a new fact extends them."""

    def __init__(self) -> None:
        self._conversation_changes = ChangeFeed(ConversationRecord)
        self._fact_changes = ChangeFeed(FactRecord)
        self._lines: dict[str, dict[Tokenizer, ProfileLine]] = {}
        self._isolated: set[str] = set()
        self._withheld: frozenset[str] = frozenset()
        self._by_audience: dict[tuple[Audience, Tokenizer], View] = {}

    @property
    def nbytes(self) -> int:
        viewed = sum([len(view.lines) for view in self._by_audience.values()])
        return _BYTES_PER_LINE * len(self._lines) + _BYTES_PER_VIEWED * viewed

    def for_audience(
        self, session: UserSession, audience: Audience, tokenizer: Tokenizer, zone: tzinfo
    ) -> View:
        self._follow(session, zone)
        if (audience, tokenizer) not in self._by_audience:
            if len(self._by_audience) >= MOST_VIEWS:
                self._by_audience.clear()
            facts = in_order(_visible(session, audience).items())
            self._by_audience[audience, tokenizer] = View(
                self._line(id, fact, tokenizer, zone) for id, fact in facts
            )
        return self._by_audience[audience, tokenizer]

    def _line(self, id: str, fact: FactRecord, tokenizer: Tokenizer, zone: tzinfo) -> ProfileLine:
        lines = self._lines.setdefault(id, {})
        if tokenizer not in lines:
            lines[tokenizer] = ProfileLine(id, fact, tokenizer, zone)
        return lines[tokenizer]

    def _follow(self, session: UserSession, zone: tzinfo) -> None:
        """Take in what has changed: extend the views that can be extended, and drop the others."""
        for name in self._conversation_changes.take(session):
            if session.conversation(name).isolated != (name in self._isolated):
                self._isolated ^= {name}
                self._by_audience.clear()
        if withheld(session) is not self._withheld:
            self._withheld = withheld(session)
            self._by_audience.clear()
        changed = self._fact_changes.take(session)
        if not changed:
            return
        table = session.table(FactRecord)
        for id in changed:
            if self._lines.pop(id, None) or id not in table:
                self._by_audience.clear()
        new = in_order((id, table[id]) for id in changed) if self._by_audience else []
        for (audience, tokenizer), view in list(self._by_audience.items()):
            lines = (self._line(id, fact, tokenizer, zone) for id, fact in new)
            if not all(_extend(session, audience, view, line) for line in lines):
                del self._by_audience[audience, tokenizer]


def _extend(session: UserSession, audience: Audience, view: View, line: ProfileLine) -> bool:
    """Give the view a new fact. False if it must be made again instead."""
    fact = line.fact
    if not audience.sees(session, fact):
        return not is_far_reaching(fact)
    if not audience.crosses and fact.conversation != audience.conversation:
        return False  # whether it is borrowed depends on facts that the view lacks
    if view.latest and when_said(fact) <= view.latest:
        return False
    view.add(line)
    return True


def _visible(session: UserSession, audience: Audience) -> dict[str, FactRecord]:
    if audience.crosses:
        return {id: fact for id, fact in session.table(FactRecord).items() if audience.sees(session, fact)}
    far_reaching = far_reaching_facts(session)
    shareable = {id: f for id, f in far_reaching.items() if is_shared(session, f.conversation)}
    # A fact is not borrowed once it has changed, even where the change may not be told.
    profile = merged(shareable.items())
    borrowed = {
        id: fact
        for id, fact in shareable.items()
        if audience.sees(session, fact)
        if id not in profile.ended_by
        or profile.is_repeated(id)
        or audience.sees(session, shareable[profile.ended_by[id]])
    }
    return borrowed | facts_of(session, audience.conversation or "")
