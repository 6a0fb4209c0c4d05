"""One user's long-term items, each the cover of a bucket of its own, and a cache of them for searches."""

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
from galpi.framework_state import (
    ITEM,
    BucketChanges,
    BucketTransaction,
    KeyRange,
    UserBuckets,
    item_prefix,
    name_digest,
)
from galpi.messages.limits import check_size
from galpi.messages.message import Json
from galpi.recall.text.terms import terms_of

MAX_LABELS = 32
_MOST_RANGES = 20  # more items than this are read as one range
# What a cached item takes in memory, with its terms.
_BYTES_PER_ITEM = 900
_BYTES_PER_CHARACTER = 6


class StoredItem(Struct, omit_defaults=True, dict=True):
    """An item as it is stored."""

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


_decode = msgspec.msgpack.Decoder(StoredItem).decode


def id_of(namespace: Sequence[str], key: str) -> str:
    """The id of an item's bucket."""
    return f"{_prefix_of(namespace)}/{name_digest(key)}"


def get(buckets: UserBuckets, id: str) -> StoredItem | None:
    return _read_ids(buckets, [id]).get(id)


def under(buckets: UserBuckets, namespace: Sequence[str]) -> list[StoredItem]:
    """The items in a namespace and below it. They are the cache's own, so copy a value to hand it out."""
    buckets.refresh()
    return buckets.cache(_ItemCache).under(buckets, _prefix_of(namespace))


def write(buckets: UserBuckets, items: dict[str, StoredItem | None]) -> None:
    """Store items, by id, in one commit. None deletes."""

    def plan(transaction: BucketTransaction) -> None:
        for id, item in items.items():
            if item is None:
                transaction.drop(id)
                continue
            old = get(buckets, id) if transaction.get(id) else None
            if old:
                item = replace(item, created_at=old.created_at)
                transaction.purge()
            transaction.touch(id).ttl = None if item.minutes is None else item.minutes * 60
            transaction.put_cover(id, _encode(item))

    buckets.update(plan)
    buckets.cache(_ItemCache).drop_changed(buckets)


def renew(buckets: UserBuckets, items: Iterable[StoredItem]) -> None:
    """Start the items' own time to live again. The store's retention still counts from their last write."""
    minutes = {item.id: item.minutes for item in items if item.minutes is not None}

    def plan(transaction: BucketTransaction) -> None:
        for id in minutes:
            bucket = transaction.get(id)
            if bucket and bucket.ttl is not None:
                age = datetime.now(UTC) - bucket.written
                transaction.edit(id).ttl = age.total_seconds() + minutes[id] * 60

    if minutes:
        buckets.update(plan, from_cache=True)


class _ItemCache:
    """The items that searches have read, so that the next search reads only what has changed."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._changes = BucketChanges()
        self._items: dict[str, dict[str, StoredItem]] = {}  # by a namespace's prefix, then by id
        self._outdated: dict[str, set[str]] = {}  # by prefix: the ids to read again

    def drop_changed(self, buckets: UserBuckets) -> None:
        changed = self._changes.take(buckets)
        if not self._items:
            return
        for id in changed:
            for prefix in _enclosing_prefixes(id):
                if prefix not in self._items:
                    continue
                self._outdated.setdefault(prefix, set()).add(id)
                if old := self._items[prefix].pop(id, None):
                    self.nbytes -= _size(old)

    def under(self, buckets: UserBuckets, prefix: str) -> list[StoredItem]:
        self.drop_changed(buckets)
        if prefix not in self._items:
            self._add(prefix, _read(buckets, KeyRange(prefix, prefix + "~")))
            self.nbytes += _BYTES_PER_ITEM  # for the prefix itself
        elif outdated := self._outdated.get(prefix):
            self._add(prefix, _read_ids(buckets, outdated))
        self._outdated.pop(prefix, None)
        unexpired = buckets.records
        return [item for id, item in self._items[prefix].items() if id in unexpired]

    def _add(self, prefix: str, items: dict[str, StoredItem]) -> None:
        self.nbytes += sum(map(_size, items.values()))
        self._items.setdefault(prefix, {}).update(items)


def _prefix_of(namespace: Sequence[str]) -> str:
    if len(namespace) > MAX_LABELS:
        raise InputError(f"A namespace has at most {MAX_LABELS} labels, not {len(namespace)}.")
    return item_prefix(namespace)


def _enclosing_prefixes(id: str) -> list[str]:
    """The prefixes of all the namespaces that hold an item."""
    return [id[:end] for end in range(1, len(id)) if id[end - 1] == "." or id[:end] == ITEM]


def _read_ids(buckets: UserBuckets, ids: Collection[str]) -> dict[str, StoredItem]:
    if len(ids) <= _MOST_RANGES:
        return _read(buckets, *(KeyRange(id, id) for id in ids))
    spanned = _read(buckets, KeyRange(min(ids), max(ids)))
    return {id: item for id, item in spanned.items() if id in ids}


def _read(buckets: UserBuckets, *ranges: KeyRange) -> dict[str, StoredItem]:
    return {id: _decode(cover) for id, cover in buckets.covers(*ranges).items()}


def _encode(item: StoredItem) -> bytes:
    try:
        packed = msgspec.msgpack.encode(item)
    except (OverflowError, UnicodeError) as error:
        raise InputError(f"The item cannot be stored: {error}.") from None
    check_size(len(packed), what="An item")
    return packed


def _size(item: StoredItem) -> int:
    return _BYTES_PER_ITEM + _BYTES_PER_CHARACTER * len(repr(item.value)) + len(item.vector)


def _leaves(value: Any) -> Iterator[str]:
    """The text of every scalar inside a JSON value."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    elif value is not None:
        yield str(value)
