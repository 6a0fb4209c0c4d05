"""The note that a copy leaves in each partition that it writes, in the same commit."""

from typing import Self

import msgspec
from msgspec import Struct

from galpi.stores.contract import Scan, Store
from galpi.transfer.maintenance.image import COPY_SPACE

_KEY = "origin"


class Origin(Struct, frozen=True):
    """Which revision of which source partition this one is a copy of."""

    epoch: str  # of the source's partition
    revision: int
    complete: bool  # all written, read back and found equal

    @classmethod
    def of(cls, store: Store, user: str) -> Self | None:
        """None unless a copy was the last to write the partition."""
        seen = store.read(user, scans=[Scan(COPY_SPACE, _KEY, _KEY)])
        try:
            notes = [document.value for document in seen.documents[0] if document.revision == seen.revision]
            return msgspec.json.decode(notes[0], type=cls) if notes else None
        except ValueError:  # the partition has been encrypted since, this note with it
            return None

    def document(self) -> tuple[str, str, bytes]:
        return COPY_SPACE, _KEY, msgspec.json.encode(self)
