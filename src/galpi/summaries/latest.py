"""A user's conversations in the order of their last message, without a pass over them all in each turn."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from datetime import datetime
from heapq import merge

from galpi.session.changes import ChangeFeed
from galpi.session.checkpoints.pages import Entry, MissingPageError, entries_before
from galpi.session.checkpoints.records import Rank
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession

_BYTES_PER_CONVERSATION = 160
_MOST_MOVED = 64  # with more changes than this, sorting anew is quicker


class LatestConversations:
    """A session cache of the conversations that hold messages. It orders those that are active itself."""

    def __init__(self) -> None:
        self._changes = ChangeFeed(ConversationRecord)
        self._updated: dict[str, datetime | None] = {}  # None: it is not in the order
        self._order: list[Rank] = []

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_CONVERSATION * len(self._updated)

    def newest_first(self, session: UserSession, before: datetime | None = None) -> Iterator[str]:
        """Their ids. With `before`, those that ended earlier. Take what you need before the next call."""
        return self.before(session, None if before is None else (before, ""))

    def before(self, session: UserSession, place: Rank | None) -> Iterator[str]:
        """The same, from just before a place in the order."""
        while True:
            try:
                for rank in self._ranks_before(session, place):
                    place = rank
                    yield rank[1]
            except MissingPageError:
                continue
            return

    def _ranks_before(self, session: UserSession, place: Rank | None) -> Iterator[Rank]:
        checkpoint = session.checkpoint()
        self._follow(session)
        end = len(self._order) if place is None else bisect_left(self._order, place)
        active = (self._order[index] for index in reversed(range(end)))
        if checkpoint is None:
            return active
        entries = entries_before(session, checkpoint.pages, place)
        settled = (entry.rank for entry in entries if entry.id not in self._updated and self._includes(entry))
        return merge(active, settled, reverse=True)

    def _includes(self, record: ConversationRecord | Entry) -> bool:
        return record.exists and record.messages > 0

    def _follow(self, session: UserSession) -> None:
        changed = self._changes.take(session)
        sorts_anew = len(changed) > _MOST_MOVED
        for id in changed:
            record = session.conversation(id)
            was = self._updated.get(id)
            self._updated[id] = None
            if was and not sorts_anew:
                del self._order[bisect_left(self._order, (was, id))]
            if self._includes(record):
                self._updated[id] = record.updated
                if not sorts_anew:
                    insort(self._order, (record.updated, id))
        if sorts_anew:
            self._order = sorted((updated, id) for id, updated in self._updated.items() if updated)


class AllConversations(LatestConversations):
    """The same with the empty ones, for a list of conversations."""

    def _includes(self, record: ConversationRecord | Entry) -> bool:
        return record.exists
