"""Writing to the partition that belongs to no user."""

from collections.abc import Sequence

from galpi.stores.contract import SHARED, Commit, Store

_BATCH = 5_000


def write_shared(store: Store, documents: Sequence[tuple[str, str, bytes]]) -> None:
    """Each is a space, a key and a value. Many take several commits."""
    for at in range(0, len(documents), _BATCH):
        while not store.commit(
            SHARED, Commit(store.read(SHARED).epoch, documents=[*documents[at : at + _BATCH]])
        ):
            pass  # another process made the partition first
