"""A user's session and its transactions: how every other layer reads and changes what is stored."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Literal, Protocol, Self, TypeVar, cast

from msgspec import Struct, field
from msgspec.structs import replace

from galpi.errors import BusyError
from galpi.messages.tokenizer import Tokenizer
from galpi.session import partial_reads
from galpi.session.checkpoints.records import Checkpoint
from galpi.session.damage import Address
from galpi.session.erased_users import InheritedRefusal
from galpi.session.media_log import WholeMessageLog
from galpi.session.migrations import Migration, migrate
from galpi.session.records import (
    STATE,
    Account,
    ConversationRecord,
    Perishable,
    Record,
    messages_log,
    record_key,
)
from galpi.session.replica import Replica, StandIn
from galpi.session.sealing import leave_out_damaged
from galpi.session.settings import StoreSettings
from galpi.session.writes import Writes
from galpi.stores.contract import Claim, Scan, Slice, Snapshot, Store

RETRY_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.0005
_LONGEST_PAUSE_SECONDS = 0.05
_BYTES_PER_SESSION = 6_000
_NO_ACCOUNT = Account()


class CacheSlot(Protocol):
    """A cache that `UserSession.slot` can hold. It is made without arguments, and knows its size."""

    @property
    def nbytes(self) -> int: ...


T = TypeVar("T")
R = TypeVar("R", bound=Record)
S = TypeVar("S", bound=CacheSlot)
Cause = Literal["deleted", "edited", "muted", "expired", "erased"]


class Removal(Struct, frozen=True):
    """Content that is going. All that was derived from it must go in the same commit."""

    conversation: str
    cause: Cause
    positions: frozenset[int] | None = None  # None: the whole conversation
    unmuted: bool = False  # with "edited": the text is as it was, and may be derived from again

    def covers(self, position: int) -> bool:
        return self.positions is None or position in self.positions


class SessionHooks(Struct):
    """What the layers above have registered with all sessions of one store."""

    on_unlock: Callable[["UserSession"], None]  # counts the session's size towards the cache's bound
    on_refresh: Callable[["UserSession"], None]  # deletes what has expired
    stand_in: StandIn
    # Each removes what it derived from the content that is going.
    on_removal: list[Callable[["Transaction", Removal], None]] = field(default_factory=list)
    # The same, once for all of a transaction's removals: for data that many conversations share.
    after_all_removals: list[Callable[["Transaction", Sequence[Removal]], None]] = field(default_factory=list)
    perishable_kinds: list[type[Perishable]] = field(default_factory=list)  # for `Retention.facts`
    migrations: list[Migration] = field(default_factory=list)  # in the order in which they run


class UserSession:
    """One user's data: read through caches that follow the store, and changed by checked commits.

    Use it inside `with session:`, which is its lock, and never hold that across a model call.
    """

    def __init__(
        self, user: str, store: Store, settings: StoreSettings, tokenizer: Tokenizer, hooks: SessionHooks
    ) -> None:
        self.user = user
        self.store = store
        self.settings = settings
        self.tokenizer = tokenizer
        self.hooks = hooks
        self._replica = Replica(user, store, settings, hooks.stand_in)
        self.damage = self._replica.damage
        self._lock = threading.RLock()
        self._expiry_paused = False

    # The lock

    def __enter__(self) -> Self:
        self._lock.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.hooks.on_unlock(self)
        finally:
            self._lock.release()

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let go of the lock for a slow call. Other threads change the caches meanwhile, so look again."""
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()

    # What is cached, as of the latest read or commit

    def table(self, kind: type[R]) -> dict[str, R]:
        """All records of a kind, by id."""
        return self._replica.records.table(kind)

    def record(self, kind: type[R], id: str) -> R | None:
        """One record. Unlike `table`, it does not make a cold process read those of all conversations."""
        return self._replica.records.record(kind, id)

    def read_records(self, ids: Iterable[str], *kinds: type[Record]) -> None:
        """Read together the records that `record` would otherwise read one by one."""
        self._replica.records.read(record_key(kind, id) for id in ids for kind in kinds)

    def read_conversations(self, conversations: Iterable[str]) -> None:
        """The same for all of the records of these conversations."""
        self._replica.records.read(key for id in conversations for key in partial_reads.keys_of(id))

    def read_all_records(self) -> None:
        """For a job that is about to ask for a `table`. Call it unlocked, so that turns can come between."""
        while True:
            with self:
                if not self._replica.records.read_slice():
                    return
            time.sleep(_FIRST_PAUSE_SECONDS)

    def conversation(self, conversation: str) -> ConversationRecord:
        """The conversation's record, or an empty one."""
        return self._replica.records.conversation(conversation)

    @property
    def account(self) -> Account:
        """The user's record. Until they decide anew, a refusal of consent outlives their erasure."""
        account = self.table(Account).get("", _NO_ACCOUNT)
        is_undecided = account.consent is None and not account.consent_cleared
        if is_undecided and self.slot(InheritedRefusal).holds(self.store, self.user, self.epoch):
            return replace(account, consent=False)
        return account

    def ever_stored(self, kind: type[Record], id: str) -> bool:
        """Whether the record exists, or did and was removed."""
        self.record(kind, id)
        return record_key(kind, id) in self._replica.records.revisions

    @property
    def log(self) -> WholeMessageLog:
        """The user's messages."""
        return WholeMessageLog(self._replica, self.tokenizer)

    def slot(self, kind: type[S]) -> S:
        """A cache of the caller's own. It counts towards the cache's bound and goes when the user does."""
        return self._replica.slots.of(kind)

    @property
    def epoch(self) -> str:
        """Changes when the user is erased."""
        return self._replica.epoch

    @property
    def revision(self) -> int:
        """The number of the commit that the records are current with. 0 if nothing is stored."""
        return self._replica.revision

    @property
    def tick(self) -> int:
        """A counter that grows whenever a cached record changes."""
        return self._replica.records.tick

    def changed_since(self, tick: int, kind: type[Record]) -> list[str]:
        """The ids of the records written or removed since that tick. Caches ask through a `ChangeFeed`."""
        return self._replica.records.changed_since(tick, kind)

    def revisions_since(self, tick: int) -> dict[str, int]:
        """The same for records of every kind: their revisions, by key."""
        return self._replica.records.revisions_since(tick)

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_SESSION + self._replica.nbytes

    # Active and settled conversations: see `galpi.session.checkpoints`

    @property
    def is_partial(self) -> bool:
        """Whether some conversations are settled. Then the user has many."""
        return self._replica.records.has_settled

    def stored_checkpoint(self) -> Checkpoint | None:
        return self._replica.stored_checkpoint()

    def checkpoint(self) -> Checkpoint | None:
        """What stands for the settled conversations. None if all are active."""
        return self.stored_checkpoint() if self.is_partial else None

    def active_conversations(self) -> dict[str, ConversationRecord]:
        """Their records. The last few to be written to are among them."""
        return {id: self.conversation(id) for id in reversed(self.changed_since(0, ConversationRecord))}

    def is_active(self, conversation: str) -> bool:
        return self._replica.records.is_active(conversation)

    def activate(self, conversations: Iterable[str]) -> None:
        self._replica.records.activate(conversations)

    def activate_backlog(self, job: str, basis: str) -> None:
        """Activate all conversations in which the job may have work."""
        self._replica.activate_backlog(job, basis)

    def activate_all(self) -> None:
        self._replica.records.activate_all()

    # Reading the store

    def read(
        self, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        """Undamaged values, in one round trip. The records are brought up to the same moment."""
        return self._replica.read(slices, scans, claim)

    def refresh(self, conversation: str | None = None, claim: Claim | None = None, *scans: Scan) -> Snapshot:
        """Catch up with other processes, on one conversation's messages too, and delete what has expired."""
        slices = [self.log.catch_up_slice(conversation)] if conversation else []
        snapshot = self._replica.read(slices, scans, claim, keep_damaged=True, focus=conversation)
        if part := self._replica.records.part:
            part.misses = 0
        if conversation:
            self.log.catch_up(conversation, slices[0], snapshot.entries[0])
        if self.damage.count:
            leave_out_damaged(snapshot)
        if not self._expiry_paused:
            migrate(self)
            self.hooks.on_refresh(self)
        return snapshot

    def ensure_loaded(self) -> None:
        """Refresh, unless the session has read the store before."""
        if not self._replica.loaded:
            self.refresh()

    @contextmanager
    def expiry_paused(self) -> Iterator[None]:
        """Keep `refresh` from migrating and from expiring anything, so that those can read and commit."""
        self._expiry_paused = True
        try:
            yield
        finally:
            self._expiry_paused = False

    # Writing

    def update(self, plan: Callable[["Transaction"], T], *, current: bool = False) -> T:
        """Commit what the plan changes, planning again if another writer came first.

        With `current`, the first plan is made from the cache as it is, which saves a round trip.
        """
        replica = self._replica
        deadline = time.monotonic() + RETRY_SECONDS
        pause = _FIRST_PAUSE_SECONDS
        while True:
            if not (current and replica.loaded):
                self.refresh()
            records = replica.records
            tick = records.tick
            epoch = replica.epoch

            transaction = Transaction(self)
            result = plan(transaction)
            if transaction.removals:
                self._finish_removals(transaction)

            # The plan's own reads may have brought in other writers' changes, or news of an erasure.
            erased = replica.records is not records or replica.epoch != epoch
            outdated = erased or records.any_changed_since(tick, transaction.checked_keys())
            if not outdated and replica.commit(transaction):
                return result
            if time.monotonic() > deadline:
                raise BusyError(
                    f"Other writers kept changing this user's records for {RETRY_SECONDS} seconds."
                )
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
            current = False

    def _finish_removals(self, transaction: "Transaction") -> None:
        """Run the last hooks. What is derived and damaged may hold the removed text, so it goes too."""
        with self.damage.watching() as damaged:
            for hook in self.hooks.after_all_removals:
                hook(transaction, transaction.removals)
        transaction.discard(damaged | transaction.damaged)
        for key in self._replica.records.damaged_without_stand_in():
            transaction.records.setdefault(key, None)

    def replace_if_damaged(self, transaction: "Transaction", key: str) -> None:
        """Store what stands in for the record with this key, or remove it if nothing does."""
        damaged = self._replica.records.damaged
        if key in damaged:
            transaction.records.setdefault(key, damaged[key])

    def erase(self) -> None:
        """Delete all that is stored and cached of the user."""
        self.store.erase(self.user)
        self._replica.clear()


class Transaction(Writes):
    """One commit in the making. It applies only if no record that it read or wrote has changed meanwhile."""

    def __init__(self, session: UserSession) -> None:
        super().__init__()
        self.session = session
        self.removals: list[Removal] = []  # those announced so far
        self.damaged: set[Address] = set()  # what the removal hooks came upon

    def get(self, kind: type[R], id: str) -> R | None:
        """The record as this transaction would leave it. The commit is checked against it."""
        key = record_key(kind, id)
        self.watched.add(key)
        if key in self.records:
            return cast("R | None", self.records[key])
        return self.session.record(kind, id)

    def put(self, id: str, record: R) -> R:
        self.records[record_key(type(record), id)] = record
        return record

    def remove(self, kind: type[Record], id: str) -> None:
        self.records[record_key(kind, id)] = None

    def removes(self, kind: type[Record], id: str) -> bool:
        """Whether this transaction removes the record."""
        key = record_key(kind, id)
        return key in self.records and self.records[key] is None

    def edit(self, kind: type[R], id: str) -> R:
        """A copy of the record, or a new one, which is written as it stands when the plan returns."""
        record = self.records.get(record_key(kind, id))
        if record is not None:
            return cast(R, record)
        return self.put(id, copy(self.get(kind, id) or kind()))

    def conversation(self, conversation: str) -> ConversationRecord:
        """The conversation's record, to edit."""
        return self.edit(ConversationRecord, conversation)

    def exclusive(self) -> None:
        """Conflict with every other exclusive transaction of this user, and with no turn.

        Whatever removes content is exclusive, and so must be whatever stores something derived from
        content. Then neither can miss the other.
        """
        self.edit(Account, "")

    def announce(self, removal: Removal) -> None:
        """Have each layer remove, in this transaction, what it derived from the content."""
        self.exclusive()
        self.purge = True
        self.removals.append(removal)
        with self.session.damage.watching() as damaged:
            for hook in self.session.hooks.on_removal:
                hook(self, removal)
        self.damaged |= damaged

    def discard(self, damaged: Iterable[Address]) -> None:
        """Delete these values, unless they are written anew. Messages and records take more, and stay."""
        for name, key in damaged:
            if name == STATE or name.startswith(messages_log("")):
                continue
            self.purge = True
            if isinstance(key, int):
                self.entries.setdefault((name, key), None)
            else:
                self.documents.setdefault((name, key), None)
