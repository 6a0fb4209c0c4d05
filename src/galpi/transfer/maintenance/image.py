"""All of one partition's raw records, at one moment."""

from collections.abc import Iterator

from msgspec import Struct

from galpi.errors import BusyError
from galpi.stores.contract import Contents, Scan, Slice, Snapshot, Store

COPY_SPACE = "copy"  # says where a copied partition came from; it is not part of the image
ATTEMPTS = 200

RecordKey = tuple[str, int | str]  # a log and a position, or a space and a key


class PartitionImage(Struct):
    """Every record of one partition, as stored, at one revision."""

    epoch: str
    revision: int
    records: dict[RecordKey, bytes]


def read_image(store: Store, user: str) -> PartitionImage:
    """Read all of a user's records at one revision, trying again if a commit adds a log or space."""
    for _ in range(ATTEMPTS):
        before = store.read(user)
        names = store.contents(user)
        snapshot = store.read(
            user, [Slice(log) for log in names.logs], [Scan(space) for space in names.spaces]
        )
        # The names and the records come from two calls, and a commit between them may have added a name.
        if (snapshot.epoch, snapshot.revision) == (before.epoch, before.revision) or names == store.contents(
            user
        ):
            return PartitionImage(snapshot.epoch, snapshot.revision, dict(_records(names, snapshot)))
    raise BusyError(f"User {user!r} kept starting conversations while being read. Try again.")


def _records(names: Contents, snapshot: Snapshot) -> Iterator[tuple[RecordKey, bytes]]:
    for log, entries in zip(names.logs, snapshot.entries, strict=True):
        yield from (((log, position), value) for position, value in entries)
    for space, documents in zip(names.spaces, snapshot.documents, strict=True):
        if space != COPY_SPACE:
            yield from (((space, key), value) for key, value, _ in documents)
