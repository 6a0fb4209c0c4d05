"""Plans that copy a thread or remove checkpoints from it."""

from collections.abc import Collection, Iterator

from galpi.errors import ConflictError
from galpi.framework_state import BucketTransaction
from galpi.integrations.langgraph.thread import (
    CHECKPOINTS,
    WRITES,
    StoredCheckpoint,
    Thread,
    checkpoint_key,
    checkpoint_key_of,
    decode_checkpoint,
    decode_writes,
    starting_with,
)

Checkpoints = dict[str, StoredCheckpoint]  # by key, in order


def copy(transaction: BucketTransaction, source: Thread, target: Thread) -> None:
    """Copy a thread to an id that is not in use."""
    original = transaction.get(source.id)
    if not original:
        return
    if transaction.get(target.id):
        raise ConflictError(f"The thread {target.name!r} exists. Delete it first, or copy to a new id.")
    transaction.copy(source.id, target.id)
    bucket = transaction.touch(target.id)
    bucket.next = original.next
    bucket.mark = original.mark


def drop(transaction: BucketTransaction, thread: Thread) -> None:
    transaction.drop(thread.id)


def drop_if_rootless(transaction: BucketTransaction, thread: Thread) -> None:
    """Delete a thread that holds only what subgraphs stored."""
    bucket = transaction.get(thread.id)
    if bucket and not bucket.mark:
        transaction.drop(thread.id)


def keep_latest(transaction: BucketTransaction, thread: Thread) -> None:
    """Keep each namespace's latest checkpoint, and the ancestors that it is rebuilt from."""
    checkpoints = _checkpoints(transaction, thread)
    latest = {stored.namespace: key for key, stored in checkpoints.items()}
    if thread.bucket.mark:
        latest[""] = checkpoint_key("", thread.bucket.mark)
    kept = set(latest.values())
    for key in latest.values():
        kept.update(_replayed_ancestors(thread, checkpoints, key))
    _keep_only(transaction, thread, checkpoints, kept)


def drop_runs(transaction: BucketTransaction, thread: Thread, runs: Collection[str]) -> None:
    """Remove the checkpoints that these runs made."""
    checkpoints = _checkpoints(transaction, thread)
    kept = {
        key
        for key, stored in checkpoints.items()
        if str(thread.serde.loads_typed(stored.metadata).get("run_id")) not in runs
    }
    needed = (ancestor for key in kept for ancestor in _replayed_ancestors(thread, checkpoints, key))
    if len(kept) < len(checkpoints) and not kept.issuperset(needed):
        raise ConflictError(
            f"Later checkpoints of the thread {thread.name!r} rebuild a DeltaChannel from these runs. "
            "Delete the later runs too."
        )
    _keep_only(transaction, thread, checkpoints, kept)


def _checkpoints(transaction: BucketTransaction, thread: Thread) -> Checkpoints:
    transaction.get(thread.id)  # so that the commit fails if the thread changes meanwhile
    return {key: decode_checkpoint(value) for key, value in thread.read(starting_with(CHECKPOINTS)).items()}


def _replayed_ancestors(thread: Thread, checkpoints: Checkpoints, key: str) -> Iterator[str]:
    """The keys of the ancestors whose writes a DeltaChannel replays: back to its last snapshot."""
    stored = checkpoints[key]
    channels = set(thread.serde.loads_typed(stored.metadata).get("counters_since_delta_snapshot") or ())
    while channels := channels.difference(stored.values):
        parent = checkpoint_key(stored.namespace, stored.parent or "")
        if parent not in checkpoints:
            return
        yield parent
        stored = checkpoints[parent]


def _keep_only(
    transaction: BucketTransaction, thread: Thread, checkpoints: Checkpoints, kept: set[str]
) -> None:
    """Remove the other checkpoints, their writes, and every value that only they used."""
    if not kept:
        transaction.drop(thread.id)
        return
    if len(kept) == len(checkpoints):
        return

    for key in checkpoints.keys() - kept:
        transaction.put_document(thread.id, key, None)
    nodes = [node for key in kept for node in checkpoints[key].values.values()]
    for key, value in thread.read(starting_with(WRITES)).items():
        if checkpoint_key_of(key) in kept:
            nodes += [node for _, node in decode_writes(value).values.values()]
        else:
            transaction.put_document(thread.id, key, None)

    unpacker = thread.unpacker()
    used: set[int] = set()
    for node in nodes:
        unpacker.collect_positions(node, used)
    bucket = transaction.edit(thread.id)
    for position in range(bucket.next):
        if position not in used:
            transaction.put_entry(thread.id, position, None)

    if checkpoint_key("", bucket.mark) not in kept:
        roots = [checkpoints[key].id for key in kept if not checkpoints[key].namespace]
        bucket.mark = max(roots, default="")
    transaction.restamp(thread.id)
    transaction.purge()
