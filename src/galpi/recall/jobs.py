"""Recall's background jobs: indexing in memory, sealing the index into the store, and embedding.

They import what needs numpy only when they have work to do.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from galpi.recall.index.catalog import SEALING_JOB, Catalog, DamagedIndex, read_catalog
from galpi.recall.results import Scope
from galpi.session.checkpoints.backlogs import backlog
from galpi.session.jobs import Effort, LocalJob, WaitsForModel
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession

if TYPE_CHECKING:
    from galpi.recall.embedding.embedder import Embedder

_MIN_TOKENS_INDEXED = 400  # fewer would invalidate the cached scope filter for little gain
_MAX_TOKENS_INDEXED = 20_000  # more would hold the user's lock too long
_MIN_MESSAGES_SEALED = 256  # ordinary ones, which a fresh process indexes in about 10 ms
_ORDINARY_MESSAGE_TOKENS = 64
_BYTES_PER_CONVERSATION = 200
_NO_SCOPE = Scope(conversation="", crosses=False, window_start=0)


class RecallUsage:
    """A session cache that notes whether this process has recalled for the user, and so holds an index."""

    nbytes = 0
    has_recalled = False


class IndexingJob(LocalJob):
    """Adds new messages to the index in memory between turns, so that the next turn need not."""

    name = "following"

    def run(self, session: UserSession) -> None:
        if not session.slot(RecallUsage).has_recalled:
            return
        from galpi.recall.index.live import LiveIndex

        live = session.slot(LiveIndex)
        if _MIN_TOKENS_INDEXED <= live.tokens_behind(session) <= _MAX_TOKENS_INDEXED:
            live.update(session, _NO_SCOPE)


class SealingJob:
    """Stores index segments for new messages, once there are enough to slow a fresh process down."""

    name = SEALING_JOB

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        unsealed = session.slot(_UnsealedMessages)
        if effort != "flush" and unsealed.count(session) < _MIN_MESSAGES_SEALED:
            return False
        unsealed.forget_catalog()  # since it was read, some process may have sealed them, or dropped it
        return unsealed.count(session) >= _MIN_MESSAGES_SEALED

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        from galpi.recall.index.sealing import seal_new_messages

        with session:
            unsealed = session.slot(_UnsealedMessages).conversations(session)
        seal_new_messages(session, unsealed)
        with session:
            self.pending(session, conversations, effort)  # which empties the backlog, for a checkpoint


class EmbeddingJob(WaitsForModel):
    """Stores vectors for all of the user's conversations, so that a new model fills in its own."""

    name = "embeddings"
    waits_for = "embedder"

    def __init__(self, embedder: "Embedder") -> None:
        self._embedder = embedder

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        if effort == "closing":
            return False
        # Which vectors are missing depends on the model's name, and learning that may call the model.
        return session.is_partial or any(
            record.messages for record in session.table(ConversationRecord).values()
        )

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        from galpi.recall.embedding.vectors import embed_next_batch

        while embed_next_batch(session, self._embedder):
            pass


class _UnsealedMessages:
    """A session cache that counts the messages in no stored segment, going by the catalog as last read."""

    def __init__(self) -> None:
        self._catalog: Catalog | None = None
        self._tick = 0  # the session's, when the catalog was read

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_CONVERSATION * len(self._catalog.ends) if self._catalog else 0

    def conversations(self, session: UserSession) -> list[str]:
        """Those that may have any. An edit since the catalog was read may have taken a message out of it."""
        catalog = self._read(session)
        changed = set(session.changed_since(self._tick, ConversationRecord))

        def may_have_any(conversation: str) -> bool:
            record = session.conversation(conversation)
            may_be_edited = record.rewrites > 0 and conversation in changed
            return may_be_edited or _count_unsealed(catalog, conversation, record) > 0

        return backlog(session, SEALING_JOB, may_have_any, basis=catalog.id)

    def count(self, session: UserSession) -> float:
        """How many there may be. A long message counts as several ordinary ones."""
        catalog = self._read(session)
        counts = (
            _count_unsealed(catalog, id, session.conversation(id)) for id in self.conversations(session)
        )
        return sum(max(1, count) for count in counts)

    def forget_catalog(self) -> None:
        """Make the next count read the catalog again."""
        self._catalog = None

    def _read(self, session: UserSession) -> Catalog:
        if self._catalog is None or self._catalog.id == session.slot(DamagedIndex).id:
            self._catalog = read_catalog(session)
            self._tick = session.tick
        return self._catalog


def _count_unsealed(catalog: Catalog, conversation: str, record: ConversationRecord) -> float:
    unsealed = min(catalog.coverage(conversation).count_missing(record), record.messages)
    if not unsealed:
        return 0
    relative_length = record.tokens / record.messages / _ORDINARY_MESSAGE_TOKENS
    return unsealed * max(1, relative_length)
