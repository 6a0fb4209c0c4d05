"""A store on a server: retries, errors and `fork()`, the same for every driver."""

import random
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from galpi.errors import StoreError
from galpi.forks import reset_now_and_in_children
from galpi.stores.contract import Claim, Commit, Contents, Places, Receipt, Scan, Slice, Snapshot
from galpi.stores.servers.address import Address
from galpi.stores.servers.driver import Driver, Errors

T = TypeVar("T")

PATIENCE_SECONDS = 15.0  # outlasts a restart or the election of a new primary
FIRST_PAUSE = 0.002
LONGEST_PAUSE = 0.25


class ServerStore:
    """The store contract on top of a `Driver`, with retries and galpi's own errors."""

    def __init__(self, url: str, kind: type[Driver], create: bool) -> None:
        self._address = Address(url)
        self._kind = kind
        self._create = create
        self._closed = False
        self._current: Driver | None = None
        self._inherited: list[Driver | None] = []
        reset_now_and_in_children(self)
        errors: Errors = (*kind.errors, ValueError, TypeError)  # from a bad URL
        try:
            self._driver()
        except errors as error:
            raise self._failure("Cannot open", error, "Check the URL and that the server is up.") from None

    def reset(self) -> None:
        """A child keeps its parent's driver, unused: closing or collecting it could cut the parent off."""
        self._inherited.append(self._current)
        self._current = None
        self._connecting = threading.Lock()

    def read(
        self, user: str, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        return self._call(lambda driver: driver.read(user, slices, scans, claim))

    def commit(self, user: str, commit: Commit) -> Receipt | None:
        token = secrets.token_hex(16)
        return self._call(lambda driver: driver.commit(user, commit, token))

    def release(self, user: str, claim: Claim) -> None:
        self._call(lambda driver: driver.release(user, claim))

    def renew(self, places: Places, seconds: float) -> set[str]:
        return self._call(lambda driver: driver.renew(places, seconds))

    def held(self, user: str) -> set[str]:
        return self._call(lambda driver: driver.held(user))

    def contents(self, user: str) -> Contents:
        return self._call(lambda driver: driver.contents(user))

    def users(self, after: str = "", limit: int | None = None) -> list[str]:
        return [] if limit == 0 else self._call(lambda driver: driver.users(after, limit))

    def erase(self, user: str) -> None:
        self._call(lambda driver: driver.erase(user))

    def check(self) -> list[str]:
        return self._call(lambda driver: driver.check())

    def close(self) -> None:
        self._closed = True
        driver = self._current
        self._current = None
        if driver:
            driver.close()

    def _driver(self) -> Driver:
        if self._closed:
            raise StoreError(f"The store {self._address} is closed.")
        with self._connecting:
            self._current = self._current or self._kind(self._address.url, self._create)
            return self._current

    def _call(self, action: Callable[[Driver], T]) -> T:
        pause = FIRST_PAUSE
        deadline = None
        while True:
            try:
                return action(self._driver())
            except self._kind.errors as error:
                if not self._kind.is_transient(error):
                    raise self._failure("A call was refused by", error, "Try `galpi doctor`.") from None
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                if time.monotonic() > deadline:
                    advice = "A write may or may not have applied; repeat a turn with the same request_id."
                    raise self._failure("Gave up waiting for", error, advice) from None
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, LONGEST_PAUSE)

    def _failure(self, what: str, error: Exception, advice: str) -> StoreError:
        cause = " ".join(self._address.redact(self._kind.describe(error)).split()).rstrip(".")
        return StoreError(f"{what} {self._address}: {cause}. {advice}")
