"""Recall as the rest of galpi sees it. numpy is imported only once there is something to look up."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.privacy.masking import Mask
from galpi.recall.jobs import EmbeddingJob, FollowingJob, InUse, SealingJob
from galpi.recall.results import Found, Recalled, Scope
from galpi.session.jobs import Job
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession

if TYPE_CHECKING:
    from galpi.recall.finder import Finder


class Retriever:
    """Its methods take a session that is locked and current."""

    def __init__(self, embedder: object, mask: Mask | None = None) -> None:
        self.jobs: list[Job] = [FollowingJob(), SealingJob()]
        self._embedder, self._mask = None, mask
        if embedder is not None:
            from galpi.recall.embedding.embedder import Embedder

            self._embedder = Embedder(embedder)
            self.jobs.append(EmbeddingJob(self._embedder))

    def recall(
        self,
        session: UserSession,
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
        record = session.conversation(conversation)
        others = crosses and len(session.table(ConversationRecord)) > (
            conversation in session.table(ConversationRecord)
        )
        if not (others or min(record.next, window_start) > 1):
            return Recalled()
        session.slot(InUse).recalled = True
        scope = Scope(conversation, crosses, window_start, record.pins)
        return self._finder.recall(session, scope, question, recent, now, room, tokenizer)

    def search(self, session: UserSession, words: str, now: datetime, limit: int) -> list[Found]:
        return self._finder.search(session, words, now, limit)

    def on_removal(self, transaction: Transaction, removal: Removal) -> None:
        from galpi.recall.embedding import vectors
        from galpi.recall.index import archive
        from galpi.recall.index.live import LiveIndex

        transaction.session.slot(LiveIndex).excerpts.clear()
        archive.remove(transaction, removal)
        vectors.remove(transaction, removal)

    @cached_property
    def _finder(self) -> "Finder":
        from galpi.recall.finder import Finder

        return Finder(self._embedder, self._mask)
