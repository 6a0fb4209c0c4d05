"""A process's copy of one user's `Record`s."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from galpi.errors import StoreError
from galpi.session import partial_reads
from galpi.session.damage import Address, DamageLog
from galpi.session.records import PER_CONVERSATION, STATE, ConversationRecord, Record, record_key
from galpi.stores.contract import Scan

T = TypeVar("T")
R = TypeVar("R", bound=Record)

REMOVED = b"null"  # a removed record stays as this, so that other processes notice
_BYTES_PER_RECORD = 700  # in memory, beyond twice its JSON
_NO_CONVERSATION = ConversationRecord()


@cache
def _decoder(kind: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def decoded(value: bytes, kind: type[T]) -> T:
    """Decode stored JSON. Raises `StoreError` if it is damaged."""
    try:
        return _decoder(kind).decode(value)  # type: ignore[arg-type, no-any-return]
    except ValueError as error:
        raise StoreError(f"A stored {kind.__name__.strip('_')} is damaged: {error}.") from error


def decoded_or_none(value: bytes, kind: type[T]) -> T | None:
    """Decode stored JSON. None if it is damaged."""
    try:
        return decoded(value, kind)
    except StoreError:
        return None


class Part(Struct):
    """What a cache knows that holds the records of only some conversations."""

    read: Callable[[list[Scan]], list[str]]  # caches what the scans find, and returns its keys
    unread: list[Scan] = field(default_factory=partial_reads.conversation_scans)
    keys: set[str] = field(default_factory=set)  # those that were read, and so do not exist unless cached
    misses: int = 0  # since the session was last refreshed


class RecordCache:
    """The records by kind and id, decoded at first use, and the order in which they changed."""

    def __init__(self, damage: DamageLog, stand_in: Callable[[type[Record], str], Record | None]) -> None:
        self._damage = damage
        self._stand_in = stand_in
        self.damaged: dict[str, Record | None] = {}  # by key: what stands in for each that did not decode
        self.revisions: dict[str, int] = {}  # by key: the commit that last wrote it
        self.nbytes = 0
        self.part: Part | None = None  # None: it holds all of the user's records
        self.has_settled = False  # whether some are missing from `changed_since`
        self.tick = 0  # grows whenever a record changes
        self._ticks: dict[str, dict[str, int]] = {}  # by kind and id, latest last
        self._sizes: dict[str, int] = {}
        self._tables: dict[str, dict[str, Any]] = defaultdict(dict)
        self._undecoded: dict[str, dict[str, bytes]] = defaultdict(dict)

    def table(self, kind: type[R]) -> dict[str, R]:
        """All records of a kind, by id."""
        if self.part and kind.KIND in PER_CONVERSATION:
            self.complete()
        return self._decoded_table(kind)

    def record(self, kind: type[R], id: str) -> R | None:
        if self.part and self.lacks(record_key(kind, id)):
            self._read_missed(id)
        return self._decoded_table(kind).get(id)

    def lacks(self, key: str) -> bool:
        """Whether the record has yet to be read."""
        if self.part is None or key in self.part.keys or key in self.revisions:
            return False
        return key.partition("/")[0] in PER_CONVERSATION

    def read(self, keys: Iterable[str]) -> None:
        """Read those of these records that are not cached yet, in few round trips."""
        if self.part is None:
            return
        lacking = list(filter(self.lacks, set(keys)))
        for start in range(0, len(lacking), partial_reads.KEYS_PER_READ):
            batch = lacking[start : start + partial_reads.KEYS_PER_READ]
            self.part.read(partial_reads.scans_for(batch))
            self.part.keys.update(batch)

    def complete(self) -> None:
        """Read all records that are not cached yet."""
        if self.part:
            self.part.read(self.part.unread)
            self.part = None

    def read_slice(self) -> bool:
        """Read some of them. False once none are left."""
        if self.part is None:
            return False
        scan, *later = self.part.unread
        keys = self.part.read([replace(scan, limit=partial_reads.RECORDS_PER_SLICE)])
        self._decoded_table(ConversationRecord)
        if len(keys) == partial_reads.RECORDS_PER_SLICE:
            self.part.unread = [replace(scan, first=keys[-1]), *later]
        elif later:
            self.part.unread = later
        else:
            self.part = None
        return self.part is not None

    def is_active(self, conversation: str) -> bool:
        return conversation in self._ticks.get(ConversationRecord.KIND, ())

    def activate(self, conversations: Iterable[str]) -> None:
        """Have `changed_since` report these conversations, unless it already does."""
        keys = {id: record_key(ConversationRecord, id) for id in conversations if not self.is_active(id)}
        self.read(keys.values())
        for id, key in keys.items():
            if key in self.revisions:
                self._note_change(ConversationRecord.KIND, id)

    def activate_all(self) -> None:
        if self.has_settled:
            self.activate(list(self.table(ConversationRecord)))
            self.has_settled = False

    def _read_missed(self, conversation: str) -> None:
        """Whoever wants one of a conversation's records soon wants the others."""
        assert self.part
        self.part.misses += 1
        if self.part.misses > partial_reads.MOST_READ_SINGLY:
            self.complete()
        else:
            self.read(partial_reads.keys_of(conversation))

    def _decoded_table(self, kind: type[R]) -> dict[str, R]:
        table = self._tables[kind.KIND]
        if undecoded := self._undecoded[kind.KIND]:
            for id, value in undecoded.items():
                record = decoded_or_none(value, kind) or self._replace_damaged(kind, id)
                if record is None:
                    table.pop(id, None)
                else:
                    table[id] = record
            undecoded.clear()
        return table

    def distrust(self, kind: type[Record], id: str) -> None:
        """Treat the record as damaged, because what else is stored shows it to be lost or out of date."""
        self._undecoded[kind.KIND][id] = b""
        self._note_change(kind.KIND, id)

    def damaged_without_stand_in(self) -> list[str]:
        """The keys of the damaged records that were asked for, and for which nothing stands in."""
        keys = []
        for key, stand_in in self.damaged.items():
            kind, _, id = key.partition("/")
            if stand_in is None and id not in self._undecoded[kind]:
                keys.append(key)
        return keys

    def _replace_damaged(self, kind: type[Record], id: str) -> Record | None:
        key = record_key(kind, id)
        self._damage.note(Address(STATE, key))
        self.damaged[key] = self._stand_in(kind, id)
        return self.damaged[key]

    def _note_change(self, kind: str, id: str) -> None:
        self.tick += 1
        ticks = self._ticks.setdefault(kind, {})
        ticks.pop(id, None)  # so that it moves to the end
        ticks[id] = self.tick

    def conversation(self, conversation: str) -> ConversationRecord:
        """The conversation's record, or an empty one."""
        return self.record(ConversationRecord, conversation) or _NO_CONVERSATION

    def changed_since(self, tick: int, kind: type[Record] = ConversationRecord) -> list[str]:
        """The ids of the records that were written or removed after `self.tick` was `tick`.

        A conversation that is activated counts as written then.
        """
        return self._changed_since(tick, kind.KIND)

    def revisions_since(self, tick: int) -> dict[str, int]:
        """By key, the revisions of the records of all kinds that `changed_since` would report."""
        keys = [f"{kind}/{id}" for kind in self._ticks for id in self._changed_since(tick, kind)]
        return {key: self.revisions.get(key, 0) for key in keys}

    def _changed_since(self, tick: int, kind: str) -> list[str]:
        changed = []
        for id, when in reversed(self._ticks.get(kind, {}).items()):
            if when <= tick:
                break
            changed.append(id)
        return changed

    def any_changed_since(self, tick: int, keys: Iterable[str]) -> bool:
        return tick != self.tick and any(self._tick_of(key) > tick for key in keys)

    def apply(
        self, key: str, value: bytes, revision: int, record: Record | None = None, *, settled: bool = False
    ) -> None:
        """Take in a stored value, unless a newer one is cached. Passing its `record` saves decoding it.

        One that is `settled` does not count as a change.
        """
        if revision <= self.revisions.get(key, 0):
            return
        kind, _, id = key.partition("/")
        table = self._tables[kind]
        undecoded = self._undecoded[kind]
        if record is not None:
            undecoded.pop(id, None)
            table[id] = record
        elif value == REMOVED:
            undecoded.pop(id, None)
            table.pop(id, None)
        else:
            undecoded[id] = value
        self.revisions[key] = revision
        if value:
            self.damaged.pop(key, None)
        else:
            self.damaged[key] = None  # also if its key is damaged, and names no kind
        if not settled:
            self._note_change(kind, id)
        size = 2 * len(value) + _BYTES_PER_RECORD
        self.nbytes += size - self._sizes.get(key, 0)
        self._sizes[key] = size

    def _tick_of(self, key: str) -> int:
        """The tick at which the record last changed. 0 if it is settled, or was never stored."""
        kind, _, id = key.partition("/")
        return self._ticks.get(kind, {}).get(id, 0)
