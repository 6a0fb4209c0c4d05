"""Encrypting one user's values with their data key."""

from collections.abc import Sequence

from galpi.errors import StoreError
from galpi.privacy.encryption import Cipher
from galpi.session.records import DATA_KEY, STATE
from galpi.session.settings import StoreSettings
from galpi.stores.contract import Commit, Document, Scan, Slice, Snapshot


def associated_data(user: str, name: str, key: int | str) -> str:
    """What binds an encrypted value to its user, log or space, and key, so that it opens nowhere else."""
    return f"{user}\0{name}\0{key}"


class UserCipher:
    """Encrypts a user's commits and decrypts their snapshots."""

    def __init__(self, user: str, cipher: Cipher) -> None:
        self._user = user
        self._cipher = cipher

    def encrypt(self, commit: Commit) -> None:
        """Encrypt the commit's values in place."""
        commit.entries = [
            (log, position, self._seal(value, log, position)) for log, position, value in commit.entries
        ]
        commit.documents = [
            (space, key, self._seal(value, space, key)) for space, key, value in commit.documents
        ]

    def decrypt(self, snapshot: Snapshot, slices: Sequence[Slice], scans: Sequence[Scan]) -> None:
        """Decrypt the answer to these slices and scans in place. The data key's own document is left out."""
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
        return None if value is None else self._cipher.seal(value, associated_data(self._user, name, key))

    def _open(self, value: bytes, name: str, key: int | str) -> bytes:
        return self._cipher.open(value, associated_data(self._user, name, key))


def check_needs_no_key(settings: StoreSettings) -> None:
    """Raise unless a user's records may lack a data key: the store is not encrypted, or not yet all of it."""
    if settings.current.key_proof and not settings.reload().encrypting:
        settings.check_key()
        raise StoreError("The store is encrypted, but this user's records have no data key.")
