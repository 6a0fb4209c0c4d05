"""What one kind of server supplies to `ServerStore`."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

from galpi.stores.contract import Claim, Commit, Contents, Places, Receipt, Scan, Slice, Snapshot

CONNECT_SECONDS = 5
REPLY_SECONDS = 30
RECEIPT_SECONDS = 300  # well beyond the last retry of a commit


Errors = tuple[type[Exception], ...]


class Driver(Protocol):
    """The calls of `Store`, each tried once and safe to repeat. They raise the client library's errors."""

    errors: ClassVar[Errors]

    def __init__(self, url: str, create: bool) -> None:
        """Connect. Without `create`, write nothing to a database that holds no store yet."""

    @staticmethod
    def is_transient(error: Exception) -> bool: ...

    @staticmethod
    def describe(error: Exception) -> str:
        """The cause, without the records that client libraries like to quote."""

    def read(
        self, user: str, slices: Sequence[Slice], scans: Sequence[Scan], claim: Claim | None
    ) -> Snapshot: ...

    def commit(self, user: str, commit: Commit, token: str) -> Receipt | None:
        """If a commit with this token was applied, only return its receipt, even after an erasure."""

    def release(self, user: str, claim: Claim) -> None: ...

    def renew(self, places: Places, seconds: float) -> set[str]: ...

    def held(self, user: str) -> set[str]: ...

    def contents(self, user: str) -> Contents: ...

    def users(self, after: str, limit: int | None) -> list[str]: ...

    def erase(self, user: str) -> None: ...

    def check(self) -> list[str]: ...

    def close(self) -> None: ...
