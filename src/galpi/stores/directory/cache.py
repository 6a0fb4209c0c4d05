"""The journals that are held in memory."""

import threading
from pathlib import Path

from galpi.forks import reset_now_and_in_children
from galpi.stores.directory.journal import Journal

CACHE_BYTES = 32 * 2**20
LARGE_BYTES = CACHE_BYTES // 4
MOST_LARGE = 4
JOURNAL_OVERHEAD_BYTES = 1000


class JournalCache:
    """The journals used last. One in use is out of the cache, so a failure half way discards it.

    Large ones are kept by number: by bytes, any other user's call would cost one a whole replay.
    """

    def __init__(self) -> None:
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._small: dict[Path, Journal] = {}
        self._large: dict[Path, Journal] = {}
        self._small_bytes = 0
        self._lock = threading.Lock()

    def take(self, path: Path) -> Journal:
        with self._lock:
            if path in self._large:
                return self._large.pop(path)
            return self._remove_small(path) if path in self._small else Journal(path)

    def put(self, journal: Journal) -> None:
        with self._lock:
            if journal.size > LARGE_BYTES:
                self._large[journal.path] = journal
            else:
                self._small[journal.path] = journal
                self._small_bytes += journal.size + JOURNAL_OVERHEAD_BYTES
            if len(self._large) > MOST_LARGE:
                del self._large[next(iter(self._large))]
            while self._small_bytes > CACHE_BYTES:
                self._remove_small(next(iter(self._small)))

    def _remove_small(self, path: Path) -> Journal:
        journal = self._small.pop(path)
        self._small_bytes -= journal.size + JOURNAL_OVERHEAD_BYTES
        return journal
