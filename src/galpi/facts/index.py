"""Finding a few of a user's facts without going through all of them."""

from collections import defaultdict

from galpi.facts.links import LIKELY_CHANGE
from galpi.facts.records import FactRecord
from galpi.session.changes import ChangeFeed
from galpi.session.log import Place
from galpi.session.session import UserSession

_BYTES_PER_FACT = 450


class _FactIndex:
    """The ids of a user's facts, by their messages, and of those that matter beyond their own."""

    def __init__(self) -> None:
        self.by_message: dict[str, dict[int, set[str]]] = defaultdict(dict)  # by conversation and position
        self.far_reaching: set[str] = set()
        self.changing: set[str] = set()
        self._places: dict[str, Place] = {}  # by id
        self._changes = ChangeFeed(FactRecord)

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_FACT * len(self._places)

    def follow(self, session: UserSession) -> None:
        table = session.table(FactRecord)
        for id in self._changes.take(session):
            if id in self._places:
                conversation, position = self._places.pop(id)
                self.by_message[conversation][position].discard(id)
                self.far_reaching.discard(id)
                self.changing.discard(id)
            if fact := table.get(id):
                self._places[id] = (fact.conversation, fact.position)
                self.by_message[fact.conversation].setdefault(fact.position, set()).add(id)
                if is_far_reaching(fact):
                    self.far_reaching.add(id)
                if sounds_like_change(fact):
                    self.changing.add(id)


def is_far_reaching(fact: FactRecord) -> bool:
    """Whether it was asked to be remembered, or may end another fact."""
    return fact.asked or bool(fact.ends or fact.ends_topics)


def sounds_like_change(fact: FactRecord) -> bool:
    return fact.change >= LIKELY_CHANGE


def facts_of(session: UserSession, conversation: str) -> dict[str, FactRecord]:
    """The facts that came from one conversation, by id."""
    table = session.table(FactRecord)
    return {id: table[id] for ids in _index(session).by_message.get(conversation, {}).values() for id in ids}


def facts_at(session: UserSession, conversation: str, position: int) -> dict[str, FactRecord]:
    """The facts that one message mainly states, by id."""
    table = session.table(FactRecord)
    return {id: table[id] for id in _index(session).by_message.get(conversation, {}).get(position, ())}


def messages_with_facts(session: UserSession, conversation: str) -> int:
    """How many of a conversation's messages have stated a fact."""
    return len(_index(session).by_message.get(conversation, ()))


def far_reaching_facts(session: UserSession) -> dict[str, FactRecord]:
    table = session.table(FactRecord)
    return {id: table[id] for id in _index(session).far_reaching}


def changing_facts(session: UserSession) -> dict[str, FactRecord]:
    table = session.table(FactRecord)
    return {id: table[id] for id in _index(session).changing}


def _index(session: UserSession) -> _FactIndex:
    index = session.slot(_FactIndex)
    index.follow(session)
    return index
