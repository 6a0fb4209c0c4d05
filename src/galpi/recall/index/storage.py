"""Sealed segments in the store, so that a fresh process need not read a long history again."""

import os
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from galpi.errors import StoreError
from galpi.recall.index.backlog import MessageBatch, RemovedPositions, reconcile_batch
from galpi.recall.index.catalog import (
    CATALOG_KEY,
    SPACE,
    Catalog,
    DamagedIndex,
    SegmentInfo,
    decode_catalog,
    drop_index,
    empty_catalog,
    read_catalog,
    read_document,
)
from galpi.recall.index.rows import ROW_TYPES, Array, Rows
from galpi.recall.index.segment import Segment, count_to_merge, empty_segment, merge_segments
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Scan

_MAX_ROWS_COMPRESSED = 4_000  # the terms of more would take too long to decompress in a fresh process


class DamagedSegmentError(StoreError):
    """A stored segment is missing or does not decode, so the messages must be indexed anew."""


def load_segments(session: UserSession) -> tuple[Catalog, list[Segment]]:
    """All that is sealed. The same read brings the session's records to that moment."""
    documents = session.read(scans=[Scan(SPACE)]).documents[0]
    values = {key: value for key, value, _ in documents}
    catalog = decode_catalog(values.get(CATALOG_KEY))
    try:
        return catalog, [decode_segment(values.pop(str(number), b"")) for number in catalog.segments]
    except DamagedSegmentError:
        session.slot(DamagedIndex).id = catalog.id  # so that the job seals all anew
        return empty_catalog(), []


def remove_from_segments(transaction: Transaction, removals: Sequence[Removal]) -> None:
    """Rewrite the stored segments that hold any of the removed messages, each once."""
    catalog = read_catalog(transaction.session, transaction.documents)
    _drop_outdated(transaction, catalog)
    removed: RemovedPositions = {}
    for removal in removals:
        conversation = removal.conversation
        coverage = catalog.coverage(conversation)
        if conversation not in catalog.ends or (
            removal.positions and min(removal.positions) >= coverage.next
        ):
            continue
        catalog.cover(conversation, coverage.after(removal))
        earlier = removed.get(conversation, [])
        if removal.positions is None or earlier is None:
            removed[conversation] = None
        else:
            removed[conversation] = sorted(removal.positions.union(earlier))
    if not removed:
        return
    try:
        for number, info in list(catalog.segments.items()):
            if info.may_hold(removed):
                segment = _read_segment(transaction, number)
                _write_segment(transaction, catalog, number, segment.without(removed))
    except DamagedSegmentError:
        drop_index(transaction)
        return
    transaction.documents[SPACE, CATALOG_KEY] = msgspec.json.encode(catalog)


def add_segments(batch: MessageBatch, segments: list[Segment], transaction: Transaction) -> None:
    """Store the segments built from a batch, merging each with the newest stored ones if those are small."""
    catalog = read_catalog(transaction.session)
    covered, removed = reconcile_batch(transaction, batch, catalog.coverage)
    if not covered:
        return
    transaction.is_redoable = True
    _drop_outdated(transaction, catalog)
    for built in segments:
        segment = built.without(removed)
        stored_sizes = [info.size for info in catalog.segments.values()]
        stored_to_merge = count_to_merge([*stored_sizes, segment.size]) - 1
        if stored_to_merge:
            numbers = list(catalog.segments)[-stored_to_merge:]
            try:
                stored = [_read_segment(transaction, number) for number in numbers]
            except DamagedSegmentError:
                drop_index(transaction)
                return
            segment = merge_segments([*stored, segment])
            for number in numbers:
                _write_segment(transaction, catalog, number, empty_segment())
        _write_segment(transaction, catalog, max(catalog.segments, default=0) + 1, segment)
    for conversation, coverage in covered.items():
        catalog.cover(conversation, coverage)
    transaction.documents[SPACE, CATALOG_KEY] = msgspec.json.encode(catalog)


def _drop_outdated(transaction: Transaction, catalog: Catalog) -> None:
    """Delete the segments that the catalog does not stand for: another version's, or a damaged one's."""
    if catalog.outdated:
        drop_index(transaction)
        catalog.id = os.urandom(8).hex()
        catalog.outdated = False


def _read_segment(transaction: Transaction, number: int) -> Segment:
    value = read_document(transaction.session, str(number), transaction.documents)
    # It is also missing if another process has just merged it away, but then the transaction cannot commit.
    return decode_segment(value or b"")


def _write_segment(transaction: Transaction, catalog: Catalog, number: int, segment: Segment) -> None:
    """Store the segment and list it in the catalog. An empty one is deleted from both."""
    if segment.size:
        transaction.documents[SPACE, str(number)] = encode_segment(segment)
        catalog.segments[number] = SegmentInfo(segment.size, segment.conversations, *segment.spans())
    else:
        transaction.documents[SPACE, str(number)] = None
        catalog.segments.pop(number, None)


# The stored format: MessagePack of the conversations' names, and of one array for each of `_COLUMNS`.


class _Column(NamedTuple):
    """One array of a stored segment."""

    name: str
    dtype: str

    @property
    def unsigned_dtype(self) -> "np.dtype[np.unsignedinteger]":
        """An integer type of the same width, in which differences are exact."""
        return np.dtype(f"<u{self.dtype[2]}")


_COLUMNS = [
    *map(_Column, Rows._fields, ROW_TYPES),
    _Column("keys", "<u4"),
    _Column("counts", "<u2"),  # of each term's postings
    _Column("postings", "<u2"),
]
_MOSTLY_RISING = {"conversation", "position", "time", "keys", "postings"}

_StoredArray = tuple[bool, memoryview]  # whether it is compressed, and its bytes
_StoredSegment = tuple[list[str], list[_StoredArray]]


def encode_segment(segment: Segment) -> bytes:
    arrays = [*segment.rows, segment.keys, np.diff(segment.bounds), segment.postings]
    stored = []
    for column, array in zip(_COLUMNS, arrays, strict=True):
        if column.name in Rows._fields or segment.size <= _MAX_ROWS_COMPRESSED:
            stored.append((True, _compress(column, array)))
        else:
            stored.append((False, array.astype(column.dtype).tobytes()))
    return msgspec.msgpack.encode((segment.conversations, stored))


def decode_segment(value: bytes) -> Segment:
    try:
        conversations, stored = msgspec.msgpack.decode(value, type=_StoredSegment)
        *row_columns, keys, counts, postings = [
            _decompress(column, data) if is_compressed else np.frombuffer(data, column.dtype)
            for column, (is_compressed, data) in zip(_COLUMNS, stored, strict=True)
        ]
    except (msgspec.DecodeError, zlib.error, ValueError) as error:
        raise DamagedSegmentError(f"A stored segment of the recall index is damaged: {error}.") from error
    bounds = np.zeros(len(counts) + 1, "<u4")
    np.cumsum(counts, dtype="<u4", out=bounds[1:])
    return Segment(
        conversations=conversations,
        rows=Rows(*row_columns),
        keys=keys.copy(),  # `searchsorted` would copy unaligned ones on each call
        bounds=bounds,
        postings=postings.astype(np.uint16, copy=False),
    )


def _compress(column: _Column, array: Array) -> bytes:
    """Delta-encode, shuffle the bytes (all first bytes, then all second ones...) and deflate.

    The first two steps make the result a third smaller.
    """
    numbers = array.astype(column.dtype).view(column.unsigned_dtype)
    if column.name in _MOSTLY_RISING:
        numbers[1:] -= numbers[:-1]
    shuffled = numbers.view(np.uint8).reshape(-1, numbers.itemsize).T
    return zlib.compress(shuffled.tobytes(), level=1)


def _decompress(column: _Column, data: memoryview) -> Array:
    unsigned = column.unsigned_dtype
    shuffled = np.frombuffer(zlib.decompress(data), np.uint8).reshape(unsigned.itemsize, -1)
    numbers = np.stack(list(shuffled), axis=1).view(unsigned).ravel()
    if column.name in _MOSTLY_RISING:
        numbers = numbers.cumsum(dtype=unsigned)
    return numbers.view(column.dtype)
