"""Values that were masked a moment ago, so that a later commit which repeats one is masked too.

They are never stored. They lie in their user's cache, so they count towards its bound and go at erasure.
"""

import threading
import time
from collections import deque
from weakref import WeakValueDictionary

from galpi.forks import reset_now_and_in_children
from galpi.session.cache import SessionCache
from galpi.session.session import Removal, Transaction

SECONDS = 1_800
_MOST_VALUES = 16


class _Held:
    def __init__(self) -> None:
        self.kinds: dict[str, str] = {}  # by value; replaced, never changed
        self.until = 0.0

    @property
    def nbytes(self) -> int:
        return 300 + sum(150 + 2 * len(value) for value in self.kinds)


class RecentValues:
    def __init__(self, sessions: SessionCache) -> None:
        self._sessions = sessions
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._held: WeakValueDictionary[str, _Held] = WeakValueDictionary()
        self._lapsing: deque[tuple[float, str]] = deque()  # when, and whose; oldest first
        self._lock = threading.Lock()

    def of(self, user: str) -> dict[str, str]:
        """The kind of each value."""
        if not self._lapsing:
            return {}
        self.lapse(time.monotonic())
        return held.kinds if (held := self._held.get(user)) else {}

    def add(self, user: str, values: dict[str, str]) -> None:
        with self._sessions.session(user) as session, self._lock:
            held = self._held[user] = session.slot(_Held)
            held.kinds = dict([*held.kinds.items(), *values.items()][-_MOST_VALUES:])
            held.until = time.monotonic() + SECONDS
            self._lapsing.append((held.until, user))

    def lapse(self, now: float) -> None:
        with self._lock:
            while self._lapsing and self._lapsing[0][0] <= now:
                if (held := self._held.get(self._lapsing.popleft()[1])) and held.until <= now:
                    held.kinds = {}


def on_removal(transaction: Transaction, removal: Removal) -> None:
    if removal.cause == "erased":
        transaction.session.slot(_Held).kinds = {}
