"""Values that were masked a moment ago, so that a later commit which repeats one is masked too.

They are never stored. They lie in their user's cache, so they count towards its bound and go at erasure.
"""

import math
import threading
import time
from collections import deque
from weakref import WeakValueDictionary

from galpi.forks import reset_now_and_in_children
from galpi.session.cache import SessionCache
from galpi.session.session import Removal, Transaction

SECONDS = 1_800
_MOST_VALUES = 16


class _UserValues:
    """One user's recently masked values, in a slot of their session."""

    def __init__(self) -> None:
        self.kinds: dict[str, str] = {}  # by value; replaced, never changed
        self.expires = 0.0

    @property
    def nbytes(self) -> int:
        return 300 + sum(150 + 2 * len(value) for value in self.kinds)


class RecentValues:
    """Every user's recently masked values. Reading them takes no session's lock."""

    def __init__(self, sessions: SessionCache) -> None:
        self._sessions = sessions
        reset_now_and_in_children(self)

    def reset(self) -> None:
        # Weak, so that a user's values go with their session.
        self._by_user: WeakValueDictionary[str, _UserValues] = WeakValueDictionary()
        self._expiries: deque[tuple[float, str]] = deque()  # when, and whose; oldest first
        self._lock = threading.Lock()

    def of(self, user: str) -> dict[str, str]:
        """The user's values, each with its kind."""
        if not self._expiries:
            return {}
        self._expire(time.monotonic())
        recent = self._by_user.get(user)
        return recent.kinds if recent else {}

    def add(self, user: str, values: dict[str, str]) -> None:
        """Remember values, each with its kind. This renews the user's earlier ones too."""
        with self._sessions.session(user) as session, self._lock:
            recent = session.slot(_UserValues)
            self._by_user[user] = recent
            oldest_first = [*recent.kinds.items(), *values.items()]
            recent.kinds = dict(oldest_first[-_MOST_VALUES:])
            recent.expires = time.monotonic() + SECONDS
            self._expiries.append((recent.expires, user))

    def clear(self) -> None:
        self._expire(math.inf)

    def _expire(self, now: float) -> None:
        with self._lock:
            while self._expiries and self._expiries[0][0] <= now:
                _, user = self._expiries.popleft()
                recent = self._by_user.get(user)
                if recent and recent.expires <= now:
                    recent.kinds = {}


def on_removal(transaction: Transaction, removal: Removal) -> None:
    """Erasing a conversation drops all of its user's values."""
    if removal.cause == "erased":
        transaction.session.slot(_UserValues).kinds = {}
