"""This process's copy of one user's data, and the reads and commits that keep it level with the store."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import msgspec

from galpi.errors import StoreError
from galpi.session import partial_reads
from galpi.session.checkpoints.records import Checkpoint
from galpi.session.damage import DamageLog
from galpi.session.message_cache import MessageCaches
from galpi.session.record_cache import REMOVED, Part, RecordCache
from galpi.session.records import CACHES, DATA_KEY, PER_CONVERSATION, STATE, Record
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
        self._start = 0  # the revision of the checkpoint that it began from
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
        The records of the conversation in `focus` come along, even if it is settled.
        """
        limit = None if self.revision else partial_reads.MANY_RECORDS
        wanted = (
            list(filter(self.records.lacks, partial_reads.keys_of(focus)))
            if focus and self.records.part
            else []
        )
        all_scans = [*scans, *partial_reads.scans_for(wanted), Scan(STATE, since=self.revision, limit=limit)]
        snapshot = self._store.read(self._user, slices, all_scans, claim)
        if len(snapshot.documents[-1]) == limit:
            self._start_from_checkpoint()
            return self.read(slices, scans, claim, keep_damaged=keep_damaged, focus=focus)
        if self.revision and (snapshot.epoch != self.epoch or snapshot.revision < self.revision):
            self.clear()  # erased, or restored from a backup
            return self.read(slices, scans, claim, keep_damaged=keep_damaged, focus=focus)
        if snapshot.documents[-1]:
            self._load_data_key(snapshot.documents[-1])
        damage_before = self.damage.count
        self._sealer.open(snapshot, slices, all_scans)
        for key, value, revision in snapshot.documents.pop():
            self.records.apply(key, value, revision)
        if wanted and self.records.part:
            self._add_records(snapshot.documents[len(scans) :])
            self.records.part.keys.update(wanted)
            del snapshot.documents[len(scans) :]
        if self.damage.count != damage_before and not keep_damaged:
            leave_out_damaged(snapshot)
        self.epoch = snapshot.epoch
        self.revision = snapshot.revision
        self.loaded = True
        return snapshot

    def stored_checkpoint(self) -> Checkpoint | None:
        """The latest checkpoint, if it is of use. If it is not, no conversation stays settled."""
        checkpoint = self.records.record(Checkpoint, "")
        if checkpoint and checkpoint.epoch == self.epoch:
            return checkpoint
        self.records.activate_all()
        return None

    def activate_backlog(self, job: str, basis: str) -> None:
        """Activate the conversations in which a job may have work, going by the checkpoint's mark for it."""
        checkpoint = self.stored_checkpoint() if self.records.has_settled else None
        mark = checkpoint.marks.get(job) if checkpoint else None
        if mark is None or mark.basis != basis:
            self.records.activate_all()
            return
        keys = self._read_records([Scan(STATE, since=mark.revision)]) if mark.revision < self._start else []
        parts = (key.partition("/") for key in keys)
        self.records.activate([*mark.left, *(id for kind, _, id in parts if kind in PER_CONVERSATION)])

    def _start_from_checkpoint(self) -> None:
        """Read the records of the user as a whole, and go back to the revision of their checkpoint."""
        scans = partial_reads.user_scans()
        snapshot = self._store.read(self._user, (), scans)
        if not snapshot.revision:  # just erased
            return
        self._load_data_key(list(chain.from_iterable(snapshot.documents)))
        self._sealer.open(snapshot, (), scans)
        replica = weakref.proxy(self)
        self.slots = CacheSlots()  # one that was filled before this would never learn of what is settled
        try:
            for key, value, revision in chain.from_iterable(snapshot.documents):
                self.records.apply(key, value, revision)
            self.epoch = snapshot.epoch
            self.revision = snapshot.revision
            self.records.part = Part(lambda scans: replica._read_records(scans))
            self.records.has_settled = True
            if checkpoint := self.stored_checkpoint():
                self.revision = checkpoint.revision
                self._start = checkpoint.revision
                self.records.activate(checkpoint.active)
        except BaseException:
            self.clear()
            raise

    def _read_records(self, scans: list[Scan]) -> list[str]:
        """Cache what the scans find of the records that were left out. Returns all keys found."""
        if not self._sealer.cipher:  # the records may have been encrypted since the last read
            scans = [*scans, *partial_reads.scans_for([DATA_KEY])]
        snapshot = self._store.read(self._user, (), scans)
        if snapshot.epoch != self.epoch:
            return []  # the user was erased, which the next read or commit finds out
        if not self._sealer.cipher and snapshot.documents[-1]:
            self._load_data_key(snapshot.documents[-1])
        self._sealer.open(snapshot, (), scans)
        self._add_records(snapshot.documents)
        return [document.key for document in chain.from_iterable(snapshot.documents)]

    def _add_records(self, documents: list[list[Document]]) -> None:
        """Those that were read already stay as they are, so that they are all of one moment."""
        for key, value, revision in chain.from_iterable(documents):
            if self.records.lacks(key):
                self.records.apply(key, value, revision, settled=revision <= self.revision)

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
            self.records.read(writes.checked_keys())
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
            drop_spaces=[*writes.drop_spaces, CACHES] if writes.purge else writes.drop_spaces,
            entries=[(log, position, value) for (log, position), value in writes.entries.items()],
            documents=documents,
            release=writes.release,
            purge=writes.purge,
            durable=writes.purge or not writes.is_redoable,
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
