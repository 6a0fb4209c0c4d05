"""Tasks' writes that are not stored yet. LangGraph saves them in parallel with checkpoints."""

import threading
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

_PATIENCE = 600  # seconds; after that a checkpoint that has not come is taken to have been refused


class TaskWrites(NamedTuple):
    """What one task wrote after one checkpoint."""

    checkpoint: str
    task: str
    path: str
    values: Sequence[tuple[str, Any]]


class WaitingWrites:
    """Writes wait for their checkpoint and share its commit, so a run that is refused leaves none.

    A `place` is a user, a thread and a namespace.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, tuple[float, list[TaskWrites]]] = {}  # oldest first
        self._coming: list[Hashable] = []  # checkpoints that are being stored

    def add(self, place: Hashable, writes: TaskWrites) -> None:
        with self._lock:
            now = time.monotonic()
            self._drop_older_than(now - _PATIENCE)
            _, batches = self._waiting.setdefault((place, writes.checkpoint), (now, []))
            batches.append(writes)

    @contextmanager
    def awaiting(self, place: Hashable, checkpoint: str) -> Iterator[None]:
        """Wraps the storing of a checkpoint. Afterwards, take the writes that came for it meanwhile."""
        self._coming.append((place, checkpoint))
        try:
            yield
        finally:
            with self._lock:
                self._coming.remove((place, checkpoint))

    def will_be_taken(self, place: Hashable, checkpoint: str) -> bool:
        with self._lock:
            return (place, checkpoint) in self._coming

    def has(self, place: Hashable, checkpoint: str) -> bool:
        return (place, checkpoint) in self._waiting

    @contextmanager
    def taken(self, place: Hashable, checkpoints: Iterable[str | None]) -> Iterator[list[TaskWrites]]:
        """Take these checkpoints' writes. They wait again if the block fails."""
        found: list[TaskWrites] = []
        with self._lock:
            for id in checkpoints:
                _, batches = self._waiting.pop((place, id), (0, []))
                found += batches
        try:
            yield found
        except BaseException:
            for writes in found:
                self.add(place, writes)
            raise

    def _drop_older_than(self, cutoff: float) -> None:
        while self._waiting:
            key, (since, _) = next(iter(self._waiting.items()))
            if since >= cutoff:
                return
            del self._waiting[key]
