"""Recall as the rest of galpi sees it. numpy is imported only once there is something to look up."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from galpi.ledger.change import Change, Removal
from galpi.ledger.jobs import Job
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import Head
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.privacy.masking import Mask
from galpi.recall.jobs import EmbeddingJob, FollowingJob, InUse, SealingJob
from galpi.recall.results import Found, Recalled, Scope

if TYPE_CHECKING:
    from galpi.recall.finder import Finder


class Recaller:
    """Its methods take a ledger that is locked and current."""

    def __init__(self, embedder: object, mask: Mask | None = None) -> None:
        self.jobs: list[Job] = [FollowingJob(), SealingJob()]
        self._embedder, self._mask = None, mask
        if embedder is not None:
            from galpi.recall.embedding.embedder import Embedder

            self._embedder = Embedder(embedder)
            self.jobs.append(EmbeddingJob(self._embedder))

    def recall(
        self,
        ledger: Ledger,
        conversation: str,
        question: str,
        *,
        recent: Sequence[Message],
        now: datetime,
        crosses: bool,
        window_start: int,
        room: int,
        tokenizer: Tokenizer,
    ) -> Recalled:
        head = ledger.head(conversation)
        others = crosses and len(ledger.table(Head)) > (conversation in ledger.table(Head))
        if not (others or min(head.next, window_start) > 1):
            return Recalled()
        ledger.attached(InUse).recalled = True
        scope = Scope(conversation, crosses, window_start, head.pins)
        return self._finder.recall(ledger, scope, question, recent, now, room, tokenizer)

    def search(self, ledger: Ledger, words: str, now: datetime, limit: int) -> list[Found]:
        return self._finder.search(ledger, words, now, limit)

    def on_removal(self, change: Change, removal: Removal) -> None:
        from galpi.recall.embedding import vectors
        from galpi.recall.index import archive
        from galpi.recall.index.live import LiveIndex

        change.ledger.attached(LiveIndex).excerpts.clear()
        archive.remove(change, removal)
        vectors.remove(change, removal)

    @cached_property
    def _finder(self) -> "Finder":
        from galpi.recall.finder import Finder

        return Finder(self._embedder, self._mask)
