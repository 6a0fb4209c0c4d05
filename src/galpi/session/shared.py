"""Reading and writing the partition that belongs to no user."""

from collections.abc import Sequence

from galpi.stores.checksums import place_of, verified, with_checksum
from galpi.stores.contract import SHARED, Commit, Scan, Store

_BATCH = 5_000


def sealed(space: str, key: str, value: bytes) -> tuple[str, str, bytes]:
    """A shared document with its checksum, as a commit takes it."""
    return space, key, with_checksum(value, place_of(SHARED, space, key))


def opened(space: str, key: str, stored: bytes) -> bytes | None:
    """A shared document's value, or None if it is damaged."""
    return verified(stored, place_of(SHARED, space, key))


def read_shared(store: Store, scan: Scan) -> dict[str, bytes | None]:
    """The values by key. That of a damaged document is None."""
    [documents] = store.read(SHARED, scans=[scan]).documents
    return {key: opened(scan.space, key, stored) for key, stored, _ in documents}


def write_shared(store: Store, documents: Sequence[tuple[str, str, bytes]]) -> None:
    """Store documents, each a space, a key and a value. Many take several commits."""
    for start in range(0, len(documents), _BATCH):
        batch = [sealed(*document) for document in documents[start : start + _BATCH]]
        while not store.commit(SHARED, Commit(store.read(SHARED).epoch, documents=[*batch])):
            pass  # another process made the partition first
