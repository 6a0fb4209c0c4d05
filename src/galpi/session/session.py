"""One user's records: read through a cache that follows the store, and changed by checked commits."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from operator import attrgetter
from typing import Literal, Protocol, Self, TypeVar, cast

import msgspec
from msgspec import Struct, field

from galpi.errors import BusyError, StoreError
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.privacy.encryption import Cipher
from galpi.session.encryption import seal, unseal
from galpi.session.log import MessageLog
from galpi.session.message_cache import MessageCache
from galpi.session.record_cache import REMOVED, RecordCache
from galpi.session.records import DATA_KEY, STATE, Account, ConversationRecord, Perishable, Record
from galpi.session.settings import StoreSettings
from galpi.session.slots import CacheSlots
from galpi.stores.contract import Claim, Commit, Document, Scan, Slice, Snapshot, Store

T = TypeVar("T")
R = TypeVar("R", bound=Record)

RETRY_SECONDS = 60
_BYTES_PER_SESSION = 6_000
_NO_CONVERSATION, _NO_ACCOUNT = ConversationRecord(), Account()
_nbytes = attrgetter("nbytes")
_encode = msgspec.json.Encoder().encode


class CacheSlot(Protocol):
    @property
    def nbytes(self) -> int: ...


A = TypeVar("A", bound=CacheSlot)


Cause = Literal["deleted", "edited", "muted", "expired", "erased"]


class Removal(Struct, frozen=True):
    """Content that is going. All that was derived from it must go in the same commit."""

    conversation: str
    cause: Cause
    positions: frozenset[int] | None = None  # None: the whole conversation

    def covers(self, position: int) -> bool:
        return self.positions is None or position in self.positions


class Transaction:
    """It applies only if no record that it watches or writes has changed since the plan began."""

    def __init__(self, session: "UserSession") -> None:
        self.session = session
        self.records: dict[str, Record | None] = {}
        self.watched: set[str] = set()
        self.entries: dict[tuple[str, int], bytes | None] = {}
        self.documents: dict[tuple[str, str], bytes | None] = {}
        self.drop_logs: list[str] = []
        self.drop_spaces: list[str] = []
        self.appended: dict[str, list[tuple[Message, int]]] = {}  # with their sizes, for the cache
        self.release: Claim | None = None
        self.purge = False

    def get(self, kind: type[R], id: str) -> R | None:
        """The record as this change would leave it. Watches it."""
        self.watched.add(key := f"{kind.KIND}/{id}")
        return (
            cast("R | None", self.records[key]) if key in self.records else self.session.table(kind).get(id)
        )

    def put(self, id: str, record: R) -> R:
        self.records[f"{record.KIND}/{id}"] = record
        return record

    def remove(self, kind: type[Record], id: str) -> None:
        self.records[f"{kind.KIND}/{id}"] = None

    def edit(self, kind: type[R], id: str) -> R:
        """A copy of the record, or a new one, which is written as it stands when the plan returns."""
        if (record := self.records.get(f"{kind.KIND}/{id}")) is not None:
            return cast(R, record)
        return self.put(id, copy(self.get(kind, id) or kind()))

    def conversation(self, conversation: str) -> ConversationRecord:
        return self.edit(ConversationRecord, conversation)

    def exclusive(self) -> None:
        """Conflict with every other exclusive change of this user, and with no turn.

        Whatever removes content is exclusive, and so must be whatever stores something derived from
        content. Then neither can miss the other.
        """
        self.edit(Account, "")

    def announce(self, removal: Removal) -> None:
        self.exclusive()
        self.purge = True
        for hook in self.session.common.removal_hooks:
            hook(self, removal)


class Common(Struct):
    """What all sessions of one store share."""

    store: Store
    settings: StoreSettings
    tokenizer: Tokenizer
    on_use: Callable[["UserSession"], None]
    sweep: Callable[["UserSession"], None]  # deletes what has expired
    removal_hooks: list[Callable[[Transaction, Removal], None]] = field(default_factory=list)
    perishable: list[type[Perishable]] = field(default_factory=list)


class UserSession:
    """Use it inside `with session:`, which is its lock, and never hold that across a model call."""

    def __init__(self, user: str, common: Common) -> None:
        self.user = user
        self.common = common
        self.store = common.store
        self.settings = common.settings
        self.tokenizer = common.tokenizer
        self.counted_bytes = 0  # as the shelf last saw it
        self._lock = threading.RLock()
        self._sweeps = True
        self.forget()

    def __enter__(self) -> Self:
        self._lock.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.common.on_use(self)
        finally:
            self._lock.release()

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """For a slow call. Other threads change the cache meanwhile, so look at it afresh afterwards."""
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()

    def forget(self) -> None:
        """Drop all that is cached."""
        self.epoch, self.revision, self.loaded = "", 0, False
        self.state = RecordCache()
        self._tails: dict[str, MessageCache] = {}
        self.cipher: Cipher | None = None
        self._slots = CacheSlots()

    def erase(self) -> None:
        self.common.store.erase(self.user)
        self.forget()

    @property
    def nbytes(self) -> int:
        caches = (self.state, *self._tails.values(), *self._slots.values())
        return _BYTES_PER_SESSION + int(sum(map(_nbytes, caches)))

    @property
    def log(self) -> MessageLog:
        # Not kept: with a cycle between the two, an evicted session would wait for the garbage collector.
        return MessageLog(self, self._tails)

    @property
    def tick(self) -> int:
        """A counter that grows whenever a cached record changes."""
        return self.state.tick

    def ever_stored(self, kind: type[Record], id: str) -> bool:
        """Whether the record exists, or did and was removed."""
        return self.state.tick_of(f"{kind.KIND}/{id}") > 0

    @property
    def account(self) -> Account:
        return self.state.table(Account).get("", _NO_ACCOUNT)

    def table(self, kind: type[R]) -> dict[str, R]:
        """All records of a kind, by id, as of the latest read."""
        return self.state.table(kind)

    def conversation(self, conversation: str) -> ConversationRecord:
        return self.state.table(ConversationRecord).get(conversation, _NO_CONVERSATION)

    def slot(self, kind: type[A]) -> A:
        """A cache of the caller's own. It counts towards the cache's bound and goes when the user does."""
        return self._slots.of(kind)

    def refresh(self, conversation: str | None = None, claim: Claim | None = None, *scans: Scan) -> Snapshot:
        """Catch up with other processes, on one conversation's messages too, and delete what has expired."""
        slices = [self.log.catch_up_slice(conversation)] if conversation else []
        seen = self.read(slices, scans, claim)
        if conversation:
            self.log.catch_up(conversation, slices[0], seen.entries[0])
        if self._sweeps:
            self.common.sweep(self)
        return seen

    def ensure_loaded(self) -> None:
        """Refresh, unless the session has read the store before."""
        if not self.loaded:
            self.refresh()

    @contextmanager
    def unswept(self) -> Iterator[None]:
        """For the sweep's own reads."""
        self._sweeps = False
        try:
            yield
        finally:
            self._sweeps = True

    def read(
        self, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        """Decrypted values, in one round trip. The records are brought up to the same moment."""
        asked = [*scans, Scan(STATE, since=self.revision)]
        seen = self.common.store.read(self.user, slices, asked, claim)
        if self.revision and (seen.epoch != self.epoch or seen.revision < self.revision):
            self.forget()  # erased, or restored from a backup
            return self.read(slices, scans, claim)
        if seen.documents[-1]:
            self._find_key(seen.documents[-1])
        if self.cipher:
            unseal(seen, slices, asked, self.user, self.cipher)
        for key, value, revision in seen.documents.pop():
            if revision > self.state.revisions.get(key, 0):
                self.state.learn(key, value, revision)
        self.epoch, self.revision, self.loaded = seen.epoch, seen.revision, True
        return seen

    def update(self, plan: Callable[[Transaction], T], *, current: bool = False) -> T:
        """Commit what the plan changes, planning again if another writer came first.

        With `current`, the first plan is made from the cache as it is, which saves a round trip.
        """
        deadline, pause = time.monotonic() + RETRY_SECONDS, 0.0005
        while True:
            if not (current and self.loaded):
                self.refresh()
            state, tick, epoch = self.state, self.state.tick, self.epoch
            result = plan(transaction := Transaction(self))
            keys = transaction.watched.union(transaction.records)
            steady = state is self.state and (
                tick == state.tick or all(state.tick_of(k) <= tick for k in keys)
            )
            if steady and epoch == self.epoch and self._commit(transaction, keys):
                return result
            if time.monotonic() > deadline:
                raise BusyError(
                    f"Other writers kept changing this user's records for {RETRY_SECONDS} seconds."
                )
            time.sleep(random.uniform(0, pause))
            current, pause = False, min(pause * 2, 0.05)

    def _commit(self, transaction: Transaction, keys: set[str]) -> bool:
        if not (
            transaction.records
            or transaction.entries
            or transaction.documents
            or transaction.drop_logs
            or transaction.drop_spaces
        ):
            return True
        written = {
            key: REMOVED if record is None else _encode(record) for key, record in transaction.records.items()
        }
        commit = Commit(
            self.epoch,
            [(STATE, key, self.state.revisions.get(key, 0)) for key in (*keys, DATA_KEY)],
            transaction.drop_logs,
            transaction.drop_spaces,
            [(*where, value) for where, value in transaction.entries.items()],
            [(*where, value) for where, value in transaction.documents.items()],
            transaction.release,
            transaction.purge,
        )
        commit.documents += [(STATE, key, value) for key, value in written.items()]
        new_key = None if self.state.tick or self.cipher else self.common.settings.new_data_key(self.user)
        if cipher := new_key[0] if new_key else self.cipher:
            seal(commit, self.user, cipher)
        if new_key:
            commit.documents.append((STATE, DATA_KEY, new_key[1]))
        receipt = self.common.store.commit(self.user, commit)
        if receipt is None:
            return False
        if new_key:
            self.cipher, self.state.revisions[DATA_KEY] = cipher, receipt.revision
        self.epoch = receipt.epoch
        if not self.revision and receipt.revision > 1:
            self.forget()  # with nothing read yet, a later erasure could not be told from this state
            self.read()
        for key, value in written.items():
            if receipt.revision > self.state.revisions.get(key, 0):
                self.state.learn(key, value, receipt.revision, transaction.records[key])
        for conversation, sized in transaction.appended.items():
            self.log.appended(conversation, sized)
        if transaction.purge:
            self.log.drop_rewritten()
        if receipt.revision == self.revision + 1:  # last, so that an interrupt above leads to a new read
            self.revision = receipt.revision
        return True

    def _find_key(self, documents: list[Document]) -> None:
        settings = self.common.settings
        if found := next((document for document in documents if document.key == DATA_KEY), None):
            if not found.value:
                raise StoreError(
                    "This user's records are being encrypted. Wait for `galpi encrypt`, or run it again."
                )
            self.cipher = self.cipher or settings.unwrap(self.user, found.value)
            self.state.revisions[DATA_KEY] = found.revision
        elif not self.cipher and settings.current.key_proof and not settings.reload().encrypting:
            settings.check_key()
            raise StoreError("The store is encrypted, but this user's records have no data key.")
