"""What all processes must agree on: retention and encryption. It lives in the store's shared partition."""

import time
from collections.abc import Callable

import msgspec
from msgspec import Struct

from galpi.errors import StoreError
from galpi.privacy.encryption import Cipher, new_key
from galpi.privacy.retention import Retention
from galpi.stores.contract import SHARED, Commit, Scan, Store

FRESH_SECONDS = 1.0
_SPACE = _KEY = "settings"
_PROOF, _PREVIOUS, _USER = "proof", "previous", "user\0"  # the places that keys are bound to


class SettingsDocument(Struct, omit_defaults=True):
    retention: Retention = Retention()
    key_proof: bytes = b""  # opens only with the master key
    previous_key: bytes = b""  # sealed with the master key, until a rotation has finished
    encrypting: bool = False  # until every user's records are encrypted


class StoreSettings:
    def __init__(self, store: Store, key: bytes | None) -> None:
        self._store = store
        self._master = Cipher(key) if key else None
        self.reload()
        if self._master and not self._stored.key_proof and not store.users(limit=1):
            self.update(self._claim_for_key)
        self.check_key()

    @property
    def current(self) -> SettingsDocument:
        """At most a second old."""
        return self._stored if time.monotonic() < self._fresh_until else self.reload()

    def reload(self) -> SettingsDocument:
        self._read()
        return self._stored

    def update(self, alter: Callable[[SettingsDocument], None]) -> None:
        while True:
            commit, before = self._read()
            alter(stored := msgspec.structs.replace(before))
            commit.documents, commit.purge = [(_SPACE, _KEY, msgspec.json.encode(stored))], True
            if stored == before or self._store.commit(SHARED, commit):
                self._stored = stored
                return

    def check_key(self) -> None:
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

    def new_data_key(self, user: str) -> tuple[Cipher, bytes] | None:
        """A key for a new user, and its wrapped form. None if the store is not encrypted."""
        self.reload()  # another process may just have encrypted the store or rotated its key
        self.check_key()
        return (cipher := Cipher(new_key()), self.wrap(user, cipher)) if self._master else None

    def wrap(self, user: str, cipher: Cipher) -> bytes:
        assert self._master
        return self._master.seal(cipher.key, _USER + user)

    def is_current(self, user: str, wrapped: bytes) -> bool:
        return bool(self._master and self._master.try_open(wrapped, _USER + user))

    def unwrap(self, user: str, wrapped: bytes) -> Cipher:
        place = _USER + user
        if key := self._master and self._master.try_open(wrapped, place):
            return Cipher(key)
        previous = self.reload().previous_key
        self.check_key()
        if not (self._master and previous):
            raise StoreError("This user's records are encrypted with a key other than the store's.")
        return Cipher(Cipher(self._master.open(previous, _PREVIOUS)).open(wrapped, place))

    def change_key(self, key: bytes) -> None:
        """From here on only the new key opens the store, and it opens all of it."""
        new = Cipher(key)

        def alter(stored: SettingsDocument) -> None:
            self.check_key()
            if self._master and self._master.key == key:
                return
            if stored.previous_key or stored.encrypting:
                raise StoreError("An earlier change of key is unfinished. Run it again with the current key.")
            stored.previous_key = new.seal(self._master.key, _PREVIOUS) if self._master else b""
            stored.key_proof, stored.encrypting = new.seal(b"", _PROOF), not self._master

        self.update(alter)
        self._master = new

    def _claim_for_key(self, stored: SettingsDocument) -> None:
        if self._master and not stored.key_proof:
            stored.key_proof = self._master.seal(b"", _PROOF)

    def _read(self) -> tuple[Commit, SettingsDocument]:
        seen = self._store.read(SHARED, scans=[Scan(_SPACE, _KEY, _KEY)])
        _, value, revision = seen.documents[0][0] if seen.documents[0] else (_KEY, b"{}", 0)
        self._stored = stored = msgspec.json.decode(value, type=SettingsDocument)
        self._fresh_until = time.monotonic() + FRESH_SECONDS
        return Commit(seen.epoch, [(_SPACE, _KEY, revision)]), stored
