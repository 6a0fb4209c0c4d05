"""Which facts each conversation may see, cached from turn to turn."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

from galpi.facts import stored_views
from galpi.facts.index import (
    changing_facts,
    facts_of,
    far_reaching_facts,
    is_far_reaching,
    sounds_like_change,
)
from galpi.facts.lines import ProfileLine
from galpi.facts.links import LinkIndex, Links
from galpi.facts.profile import Profile, Visibility, in_order, merged, when_said
from galpi.facts.records import FactRecord
from galpi.facts.view import View
from galpi.messages.tokenizer import Tokenizer
from galpi.session.changes import ChangeFeed
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.session.withheld import is_shared, withheld

MOST_VIEWS = 16
_BYTES_PER_LINE = 1_600
_BYTES_PER_VIEWED = 1_100
_BYTES_PER_LISTED = 400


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


def _visibility(session: UserSession, crosses: bool) -> Visibility:
    """For listing a user's facts: one has ended only if its own conversation sees what ended it."""

    def reaches(newer: FactRecord, older: FactRecord) -> bool:
        return Audience(older.conversation, crosses, session.account.consent).sees(session, newer)

    return reaches


class _Listing:
    """All of a user's facts, and which ended which, as far as consent lets them meet."""

    def __init__(self, session: UserSession, crosses: bool) -> None:
        table = session.table(FactRecord)
        self.crosses = crosses
        self.consent = session.account.consent
        self.profile = merged(table.items(), _visibility(session, crosses))
        self._latest = max(map(when_said, table.values()), default=None)

    def extend(self, session: UserSession, id: str, fact: FactRecord) -> bool:
        """Take a new fact. False if the listing must be made again instead."""
        is_latest = self._latest is None or when_said(fact) > self._latest
        if not is_latest or self.consent != session.account.consent:
            return False
        self.profile.add(id, fact, _visibility(session, self.crosses))
        self._latest = when_said(fact)
        return True


class Views:
    """A user's views. They follow the store, and a new fact extends them."""

    def __init__(self) -> None:
        self._conversation_changes = ChangeFeed(ConversationRecord)
        self._fact_changes = ChangeFeed(FactRecord)
        self._lines: dict[str, dict[Tokenizer, ProfileLine]] = {}
        self._isolated: set[str] = set()
        self._withheld: frozenset[str] = frozenset()
        self._by_audience: dict[tuple[Audience, Tokenizer], View] = {}
        self._listing: _Listing | None = None
        self._links: Links | None = None  # from what was asked to be remembered, to what may change it

    @property
    def nbytes(self) -> int:
        viewed = sum([len(view.lines) for view in self._by_audience.values()])
        listed = len(self._listing.profile.records) if self._listing else 0
        return _BYTES_PER_LINE * len(self._lines) + _BYTES_PER_VIEWED * viewed + _BYTES_PER_LISTED * listed

    def listed(self, session: UserSession, crosses: bool, zone: tzinfo) -> Profile:
        """All facts, whichever conversation may see them."""
        self.follow(session, zone)
        listing = self._listing
        if not listing or (listing.crosses, listing.consent) != (crosses, session.account.consent):
            listing = self._listing = _Listing(session, crosses)
        return listing.profile

    def cached(self, audience: Audience, tokenizer: Tokenizer) -> View | None:
        return self._by_audience.get((audience, tokenizer))

    def for_audience(
        self, session: UserSession, audience: Audience, tokenizer: Tokenizer, zone: tzinfo
    ) -> View:
        self.follow(session, zone)
        if (audience, tokenizer) not in self._by_audience:
            if len(self._by_audience) >= MOST_VIEWS:
                self._by_audience.clear()
            facts = in_order(_visible(session, audience).items())
            lines = [
                ProfileLine(id, fact, tokenizer, zone, in_doubt=True)
                if fact.asked and self._is_in_doubt(session, audience, id, zone)
                else self._line(id, fact, tokenizer, zone)
                for id, fact in facts
            ]
            state = stored_views.load(session, audience.conversation, facts)
            self._by_audience[audience, tokenizer] = View(lines, state)
        return self._by_audience[audience, tokenizer]

    def _is_in_doubt(self, session: UserSession, audience: Audience, id: str, zone: tzinfo) -> bool:
        """Whether a borrowed fact seems to be changed by one that the audience may not see.

        That is a guess, so the fact is still sent: "I'm now allergic to cats" must not cost the peanuts.
        """
        table = session.table(FactRecord)
        if audience.crosses or table[id].conversation in ("", audience.conversation):
            return False
        if self._links is None:
            facts = in_order((far_reaching_facts(session) | changing_facts(session)).items())
            lines = {id: self._line(id, fact, session.tokenizer, zone) for id, fact in facts}
            self._links = Links(lines, LinkIndex())
            for line in lines.values():
                self._links.add(line)
        # A link that is no stronger than its statement's score of change rests on no word or subject.
        links = self._links.from_statement(id)
        later = [table[newer] for strength, newer in links if strength > table[newer].change]
        return any(is_shared(session, f.conversation) and not audience.sees(session, f) for f in later)

    def _line(self, id: str, fact: FactRecord, tokenizer: Tokenizer, zone: tzinfo) -> ProfileLine:
        lines = self._lines.setdefault(id, {})
        if tokenizer not in lines:
            lines[tokenizer] = ProfileLine(id, fact, tokenizer, zone)
        return lines[tokenizer]

    def follow(self, session: UserSession, zone: tzinfo) -> None:
        """Take in what has changed: extend the views that can be extended, and drop the others."""
        for name in self._conversation_changes.take(session):
            if session.conversation(name).isolated != (name in self._isolated):
                self._isolated ^= {name}
                self._clear()
        if withheld(session) is not self._withheld:
            self._withheld = withheld(session)
            self._clear()
        changed = self._fact_changes.take(session)
        if not changed:
            return
        table = session.table(FactRecord)
        listed = self._listing.profile.records if self._listing else {}
        for id in changed:
            if self._lines.pop(id, None) or id in listed or id not in table:
                self._clear()
            elif is_far_reaching(table[id]) or sounds_like_change(table[id]):
                self._links = None
        new = in_order((id, table[id]) for id in changed) if self._by_audience or self._listing else []
        if self._listing and not all(self._listing.extend(session, id, fact) for id, fact in new):
            self._listing = None
        for (audience, tokenizer), view in list(self._by_audience.items()):
            lines = (self._line(id, fact, tokenizer, zone) for id, fact in new)
            if not all(_extend(session, audience, view, line) for line in lines):
                del self._by_audience[audience, tokenizer]

    def drop(self, ids: Iterable[str]) -> None:
        """Let go of facts that are being removed, so that their words do not stay until the next turn."""
        for id in ids:
            self._lines.pop(id, None)
        self._clear()

    def _clear(self) -> None:
        self._by_audience.clear()
        self._listing = None
        self._links = None


def _extend(session: UserSession, audience: Audience, view: View, line: ProfileLine) -> bool:
    """Give the view a new fact. False if it must be made again instead."""
    fact = line.fact
    if not audience.sees(session, fact):
        return not (is_far_reaching(fact) or (sounds_like_change(fact) and not audience.crosses))
    if not audience.crosses and fact.conversation != audience.conversation:
        return False  # whether it is borrowed depends on facts that the view lacks
    if not view.precedes(fact):
        return False
    view.add(line)
    return True


def _visible(session: UserSession, audience: Audience) -> dict[str, FactRecord]:
    if audience.crosses:
        facts = session.table(FactRecord)
        others = {fact.conversation for fact in facts.values()} - {audience.conversation}
        unseen = {conversation for conversation in others if not is_shared(session, conversation)}
        return {id: fact for id, fact in facts.items() if fact.conversation not in unseen}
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
