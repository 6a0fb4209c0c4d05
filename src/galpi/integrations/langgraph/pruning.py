"""Plans that copy a thread or remove checkpoints from it."""

from collections.abc import Collection, Iterator

from galpi.errors import ConflictError
from galpi.integrations.langgraph.thread import (
    CHECKPOINTS,
    WRITES,
    Saved,
    Thread,
    key_of,
    read_saved,
    read_writes,
)
from galpi.session import buckets
from galpi.session.appending import new_nonce
from galpi.session.buckets import Bucket
from galpi.session.session import Transaction
from galpi.stores.contract import Scan, Slice

Checkpoints = dict[str, Saved]  # by key, in order


def copy(transaction: Transaction, source: Thread, target: Thread) -> None:
    if not (original := transaction.get(Bucket, source.id)):
        return
    if transaction.get(Bucket, target.id):
        raise ConflictError(f"The thread {target.name!r} exists. Delete it first, or copy to a new id.")
    seen = transaction.session.read([Slice(source.inside)], [Scan(source.inside)])
    transaction.entries.update(((target.inside, position), entry) for position, entry in seen.entries[0])
    transaction.documents.update(((target.inside, key), value) for key, value, _ in seen.documents[0])
    bucket = buckets.written(transaction, target.id)
    bucket.next, bucket.mark = original.next, original.mark


def keep_latest(transaction: Transaction, thread: Thread) -> None:
    all = _checkpoints(transaction, thread)
    latest = {saved.namespace: key for key, saved in all.items()}
    if thread.bucket.mark:
        latest[""] = key_of(CHECKPOINTS, "", thread.bucket.mark)
    needed = {ancestor for key in latest.values() for ancestor in _replayed(thread, all, all[key])}
    _keep(transaction, thread, all, needed.union(latest.values()))


def drop_runs(transaction: Transaction, thread: Thread, runs: Collection[str]) -> None:
    all = _checkpoints(transaction, thread)
    kept = {
        key for key, s in all.items() if str(thread.serde.loads_typed(s.metadata).get("run_id")) not in runs
    }
    if len(kept) < len(all) and any(not kept.issuperset(_replayed(thread, all, all[key])) for key in kept):
        raise ConflictError(
            f"Later checkpoints of the thread {thread.name!r} rebuild a DeltaChannel from these runs. "
            "Delete the later runs too."
        )
    _keep(transaction, thread, all, kept)


def drop_if_rootless(transaction: Transaction, thread: Thread) -> None:
    if (bucket := transaction.get(Bucket, thread.id)) and not bucket.mark:
        buckets.drop(transaction, thread.id)


def _checkpoints(transaction: Transaction, thread: Thread) -> Checkpoints:
    transaction.get(Bucket, thread.id)
    return {key: read_saved(value) for key, value, _ in thread.read(thread.scan(CHECKPOINTS))[0]}


def _replayed(thread: Thread, all: Checkpoints, saved: Saved) -> Iterator[str]:
    """The ancestors whose writes a DeltaChannel replays: back to its last snapshot."""
    channels = set(thread.serde.loads_typed(saved.metadata).get("counters_since_delta_snapshot") or ())
    while channels := channels.difference(saved.values):
        if (key := key_of(CHECKPOINTS, saved.namespace, saved.parent or "")) not in all:
            return
        yield key
        saved = all[key]


def _keep(transaction: Transaction, thread: Thread, all: Checkpoints, kept: set[str]) -> None:
    """Remove the other checkpoints, their writes, and every value that only they used."""
    if not kept:
        buckets.drop(transaction, thread.id)
    if not kept or len(kept) == len(all):
        return
    nodes = [node for key in kept for node in all[key].values.values()]
    gone = list(all.keys() - kept)
    for key, value, _ in thread.read(thread.scan(WRITES))[0]:
        if CHECKPOINTS + key.removeprefix(WRITES).rpartition("/")[0] in kept:
            nodes += [node for _, node in read_writes(value).values.values()]
        else:
            gone.append(key)
    unpacker, used = thread.unpacker(), set[int]()
    for node in nodes:
        unpacker.note_used(node, used)
    bucket = transaction.edit(Bucket, thread.id)
    transaction.documents.update(((thread.inside, key), None) for key in gone)
    transaction.entries.update(((thread.inside, n), None) for n in range(bucket.next) if n not in used)
    if key_of(CHECKPOINTS, "", bucket.mark) not in kept:
        bucket.mark = max((all[key].id for key in kept if not all[key].namespace), default="")
    bucket.stamp, transaction.purge = new_nonce(), True
