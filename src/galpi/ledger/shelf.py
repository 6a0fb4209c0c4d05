"""All users' ledgers, cached within a bound on their bytes."""

import threading
from collections import OrderedDict
from collections.abc import Iterator

from galpi.forks import reset_now_and_in_children
from galpi.ledger.expiry import sweep
from galpi.ledger.leases import Leases
from galpi.ledger.ledger import Common, Ledger
from galpi.ledger.settings import Settings
from galpi.messages.tokenizer import Tokenizer
from galpi.stores.contract import Store

DEFAULT_CACHE_BYTES = 256 * 2**20
_USERS_PER_PAGE = 1_000


def all_users(store: Store) -> Iterator[str]:
    after = ""
    while page := store.users(after, _USERS_PER_PAGE):
        yield from page
        after = page[-1]


class Shelf:
    def __init__(self, store: Store, key: bytes | None, tokenizer: Tokenizer, cache_bytes: int) -> None:
        self.store = store
        self.settings = Settings(store, key)
        self.common = Common(store, self.settings, tokenizer, self._account_for, sweep)
        self.leases = Leases(store)
        self._cache_bytes = cache_bytes
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._ledgers: OrderedDict[str, Ledger] = OrderedDict()  # least recently used first
        self.nbytes = 0

    def ledger(self, user: str) -> Ledger:
        with self._lock:
            if ledger := self._ledgers.get(user):
                self._ledgers.move_to_end(user)
            else:
                ledger = self._ledgers[user] = Ledger(user, self.common)
            return ledger

    def users(self) -> Iterator[str]:
        return all_users(self.store)

    def _account_for(self, ledger: Ledger) -> None:
        """A ledger that is evicted while in use stays correct: every commit is checked."""
        size = ledger.nbytes
        with self._lock:
            if self._ledgers.get(ledger.user) is ledger:
                self.nbytes += size - ledger.counted_bytes
                ledger.counted_bytes = size
            while self.nbytes > self._cache_bytes and len(self._ledgers) > 1:
                self.nbytes -= self._ledgers.popitem(last=False)[1].counted_bytes
