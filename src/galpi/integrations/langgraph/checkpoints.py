"""Saving a thread's checkpoints and its tasks' writes, and finding and loading them again."""

from collections.abc import Callable, Sequence
from typing import Literal

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint, CheckpointMetadata, CheckpointTuple

from galpi.framework_state import KeyRange
from galpi.integrations.langgraph.thread import (
    CHECKPOINTS,
    StoredCheckpoint,
    StoredWrites,
    Thread,
    ThreadWriter,
    checkpoint_key,
    decode_checkpoint,
    decode_writes,
    exactly,
    starting_with,
    writes_key,
)
from galpi.integrations.langgraph.waiting import TaskWrites

ParentRule = Literal["latest", "stored", "any"]  # what a new checkpoint's parent must be
ConfigOf = Callable[[str, str], RunnableConfig]  # from a namespace and a checkpoint's id


def save(
    thread: Thread,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    *,
    namespace: str,
    parent: str | None,
    parent_rule: ParentRule,
    writes: Sequence[TaskWrites],
) -> None:
    """Store a checkpoint, and in the same commit the writes that waited for it."""
    id = checkpoint["id"]
    rest = {key: value for key, value in checkpoint.items() if key not in ("id", "channel_values")}

    def plan(writer: ThreadWriter) -> None:
        if parent_rule == "latest" and thread.bucket.mark != id:
            thread.check_latest_is(parent)
        elif parent_rule == "stored" and parent:
            thread.check_not_deleted(namespace, parent)
        if parent and not thread.log_cache().entries:
            _cache_values(thread, checkpoint_key(namespace, parent))
        packer = writer.packer()
        stored = StoredCheckpoint(
            namespace=namespace,
            id=id,
            parent=parent,
            checkpoint=thread.serde.dumps_typed(rest),
            metadata=thread.serde.dumps_typed(metadata),
            values={channel: packer.node(value) for channel, value in checkpoint["channel_values"].items()},
        )
        writer.put(checkpoint_key(namespace, id), stored)
        _add_writes(writer, namespace, writes)
        if not namespace:
            bucket = writer.transaction.edit(thread.id)
            # Ids follow clocks, and another host's may be ahead.
            bucket.mark = id if parent == bucket.mark else max(id, bucket.mark)

    thread.write(plan)


def save_writes(thread: Thread, namespace: str, writes: Sequence[TaskWrites]) -> None:
    """Store tasks' writes. Those whose checkpoint has been deleted are dropped."""
    if writes:
        thread.write(lambda writer: _add_writes(writer, namespace, writes))


def find(
    thread: Thread, namespace: str | None, before: str | None, limit: int | None
) -> list[StoredCheckpoint]:
    """The checkpoints of a namespace, or of all if it is None, newest first."""
    if namespace is None:
        keys = starting_with(CHECKPOINTS)
    else:
        prefix = checkpoint_key(namespace)
        last = prefix + before if before else starting_with(prefix).last
        # One more, because the range includes `before` itself.
        keys = KeyRange(prefix, last, limit=None if limit is None else limit + 1)
    found = map(decode_checkpoint, thread.read(keys, refresh=True).values())
    earlier = [stored for stored in found if not before or stored.id < before]
    earlier.sort(key=lambda stored: stored.id)
    return earlier[::-1][:limit]


def latest_id(thread: Thread, namespace: str) -> str:
    """The id of the namespace's latest checkpoint, or "" if it has none."""
    if namespace:
        newest = find(thread, namespace, before=None, limit=1)
        return newest[0].id if newest else ""
    thread.buckets.refresh()
    return thread.bucket.mark


def load(thread: Thread, namespace: str, id: str, config_of: ConfigOf) -> CheckpointTuple | None:
    """A checkpoint with its values and its tasks' writes, as LangGraph takes it."""
    key = checkpoint_key(namespace, id)
    documents = thread.read(exactly(key), starting_with(writes_key(namespace, id)), refresh=True)
    if key not in documents or not thread.bucket.stamp:  # it may have expired just now
        return None
    stored = decode_checkpoint(documents.pop(key))
    tasks = sorted(map(decode_writes, documents.values()), key=lambda writes: (writes.path, writes.task))
    unpacker = thread.unpacker()
    values = {channel: unpacker.value(node) for channel, node in stored.values.items()}
    return CheckpointTuple(
        config=config_of(namespace, id),
        checkpoint=thread.serde.loads_typed(stored.checkpoint) | {"id": id, "channel_values": values},
        metadata=thread.serde.loads_typed(stored.metadata),
        parent_config=config_of(namespace, stored.parent) if stored.parent else None,
        pending_writes=[
            (writes.task, channel, unpacker.value(node))
            for writes in tasks
            for _, (channel, node) in sorted(writes.values.items())
        ],
    )


def _add_writes(writer: ThreadWriter, namespace: str, batches: Sequence[TaskWrites]) -> None:
    """Merge each batch into its task's document, unless its checkpoint is gone."""
    if not batches:
        return
    keys = {checkpoint_key(namespace, batch.checkpoint) for batch in batches}
    keys |= {writes_key(namespace, batch.checkpoint, batch.task) for batch in batches}
    committed = writer.thread.read(*map(exactly, keys))

    def current(key: str) -> bytes | None:
        return writer.pending(key) or committed.get(key)

    for batch in batches:
        if not current(checkpoint_key(namespace, batch.checkpoint)):
            continue
        packer = writer.packer()
        key = writes_key(namespace, batch.checkpoint, batch.task)
        old = current(key)
        writes = decode_writes(old) if old else StoredWrites(batch.path, batch.task, {})
        writes.path = writes.path or batch.path
        for n, (channel, value) in enumerate(batch.values):
            # A task's first result stands. Its errors and interrupts, whose index is negative, are replaced.
            index = WRITES_IDX_MAP.get(channel, n)
            if index < 0 or index not in writes.values:
                writes.values[index] = (channel, packer.node(value))
        writer.put(key, writes)


def _cache_values(thread: Thread, key: str) -> None:
    """Load a checkpoint's values, so that they are not stored again after the cache was dropped in a run."""
    for document in thread.read(exactly(key)).values():
        unpacker = thread.unpacker()
        for node in decode_checkpoint(document).values.values():
            unpacker.value(node)
