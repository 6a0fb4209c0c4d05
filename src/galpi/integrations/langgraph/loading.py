"""Finding checkpoints, and making LangGraph's tuples of them."""

from collections.abc import Callable

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from msgspec.structs import replace

from galpi.integrations.langgraph.thread import (
    CHECKPOINTS,
    Saved,
    Thread,
    key_of,
    read_saved,
    read_writes,
    writes_prefix,
)

ConfigOf = Callable[[str, str], RunnableConfig]  # from a namespace and a checkpoint's id


def find(thread: Thread, namespace: str | None, before: str | None, limit: int | None) -> list[Saved]:
    """Newest first. Without a namespace, in all."""
    scan = thread.scan(CHECKPOINTS)
    if namespace is not None:
        scan = thread.scan(prefix := key_of(CHECKPOINTS, namespace))
        last = prefix + before if before else scan.last
        scan = replace(scan, last=last, limit=None if limit is None else limit + 1, newest=True)
    found = [read_saved(document.value) for document in thread.session.refresh(None, None, scan).documents[0]]
    found = sorted((saved for saved in found if not before or saved.id < before), key=lambda saved: saved.id)
    return found[::-1][:limit]


def latest_id(thread: Thread, namespace: str) -> str:
    if namespace:
        return next((saved.id for saved in find(thread, namespace, None, 1)), "")
    thread.session.refresh()
    return thread.bucket.mark


def load(thread: Thread, namespace: str, id: str, config_of: ConfigOf) -> CheckpointTuple | None:
    scans = thread.one(key_of(CHECKPOINTS, namespace, id)), thread.scan(writes_prefix(namespace, id))
    found, written = thread.session.refresh(None, None, *scans).documents
    if not (found and thread.bucket.stamp):  # it may have expired just now
        return None
    saved, unpacker, loads = read_saved(found[0].value), thread.unpacker(), thread.serde.loads_typed
    values = {channel: unpacker.value(node) for channel, node in saved.values.items()}
    tasks = sorted((read_writes(document.value) for document in written), key=lambda w: (w.path, w.task))
    return CheckpointTuple(
        config_of(namespace, id),
        loads(saved.checkpoint) | {"id": id, "channel_values": values},
        loads(saved.metadata),
        config_of(namespace, saved.parent) if saved.parent else None,
        [
            (writes.task, channel, unpacker.value(node))
            for writes in tasks
            for _, (channel, node) in sorted(writes.values.items())
        ],
    )
