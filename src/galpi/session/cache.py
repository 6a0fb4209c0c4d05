"""All users' sessions, cached within a bound on their bytes."""

import threading
from collections import OrderedDict
from collections.abc import Iterator

from galpi.forks import reset_now_and_in_children
from galpi.messages.tokenizer import Tokenizer
from galpi.session.expiry import sweep
from galpi.session.leases import Leases
from galpi.session.session import Common, UserSession
from galpi.session.settings import StoreSettings
from galpi.stores.contract import Store

DEFAULT_CACHE_BYTES = 256 * 2**20
_USERS_PER_PAGE = 1_000


def all_users(store: Store) -> Iterator[str]:
    after = ""
    while page := store.users(after, _USERS_PER_PAGE):
        yield from page
        after = page[-1]


class SessionCache:
    def __init__(self, store: Store, key: bytes | None, tokenizer: Tokenizer, cache_bytes: int) -> None:
        self.store = store
        self.tokenizer = tokenizer
        self.settings = StoreSettings(store, key)
        self.common = Common(store, self.settings, tokenizer, self._account_for, sweep)
        self.leases = Leases(store)
        self._cache_bytes = cache_bytes
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._sessions: OrderedDict[str, UserSession] = OrderedDict()  # least recently used first
        self.nbytes = 0

    def session(self, user: str) -> UserSession:
        with self._lock:
            if session := self._sessions.get(user):
                self._sessions.move_to_end(user)
            else:
                session = self._sessions[user] = UserSession(user, self.common)
            return session

    def uncached_session(self, user: str) -> UserSession:
        """A session of the caller's own, which reads everything from the store."""
        return UserSession(user, self.common)

    def users(self) -> Iterator[str]:
        return all_users(self.store)

    def _account_for(self, session: UserSession) -> None:
        """A session that is evicted while in use stays correct: every commit is checked."""
        size = session.nbytes
        with self._lock:
            if self._sessions.get(session.user) is session:
                self.nbytes += size - session.counted_bytes
                session.counted_bytes = size
            while self.nbytes > self._cache_bytes and len(self._sessions) > 1:
                self.nbytes -= self._sessions.popitem(last=False)[1].counted_bytes
