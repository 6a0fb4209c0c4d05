"""Which facts each conversation may see, cached from turn to turn."""

from collections.abc import Iterable
from typing import NamedTuple

from galpi.facts.choosing import ProfileLine, View
from galpi.facts.profile import Profile, family_of, merged, when_said
from galpi.facts.records import FactRecord
from galpi.session.changes import ChangeFeed
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession

MOST_VIEWS = 16
_BYTES_PER_ENTRY = 800
_BYTES_PER_VIEWED = 400
_BYTES_PER_MERGED = 200


class _CachedView(NamedTuple):
    """A view, with what it takes to extend it."""

    view: View
    profile: Profile
    shared: set[str]  # families in which what is said here decides what is seen of other conversations


class Views:
    """A user's views. Each fact is worded and counted once."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._conversation_changes = ChangeFeed(ConversationRecord)
        self._fact_changes = ChangeFeed(FactRecord)
        self._entries: dict[str, ProfileLine] = {}
        self._isolated: set[str] = set()
        self._by_audience: dict[tuple[str | None, bool, bool | None], _CachedView] = {}

    def for_conversation(self, session: UserSession, conversation: str, crosses: bool) -> View:
        self._follow(session)
        # Where memory crosses, all conversations but the isolated ones see the same.
        whose = None if crosses and conversation not in self._isolated else conversation
        audience = (whose, crosses, session.account.consent)
        if audience not in self._by_audience:
            if len(self._by_audience) >= MOST_VIEWS:
                self._by_audience.clear()
            profile, shared = _visible(session, conversation, crosses)
            self._by_audience[audience] = _CachedView(
                self.of(session, profile, profile.current()), profile, shared
            )
            self._measure()
        return self._by_audience[audience].view

    def of(self, session: UserSession, profile: Profile, ids: Iterable[str]) -> View:
        return View({id: self._entry(session, id, profile.records[id]) for id in ids})

    def _entry(self, session: UserSession, id: str, fact: FactRecord) -> ProfileLine:
        if id not in self._entries:
            self._entries[id] = ProfileLine(fact, session.tokenizer)
        return self._entries[id]

    def _follow(self, session: UserSession) -> None:
        """Take in what has changed: extend the views that can be extended, and drop the others."""
        for name in self._conversation_changes.take(session):
            if session.conversation(name).isolated != (name in self._isolated):
                self._isolated ^= {name}
                self._by_audience.clear()
        changed = self._fact_changes.take(session)
        if not changed:
            return
        table = session.table(FactRecord)
        views = self._by_audience
        self._by_audience = {}
        for id in changed:
            self._entries.pop(id, None)
        if views and all(id in table for id in changed):
            changed.sort(key=lambda id: when_said(table[id]))
            for audience, cached in views.items():
                if all(self._extend(session, audience[0], cached, id, table[id]) for id in changed):
                    self._by_audience[audience] = cached
        self._measure()

    def _extend(
        self, session: UserSession, whose: str | None, cached: _CachedView, id: str, fact: FactRecord
    ) -> bool:
        """Take the audience's own newest statement. After any other, all must be merged again."""
        view, profile, shared = cached
        latest = next(reversed(profile.records.values()), None)
        is_own = fact.conversation not in self._isolated if whose is None else fact.conversation == whose
        if not is_own or id in profile.records or family_of(fact) in shared:
            return False
        if latest and when_said(fact) <= when_said(latest):
            return False
        for ended in profile.add(id, fact):
            view.remove(ended)
        if fact.effect != "retract":
            view.add(id, self._entry(session, id, fact))
        return True

    def _measure(self) -> None:
        self.nbytes = _BYTES_PER_ENTRY * len(self._entries) + sum(
            _BYTES_PER_VIEWED * len(view.entries) + _BYTES_PER_MERGED * len(profile.records)
            for view, profile, _ in self._by_audience.values()
        )


def _visible(session: UserSession, conversation: str, crosses: bool) -> tuple[Profile, set[str]]:
    """The statements that the conversation may see, and `_CachedView.shared`."""
    shareable = {
        id: fact
        for id, fact in session.table(FactRecord).items()
        if fact.conversation == conversation or not session.conversation(fact.conversation).isolated
    }
    if crosses:
        return merged(shareable.items()), set()
    asked = {id: s for id, s in shareable.items() if s.asked and s.conversation != conversation}
    asked = {} if session.account.consent is False else asked
    shared = set(map(family_of, asked.values()))
    # Saying a thing again does not undo the request to remember it; replacing it does.
    current = merged(s for s in shareable.items() if family_of(s[1]) in shared).current()
    holding = {(fact.slot, fact.value) for fact in current.values()}
    borrowed = {id for id, fact in asked.items() if (fact.slot, fact.value) in holding}
    seen = [(id, s) for id, s in shareable.items() if id in borrowed or s.conversation == conversation]
    return merged(seen), shared
