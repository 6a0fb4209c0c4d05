"""This process's places in the store's lease queues: keeping them alive, and waiting for a turn."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Container, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from weakref import WeakValueDictionary

from galpi.errors import StoreError
from galpi.forks import reset_now_and_in_children
from galpi.stores.contract import Claim, ListsLeases, RenewsInBatches, Store

LEASE_SECONDS = 10.0
RENEW_SECONDS = 2.0
_BATCH = 1_000  # leases
_BATCH_ROUNDS = 1.5  # the wait for batches, in rounds of renewal
_PARALLEL_RENEWALS = 64
_LONGEST_POLL = 0.05
_LONGEST_PAUSE = 60.0

log = logging.getLogger("galpi")


def turn_lease(conversation: str) -> str:
    """The name of the lease that a turn holds from its start to its commit."""
    return "turn/" + conversation


def with_running_turn(store: Store, user: str, conversations: Sequence[str]) -> set[str]:
    """Those of the conversations in which a turn is running, in any process."""
    if not conversations:
        return set()
    if isinstance(store, ListsLeases):
        held = store.held(user)
        return {id for id in conversations if turn_lease(id) in held}
    return {id for id in conversations if _is_held(store, user, turn_lease(id))}


def _is_held(store: Store, user: str, name: str) -> bool:
    claim = Claim(name, os.urandom(8).hex(), LEASE_SECONDS)
    try:
        return store.read(user, claim=claim).ahead is not None
    finally:
        store.release(user, claim)


class Lease:
    """A place in a queue. The caller makes `claim` in a read; the place is then renewed until it ends."""

    def __init__(self, leases: "Leases", user: str, name: str) -> None:
        self.user = user
        self.claim = Claim(name, os.urandom(8).hex(), LEASE_SECONDS)
        self.began = time.monotonic()
        self.ended = False
        self.is_queued = False  # for a renewal of its own
        self.lock = threading.RLock()  # hold it while giving up the claim, or a renewal could make it again
        self._leases = leases
        self._watchers: list[Future[None]] = []
        self._behind: tuple[str, Future[None]] | None = None  # whom it last waited for, and on what
        self._poll = 0.001
        self._wait_is_limited = False

    def limit_wait(self, ahead: str) -> None:
        """See that a dead process ahead loses its place in time, even if the store's clock stepped back."""
        if not self._wait_is_limited and ahead not in self._leases.local:
            self._wait_is_limited = True
            self._leases.renew_together([self])

    def pause_behind(self, ahead: str) -> tuple[Future[None], float]:
        """What to wait for before claiming again, and for how long at most."""
        signal: Future[None] = Future()
        signal.set_running_or_notify_cancel()  # so that a cancelled waiter cannot cancel it
        if neighbour := self._leases.local.get(ahead):
            self._behind = ahead, signal
            neighbour._watchers.append(signal)
            if not neighbour.ended:
                return signal, _LONGEST_PAUSE  # its end wakes this one, or else a renewal does
        self._poll = min(self._poll * 1.5, _LONGEST_POLL)
        return signal, self._poll

    def wake_unless_behind(self, holders: Container[str | None]) -> None:
        """Wake a waiter whose neighbour is none of these, and so may be gone without a word."""
        if self._behind and self._behind[0] not in holders:
            _wake(self._behind[1])

    def end(self) -> None:
        """Call this after a commit that released the claim."""
        self.ended = True
        while self._watchers:
            _wake(self._watchers.pop())

    def release(self) -> None:
        with self.lock:
            if not self.ended:
                try:
                    self._leases.give_up(self)
                finally:
                    self.end()


class Leases:
    """All of this process's leases, and the thread that renews them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        reset_now_and_in_children(self)

    def reset(self) -> None:
        # Weak, so that a turn which was dropped without being closed lets its lease run out.
        self.local: WeakValueDictionary[str, Lease] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._renewing = False
        self._batch_renewer: threading.Thread | None = None
        self._queue: deque[Lease] = deque()  # those to renew one by one
        self._single_renewers: list[threading.Thread] = []
        self._closed = threading.Event()

    def new(self, user: str, name: str) -> Lease:
        lease = Lease(self, user, name)
        with self._lock:
            self.local[lease.claim.holder] = lease
            if not self._renewing:
                _start(self._keep_renewing)
                self._renewing = True
        return lease

    def renew_together(self, leases: Sequence[Lease]) -> set[str]:
        """Renew in one call, if the store can. Returns the holders that it renewed."""
        if not isinstance(self._store, RenewsInBatches):
            return set()
        places: dict[tuple[str, str], list[str]] = {}
        for lease in leases:
            places.setdefault((lease.user, lease.claim.name), []).append(lease.claim.holder)
        try:
            return self._store.renew(places, LEASE_SECONDS)
        except StoreError as error:
            if not self._closed.is_set():
                log.warning("Leases could not be renewed together: %s", error)
            return set()

    def give_up(self, lease: Lease) -> None:
        try:
            self._store.release(lease.user, lease.claim)
        except StoreError as error:
            log.warning("A lease could not be released, and will run out by itself: %s", error)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            held = list(self.local.values())
        for lease in held:
            lease.release()

    def _keep_renewing(self) -> None:
        while not self._closed.wait(RENEW_SECONDS):
            try:
                if not self._renew_all():
                    return
            except RuntimeError as error:  # no thread can be started just now
                log.warning("Leases could not be renewed: %s", error)

    def _renew_all(self) -> bool:
        with self._lock:
            held = [lease for lease in self.local.values() if not lease.ended]
            self._renewing = bool(held)
        due = [lease for lease in held if time.monotonic() - lease.began > RENEW_SECONDS / 2]
        renewed = self._renew_in_batches(due)
        left = []
        for lease in due:
            if lease.claim.holder in renewed:
                lease.wake_unless_behind(renewed)
            elif not lease.ended:
                left.append(lease)
        self._renew_singly(left)
        return bool(held)

    def _renew_in_batches(self, leases: list[Lease]) -> set[str]:
        """The holders that were renewed in time. A batch can hang on one user's lock, or one node."""
        renewed: set[str] = set()

        def renew() -> None:
            for start in range(0, len(leases), _BATCH):
                renewed.update(self.renew_together(leases[start : start + _BATCH]))

        if leases and not (self._batch_renewer and self._batch_renewer.is_alive()):
            self._batch_renewer = _start(renew)
            self._batch_renewer.join(_BATCH_ROUNDS * RENEW_SECONDS)
        return renewed.copy()

    def _renew_singly(self, leases: list[Lease]) -> None:
        """Queue them, and wait for none. One that hangs holds up its own thread, and no other lease."""
        for lease in leases:
            if not lease.is_queued:
                lease.is_queued = True
                self._queue.append(lease)
        self._single_renewers = [thread for thread in self._single_renewers if thread.is_alive()]
        for _ in range(min(len(self._queue), _PARALLEL_RENEWALS - len(self._single_renewers))):
            self._single_renewers.append(_start(self._empty_queue))

    def _empty_queue(self) -> None:
        while True:
            try:
                lease = self._queue.popleft()
            except IndexError:
                return
            try:
                self._renew_alone(lease)
            finally:
                lease.is_queued = False

    def _renew_alone(self, lease: Lease) -> None:
        """Claim again, which also rejoins the queue if the place was lost."""
        if not lease.lock.acquire(blocking=False):
            return
        try:
            if not lease.ended:
                lease.wake_unless_behind([self._store.read(lease.user, claim=lease.claim).ahead])
        except StoreError as error:
            log.warning("A lease could not be renewed: %s", error)
        finally:
            lease.lock.release()


def _start(work: Callable[[], None]) -> threading.Thread:
    """A plain thread, since an executor refuses work once the main thread has ended."""
    thread = threading.Thread(target=work, name="galpi-leases", daemon=True)
    thread.start()
    return thread


def _wake(signal: Future[None]) -> None:
    with suppress(InvalidStateError):  # it was woken already
        signal.set_result(None)
