"""Finding a few of a user's facts without going through all of them."""

from collections import defaultdict

from galpi.facts.records import FactRecord
from galpi.session.changes import ChangeFeed
from galpi.session.session import UserSession

_BYTES_PER_FACT = 200


class _FactIndex:
    """The ids of a user's facts, by conversation, and of those that matter beyond their own."""

    def __init__(self) -> None:
        self.by_conversation: dict[str, set[str]] = defaultdict(set)
        self.far_reaching: set[str] = set()
        self._conversations: dict[str, str] = {}  # by id
        self._changes = ChangeFeed(FactRecord)

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_FACT * len(self._conversations)

    def follow(self, session: UserSession) -> None:
        table = session.table(FactRecord)
        for id in self._changes.take(session):
            if id in self._conversations:
                self.by_conversation[self._conversations.pop(id)].discard(id)
                self.far_reaching.discard(id)
            if fact := table.get(id):
                self._conversations[id] = fact.conversation
                self.by_conversation[fact.conversation].add(id)
                if is_far_reaching(fact):
                    self.far_reaching.add(id)


def is_far_reaching(fact: FactRecord) -> bool:
    """Whether it was asked to be remembered, or may end another fact."""
    return fact.asked or bool(fact.ends or fact.ends_topics)


def facts_of(session: UserSession, conversation: str) -> dict[str, FactRecord]:
    """The facts that came from one conversation, by id."""
    table = session.table(FactRecord)
    return {id: table[id] for id in _index(session).by_conversation.get(conversation, ())}


def far_reaching_facts(session: UserSession) -> dict[str, FactRecord]:
    table = session.table(FactRecord)
    return {id: table[id] for id in _index(session).far_reaching}


def _index(session: UserSession) -> _FactIndex:
    index = session.slot(_FactIndex)
    index.follow(session)
    return index
