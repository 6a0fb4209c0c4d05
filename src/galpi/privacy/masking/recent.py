"""Values that were masked a moment ago, so that a later commit which repeats one is masked too.

They are held in this process's memory only, and never stored.
"""

import threading
import time

from galpi.forks import reset_now_and_in_children

SECONDS = 1_800
_MOST_USERS, _MOST_VALUES = 1_000, 16


class RecentValues:
    def __init__(self) -> None:
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._held: dict[str, tuple[float, dict[str, str]]] = {}  # by user, the first to lapse first
        self._lock = threading.Lock()

    def of(self, user: str) -> dict[str, str]:
        """The kind of each value."""
        if not self._held:
            return {}
        with self._lock:
            while self._held and self._held[oldest := next(iter(self._held))][0] < time.monotonic():
                del self._held[oldest]
            return self._held[user][1] if user in self._held else {}

    def add(self, user: str, values: dict[str, str]) -> None:
        with self._lock:
            _, earlier = self._held.pop(user, (0, {}))
            kept = [*earlier.items(), *values.items()][-_MOST_VALUES:]
            self._held[user] = time.monotonic() + SECONDS, dict(kept)
            if len(self._held) > _MOST_USERS:
                del self._held[next(iter(self._held))]

    def forget(self, user: str) -> None:
        with self._lock:
            self._held.pop(user, None)
