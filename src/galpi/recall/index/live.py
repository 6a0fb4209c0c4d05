"""A user's index, kept level with the store whoever writes to it."""

import weakref
from collections.abc import Iterator

from galpi.ledger.ledger import Ledger
from galpi.ledger.records import Head
from galpi.messages.message import Message
from galpi.recall.excerpts import Excerpts
from galpi.recall.index import archive
from galpi.recall.index.backlog import Coverage, Gone, uncovered
from galpi.recall.index.index import Index
from galpi.recall.index.segment import Segment, segments_from, without

_MOST_ADDED_SINGLY = 128
_FAR_BEHIND = 4_096  # messages; someone has probably sealed them
_BYTES_PER_CONVERSATION = 200

Lacking = dict[str, tuple[Coverage, int]]  # by conversation: what the index has, and where the log ends


class LiveIndex:
    """An attachment of the user's ledger, used under its lock."""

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

    def covers(self, ledger: Ledger, conversation: str, end: int) -> bool:
        """Whether the index lacks nothing but messages of this conversation from position `end` on."""
        if self._tick is None or ledger.state.changed_since(self._tick) not in ([], [conversation]):
            return False
        head = ledger.head(conversation)
        seen, rewrites = self._seen.get(conversation, (1, head.rewrites))
        return seen >= min(end, head.next) and rewrites == head.rewrites

    def tokens_behind(self, ledger: Ledger) -> float:
        """Roughly how much was written since the index was last brought level."""
        heads = self._changed(ledger).items()
        return sum(self._unseen(name, head) * head.tokens / (head.messages or 1) for name, head in heads)

    def follow(self, ledger: Ledger) -> Index:
        """The index as of the ledger's latest read. After a removal it is a new object."""
        since, tick = self._tick, ledger.state.tick
        if since == tick:
            return self.index
        heads = self._changed(ledger)
        self._tick = None  # so that a read that fails half way leads to a fresh load
        if since is None or sum(map(self._unseen, heads, heads.values())) > _FAR_BEHIND:
            tick = self._load(ledger)
        else:
            self._catch_up(ledger, heads)
        self._tick = tick
        return self.index

    def gone_since(self, earlier: Index) -> Gone | None:
        """What the index lost, if it was rebuilt straight from `earlier`."""
        return self._origin[1] if self._origin and self._origin[0]() is earlier else None

    def _changed(self, ledger: Ledger) -> dict[str, Head]:
        names = [] if self._tick is None else ledger.state.changed_since(self._tick)
        return {name: ledger.head(name) for name in names}

    def _unseen(self, conversation: str, head: Head) -> int:
        return head.next - self._seen.get(conversation, (1, 0))[0]

    def _load(self, ledger: Ledger) -> int:
        self._origin = None
        catalog, sealed = archive.load(ledger)
        tick, heads = ledger.state.tick, dict(ledger.table(Head))
        lacking = {
            name: (coverage, head.next)
            for name, head in heads.items()
            if (coverage := catalog.coverage(name)).lacks(head)
        }
        self._rebuild(ledger, sealed, lacking)
        self._note(heads)
        return tick

    def _catch_up(self, ledger: Ledger, heads: dict[str, Head]) -> None:
        lacking: Lacking = {}
        gone: Gone = {}
        for name, head in heads.items():
            seen, rewrites = self._seen.get(name, (1, head.rewrites))
            rewritten: set[int] | None = set()
            if rewrites != head.rewrites:
                self.excerpts.clear()
                rewritten = ledger.log.rewritten_since(name, rewrites)
            if rewritten is None:
                gone[name], coverage = None, Coverage()
            else:
                coverage = Coverage(seen, tuple(position for position in rewritten if position < seen))
                if coverage.edited:
                    gone[name] = list(coverage.edited)
            if coverage.lacks(head):
                lacking[name] = coverage, head.next
        if gone or sum([end - coverage.next for coverage, end in lacking.values()]) > _MOST_ADDED_SINGLY:
            origin = weakref.ref(self.index), gone
            self._rebuild(ledger, [without(segment, gone) for segment in self.index.segments()], lacking)
            self._origin = origin
        else:
            for name, message in _messages(ledger, lacking):
                self.index.add(name, message)
                self.excerpts.keep(name, message)
        self._note(heads)

    def _rebuild(self, ledger: Ledger, kept: list[Segment], lacking: Lacking) -> None:
        self.excerpts.clear()
        self.index = Index([*kept, *segments_from(_messages(ledger, lacking))])

    def _note(self, heads: dict[str, Head]) -> None:
        for name, head in heads.items():
            self._seen[name] = head.next, head.rewrites
        if toggled := {name for name, head in heads.items() if head.isolated != (name in self.isolated)}:
            self.isolated ^= toggled


def _messages(ledger: Ledger, lacking: Lacking) -> Iterator[tuple[str, Message]]:
    for name, (coverage, end) in lacking.items():
        for message in uncovered(ledger, name, coverage, end):
            yield name, message
