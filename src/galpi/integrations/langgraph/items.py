"""One user's items, each in a bucket of its own. The functions take a session that is locked."""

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
from galpi.messages.limits import check_size
from galpi.messages.message import Json
from galpi.recall.text.terms import terms_of
from galpi.session import buckets
from galpi.session.buckets import COVERS, Bucket, short
from galpi.session.session import Transaction, UserSession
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
    return buckets.item_prefix(namespace)


def prefixes_of(id: str) -> list[str]:
    """Those of the namespaces that hold the item."""
    return [id[:end] for end in range(1, len(id)) if id[end - 1] == "." or id[:end] == buckets.ITEM]


def get(session: UserSession, id: str) -> Entry | None:
    return by_id(session, [id]).get(id)


def by_id(session: UserSession, ids: Collection[str]) -> dict[str, Entry]:
    if len(ids) > _MOST_SCANS:
        return {id: e for id, e in _scanned(session, Scan(COVERS, min(ids), max(ids))).items() if id in ids}
    return _scanned(session, *(Scan(COVERS, id, id) for id in ids))


def under(session: UserSession, prefix: str) -> dict[str, Entry]:
    return _scanned(session, Scan(COVERS, prefix, prefix + "~"))


def _scanned(session: UserSession, *scans: Scan) -> dict[str, Entry]:
    found = session.refresh(None, None, *scans).documents
    held = session.table(Bucket)  # without what has just expired
    return {id: _decode(value) for documents in found for id, value, _ in documents if id in held}


def write(session: UserSession, entries: dict[str, Entry | None]) -> None:
    """In one commit. None deletes."""

    def plan(transaction: Transaction) -> None:
        for id, entry in entries.items():
            if entry is None:
                buckets.drop(transaction, id)
                continue
            if old := transaction.get(Bucket, id) and get(session, id):
                entry, transaction.purge = replace(entry, created_at=old.created_at), True
            buckets.written(transaction, id).ttl = None if entry.minutes is None else entry.minutes * 60
            transaction.documents[COVERS, id] = _encoded(entry)

    session.update(plan)


def renew(session: UserSession, entries: Iterable[Entry]) -> None:
    """Start their own time to live again. The store's retention still counts from their last write."""
    minutes = {entry.id: entry.minutes for entry in entries if entry.minutes is not None}

    def plan(transaction: Transaction) -> None:
        for id in minutes:
            if (old := transaction.get(Bucket, id)) and old.ttl is not None:
                age = datetime.now(UTC) - old.written
                transaction.edit(Bucket, id).ttl = age.total_seconds() + minutes[id] * 60

    if minutes:
        session.update(plan, current=True)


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
