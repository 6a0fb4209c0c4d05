"""How one LangGraph thread lies in its bucket: checkpoints and writes as documents, values in the log.

The bucket's `mark` is the id of the root graph's latest checkpoint.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence

import msgspec
from langgraph.checkpoint.serde.base import SerializerProtocol
from msgspec import Struct

from galpi.errors import ConflictError, ErasedError
from galpi.framework_state import (
    THREAD,
    Bucket,
    BucketChanges,
    BucketTransaction,
    KeyRange,
    UserBuckets,
    name_digest,
)
from galpi.integrations.langgraph.values import LogCache, Node, Packer, Typed, Unpacker, pack

# How the keys of documents begin.
CHECKPOINTS = "c"
WRITES = "w"

_LAST_CHARACTER = "\U0010ffff"
_CACHE_THREADS = 256  # for one user
_CACHE_BYTES = 64 * 2**20  # for one user
_NO_BUCKET = Bucket()
_GAP = 8  # unwanted entries that are cheaper to read than to skip


class StoredCheckpoint(Struct, array_like=True):
    """A checkpoint's document."""

    namespace: str
    id: str
    parent: str | None
    checkpoint: Typed  # without its id and values
    metadata: Typed
    values: dict[str, Node]  # by channel


class StoredWrites(Struct, array_like=True):
    """The document of what one task wrote after one checkpoint."""

    path: str
    task: str
    values: dict[int, tuple[str, Node]]  # by index: a channel and its value


decode_checkpoint = msgspec.msgpack.Decoder(StoredCheckpoint).decode
decode_writes = msgspec.msgpack.Decoder(StoredWrites).decode


def checkpoint_key(namespace: str, id: str = "") -> str:
    """Without an id, the prefix of the namespace's keys."""
    return f"{CHECKPOINTS}{name_digest(namespace)}/{id}"


def writes_key(namespace: str, checkpoint: str, task: str = "") -> str:
    """Without a task, the prefix of the keys of the checkpoint's writes."""
    return f"{WRITES}{name_digest(namespace)}/{checkpoint}/{name_digest(task)}"


def checkpoint_key_of(writes: str) -> str:
    """The key of the checkpoint that the writes under this key belong to."""
    return CHECKPOINTS + writes.removeprefix(WRITES).rpartition("/")[0]


def starting_with(prefix: str) -> KeyRange:
    return KeyRange(prefix, prefix + _LAST_CHARACTER)


def exactly(key: str) -> KeyRange:
    return KeyRange(key, key)


class _LogCaches:
    """The cached logs of one user's threads."""

    def __init__(self) -> None:
        self._logs: OrderedDict[str, LogCache] = OrderedDict()  # least recently used first
        self._changes = BucketChanges()

    @property
    def nbytes(self) -> int:
        return sum([log.nbytes for log in self._logs.values()])

    def get(self, buckets: UserBuckets, id: str, stamp: str) -> LogCache:
        """The cache of a bucket's log. It starts empty unless it was filled under this stamp."""
        self._drop_outdated(buckets)
        log = self._logs.pop(id, None)
        while len(self._logs) > _CACHE_THREADS or self.nbytes > _CACHE_BYTES:
            self._logs.popitem(last=False)
        if log is None or log.stamp != stamp:
            log = LogCache(stamp)
        self._logs[id] = log
        return log

    def _drop_outdated(self, buckets: UserBuckets) -> None:
        for id in self._changes.take(buckets):
            log = self._logs.get(id)
            if log and log.stamp != buckets.records.get(id, _NO_BUCKET).stamp:
                del self._logs[id]


class Thread:
    """One thread. Use it only while its buckets are open."""

    def __init__(self, buckets: UserBuckets, name: str, serde: SerializerProtocol) -> None:
        self.buckets = buckets
        self.name = str.__str__(name)  # a plain str, even from a subclass
        self.serde = serde
        self.id = THREAD + name

    @property
    def bucket(self) -> Bucket:
        """An empty record if the thread does not exist."""
        return self.buckets.records.get(self.id, _NO_BUCKET)

    def read(self, *ranges: KeyRange, refresh: bool = False) -> dict[str, bytes]:
        return self.buckets.documents(self.id, *ranges, refresh=refresh)

    def has_checkpoint(self, namespace: str, id: str) -> bool:
        is_latest = not namespace and self.bucket.mark == id
        return is_latest or bool(self.read(exactly(checkpoint_key(namespace, id))))

    def log_cache(self, stamp: str | None = None) -> LogCache:
        return self.buckets.cache(_LogCaches).get(self.buckets, self.id, stamp or self.bucket.stamp)

    def unpacker(self) -> Unpacker:
        log = self.log_cache()
        return Unpacker(self.serde, log, lambda positions: self._fetch(log, positions))

    def write(self, plan: Callable[["ThreadWriter"], None]) -> None:
        """Commit the documents that `plan` puts, with the values that they need."""

        def with_values(transaction: BucketTransaction) -> Packer | None:
            transaction.get(self.id)  # so that the commit fails if the thread changes meanwhile
            writer = ThreadWriter(self, transaction)
            plan(writer)
            return writer.finish()

        if packer := self.buckets.update(with_values, from_cache=True):
            packer.committed()

    def check_latest_is(self, parent: str | None) -> None:
        """Raise if another run has advanced the thread past `parent`, or it was deleted."""
        if self.bucket.mark != (parent or ""):
            self.buckets.refresh()  # it may be the cache that is behind
        if parent and not self.bucket.mark:
            raise self.deleted_error()
        if self.bucket.mark != (parent or ""):
            raise ConflictError(
                f"Another run has advanced the thread {self.name!r}, so this one's last steps were not "
                "saved. Run it again, or let one run at a time use a thread."
            )

    def check_not_deleted(self, namespace: str, parent: str) -> None:
        """A missing parent alone is no sign of that, for a prune takes checkpoints but leaves the thread."""
        if not (self.has_checkpoint(namespace, parent) or self.bucket.mark):
            raise self.deleted_error()

    def deleted_error(self) -> ErasedError:
        return ErasedError(f"The thread {self.name!r} was deleted during this run, which was not saved.")

    def _fetch(self, log: LogCache, positions: Iterable[int]) -> None:
        """Read into the cache those of the entries that it lacks."""
        missing = sorted(set(positions).difference(log.entries))
        if not missing:
            return
        found = self.buckets.entries(self.id, _spans(missing))
        if self.bucket.stamp != log.stamp or not all(position in found for position in missing):
            raise ErasedError(f"The thread {self.name!r} was pruned or deleted while it was read. Try again.")
        log.add((position, found[position]) for position in missing)


class ThreadWriter:
    """Adds documents and values to a thread in one transaction."""

    def __init__(self, thread: Thread, transaction: BucketTransaction) -> None:
        self.thread = thread
        self.transaction = transaction
        self._packer: Packer | None = None

    def packer(self) -> Packer:
        """The first call creates the bucket or marks it as written, so ask only to store something."""
        if self._packer is None:
            bucket = self.transaction.touch(self.thread.id)
            self._packer = Packer(self.thread.serde, self.thread.log_cache(bucket.stamp), bucket.next)
        return self._packer

    def put(self, key: str, document: StoredCheckpoint | StoredWrites) -> None:
        self.transaction.put_document(self.thread.id, key, pack(document))

    def pending(self, key: str) -> bytes | None:
        """What has been put under the key, and is not committed yet."""
        return self.transaction.pending_document(self.thread.id, key)

    def finish(self) -> Packer | None:
        """Add the packed values to the transaction, and return the packer if there is one."""
        if self._packer:
            for position, entry in self._packer.entries.items():
                self.transaction.put_entry(self.thread.id, position, entry)
            self.transaction.edit(self.thread.id).next = self._packer.next_position
        return self._packer


def _spans(positions: Sequence[int]) -> list[tuple[int, int]]:
    """The ranges to read for these sorted positions."""
    spans = [(positions[0], positions[0])]
    for position in positions[1:]:
        first, last = spans[-1]
        if position - last <= _GAP:
            spans[-1] = (first, position)
        else:
            spans.append((position, position))
    return spans
