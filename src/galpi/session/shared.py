"""Writing to the partition that belongs to no user."""

from collections.abc import Sequence

from galpi.stores.contract import SHARED, Commit, Store

_BATCH = 5_000


def write_shared(store: Store, documents: Sequence[tuple[str, str, bytes]]) -> None:
    """Store documents, each a space, a key and a value. Many take several commits."""
    for start in range(0, len(documents), _BATCH):
        batch = documents[start : start + _BATCH]
        while not store.commit(SHARED, Commit(store.read(SHARED).epoch, documents=[*batch])):
            pass  # another process made the partition first
