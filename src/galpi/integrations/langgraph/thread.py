"""One thread's checkpoints, writes and values in its bucket. Use it with its session locked."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence

import msgspec
from langgraph.checkpoint.serde.base import SerializerProtocol
from msgspec import Struct

from galpi.errors import ConflictError, ErasedError
from galpi.integrations.langgraph.packing import Packer, Unpacker
from galpi.integrations.langgraph.values import Known, Node, Typed, pack
from galpi.session import buckets
from galpi.session.buckets import Bucket, short
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Document, Scan, Slice

CHECKPOINTS, WRITES, END = "c", "w", "\U0010ffff"
_CACHE_THREADS, _CACHE_BYTES = 256, 64 * 2**20  # for one user
_NO_LOCKER = Bucket()
_GAP = 8  # unwanted entries that are cheaper to read than to skip


class Saved(Struct, array_like=True):
    namespace: str
    id: str
    parent: str | None
    checkpoint: Typed  # without its id and values
    metadata: Typed
    values: dict[str, Node]


class Writes(Struct, array_like=True):
    """One task's, by index."""

    path: str
    task: str
    values: dict[int, tuple[str, Node]]


read_saved, read_writes = msgspec.msgpack.Decoder(Saved).decode, msgspec.msgpack.Decoder(Writes).decode


def key_of(kind: str, namespace: str, id: str = "") -> str:
    return f"{kind}{short(namespace)}/{id}"


def writes_prefix(namespace: str, id: str) -> str:
    return key_of(WRITES, namespace, id) + "/"


class _Cache:
    def __init__(self) -> None:
        self.threads: OrderedDict[str, Known] = OrderedDict()  # least recently used first
        self.tick = 0

    @property
    def nbytes(self) -> int:
        return sum([known.nbytes for known in self.threads.values()])

    def of(self, session: UserSession, id: str, stamp: str) -> Known:
        for changed in session.state.changed_since(self.tick, Bucket):
            old = self.threads.get(changed)
            if old and old.stamp != session.table(Bucket).get(changed, _NO_LOCKER).stamp:
                del self.threads[changed]
        self.tick = session.state.tick
        known = self.threads.pop(id, None)
        while len(self.threads) > _CACHE_THREADS or self.nbytes > _CACHE_BYTES:
            self.threads.popitem(last=False)
        known = self.threads[id] = known if known and known.stamp == stamp else Known(stamp)
        return known


class Thread:
    def __init__(self, session: UserSession, name: str, serde: SerializerProtocol) -> None:
        self.session, self.name, self.serde = session, str.__str__(name), serde
        self.id = buckets.THREAD + name
        self.inside = buckets.inside(self.id)

    @property
    def bucket(self) -> Bucket:
        return self.session.table(Bucket).get(self.id, _NO_LOCKER)

    def scan(self, prefix: str) -> Scan:
        return Scan(self.inside, prefix, prefix + END)

    def one(self, key: str) -> Scan:
        return Scan(self.inside, key, key)

    def read(self, *scans: Scan) -> list[list[Document]]:
        return self.session.read(scans=scans).documents

    def has(self, namespace: str, id: str) -> bool:
        latest = not namespace and self.bucket.mark == id
        return latest or bool(self.read(self.one(key_of(CHECKPOINTS, namespace, id)))[0])

    def known(self, stamp: str | None = None) -> Known:
        return self.session.slot(_Cache).of(self.session, self.id, stamp or self.bucket.stamp)

    def unpacker(self) -> Unpacker:
        known = self.known()
        return Unpacker(self.serde, known, lambda positions: self._fetch(known, positions))

    def write(self, plan: Callable[[Transaction, Callable[[], Packer]], None]) -> None:
        """Commit a plan's documents with the values that they need. It asks for a packer to store any."""

        def with_values(transaction: Transaction) -> list[Packer]:
            packers: list[Packer] = []

            def packer() -> Packer:
                if not packers:
                    bucket = buckets.written(transaction, self.id)
                    packers.append(Packer(self.serde, self.known(bucket.stamp), bucket.next))
                return packers[0]

            transaction.get(Bucket, self.id)
            plan(transaction, packer)
            for used in packers:
                transaction.entries.update(((self.inside, n), entry) for n, entry in used.entries.items())
                transaction.edit(Bucket, self.id).next = used.next
            return packers

        for used in self.session.update(with_values, current=True):
            used.settle()

    def put(self, transaction: Transaction, key: str, value: Saved | Writes) -> None:
        transaction.documents[self.inside, key] = pack(value)

    def check_unmoved(self, parent: str | None) -> None:
        """That the latest checkpoint is still `parent`."""
        if self.bucket.mark != (parent or ""):
            self.session.refresh()  # it may be the cache that is behind
        if parent and not self.bucket.mark:
            raise self.deleted()
        if self.bucket.mark != (parent or ""):
            raise ConflictError(
                f"Another run has advanced the thread {self.name!r}, so this one's last steps were not "
                "saved. Run it again, or let one run at a time use a thread."
            )

    def check_has(self, namespace: str, id: str) -> None:
        if not (self.has(namespace, id) or self.bucket.mark):  # a prune takes checkpoints, but not the thread
            raise self.deleted()

    def deleted(self) -> ErasedError:
        return ErasedError(f"The thread {self.name!r} was deleted during this run, which was not saved.")

    def _fetch(self, known: Known, positions: Iterable[int]) -> None:
        if not (missing := sorted(set(positions).difference(known.entries))):
            return
        seen = self.session.read([Slice(self.inside, first, last) for first, last in _spans(missing)])
        found = {position: entry for entries in seen.entries for position, entry in entries}
        if self.bucket.stamp != known.stamp or not all(position in found for position in missing):
            raise ErasedError(f"The thread {self.name!r} was pruned or deleted while it was read. Try again.")
        known.learn((position, found[position]) for position in missing)


def _spans(positions: Sequence[int]) -> list[tuple[int, int]]:
    spans = [(positions[0], positions[0])]
    for position in positions[1:]:
        if position - spans[-1][1] <= _GAP:
            spans[-1] = spans[-1][0], position
        else:
            spans.append((position, position))
    return spans
