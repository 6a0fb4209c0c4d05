"""This process's copy of one user's data, and the reads and commits that keep it level with the store."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

import msgspec

from galpi.errors import StoreError
from galpi.session import partial_reads
from galpi.session.damage import DamageLog
from galpi.session.message_cache import MessageCaches
from galpi.session.record_cache import REMOVED, Part, RecordCache
from galpi.session.records import DATA_KEY, STATE, Record
from galpi.session.sealing import Sealer, check_needs_no_key, leave_out_damaged
from galpi.session.settings import StoreSettings
from galpi.session.slots import CacheSlots
from galpi.session.writes import Writes
from galpi.stores.contract import Claim, Commit, Document, Receipt, Scan, Slice, Snapshot, Store

_encode = msgspec.json.Encoder().encode

StandIn = Callable[["Replica", type[Record], str], Record | None]  # for the damaged record with that id


class Replica:
    """All that is cached of a user. It is dropped as a whole when the user turns out to have been erased.

    It has no lock and never retries: `UserSession` adds both.
    """

    def __init__(self, user: str, store: Store, settings: StoreSettings, stand_in: StandIn) -> None:
        self._user = user
        self._store = store
        self._settings = settings
        self._stand_in = stand_in
        self.damage = DamageLog(user)
        self.clear()

    def clear(self) -> None:
        """Drop all that is cached."""
        self.epoch = ""  # names the user's partition; after an erasure there is a new one
        self.revision = 0  # every commit up to this one is in `records`
        self.loaded = False
        self.records = RecordCache(self.damage, partial(self._stand_in, weakref.proxy(self)))
        self.messages = MessageCaches()
        self.slots = CacheSlots()
        self._sealer = Sealer(self._user, self.damage.note)

    @property
    def nbytes(self) -> int:
        slot_bytes = sum([slot.nbytes for slot in self.slots.values()])
        return int(self.records.nbytes + self.messages.nbytes + slot_bytes)

    def read(
        self,
        slices: Sequence[Slice] = (),
        scans: Sequence[Scan] = (),
        claim: Claim | None = None,
        *,
        keep_damaged: bool = False,
        focus: str | None = None,
    ) -> Snapshot:
        """Read and open values. The same round trip fetches the records that have changed.

        Damaged values are left out. With `keep_damaged` they are empty, for a reader that counts a page.
        A first read may leave the records of all conversations but `focus` for later.
        """
        limit = partial_reads.MANY_RECORDS if focus and not self.loaded else None
        all_scans = [*scans, Scan(STATE, since=self.revision, limit=limit)]
        snapshot = self._store.read(self._user, slices, all_scans, claim)
        if focus and len(snapshot.documents[-1]) == limit:
            snapshot = self._read_part(focus, slices, scans, claim)
        if self.revision and (snapshot.epoch != self.epoch or snapshot.revision < self.revision):
            self.clear()  # erased, or restored from a backup
            return self.read(slices, scans, claim, keep_damaged=keep_damaged)
        if snapshot.documents[-1]:
            self._load_data_key(snapshot.documents[-1])
        damage_before = self.damage.count
        self._sealer.open(snapshot, slices, all_scans)
        for key, value, revision in snapshot.documents.pop():
            self.records.apply(key, value, revision)
        if self.damage.count != damage_before and not keep_damaged:
            leave_out_damaged(snapshot)
        self.epoch = snapshot.epoch
        self.revision = snapshot.revision
        self.loaded = True
        return snapshot

    def _read_part(
        self, conversation: str, slices: Sequence[Slice], scans: Sequence[Scan], claim: Claim | None
    ) -> Snapshot:
        """A snapshot whose last list has the records of the user, and of this one conversation."""
        keys = partial_reads.keys_of(conversation)
        state_scans = [*partial_reads.user_scans(), *partial_reads.scans_for(keys)]
        snapshot = self._store.read(self._user, slices, [*scans, *state_scans], claim)
        snapshot.documents[len(scans) :] = [list(chain.from_iterable(snapshot.documents[len(scans) :]))]
        replica = weakref.proxy(self)
        self.records.part = Part(set(keys), lambda: replica._add_records(partial_reads.conversation_scans()))
        return snapshot

    def read_records(self, keys: Iterable[str]) -> None:
        """Read those of these records that the cache lacks, in one round trip."""
        lacking = [key for key in keys if self.records.lacks(key)]
        if lacking and self.records.part:
            self._add_records(partial_reads.scans_for(lacking))
            self.records.part.keys.update(lacking)

    def _add_records(self, scans: list[Scan]) -> None:
        """Cache the records that were left out. Those that were read already stay as they are."""
        snapshot = self._store.read(self._user, (), scans)
        if snapshot.epoch != self.epoch:
            return  # the user was erased, which the next read or commit finds out
        self._sealer.open(snapshot, (), scans)
        for key, value, revision in chain.from_iterable(snapshot.documents):
            if self.records.lacks(key):
                self.records.apply(key, value, revision)

    def peek(self, slices: Sequence[Slice], scans: Sequence[Scan] = ()) -> Snapshot:
        """Read and open values, and leave the records as they are. Damaged values are empty."""
        snapshot = self._store.read(self._user, slices, scans)
        self._sealer.open(snapshot, slices, scans)
        return snapshot

    def commit(self, writes: Writes) -> bool:
        """Seal, commit and cache the writes. False if a checked record has changed in the store."""
        if writes.is_empty():
            return True
        if self.records.part and any(map(self.records.lacks, writes.checked_keys())):
            self.records.complete()
            return False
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
        """Seal the commit and send it. In an encrypted store, a user's first one stores their key."""
        is_new_user = not (self.records.tick or self._sealer.cipher)
        new_key = self._settings.new_data_key(self._user) if is_new_user else None
        if new_key is None:
            self._sealer.seal(commit)
            return self._store.commit(self._user, commit)
        sealer = Sealer(self._user, self.damage.note, new_key.cipher)
        sealer.seal(commit)
        commit.documents.append((STATE, DATA_KEY, new_key.wrapped))
        receipt = self._store.commit(self._user, commit)
        if receipt is not None:
            self._sealer = sealer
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
            if not self._sealer.cipher:
                check_needs_no_key(self._settings)
            return
        if not document.value:
            raise StoreError(
                "This user's records are being encrypted. Wait for `galpi encrypt`, or run it again."
            )
        if not self._sealer.cipher:
            self._sealer.cipher = self._settings.unwrap(self._user, document.value)
        self.records.revisions[DATA_KEY] = document.revision
