"""Which facts each conversation may see, kept from turn to turn."""

from collections.abc import Iterable
from typing import NamedTuple

from galpi.facts.choosing import ProfileLine, View
from galpi.facts.profile import Profile, family_of, merged, when_said
from galpi.facts.records import FactRecord
from galpi.session.session import UserSession

MOST_VIEWS = 16
_BYTES_PER_ENTRY, _BYTES_PER_VIEWED, _BYTES_PER_MERGED = 800, 400, 200


class _Kept(NamedTuple):
    view: View
    profile: Profile
    shared: set[str]  # families in which what is said here decides what is seen of other conversations


class Views:
    """A user's views. Each fact is worded and counted once."""

    def __init__(self) -> None:
        self.nbytes = self._tick = 0
        self._entries: dict[str, ProfileLine] = {}
        self._isolated: set[str] = set()
        self._by_audience: dict[tuple[str | None, bool, bool | None], _Kept] = {}

    def for_conversation(self, session: UserSession, conversation: str, crosses: bool) -> View:
        self._follow(session)
        # Where memory crosses, all conversations but the isolated ones see the same.
        whose = None if crosses and conversation not in self._isolated else conversation
        if (audience := (whose, crosses, session.account.consent)) not in self._by_audience:
            if len(self._by_audience) >= MOST_VIEWS:
                self._by_audience.clear()
            profile, shared = _visible(session, conversation, crosses)
            self._by_audience[audience] = _Kept(self.of(session, profile, profile.current()), profile, shared)
            self._measure()
        return self._by_audience[audience].view

    def of(self, session: UserSession, profile: Profile, ids: Iterable[str]) -> View:
        return View({id: self._entry(session, id, profile.said[id]) for id in ids})

    def _entry(self, session: UserSession, id: str, said: FactRecord) -> ProfileLine:
        if id not in self._entries:
            self._entries[id] = ProfileLine(said, session.tokenizer)
        return self._entries[id]

    def _follow(self, session: UserSession) -> None:
        for name in session.state.changed_since(self._tick):
            if session.conversation(name).isolated != (name in self._isolated):
                self._isolated ^= {name}
                self._by_audience.clear()
        changed, self._tick = session.state.changed_since(self._tick, FactRecord), session.state.tick
        if not changed:
            return
        table, views, self._by_audience = session.table(FactRecord), self._by_audience, {}
        for id in changed:
            self._entries.pop(id, None)
        if views and all(id in table for id in changed):
            changed.sort(key=lambda id: when_said(table[id]))
            for audience, kept in views.items():
                if all(self._extend(session, audience[0], kept, id, table[id]) for id in changed):
                    self._by_audience[audience] = kept
        self._measure()

    def _extend(
        self, session: UserSession, whose: str | None, kept: _Kept, id: str, said: FactRecord
    ) -> bool:
        """Take the audience's own newest statement. After any other, all must be merged again."""
        view, profile, shared = kept
        latest = next(reversed(profile.said.values()), None)
        is_own = said.conversation not in self._isolated if whose is None else said.conversation == whose
        if not is_own or id in profile.said or family_of(said) in shared:
            return False
        if latest and when_said(said) <= when_said(latest):
            return False
        for ended in profile.add(id, said):
            view.remove(ended)
        if said.effect != "retract":
            view.add(id, self._entry(session, id, said))
        return True

    def _measure(self) -> None:
        self.nbytes = _BYTES_PER_ENTRY * len(self._entries) + sum(
            _BYTES_PER_VIEWED * len(view.entries) + _BYTES_PER_MERGED * len(profile.said)
            for view, profile, _ in self._by_audience.values()
        )


def _visible(session: UserSession, conversation: str, crosses: bool) -> tuple[Profile, set[str]]:
    """The statements that the conversation may see, and `_Kept.shared`."""
    shareable = {
        id: said
        for id, said in session.table(FactRecord).items()
        if said.conversation == conversation or not session.conversation(said.conversation).isolated
    }
    if crosses:
        return merged(shareable.items()), set()
    asked = {id: s for id, s in shareable.items() if s.asked and s.conversation != conversation}
    asked = {} if session.account.consent is False else asked
    shared = set(map(family_of, asked.values()))
    # Saying a thing again does not undo the request to remember it; replacing it does.
    current = merged(s for s in shareable.items() if family_of(s[1]) in shared).current()
    holding = {(said.slot, said.value) for said in current.values()}
    borrowed = {id for id, said in asked.items() if (said.slot, said.value) in holding}
    seen = [(id, s) for id, s in shareable.items() if id in borrowed or s.conversation == conversation]
    return merged(seen), shared
