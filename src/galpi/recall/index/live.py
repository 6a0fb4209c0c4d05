"""A user's index, kept level with the store whoever writes to it."""

import weakref
from collections.abc import Iterator

from galpi.messages.message import Message
from galpi.recall.excerpts import Excerpts
from galpi.recall.index import archive
from galpi.recall.index.backlog import Coverage, Gone, uncovered
from galpi.recall.index.index import Index
from galpi.recall.index.segment import Segment, segments_from, without
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession

_MOST_ADDED_SINGLY = 128
_FAR_BEHIND = 4_096  # messages; someone has probably sealed them
_BYTES_PER_CONVERSATION = 200

Lacking = dict[str, tuple[Coverage, int]]  # by conversation: what the index has, and where the log ends


class LiveIndex:
    """An attachment of the user's session, used under its lock."""

    def __init__(self) -> None:
        self.index = Index()
        self.excerpts = Excerpts()
        self.isolated: frozenset[str] = frozenset()
        self._seen: dict[str, tuple[int, int]] = {}  # each conversation's `next` and `rewrites`
        self._tick: int | None = None
        self._origin: tuple[weakref.ref[Index], Gone] | None = None

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + self.excerpts.nbytes + _BYTES_PER_CONVERSATION * len(self._seen)

    def covers(self, session: UserSession, conversation: str, end: int) -> bool:
        """Whether the index lacks nothing but messages of this conversation from position `end` on."""
        if self._tick is None or session.state.changed_since(self._tick) not in ([], [conversation]):
            return False
        record = session.conversation(conversation)
        seen, rewrites = self._seen.get(conversation, (1, record.rewrites))
        return seen >= min(end, record.next) and rewrites == record.rewrites

    def tokens_behind(self, session: UserSession) -> float:
        """Roughly how much was written since the index was last brought level."""
        heads = self._changed(session).items()
        return sum(
            self._unseen(name, record) * record.tokens / (record.messages or 1) for name, record in heads
        )

    def follow(self, session: UserSession) -> Index:
        """The index as of the session's latest read. After a removal it is a new object."""
        since, tick = self._tick, session.state.tick
        if since == tick:
            return self.index
        heads = self._changed(session)
        self._tick = None  # so that a read that fails half way leads to a fresh load
        if since is None or sum(map(self._unseen, heads, heads.values())) > _FAR_BEHIND:
            tick = self._load(session)
        else:
            self._catch_up(session, heads)
        self._tick = tick
        return self.index

    def gone_since(self, earlier: Index) -> Gone | None:
        """What the index lost, if it was rebuilt straight from `earlier`."""
        return self._origin[1] if self._origin and self._origin[0]() is earlier else None

    def _changed(self, session: UserSession) -> dict[str, ConversationRecord]:
        names = [] if self._tick is None else session.state.changed_since(self._tick)
        return {name: session.conversation(name) for name in names}

    def _unseen(self, conversation: str, record: ConversationRecord) -> int:
        return record.next - self._seen.get(conversation, (1, 0))[0]

    def _load(self, session: UserSession) -> int:
        self._origin = None
        catalog, sealed = archive.load(session)
        tick, heads = session.state.tick, dict(session.table(ConversationRecord))
        lacking = {
            name: (coverage, record.next)
            for name, record in heads.items()
            if (coverage := catalog.coverage(name)).lacks(record)
        }
        self._rebuild(session, sealed, lacking)
        self._note(heads)
        return tick

    def _catch_up(self, session: UserSession, heads: dict[str, ConversationRecord]) -> None:
        lacking: Lacking = {}
        gone: Gone = {}
        for name, record in heads.items():
            seen, rewrites = self._seen.get(name, (1, record.rewrites))
            rewritten: set[int] | None = set()
            if rewrites != record.rewrites:
                self.excerpts.clear()
                rewritten = session.log.rewritten_since(name, rewrites)
            if rewritten is None:
                gone[name], coverage = None, Coverage()
            else:
                coverage = Coverage(seen, tuple(position for position in rewritten if position < seen))
                if coverage.edited:
                    gone[name] = list(coverage.edited)
            if coverage.lacks(record):
                lacking[name] = coverage, record.next
        if gone or sum([end - coverage.next for coverage, end in lacking.values()]) > _MOST_ADDED_SINGLY:
            origin = weakref.ref(self.index), gone
            self._rebuild(session, [without(segment, gone) for segment in self.index.segments()], lacking)
            self._origin = origin
        else:
            for name, message in _messages(session, lacking):
                self.index.add(name, message)
                self.excerpts.keep(name, message)
        self._note(heads)

    def _rebuild(self, session: UserSession, kept: list[Segment], lacking: Lacking) -> None:
        self.excerpts.clear()
        self.index = Index([*kept, *segments_from(_messages(session, lacking))])

    def _note(self, heads: dict[str, ConversationRecord]) -> None:
        for name, record in heads.items():
            self._seen[name] = record.next, record.rewrites
        if toggled := {name for name, record in heads.items() if record.isolated != (name in self.isolated)}:
            self.isolated ^= toggled


def _messages(session: UserSession, lacking: Lacking) -> Iterator[tuple[str, Message]]:
    for name, (coverage, end) in lacking.items():
        for message in uncovered(session, name, coverage, end):
            yield name, message
