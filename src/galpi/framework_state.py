"""Where an integration keeps a framework's own state. This is all that integrations see of storage.

A user has buckets, which are stored exactly, and are encrypted, expired and erased with the rest of
their data. A bucket has a small `Bucket` record, a log of numbered entries, documents by key, and a
cover: one document that can be read together with the covers of other buckets.

    with open_buckets(memory, "jimin") as buckets:
        buckets.update(lambda transaction: transaction.drop(THREAD + "t-1"))
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from galpi.context.context import Context
from galpi.conversation import Conversation
from galpi.errors import StoreError
from galpi.memory import Memory
from galpi.messages.message import Message
from galpi.session import audit
from galpi.session import buckets as stored
from galpi.session.appending import new_nonce
from galpi.session.buckets import (
    APPLICATION,
    COVERS,
    ITEM,
    THREAD,
    Bucket,
    contents_name,
    item_prefix,
)
from galpi.session.changes import ChangeFeed
from galpi.session.erased_users import name_digest
from galpi.session.session import CacheSlot, Transaction, UserSession
from galpi.stores.contract import Scan, Slice, Snapshot
from galpi.turns.previews import context_within_turn
from galpi.turns.request import read_context_options

__all__ = [
    "APPLICATION",
    "ITEM",
    "THREAD",
    "Bucket",
    "BucketChanges",
    "BucketTransaction",
    "KeyRange",
    "UserBuckets",
    "item_prefix",
    "name_digest",
    "open_buckets",
    "running_context",
]

T = TypeVar("T")
Cache = TypeVar("Cache", bound=CacheSlot)


class KeyRange(NamedTuple):
    """The keys from `first` to `last`, both included. With `limit`, only that many of the highest."""

    first: str
    last: str
    limit: int | None = None


class UserBuckets:
    """One user's buckets. Records come from a cache, which every read of the store brings up to date."""

    def __init__(self, session: UserSession) -> None:
        self._session = session
        self.user = session.user

    @property
    def records(self) -> Mapping[str, Bucket]:
        """Every bucket's record, by id, as of the latest read."""
        return self._session.table(Bucket)

    def refresh(self) -> None:
        """Catch up with other processes, and delete what has expired."""
        self._session.refresh()

    def user_exists(self) -> bool:
        """Whether galpi holds anything on this user, in buckets or elsewhere."""
        self.refresh()
        return bool(self._session.revision)

    def documents(self, id: str, *ranges: KeyRange, refresh: bool = False) -> dict[str, bytes]:
        """A bucket's documents, by key. `refresh` refreshes in the same round trip; no plan may use it."""
        scans = _scans(contents_name(id), ranges)
        with self._undamaged(id):
            if refresh:
                return _by_key(self._session.refresh(None, None, *scans))
            return _by_key(self._session.read(scans=scans))

    def covers(self, *ranges: KeyRange) -> dict[str, bytes]:
        """The covers of the buckets whose ids are in these ranges, by id. It also refreshes."""
        covers = _by_key(self._session.refresh(None, None, *_scans(COVERS, ranges)))
        unexpired = self.records
        return {id: cover for id, cover in covers.items() if id in unexpired}

    def entries(self, id: str, spans: Sequence[tuple[int, int]]) -> dict[int, bytes]:
        """A bucket's log entries, by position. A span includes both its ends."""
        with self._undamaged(id):
            snapshot = self._session.read([Slice(contents_name(id), first, last) for first, last in spans])
        return {position: entry for entries in snapshot.entries for position, entry in entries}

    def update(self, plan: Callable[["BucketTransaction"], T], *, from_cache: bool = False) -> T:
        """Commit what `plan` changes, and call it again if another writer came first.

        With `from_cache`, the first call sees the records as they are cached, which saves a round trip.
        """
        return self._session.update(lambda inner: plan(BucketTransaction(inner)), current=from_cache)

    def cache(self, kind: type[Cache]) -> Cache:
        """This user's instance of `kind`. It counts towards the cache's bound, and goes when they do."""
        return self._session.slot(kind)

    def audit(self, action: str, thread: str) -> None:
        """Record a deletion in the audit log."""
        audit.record(self._session.store, self.user, action, thread)

    @contextmanager
    def _undamaged(self, id: str) -> Iterator[None]:
        """Raise if a value of the bucket is damaged: exact state with a part left out would be wrong."""
        with self._session.damage.watching() as damaged:
            yield
        for address in damaged:
            if address.name == contents_name(id):
                raise StoreError(f"Stored state is damaged: {address}. Delete its thread or restore it.")


class BucketTransaction:
    """The changes of one commit. It applies only if no bucket that it got or edited has changed meanwhile."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def get(self, id: str) -> Bucket | None:
        """The record as this commit would leave it."""
        return self._transaction.get(Bucket, id)

    def edit(self, id: str) -> Bucket:
        """A record to change in place. It is stored as it stands when the plan returns."""
        return self._transaction.edit(Bucket, id)

    def touch(self, id: str) -> Bucket:
        """Like `edit`, but it creates a missing bucket, and retention counts from now."""
        return stored.written_record(self._transaction, id)

    def put_document(self, id: str, key: str, value: bytes | None) -> None:
        """None deletes."""
        self._transaction.documents[contents_name(id), key] = value

    def pending_document(self, id: str, key: str) -> bytes | None:
        """What this transaction has put under the key."""
        return self._transaction.documents.get((contents_name(id), key))

    def put_entry(self, id: str, position: int, value: bytes | None) -> None:
        """None deletes. After deleting, call `restamp`."""
        self._transaction.entries[contents_name(id), position] = value

    def put_cover(self, id: str, value: bytes) -> None:
        self._transaction.documents[COVERS, id] = value

    def restamp(self, id: str) -> None:
        """Tell every process that what it has cached of the bucket's log is out of date."""
        self.edit(id).stamp = new_nonce()

    def copy(self, source: str, target: str) -> None:
        """Copy a bucket's log and documents."""
        snapshot = self._transaction.session.read(
            [Slice(contents_name(source))], [Scan(contents_name(source))]
        )
        for position, entry in snapshot.entries[0]:
            self.put_entry(target, position, entry)
        for key, value in _by_key(snapshot).items():
            self.put_document(target, key, value)

    def drop(self, id: str) -> None:
        """Delete the bucket, if there is one, and purge."""
        stored.drop(self._transaction, id)

    def purge(self) -> None:
        """Have the store keep no trace of what this commit deletes or overwrites."""
        self._transaction.purge = True

    @property
    def purges(self) -> bool:
        return self._transaction.purge


class BucketChanges:
    """Tells a cache which buckets were written or deleted. Keep it inside that cache."""

    def __init__(self) -> None:
        self._feed = ChangeFeed(Bucket)

    def take(self, buckets: UserBuckets) -> list[str]:
        """The ids of those that changed since the last call; at the first call, all."""
        return self._feed.take(buckets._session)


@contextmanager
def open_buckets(memory: Memory, user: str) -> Iterator[UserBuckets]:
    """The block holds the user's lock, so call no model in it."""
    with memory._engine.session(user) as session:
        yield UserBuckets(session)


def running_context(chat: Conversation, running: list[Message], **options: Any) -> Context:
    """The context for a question and its calls so far, where the framework stores them itself."""
    engine = chat._engine
    checked = read_context_options(engine, **options)
    with engine.session(chat.user) as session:
        return context_within_turn(engine, session, chat.id, checked, running)


def _scans(space: str, ranges: Sequence[KeyRange]) -> list[Scan]:
    return [Scan(space, first, last, limit=limit, newest=limit is not None) for first, last, limit in ranges]


def _by_key(snapshot: Snapshot) -> dict[str, bytes]:
    return {key: value for documents in snapshot.documents for key, value, _ in documents}
