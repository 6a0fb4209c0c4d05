"""What galpi asks of a database.

A store holds one partition for each user. A partition has ordered logs, keyed documents in named
spaces, and lease queues. It is read in one consistent snapshot and written in one atomic commit.

Users, logs, spaces, keys and lease names are any Unicode text without NUL, up to 1,200 bytes, compared
exactly and ordered by their UTF-8 bytes. Values are any bytes, up to 64 MiB; galpi's are usually JSON.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from msgspec import Struct, field

FORMAT_VERSION = 2
LAST_POSITION = 2**32 - 1
SHARED = ""  # the partition for what belongs to no user; `users` never lists it
LOSSES = "losses"  # a space in which a store may note what it found missing; each key is a sentence


class Slice(Struct, frozen=True):
    """A log's entries from `first` to `last`, both included, in order.

    `limit` keeps the oldest of them, or with `newest` the newest. The order is ascending either way.
    """

    log: str
    first: int = 0
    last: int = LAST_POSITION
    limit: int | None = None
    newest: bool = False


class Scan(Struct, frozen=True):
    """A space's documents with keys from `first` to `last`, written after revision `since`, by key.

    `limit` and `newest` (the highest keys) work as in a `Slice`. A scan by key or by `since` costs
    in proportion to what it returns, not to the size of the space.
    """

    space: str
    first: str = ""
    last: str | None = None
    since: int = 0
    limit: int | None = None
    newest: bool = False


class Claim(Struct, frozen=True):
    """A place in the queue for the lease `name`. Whoever is first in the queue holds the lease.

    Claiming again keeps the place and extends it by `seconds`, on the store's clock. A place that has
    run out is lost. Claims need not survive a crash of the store.
    """

    name: str
    holder: str
    seconds: float


class Document(NamedTuple):
    """A value under a key in a space."""

    key: str
    value: bytes
    revision: int  # of the commit that last wrote it


class Snapshot(Struct):
    """One moment of a partition. A partition that does not exist has the epoch "" and revision 0."""

    epoch: str  # random; chosen when the partition comes to exist, so that erasure changes it
    revision: int  # grows by one with each commit
    entries: list[list[tuple[int, bytes]]]  # (position, value), for each slice asked for
    documents: list[list[Document]]  # for each scan asked for
    ahead: str | None = None  # after a claim: the holder just ahead in the queue, or None if first


class Commit(Struct):
    """Changes that apply together or not at all. Drops apply first. A value of None deletes.

    It applies only if the partition's epoch is `epoch` ("" creates it) and each expected document has
    the given revision (0: it does not exist). No position or key is written twice in one commit.
    """

    epoch: str
    expect: list[tuple[str, str, int]] = field(default_factory=list)  # space, key, revision
    drop_logs: list[str] = field(default_factory=list)
    drop_spaces: list[str] = field(default_factory=list)
    entries: list[tuple[str, int, bytes | None]] = field(default_factory=list)  # log, position, value
    documents: list[tuple[str, str, bytes | None]] = field(default_factory=list)  # space, key, value
    release: Claim | None = None  # given up in the same step, if the commit applies
    purge: bool = False  # what this removes must also leave the store's files, as far as the store can
    durable: bool = True  # if not, a power cut may lose it, but only with every later commit


class Receipt(NamedTuple):
    """The partition's epoch and revision just after a commit."""

    epoch: str
    revision: int


class Contents(NamedTuple):
    """The names of a partition's logs and spaces."""

    logs: list[str]
    spaces: list[str]


class Store(Protocol):
    """Safe to share between threads and to use after `fork()`. Every failure is a `StoreError`."""

    def read(
        self, user: str, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        """Read at one moment, just after making `claim`. A claim creates a missing partition."""

    def commit(self, user: str, commit: Commit) -> Receipt | None:
        """Apply it durably and exactly once, or return None because a check failed."""

    def release(self, user: str, claim: Claim) -> None:
        """Leave the lease's queue."""

    def contents(self, user: str) -> Contents:
        """The sorted names of the logs and spaces that hold anything."""

    def users(self, after: str = "", limit: int | None = None) -> list[str]:
        """The users above `after` that have had a commit, in order."""

    def erase(self, user: str) -> None:
        """Remove the partition, leases too, and purge it."""

    def check(self) -> list[str]:
        """Damage, and settings of the database that can lose data. One sentence each."""

    def close(self) -> None: ...


Places = Mapping[tuple[str, str], Sequence[str]]  # holders, by user and lease name


@runtime_checkable
class RenewsInBatches(Protocol):
    """What a `Store` may add. Without it, each lease is renewed by a `read` of its own."""

    def renew(self, places: Places, seconds: float) -> set[str]:
        """Make these places last `seconds` from now, and return their holders. A lost place stays lost.

        Other places in the same queues are cut to that time: they can exceed it only because the store's
        clock stepped back.
        """


@runtime_checkable
class ListsLeases(Protocol):
    """What a `Store` may add. Without it, expiry claims each conversation's lease to see if it is free."""

    def held(self, user: str) -> set[str]:
        """The names of the user's leases that have a holder now."""
