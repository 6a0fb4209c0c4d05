"""A process's copy of one user's `Record`s."""

from collections import defaultdict
from functools import cache
from typing import Any, TypeVar

import msgspec

from galpi.errors import StoreError
from galpi.session.records import ConversationRecord, Record

T = TypeVar("T")
R = TypeVar("R", bound=Record)

REMOVED = b"null"  # a removed record stays as this, so that other processes notice
_BYTES_PER_RECORD = 700  # in memory, beyond twice its JSON


@cache
def _decoder(kind: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def decoded(value: bytes, kind: type[T]) -> T:
    try:
        return _decoder(kind).decode(value)  # type: ignore[arg-type, no-any-return]
    except msgspec.DecodeError as error:
        raise StoreError(f"A stored {kind.__name__.strip('_')} is damaged: {error}.") from error


class RecordCache:
    def __init__(self) -> None:
        self.revisions: dict[str, int] = {}
        self.nbytes = 0
        self.tick = 0  # grows whenever a record changes
        self._ticks: dict[str, dict[str, int]] = {}  # by kind and id, latest last
        self._sizes: dict[str, int] = {}
        self._tables: dict[str, dict[str, Any]] = defaultdict(dict)
        self._undecoded: dict[str, dict[str, bytes]] = defaultdict(dict)

    def table(self, kind: type[R]) -> dict[str, R]:
        table = self._tables[kind.KIND]
        if waiting := self._undecoded[kind.KIND]:
            table.update({id: decoded(value, kind) for id, value in waiting.items()})
            waiting.clear()
        return table

    def changed_since(self, tick: int, kind: type[Record] = ConversationRecord) -> list[str]:
        """The ids of the records that were written or removed after `self.tick` was `tick`."""
        changed = []
        for id, when in reversed(self._ticks.get(kind.KIND, {}).items()):
            if when <= tick:
                break
            changed.append(id)
        return changed

    def learn(self, key: str, value: bytes, revision: int, record: Record | None = None) -> None:
        kind, _, id = key.partition("/")
        table, waiting = self._tables[kind], self._undecoded[kind]
        if record is not None:
            waiting.pop(id, None)
            table[id] = record
        elif value == REMOVED:
            waiting.pop(id, None)
            table.pop(id, None)
        else:
            waiting[id] = value
        self.revisions[key] = revision
        self.tick += 1
        ticks = self._ticks.setdefault(kind, {})
        ticks.pop(id, None)
        ticks[id] = self.tick
        size = 2 * len(value) + _BYTES_PER_RECORD
        self.nbytes += size - self._sizes.get(key, 0)
        self._sizes[key] = size

    def tick_of(self, key: str) -> int:
        kind, _, id = key.partition("/")
        return self._ticks.get(kind, {}).get(id, 0)
