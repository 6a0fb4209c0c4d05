"""Storing a checkpoint, and its tasks' writes."""

from collections.abc import Callable, Sequence
from typing import Literal

from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint, CheckpointMetadata

from galpi.integrations.langgraph.packing import Packer
from galpi.integrations.langgraph.thread import (
    CHECKPOINTS,
    Saved,
    Thread,
    Writes,
    key_of,
    read_saved,
    read_writes,
    writes_prefix,
)
from galpi.integrations.langgraph.waiting import TaskWrites
from galpi.session.buckets import Bucket, short
from galpi.session.session import Transaction

Follows = Literal["latest", "stored", "any"]  # what a checkpoint's parent must be


def save_checkpoint(
    thread: Thread,
    namespace: str,
    parent: str | None,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    batches: Sequence[TaskWrites],
    follows: Follows,
) -> None:
    id, dump = checkpoint["id"], thread.serde.dumps_typed
    rest = {key: value for key, value in checkpoint.items() if key not in ("id", "channel_values")}

    def plan(transaction: Transaction, new_packer: Callable[[], Packer]) -> None:
        if follows == "latest" and thread.bucket.mark != id:
            thread.check_unmoved(parent)
        elif follows == "stored" and parent:
            thread.check_has(namespace, parent)
        if parent and not thread.known().entries:
            _learn_values(thread, key_of(CHECKPOINTS, namespace, parent))
        packer = new_packer()
        values = {channel: packer.node(value) for channel, value in checkpoint["channel_values"].items()}
        saved = Saved(namespace, id, parent, dump(rest), dump(metadata), values)
        thread.put(transaction, key_of(CHECKPOINTS, namespace, id), saved)
        _add_writes(thread, transaction, lambda: packer, namespace, batches)
        if not namespace:
            bucket = transaction.edit(Bucket, thread.id)
            # Ids follow clocks, and another host's may be ahead.
            bucket.mark = id if parent == bucket.mark else max(id, bucket.mark)

    thread.write(plan)


def save_writes(thread: Thread, namespace: str, batches: Sequence[TaskWrites]) -> None:
    if batches:
        thread.write(lambda transaction, packer: _add_writes(thread, transaction, packer, namespace, batches))


def _add_writes(
    thread: Thread,
    transaction: Transaction,
    packer: Callable[[], Packer],
    namespace: str,
    batches: Sequence[TaskWrites],
) -> None:
    """Those of a checkpoint that has been deleted are dropped."""
    places = [
        (
            key_of(CHECKPOINTS, namespace, batch.checkpoint),
            writes_prefix(namespace, batch.checkpoint) + short(batch.task),
        )
        for batch in batches
    ]
    keys = {key for pair in places for key in pair}
    found = (
        {key: value for documents in thread.read(*map(thread.one, keys)) for key, value, _ in documents}
        if keys
        else {}
    )
    for (checkpoint, key), (_, task, path, values) in zip(places, batches, strict=True):
        if checkpoint not in found and (thread.inside, checkpoint) not in transaction.documents:
            continue
        node = packer().node
        old = transaction.documents.get((thread.inside, key)) or found.get(key)
        writes = read_writes(old) if old else Writes(path, task, {})
        writes.path = writes.path or path
        for n, (channel, value) in enumerate(values):
            # A task's first result stands; its errors and interrupts are replaced.
            if (index := WRITES_IDX_MAP.get(channel, n)) < 0 or index not in writes.values:
                writes.values[index] = channel, node(value)
        thread.put(transaction, key, writes)


def _learn_values(thread: Thread, key: str) -> None:
    """So that they are not stored again, where the cache was dropped during a run."""
    for document in thread.read(thread.one(key))[0]:
        unpacker = thread.unpacker()
        for node in read_saved(document.value).values.values():
            unpacker.value(node)
