"""All users' sessions, cached within a bound on their bytes."""

import threading
from collections import OrderedDict
from collections.abc import Iterator

from galpi.forks import reset_now_and_in_children
from galpi.messages.tokenizer import Tokenizer
from galpi.session.expiry import sweep
from galpi.session.leases import Leases
from galpi.session.rebuilding import stand_in
from galpi.session.session import SessionHooks, UserSession
from galpi.session.settings import StoreSettings
from galpi.stores.contract import Store

DEFAULT_CACHE_BYTES = 256 * 2**20
_USERS_PER_PAGE = 1_000


def all_users(store: Store) -> Iterator[str]:
    """The id of every user in the store, read in pages."""
    after = ""
    while page := store.users(after, _USERS_PER_PAGE):
        yield from page
        after = page[-1]


class SessionCache:
    """Hands out each user's session, and evicts the least recently used once they take too much memory."""

    def __init__(self, store: Store, key: bytes | None, tokenizer: Tokenizer, cache_bytes: int) -> None:
        self.store = store
        self.tokenizer = tokenizer
        self.settings = StoreSettings(store, key)
        self.hooks = SessionHooks(on_unlock=self._resize, on_refresh=sweep, stand_in=stand_in)
        self.leases = Leases(store)
        self._cache_bytes = cache_bytes
        reset_now_and_in_children(self)

    def reset(self) -> None:
        """Start with no sessions, as a forked process must."""
        self._lock = threading.Lock()
        self._sessions: OrderedDict[str, UserSession] = OrderedDict()  # least recently used first
        self._sizes: dict[str, int] = {}  # by user, as last counted
        self.nbytes = 0

    def session(self, user: str) -> UserSession:
        """The user's session, which all threads share."""
        with self._lock:
            if session := self._sessions.get(user):
                self._sessions.move_to_end(user)
            else:
                session = self.uncached_session(user)
                self._sessions[user] = session
            return session

    def uncached_session(self, user: str) -> UserSession:
        """A session of the caller's own, which reads everything from the store."""
        return UserSession(user, self.store, self.settings, self.tokenizer, self.hooks)

    def users(self) -> Iterator[str]:
        return all_users(self.store)

    def _resize(self, session: UserSession) -> None:
        """Count the session's present size, and evict sessions until all fit.

        One that is evicted while in use stays correct, since every commit is checked.
        """
        size = session.nbytes
        with self._lock:
            if self._sessions.get(session.user) is session:
                self.nbytes += size - self._sizes.get(session.user, 0)
                self._sizes[session.user] = size
            while self.nbytes > self._cache_bytes and len(self._sessions) > 1:
                evicted, _ = self._sessions.popitem(last=False)
                self.nbytes -= self._sizes.pop(evicted, 0)
