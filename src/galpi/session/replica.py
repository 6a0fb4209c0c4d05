"""This process's copy of one user's data, and the reads and commits that keep it level with the store."""

from collections.abc import Sequence

import msgspec

from galpi.errors import StoreError
from galpi.session.encryption import UserCipher, check_needs_no_key
from galpi.session.message_cache import MessageCaches
from galpi.session.record_cache import REMOVED, RecordCache
from galpi.session.records import DATA_KEY, STATE
from galpi.session.settings import StoreSettings
from galpi.session.slots import CacheSlots
from galpi.session.writes import Writes
from galpi.stores.contract import Claim, Commit, Document, Receipt, Scan, Slice, Snapshot, Store

_encode = msgspec.json.Encoder().encode


class Replica:
    """All that is cached of a user. It is dropped as a whole when the user turns out to have been erased.

    It has no lock and never retries: `UserSession` adds both.
    """

    def __init__(self, user: str, store: Store, settings: StoreSettings) -> None:
        self._user = user
        self._store = store
        self._settings = settings
        self.clear()

    def clear(self) -> None:
        """Drop all that is cached."""
        self.epoch = ""  # names the user's partition; after an erasure there is a new one
        self.revision = 0  # every commit up to this one is in `records`
        self.loaded = False
        self.records = RecordCache()
        self.messages = MessageCaches()
        self.slots = CacheSlots()
        self._cipher: UserCipher | None = None

    @property
    def nbytes(self) -> int:
        slot_bytes = sum([slot.nbytes for slot in self.slots.values()])
        return int(self.records.nbytes + self.messages.nbytes + slot_bytes)

    def read(
        self, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        """Read and decrypt. The same round trip fetches the records that have changed."""
        all_scans = [*scans, Scan(STATE, since=self.revision)]
        snapshot = self._store.read(self._user, slices, all_scans, claim)
        if self.revision and (snapshot.epoch != self.epoch or snapshot.revision < self.revision):
            self.clear()  # erased, or restored from a backup
            return self.read(slices, scans, claim)
        if snapshot.documents[-1]:
            self._load_data_key(snapshot.documents[-1])
        if self._cipher:
            self._cipher.decrypt(snapshot, slices, all_scans)
        for key, value, revision in snapshot.documents.pop():
            self.records.apply(key, value, revision)
        self.epoch = snapshot.epoch
        self.revision = snapshot.revision
        self.loaded = True
        return snapshot

    def commit(self, writes: Writes) -> bool:
        """Encrypt, commit and cache the writes. False if a checked record has changed in the store."""
        if writes.is_empty():
            return True
        encoded = {
            key: REMOVED if record is None else _encode(record) for key, record in writes.records.items()
        }
        receipt = self._send(self._build_commit(writes, encoded))
        if receipt is None:
            return False
        self._cache_committed(writes, encoded, receipt)
        return True

    def _build_commit(self, writes: Writes, encoded: dict[str, bytes]) -> Commit:
        revisions = self.records.revisions
        documents = [(space, key, value) for (space, key), value in writes.documents.items()]
        documents += [(STATE, key, value) for key, value in encoded.items()]
        return Commit(
            self.epoch,
            # The data key is always checked, so that a change of key holds off every other writer.
            expect=[(STATE, key, revisions.get(key, 0)) for key in (*writes.checked_keys(), DATA_KEY)],
            drop_logs=writes.drop_logs,
            drop_spaces=writes.drop_spaces,
            entries=[(log, position, value) for (log, position), value in writes.entries.items()],
            documents=documents,
            release=writes.release,
            purge=writes.purge,
        )

    def _send(self, commit: Commit) -> Receipt | None:
        """Encrypt the commit if the store is encrypted, and send it. A user's first one stores their key."""
        is_new_user = not (self.records.tick or self._cipher)
        new_key = self._settings.new_data_key(self._user) if is_new_user else None
        if new_key is None:
            if self._cipher:
                self._cipher.encrypt(commit)
            return self._store.commit(self._user, commit)
        cipher = UserCipher(self._user, new_key.cipher)
        cipher.encrypt(commit)
        commit.documents.append((STATE, DATA_KEY, new_key.wrapped))
        receipt = self._store.commit(self._user, commit)
        if receipt is not None:
            self._cipher = cipher
            self.records.revisions[DATA_KEY] = receipt.revision
        return receipt

    def _cache_committed(self, writes: Writes, encoded: dict[str, bytes], receipt: Receipt) -> None:
        self.epoch = receipt.epoch
        if not self.revision and receipt.revision > 1:
            self.clear()  # with nothing read yet, a later erasure could not be told from this state
            self.read()
        for key, value in encoded.items():
            self.records.apply(key, value, receipt.revision, writes.records[key])
        for conversation, sized in writes.appended.items():
            self.messages.add_committed(conversation, self.records.conversation(conversation), sized)
        if writes.purge:
            self.messages.drop_rewritten(self.records)
        if receipt.revision == self.revision + 1:  # last, so that an interrupt above leads to a new read
            self.revision = receipt.revision

    def _load_data_key(self, changed: list[Document]) -> None:
        """Take the user's data key from among the changed records, if it is one of them."""
        document = next((document for document in changed if document.key == DATA_KEY), None)
        if document is None:
            if not self._cipher:
                check_needs_no_key(self._settings)
            return
        if not document.value:
            raise StoreError(
                "This user's records are being encrypted. Wait for `galpi encrypt`, or run it again."
            )
        if not self._cipher:
            self._cipher = UserCipher(self._user, self._settings.unwrap(self._user, document.value))
        self.records.revisions[DATA_KEY] = document.revision
