"""LangGraph's checkpoints, through its own saver: the `messages` of each thread's latest state."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.extras import needs_extra
from galpi.messages.reading import read_messages
from galpi.transfer.imports.transcript import Transcript

with needs_extra("langgraph"):
    from langgraph.checkpoint.base import CheckpointTuple
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph.message import add_messages

_CHANNEL = "messages"


def threads(database: sqlite3.Connection) -> Iterator[tuple[str, Callable[[], Transcript]]]:
    """Each thread's place in the file, and a function that reads it."""
    # By default the serialiser would construct any class that the file names.
    saver = SqliteSaver(database, serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    saver.is_setup = True  # setting up writes
    columns = {row[1] for row in database.execute("PRAGMA table_info(writes)")}
    saver._has_task_path = "task_path" in columns
    for (id,) in database.execute("SELECT DISTINCT thread_id FROM checkpoints ORDER BY 1").fetchall():
        yield f"thread {id!r:.60}", partial(_thread, saver, id)


def _thread(saver: SqliteSaver, id: str) -> Transcript:
    try:
        latest = saver.get_tuple({"configurable": {"thread_id": id, "checkpoint_ns": ""}})
        state_messages = _state_messages(saver, latest) if latest else []
        times = _first_seen(saver, latest)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"LangGraph cannot read its checkpoints ({type(error).__name__})") from error
    messages = read_messages(state_messages)
    at = None
    for n, message in reversed(list(enumerate(messages))):  # none was written later than the next
        at = min(filter(None, (at, times.get(message.source_id or ""))), default=None)
        messages[n] = replace(message, at=at)
    unique = all(message.source_id for message in messages)
    return Transcript(messages, id=id, created=min(times.values(), default=None), unique_ids=unique)


def _state_messages(saver: SqliteSaver, saved: CheckpointTuple) -> Any:
    """The `messages` of the graph's state at a checkpoint."""
    state_messages = saved.checkpoint["channel_values"].get(_CHANNEL)
    if state_messages is not None:
        return getattr(state_messages, "value", state_messages)
    if _CHANNEL not in saved.checkpoint["channel_versions"]:
        raise InputError(f"its state has no {_CHANNEL!r}")
    # A delta channel stores only what each step wrote.
    history = saver.get_delta_channel_history(config=saved.config, channels=[_CHANNEL])[_CHANNEL]
    seed: Any = history.get("seed", [])
    state_messages = getattr(seed, "value", seed)
    for _, _, written in history["writes"]:
        state_messages = add_messages(state_messages, written)
    return state_messages


def _first_seen(saver: SqliteSaver, saved: CheckpointTuple | None) -> dict[str, datetime]:
    """A message has no time of its own, so it takes that of the step that wrote it."""
    times: dict[str, datetime] = {}
    while saved:
        state_messages = saved.checkpoint["channel_values"].get(_CHANNEL)
        written = [value for _, channel, value in saved.pending_writes or () if channel == _CHANNEL]
        for value in (state_messages, *written):
            for message in value if isinstance(value, list) else [value]:
                if isinstance(id := getattr(message, "id", None), str):
                    times[id] = datetime.fromisoformat(saved.checkpoint["ts"])
        saved = saver.get_tuple(saved.parent_config) if saved.parent_config else None
    return times
