"""Recall's background work: keeping the index level, sealing it, and embedding."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from galpi.recall.index.catalog import Catalog, read_catalog
from galpi.session.jobs import Effort
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession

if TYPE_CHECKING:
    from galpi.recall.embedding.embedder import Embedder

_WORTH_SEALING = 256  # ordinary messages, which a fresh process indexes in about 10 ms
_ORDINARY_TOKENS = 64
_BYTES_PER_CONVERSATION = 300
# Tokens. Less would void a turn's filter for little gain, and more would hold the user's lock too long.
_LEAST_FOLLOWED, _MOST_FOLLOWED = 400, 20_000


class InUse:
    """Whether this process has recalled for the user, and so holds an index. An attachment of the session."""

    nbytes = 0
    recalled = False


class FollowingJob:
    """Indexes new messages between turns. It stores nothing and needs no lease, so its check does it all."""

    name = "following"

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        if effort != "closing" and session.slot(InUse).recalled:
            from galpi.recall.index.live import LiveIndex

            live = session.slot(LiveIndex)
            if _LEAST_FOLLOWED <= live.tokens_behind(session) <= _MOST_FOLLOWED:
                live.follow(session)
        return False

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        pass


class _Unsealed:
    """How much lies outside the sealed segments, as far as this process knows."""

    def __init__(self) -> None:
        self.catalog: Catalog | None = None
        self._amounts: dict[str, float] = {}
        self._tick = 0

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_CONVERSATION * (
            len(self._amounts) + len(self.catalog.covered if self.catalog else ())
        )

    def amount(self, session: UserSession) -> float:
        if self.catalog is None:
            self.catalog, self._amounts, self._tick = read_catalog(session), {}, 0
        for conversation in session.state.changed_since(self._tick):
            record = session.conversation(conversation)
            if lacking := min(self.catalog.coverage(conversation).lacks(record), record.messages):
                self._amounts[conversation] = lacking * max(
                    1, record.tokens / record.messages / _ORDINARY_TOKENS
                )
            else:
                self._amounts.pop(conversation, None)
        self._tick = session.state.tick
        return sum(self._amounts.values())


class SealingJob:
    name = "index"

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        unsealed = session.slot(_Unsealed)
        if unsealed.amount(session) < _WORTH_SEALING:
            return False
        unsealed.catalog = None  # some process may have sealed it since
        return unsealed.amount(session) >= _WORTH_SEALING

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        from galpi.recall.index.archive import seal

        seal(session)


class EmbeddingJob:
    """Covers all of the user's conversations, so that a new model fills in its own vectors."""

    name = "embeddings"

    def __init__(self, embedder: "Embedder") -> None:
        self._embedder = embedder

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        # Which vectors are missing depends on the model's name, and learning that may call the model.
        return effort != "closing" and any(
            record.messages for record in session.table(ConversationRecord).values()
        )

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        from galpi.recall.embedding.vectors import embed_next

        while embed_next(session, self._embedder):
            pass
