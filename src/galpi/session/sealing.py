"""One user's values on their way to the store and back: each gets a checksum, and may be encrypted."""

from collections.abc import Callable, Sequence

from galpi.errors import StoreError
from galpi.privacy.encryption import Cipher
from galpi.session.damage import Address
from galpi.session.records import DATA_KEY, STATE
from galpi.session.settings import StoreSettings
from galpi.stores.checksums import place_of, verified, with_checksum
from galpi.stores.contract import Commit, Document, Scan, Slice, Snapshot

DAMAGED = b""  # stands in a snapshot for a value that did not open


class Sealer:
    """Seals a user's commits and opens their snapshots."""

    def __init__(self, user: str, on_damage: Callable[[Address], None], cipher: Cipher | None = None) -> None:
        self._user = user
        self._on_damage = on_damage
        self.cipher = cipher

    def seal(self, commit: Commit) -> None:
        """Seal the commit's values in place."""
        commit.entries = [
            (log, position, self._seal(value, log, position)) for log, position, value in commit.entries
        ]
        commit.documents = [
            (space, key, self._seal(value, space, key)) for space, key, value in commit.documents
        ]

    def open(self, snapshot: Snapshot, slices: Sequence[Slice], scans: Sequence[Scan]) -> None:
        """Open the answer to these slices and scans in place. The data key's own document is left out."""
        snapshot.entries = [
            [(position, self._open(value, part.log, position)) for position, value in entries]
            for part, entries in zip(slices, snapshot.entries, strict=True)
        ]
        snapshot.documents = [
            [
                Document(key, self._open(value, scan.space, key), revision)
                for key, value, revision in documents
                if (scan.space, key) != (STATE, DATA_KEY)
            ]
            for scan, documents in zip(scans, snapshot.documents, strict=True)
        ]

    def _seal(self, value: bytes | None, name: str, key: int | str) -> bytes | None:
        if value is None:
            return None
        place = place_of(self._user, name, key)
        checked = with_checksum(value, place)
        return self.cipher.seal(checked, place) if self.cipher else checked

    def _open(self, stored: bytes, name: str, key: int | str) -> bytes:
        place = place_of(self._user, name, key)
        checked = self.cipher.try_open(stored, place) if self.cipher else stored
        value = None if checked is None else verified(checked, place)
        if value is None:
            self._on_damage(Address(name, key))
            return DAMAGED
        return value


def leave_out_damaged(snapshot: Snapshot) -> None:
    snapshot.entries = [[entry for entry in entries if entry[1] != DAMAGED] for entries in snapshot.entries]
    snapshot.documents = [
        [document for document in documents if document.value != DAMAGED] for documents in snapshot.documents
    ]


def check_needs_no_key(settings: StoreSettings) -> None:
    """Raise unless a user's records may lack a data key: the store is not encrypted, or not yet all of it."""
    if settings.current.key_proof and not settings.reload().encrypting:
        settings.check_key()
        raise StoreError("The store is encrypted, but this user's records have no data key.")
