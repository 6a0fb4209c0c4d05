"""One user's items, each in a locker of its own. The functions take a ledger that is locked."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
from langgraph.store.base import get_text_at_path
from msgspec import Struct
from msgspec.structs import replace

from galpi.errors import InputError
from galpi.ledger import lockers
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.lockers import COVERS, Locker, short
from galpi.messages.limits import check_size
from galpi.messages.message import Json
from galpi.recall.text.terms import terms_of
from galpi.stores.contract import Scan

MAX_LABELS = 32
_MOST_SCANS = 20


class Entry(Struct, omit_defaults=True, dict=True):
    namespace: tuple[str, ...]
    key: str
    value: Json
    created_at: datetime
    updated_at: datetime
    minutes: float | None = None  # that it lives after its last use
    fields: list[str] | None = None  # that a query searches; None: all
    vector: bytes = b""

    @property
    def id(self) -> str:
        return id_of(self.namespace, self.key)

    @property
    def text(self) -> str:
        """What a query searches."""
        if self.fields is None:
            return "\n".join(_leaves(self.value))
        return "\n".join(text for path in self.fields for text in get_text_at_path(self.value, path))

    @cached_property
    def terms(self) -> Counter[str]:
        return Counter(map(sys.intern, terms_of(self.text)))


_decode = msgspec.msgpack.Decoder(Entry).decode


def id_of(namespace: Sequence[str], key: str) -> str:
    return f"{prefix_of(namespace)}/{short(key)}"


def prefix_of(namespace: Sequence[str]) -> str:
    if len(namespace) > MAX_LABELS:
        raise InputError(f"A namespace has at most {MAX_LABELS} labels, not {len(namespace)}.")
    return lockers.item_prefix(namespace)


def prefixes_of(id: str) -> list[str]:
    """Those of the namespaces that hold the item."""
    return [id[:end] for end in range(1, len(id)) if id[end - 1] == "." or id[:end] == lockers.ITEM]


def get(ledger: Ledger, id: str) -> Entry | None:
    return by_id(ledger, [id]).get(id)


def by_id(ledger: Ledger, ids: Collection[str]) -> dict[str, Entry]:
    if len(ids) > _MOST_SCANS:
        return {id: e for id, e in _scanned(ledger, Scan(COVERS, min(ids), max(ids))).items() if id in ids}
    return _scanned(ledger, *(Scan(COVERS, id, id) for id in ids))


def under(ledger: Ledger, prefix: str) -> dict[str, Entry]:
    return _scanned(ledger, Scan(COVERS, prefix, prefix + "~"))


def _scanned(ledger: Ledger, *scans: Scan) -> dict[str, Entry]:
    found = ledger.refresh(None, None, *scans).documents
    held = ledger.table(Locker)  # without what has just expired
    return {id: _decode(value) for documents in found for id, value, _ in documents if id in held}


def write(ledger: Ledger, entries: dict[str, Entry | None]) -> None:
    """In one commit. None deletes."""

    def plan(change: Change) -> None:
        for id, entry in entries.items():
            if entry is None:
                lockers.drop(change, id)
                continue
            if old := change.get(Locker, id) and get(ledger, id):
                entry, change.purge = replace(entry, created_at=old.created_at), True
            lockers.written(change, id).ttl = None if entry.minutes is None else entry.minutes * 60
            change.documents[COVERS, id] = _encoded(entry)

    ledger.update(plan)


def renew(ledger: Ledger, entries: Iterable[Entry]) -> None:
    """Start their own time to live again. The store's retention still counts from their last write."""
    minutes = {entry.id: entry.minutes for entry in entries if entry.minutes is not None}

    def plan(change: Change) -> None:
        for id in minutes:
            if (old := change.get(Locker, id)) and old.ttl is not None:
                age = datetime.now(UTC) - old.written
                change.edit(Locker, id).ttl = age.total_seconds() + minutes[id] * 60

    if minutes:
        ledger.update(plan, current=True)


def _encoded(entry: Entry) -> bytes:
    try:
        packed = msgspec.msgpack.encode(entry)
    except (OverflowError, UnicodeError) as error:
        raise InputError(f"The item cannot be stored: {error}.") from None
    check_size(len(packed), what="An item")
    return packed


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    elif value is not None:
        yield str(value)
