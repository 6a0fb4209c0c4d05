"""What all processes must agree on: retention and encryption. It lives in the store's shared partition."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from galpi.errors import StoreError
from galpi.privacy.encryption import Cipher, new_key
from galpi.privacy.retention import Retention
from galpi.session.record_cache import decoded_or_none
from galpi.session.records import DATA_KEY, STATE
from galpi.session.shared import opened, sealed
from galpi.stores.contract import SHARED, Commit, Scan, Store

FRESH_SECONDS = 1.0
_SPACE = "settings"
_KEY = "settings"
ADDRESS = (_SPACE, _KEY)
DAMAGED = (
    "The store's settings are damaged, so nothing expires by its retention. "
    "Set that again, with Memory(..., retention=...)."
)
_USERS_ASKED = 100  # for their data keys, when the settings are lost
# Associated data, which binds each value that the master key seals to its purpose.
_PROOF = "proof"
_PREVIOUS = "previous"
_USER = "user\0"

log = logging.getLogger("galpi")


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
        self._stand_in: SettingsDocument | None = None
        self.reload()
        if self._master and not self._stored.key_proof and not self.are_damaged:
            self.update(self._mark_encrypted)
        self.check_key()

    @property
    def current(self) -> SettingsDocument:
        """The settings, at most a second old."""
        return self._stored if time.monotonic() < self._fresh_until else self.reload()

    @property
    def are_damaged(self) -> bool:
        return self._stand_in is not None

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
            if (after == before and not self.are_damaged) or self._store.commit(SHARED, commit):
                self._stored = after
                self._stand_in = None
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
            if self.are_damaged:  # storing the stand-in would drop the retention without a word
                raise StoreError(f"{DAMAGED} Then change the key.")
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
        """For a store that is new, or that has this key and has lost its settings."""
        guessed = self._guessed()
        if self._master and not stored.key_proof and self._master.try_open(guessed.key_proof, _PROOF) == b"":
            stored.key_proof = guessed.key_proof
            stored.encrypting = guessed.encrypting

    def _guessed(self) -> SettingsDocument:
        """The settings as far as users' data keys tell them. A guess at retention could delete too much."""
        scans = [Scan(STATE, DATA_KEY, DATA_KEY)]
        users = self._store.users(limit=_USERS_ASKED)
        found = {user: self._store.read(user, scans=scans).documents[0] for user in users}
        keys = {user: documents[0].value for user, documents in found.items() if documents}
        if self._master and (not users or any(self.is_current(*key) for key in keys.items())):
            is_partly_plain = len(keys) < len(users) or b"" in keys.values()
            return SettingsDocument(key_proof=self._master.seal(b"", _PROOF), encrypting=is_partly_plain)
        return SettingsDocument(key_proof=b"of some other key" if keys else b"")

    def _read(self) -> tuple[Commit, SettingsDocument]:
        """Read the settings. The commit is empty, and applies only while they stay as they are."""
        snapshot = self._store.read(SHARED, scans=[Scan(_SPACE, _KEY, _KEY)])
        _, value, revision = snapshot.documents[0][0] if snapshot.documents[0] else (_KEY, b"{}", 0)
        stored = decoded_or_none(opened(_SPACE, _KEY, value) or b"", SettingsDocument)
        if stored is None:
            if self._stand_in is None:
                log.warning(DAMAGED)
                self._stand_in = self._guessed()
            stored = self._stand_in
        else:
            self._stand_in = None
        self._stored = stored
        self._fresh_until = time.monotonic() + FRESH_SECONDS
        return Commit(snapshot.epoch, [(_SPACE, _KEY, revision)]), stored
