"""What all processes must agree on: retention and encryption. It lives in the store's shared partition."""

import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from galpi.errors import StoreError
from galpi.privacy.encryption import Cipher, new_key
from galpi.privacy.retention import Retention
from galpi.session.record_cache import decoded_or_none
from galpi.session.shared import opened, sealed
from galpi.stores.contract import SHARED, Commit, Scan, Store

FRESH_SECONDS = 1.0
_SPACE = "settings"
_KEY = "settings"
# Associated data, which binds each value that the master key seals to its purpose.
_PROOF = "proof"
_PREVIOUS = "previous"
_USER = "user\0"


class DataKey(NamedTuple):
    """The key that encrypts one user's values."""

    cipher: Cipher
    wrapped: bytes  # sealed with the master key, as it is stored


class SettingsDocument(Struct, omit_defaults=True):
    """The settings as they are stored."""

    retention: Retention = Retention()
    key_proof: bytes = b""  # opens only with the master key
    previous_key: bytes = b""  # sealed with the master key, until a rotation has finished
    encrypting: bool = False  # until every user's records are encrypted


class StoreSettings:
    """Reads and changes the stored settings, and holds the master key, which wraps each user's data key."""

    def __init__(self, store: Store, key: bytes | None) -> None:
        self._store = store
        self._master = Cipher(key) if key else None
        self.reload()
        if self._master and not self._stored.key_proof and not store.users(limit=1):
            self.update(self._mark_encrypted)
        self.check_key()

    @property
    def current(self) -> SettingsDocument:
        """The settings, at most a second old."""
        return self._stored if time.monotonic() < self._fresh_until else self.reload()

    def reload(self) -> SettingsDocument:
        self._read()
        return self._stored

    def update(self, alter: Callable[[SettingsDocument], None]) -> None:
        """Store what `alter` changes in a copy of the settings, trying again if another writer came first."""
        while True:
            commit, before = self._read()
            after = msgspec.structs.replace(before)
            alter(after)
            commit.documents = [sealed(_SPACE, _KEY, msgspec.json.encode(after))]
            commit.purge = True
            if after == before or self._store.commit(SHARED, commit):
                self._stored = after
                return

    def check_key(self) -> None:
        """Raise unless this process has the store's master key, or neither has one."""
        proof = self._stored.key_proof
        if proof and not self._master:
            raise StoreError("This store is encrypted. Open it with its key: Memory(..., key=...).")
        if self._master and not proof:
            raise StoreError(
                "This store is not encrypted, so it takes no key. To encrypt it, open it without one "
                "and call memory.admin.encrypt(key), or run `galpi encrypt`."
            )
        if self._master and self._master.try_open(proof, _PROOF) is None:
            raise StoreError("The key does not open this store. It is the wrong key, or it has been rotated.")

    def new_data_key(self, user: str) -> DataKey | None:
        """A key for a new user. None if the store is not encrypted."""
        self.reload()  # another process may just have encrypted the store or rotated its key
        self.check_key()
        if not self._master:
            return None
        cipher = Cipher(new_key())
        return DataKey(cipher, self.wrap(user, cipher))

    def wrap(self, user: str, cipher: Cipher) -> bytes:
        """The user's data key, sealed with the master key."""
        assert self._master
        return self._master.seal(cipher.key, _USER + user)

    def is_current(self, user: str, wrapped: bytes) -> bool:
        """Whether the data key is wrapped with the present master key."""
        return bool(self._master and self._master.try_open(wrapped, _USER + user))

    def unwrap(self, user: str, wrapped: bytes) -> Cipher:
        """Open a data key with the master key, or during a rotation with the previous one."""
        associated_data = _USER + user
        if self._master and (key := self._master.try_open(wrapped, associated_data)):
            return Cipher(key)
        previous = self.reload().previous_key
        self.check_key()
        if not (self._master and previous):
            raise StoreError("This user's records are encrypted with a key other than the store's.")
        previous_master = Cipher(self._master.open(previous, _PREVIOUS))
        return Cipher(previous_master.open(wrapped, associated_data))

    def change_key(self, key: bytes) -> None:
        """Set the master key. From here on only the new key opens the store, and it opens all of it."""
        new = Cipher(key)

        def alter(stored: SettingsDocument) -> None:
            self.check_key()
            if self._master and self._master.key == key:
                return
            if stored.previous_key or stored.encrypting:
                raise StoreError("An earlier change of key is unfinished. Run it again with the current key.")
            stored.previous_key = new.seal(self._master.key, _PREVIOUS) if self._master else b""
            stored.key_proof = new.seal(b"", _PROOF)
            stored.encrypting = not self._master

        self.update(alter)
        self._master = new

    def _mark_encrypted(self, stored: SettingsDocument) -> None:
        if self._master and not stored.key_proof:
            stored.key_proof = self._master.seal(b"", _PROOF)

    def _read(self) -> tuple[Commit, SettingsDocument]:
        """Read the settings. The commit is empty, and applies only while they stay as they are."""
        snapshot = self._store.read(SHARED, scans=[Scan(_SPACE, _KEY, _KEY)])
        _, value, revision = snapshot.documents[0][0] if snapshot.documents[0] else (_KEY, b"{}", 0)
        stored = decoded_or_none(opened(_SPACE, _KEY, value) or b"", SettingsDocument)
        if stored is None:  # a guess at the retention could delete what should stay
            raise StoreError("The store's retention and key settings are damaged. Restore a backup.")
        self._stored = stored
        self._fresh_until = time.monotonic() + FRESH_SECONDS
        return Commit(snapshot.epoch, [(_SPACE, _KEY, revision)]), stored
