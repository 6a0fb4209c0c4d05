"""A user's index in memory, kept up to date with the store whichever process writes to it."""

import weakref
from collections.abc import Iterator
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.recall.excerpts import ExcerptCache
from galpi.recall.index.backlog import Coverage, RemovedPositions, uncovered_messages
from galpi.recall.index.catalog import SEALING_JOB, Catalog
from galpi.recall.index.index import Index
from galpi.recall.index.segment import Segment, segments_from
from galpi.recall.index.storage import load_segments
from galpi.recall.results import Scope
from galpi.session.changes import ChangeFeed
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession

_MAX_ADDED_SINGLY = 128  # messages; with more it is quicker to rebuild the index
_FAR_BEHIND = 4_096  # messages; another process has probably sealed them
_MOST_TOKENS_OUT_OF_SCOPE = 50_000  # that a look-up indexes although it cannot use them
_BYTES_PER_CONVERSATION = 200
_UNKNOWN = -1


class _Indexed(NamedTuple):
    """A conversation's `next` and `rewrites`, as they were when it was last indexed."""

    next: int
    rewrites: int


class _Gap(NamedTuple):
    """Messages to index: those of a conversation that `coverage` lacks, up to position `end`."""

    conversation: str
    coverage: Coverage
    end: int

    def tokens(self, session: UserSession) -> float:
        record = session.conversation(self.conversation)
        return _tokens_in(self.coverage.count_missing(record), record)


class LiveIndex:
    """The user's `Index`, and the excerpts of its rows. A session cache, used under the session's lock."""

    def __init__(self) -> None:
        self.index = Index()
        self.excerpts = ExcerptCache()
        self.isolated: frozenset[str] = frozenset()  # conversations that others may not recall from
        self._loaded = False
        self._changes = ChangeFeed(ConversationRecord)
        self._indexed: dict[str, _Indexed] = {}
        self._sealed: dict[str, int] = {}  # the catalog's ends, for those that were settled at the load
        self._left_out: set[str] = set()  # conversations whose large backlog no look-up has needed yet
        # The index that this one was rebuilt from, and what was removed on the way.
        self._previous: weakref.ref[Index] | None = None
        self._removed: RemovedPositions = {}

    @property
    def nbytes(self) -> int:
        conversations = len(self._indexed) + len(self._sealed) + len(self._left_out)
        return self.index.nbytes + self.excerpts.nbytes + _BYTES_PER_CONVERSATION * conversations

    def update(self, session: UserSession, scope: Scope) -> Index:
        """The index as of the session's latest read. After a removal it is a new object.

        A large backlog outside the scope, as an import leaves, is not indexed until some scope has it.
        """
        if self._has_left_out(scope):
            self._loaded = False
        changed = self._changed_records(session)
        if self._loaded and not changed:
            return self.index
        behind = sum(self._count_unindexed(name, record) for name, record in changed.items())
        is_known = all(
            self._last_indexed(name, record).rewrites != _UNKNOWN for name, record in changed.items()
        )
        can_catch_up = self._loaded and is_known and behind <= _FAR_BEHIND
        self._loaded = False  # so that a read that fails half way leads to a fresh load
        if can_catch_up:
            self._catch_up(session, changed, scope)
        else:
            self._load(session, scope)
        self._loaded = True
        return self.index

    def covers(self, session: UserSession, scope: Scope) -> bool:
        """Whether the index lacks nothing of the scope, and nothing has changed but the window."""
        if not self._loaded or self._has_left_out(scope):
            return False
        if self._changes.pending(session) not in ([], [scope.conversation]):
            return False
        record = session.conversation(scope.conversation)
        indexed = self._last_indexed(scope.conversation, record)
        return indexed.next >= min(scope.window_start, record.next) and indexed.rewrites == record.rewrites

    def tokens_behind(self, session: UserSession) -> float:
        """Roughly how much has been written since the last update."""
        return sum(
            _tokens_in(self._count_unindexed(name, record), record)
            for name, record in self._changed_records(session).items()
        )

    def holds(self, conversation: str, position: int, rewrites: int) -> bool:
        """Whether the index has the message as it was when its conversation had so many rewrites."""
        indexed = self._indexed.get(conversation)
        if not (self._loaded and indexed) or conversation in self._left_out:
            return False
        return position < indexed.next and indexed.rewrites == rewrites

    def removed_since(self, earlier: Index) -> RemovedPositions | None:
        """What the index has lost, if it was rebuilt straight from `earlier`. Else None."""
        if self._previous is not None and self._previous() is earlier:
            return self._removed
        return None

    def _load(self, session: UserSession, scope: Scope) -> None:
        """Build the index from the stored segments, and from the messages that they lack."""
        self._previous = None
        self._left_out = set()
        catalog, segments = _load_sealed(session)
        checkpoint = session.checkpoint()
        tick = session.tick
        records = session.active_conversations()
        self._sealed = catalog.ends if checkpoint else {}
        self.isolated = checkpoint.isolated if checkpoint else frozenset()
        gaps = [
            _Gap(name, catalog.coverage(name), record.next)
            for name, record in records.items()
            if catalog.coverage(name).count_missing(record)
        ]
        self._rebuild(session, segments, self._worth_filling(session, gaps, scope))
        self._mark_indexed(records, tick)

    def _catch_up(self, session: UserSession, changed: dict[str, ConversationRecord], scope: Scope) -> None:
        """Add the new messages of these conversations, and drop or index again the deleted and edited."""
        tick = session.tick
        gaps = []
        removed: RemovedPositions = {}
        for name, record in changed.items():
            coverage = self._valid_coverage(session, name, record)
            if coverage is None:
                coverage = Coverage()
                removed[name] = None
            elif coverage.edited:
                removed[name] = list(coverage.edited)
            if coverage.count_missing(record):
                gaps.append(_Gap(name, coverage, record.next))

        gaps = self._worth_filling(session, gaps, scope)
        new_messages = sum(gap.end - gap.coverage.next for gap in gaps)
        if removed or new_messages > _MAX_ADDED_SINGLY:
            previous = weakref.ref(self.index)
            self._rebuild(session, [segment.without(removed) for segment in self.index.segments()], gaps)
            self._previous = previous
            self._removed = removed
        else:
            for name, message in _messages_in(session, gaps):
                self.index.add(name, message)
                self.excerpts.add_message(name, message)
        self._mark_indexed(changed, tick)

    def _worth_filling(self, session: UserSession, gaps: list[_Gap], scope: Scope) -> list[_Gap]:
        """Leave out the conversations outside the scope, if their gaps are large together."""
        outside = [] if scope.crosses else [gap for gap in gaps if gap.conversation != scope.conversation]
        if sum(gap.tokens(session) for gap in outside) > _MOST_TOKENS_OUT_OF_SCOPE:
            self._left_out.update(gap.conversation for gap in outside)
        return [gap for gap in gaps if gap.conversation not in self._left_out]

    def _has_left_out(self, scope: Scope) -> bool:
        return bool(self._left_out) if scope.crosses else scope.conversation in self._left_out

    def _valid_coverage(self, session: UserSession, name: str, record: ConversationRecord) -> Coverage | None:
        """What the index has of a conversation that is still valid. None if all of it may have changed.

        If anything was edited or deleted, this also clears the excerpts.
        """
        indexed = self._last_indexed(name, record)
        if indexed.rewrites == record.rewrites:
            return Coverage(indexed.next)
        self.excerpts.clear()
        rewritten = session.log.rewritten_since(name, indexed.rewrites)
        if rewritten is None:
            return None
        return Coverage(indexed.next, tuple(position for position in rewritten if position < indexed.next))

    def _rebuild(self, session: UserSession, segments: list[Segment], gaps: list[_Gap]) -> None:
        self.excerpts.clear()
        self.index = Index([*segments, *segments_from(_messages_in(session, gaps))])

    def _mark_indexed(self, records: dict[str, ConversationRecord], tick: int) -> None:
        """Note that the index now matches these records, which were taken at this tick of the session."""
        for name, record in records.items():
            self._indexed[name] = _Indexed(record.next, record.rewrites)
        toggled = {name for name, record in records.items() if record.isolated != (name in self.isolated)}
        if toggled:
            self.isolated ^= toggled
        self._changes.advance(tick)

    def _changed_records(self, session: UserSession) -> dict[str, ConversationRecord]:
        if not self._loaded:
            return {}
        return {name: session.conversation(name) for name in self._changes.pending(session)}

    def _last_indexed(self, name: str, record: ConversationRecord) -> _Indexed:
        if name in self._indexed:
            return self._indexed[name]
        if name not in self._sealed:
            return _Indexed(next=1, rewrites=record.rewrites)
        return _Indexed(self._sealed[name], rewrites=_UNKNOWN if record.rewrites else 0)

    def _count_unindexed(self, name: str, record: ConversationRecord) -> int:
        return record.next - self._last_indexed(name, record).next


def _load_sealed(session: UserSession) -> tuple[Catalog, list[Segment]]:
    """The stored index, with all conversations that it does not cover active, as of the same moment."""
    checkpoint = session.checkpoint()
    if checkpoint and (mark := checkpoint.marks.get(SEALING_JOB)):
        session.activate_backlog(SEALING_JOB, mark.basis)  # so that one pass below is nearly always enough
    while True:
        catalog, segments = load_segments(session)
        tick = session.tick
        session.activate_backlog(SEALING_JOB, catalog.id)
        if session.tick == tick:
            return catalog, segments


def _tokens_in(messages: int, record: ConversationRecord) -> float:
    """Roughly the tokens in so many of a conversation's messages."""
    return messages * record.tokens / (record.messages or 1)


def _messages_in(session: UserSession, gaps: list[_Gap]) -> Iterator[tuple[str, Message]]:
    for conversation, coverage, end in gaps:
        for message in uncovered_messages(session, conversation, coverage, end):
            yield conversation, message
