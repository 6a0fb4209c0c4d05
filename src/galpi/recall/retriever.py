"""Recall's entry point: from a question, through the index, to the stored messages.

The index and the ranking need numpy, which is slow to import. So the methods import them,
and only once there is something to look up.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.privacy.masking import Mask
from galpi.recall.jobs import EmbeddingJob, IndexingJob, RecallUsage, SealingJob
from galpi.recall.results import Found, Offer, Recalled, Scope
from galpi.session.jobs import Job, LocalJob
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession
from galpi.session.withheld import withheld

if TYPE_CHECKING:
    from galpi.recall.embedding.embedder import Embedder
    from galpi.recall.excerpts import Excerpt
    from galpi.recall.index.index import Index
    from galpi.recall.index.rows import Array
    from galpi.recall.question.query import Query
    from galpi.recall.rank.meaning import Meaning
    from galpi.recall.rank.scope import ScopeFilter

_WHOLE_HISTORY = Scope(conversation="", crosses=True, window_start=0)


class _Prepared(NamedTuple):
    """An up-to-date index, and the query's vector if there is one."""

    passages: Index
    vector: Array | None = None
    embedder_fault: str = ""  # why there is no vector, although there is an embedder


class Retriever:
    """Finds older messages for a context or a search. Its methods take a locked, up-to-date session."""

    def __init__(self, embedder: object, mask: Mask | None = None) -> None:
        self.jobs: list[Job | LocalJob] = [IndexingJob(), SealingJob()]
        self._mask = mask
        self._embedder: Embedder | None = None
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
        offer: Offer,
        tokenizer: Tokenizer,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Recalled:
        """The passages outside the window that best answer `question`, in the room offered."""
        pins = session.conversation(conversation).pins
        scope = Scope(conversation, crosses, offer.window_start, pins, since=since, until=until)
        if not has_history(session, scope):
            return Recalled()
        session.slot(RecallUsage).has_recalled = True

        from galpi.recall.index.live import LiveIndex
        from galpi.recall.packing import pack
        from galpi.recall.question.query import query_for
        from galpi.recall.rank.ranking import rank
        from galpi.recall.rank.scope import FilterCache
        from galpi.recall.rank.shortlist import units_for
        from galpi.recall.text.small_talk import is_small_talk

        if is_small_talk(question):
            return Recalled()
        query = query_for(question, recent, now)
        index, vector, embedder_fault = self._prepare(session, query, scope)
        live = session.slot(LiveIndex)
        apart = live.isolated | withheld(session) if withheld(session) else live.isolated
        allowed = session.slot(FilterCache).get(index, replace(scope, isolated=apart))
        meaning = _meaning(session, index, vector, allowed)
        ranking = rank(index, query, allowed, meaning, offer, opens=not recent)

        def read(rows: list[int]) -> dict[int, Excerpt]:
            excerpts = live.excerpts.get(session, index, rows, tokenizer, now.tzinfo)
            return _without_fork_copies(session, scope, rows, excerpts)

        units = units_for(index, query, ranking, allowed, offer)
        recalled = pack(units, index.rows.tokens.item, read, ranking.room, tokenizer, offer.sent)
        if embedder_fault:
            return replace(recalled, notes=[f"The embedder {embedder_fault}; recall went by words alone."])
        return recalled

    def search(
        self, session: UserSession, words: str, now: datetime, limit: int, scope: Scope = _WHOLE_HISTORY
    ) -> list[Found]:
        """The messages in scope that match `words`, best first. With no words, the newest first."""
        from galpi.recall.index.live import LiveIndex
        from galpi.recall.question.query import query_for
        from galpi.recall.rank.ranking import direct_hits
        from galpi.recall.rank.scope import FilterCache
        from galpi.recall.search import best_passages, latest_messages

        session.slot(RecallUsage).has_recalled = True
        query = query_for(words, [], now, related=False)
        if words.strip():
            index, vector, _ = self._prepare(session, query, scope)
        else:
            index, vector, _ = _Prepared(session.slot(LiveIndex).update(session, scope))
        if scope.conversation:
            scope = replace(scope, isolated=session.slot(LiveIndex).isolated)
        allowed = session.slot(FilterCache).get(index, scope)
        if not words.strip():
            return latest_messages(session, index, allowed, limit)
        scores = direct_hits(index, query, allowed, _meaning(session, index, vector, allowed), limit)
        return best_passages(session, index, scores)

    def after_all_removals(self, transaction: Transaction, removals: Sequence[Removal]) -> None:
        """Delete the terms, vectors and cached text of the messages that the transaction removes."""
        from galpi.recall.embedding.vectors import remove_vectors
        from galpi.recall.index.live import LiveIndex
        from galpi.recall.index.storage import remove_from_segments

        transaction.session.slot(LiveIndex).excerpts.clear()
        remove_from_segments(transaction, removals)
        for removal in removals:
            remove_vectors(transaction, removal)

    def _prepare(self, session: UserSession, query: Query, scope: Scope) -> _Prepared:
        """Update the index and embed the query. Start again if the user is erased meanwhile."""
        while True:
            cache = session.slot(RecallUsage)
            prepared = self._try_to_prepare(session, query, scope)
            if session.slot(RecallUsage) is cache:  # erasing replaces all of the session's caches
                return prepared

    def _try_to_prepare(self, session: UserSession, query: Query, scope: Scope) -> _Prepared:
        from galpi.recall.index.live import LiveIndex

        live = session.slot(LiveIndex)
        if self._embedder is None and live.covers(session, scope):
            return _Prepared(live.index)  # new messages are indexed together, when they leave the window
        index = live.update(session, scope)
        if self._embedder is None or index.is_empty:
            return _Prepared(index)

        from galpi.recall.embedding.vectors import LiveVectors
        from galpi.recall.question.query import in_first_person

        text = in_first_person(query.text, index.speakers)
        try:
            with session.unlocked():
                vector = self._embedder.embed_question(self._mask.text(text) if self._mask else text)
                model = self._embedder.name
            fault = "cannot read the question's language" if vector is None else ""
        except Exception as error:  # the caller's function may raise anything
            fault = f"failed with {type(error).__name__}"  # not the error's text, which could quote a user

        live = session.slot(LiveIndex)  # anything may have changed while the session was unlocked
        if fault or vector is None:
            return _Prepared(live.update(session, scope), embedder_fault=fault)
        vectors = session.slot(LiveVectors)
        index = vectors.update(session, live, scope, model)
        if vectors.by_row.dimensions not in (0, len(vector)):
            fault = "has the name of another model, whose vectors differ in length"
            return _Prepared(index, embedder_fault=fault)
        return _Prepared(index, vector)


def has_history(session: UserSession, scope: Scope) -> bool:
    """Whether the scope may hold any message: one before the window, or another conversation."""
    if min(session.conversation(scope.conversation).next, scope.window_start) > 1:
        return True
    if not scope.crosses:
        return False
    return session.is_partial or any(name != scope.conversation for name in session.table(ConversationRecord))


def _meaning(
    session: UserSession, index: Index, vector: Array | None, allowed: ScopeFilter
) -> Meaning | None:
    """How close each allowed passage is to the query's vector. None without one."""
    if vector is None:
        return None
    from galpi.recall.embedding.vectors import LiveVectors
    from galpi.recall.rank.meaning import meaning_for

    by_row = session.slot(LiveVectors).by_row
    return meaning_for(index, by_row.vectors, by_row.scales, vector, allowed)


def _without_fork_copies(
    session: UserSession, scope: Scope, rows: list[int], excerpts: dict[int, Excerpt]
) -> dict[int, Excerpt]:
    """Leave out other forks' copies of messages that the context holds already.

    A fork's copy has the same position and id as its original.
    """
    if not scope.crosses:
        return excerpts
    record = session.conversation(scope.conversation)
    excerpts = {row: excerpts[row] for row in rows if row in excerpts}
    if session.is_partial:
        session.read_records((excerpt.place[0] for excerpt in excerpts.values()), ConversationRecord)
    possible_originals = set()
    for excerpt in excerpts.values():
        conversation, position = excerpt.place
        in_context = scope.window_start <= position < record.next or position in scope.pins
        if in_context and (record.ancestors or session.conversation(conversation).ancestors):
            possible_originals.add((scope.conversation, position))
    if not possible_originals:
        return excerpts
    ids_in_context = {message.id for message in session.log.without_media.pick(possible_originals).values()}
    return {row: excerpt for row, excerpt in excerpts.items() if excerpt.message.id not in ids_in_context}
