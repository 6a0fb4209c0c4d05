"""A segment as the store holds it."""

import zlib

import msgspec
import numpy as np

from galpi.errors import StoreError
from galpi.recall.index.rows import ROW_TYPES, Array, Rows
from galpi.recall.index.segment import Segment

_TYPES = (*ROW_TYPES, "<u4", "<u2", "<u2")  # then keys, each term's count, and postings
_FIELDS = (*Rows._fields, "keys", "counts", "postings")
_RISING = [field in ("conversation", "position", "time", "keys", "postings") for field in _FIELDS]
_MOST_ROWS_DEFLATED = 4_000  # the terms of more would take too long to inflate in a fresh process

_Stored = tuple[list[str], list[tuple[bool, memoryview]]]  # each array with whether it is deflated


def encoded(segment: Segment) -> bytes:
    arrays = [*segment.rows, segment.keys, np.diff(segment.bounds), segment.postings]
    deflated = [field in Rows._fields or segment.size <= _MOST_ROWS_DEFLATED for field in _FIELDS]
    stored = list(map(_packed, arrays, _TYPES, _RISING, deflated))
    return msgspec.msgpack.encode((segment.conversations, stored))


def decoded(value: bytes) -> Segment:
    try:
        conversations, stored = msgspec.msgpack.decode(value, type=_Stored)
        *columns, keys, counts, postings = map(_unpacked, stored, _TYPES, _RISING)
    except (msgspec.DecodeError, zlib.error, ValueError) as error:
        raise StoreError(f"A stored segment of the recall index is damaged: {error}.") from error
    bounds = np.zeros(len(counts) + 1, "<u4")
    np.cumsum(counts, dtype="<u4", out=bounds[1:])
    keys = keys.copy()  # `searchsorted` would copy unaligned ones on each call
    return Segment(conversations, Rows(*columns), keys, bounds, postings.astype(np.uint16, copy=False))


def _packed(array: Array, kind: str, rising: bool, deflated: bool) -> tuple[bool, bytes]:
    """Steps in place of rising values, and like bytes together, deflate to a third less."""
    numbers = array.astype(kind).view(f"<u{kind[2]}")
    if not deflated:
        return False, numbers.tobytes()
    if rising:
        numbers[1:] -= numbers[:-1]
    return True, zlib.compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes(), 1)


def _unpacked(stored: tuple[bool, memoryview], kind: str, rising: bool) -> Array:
    (deflated, value), whole = stored, np.dtype(f"<u{kind[2]}")
    if not deflated:
        return np.frombuffer(value, kind)
    planes = np.frombuffer(zlib.decompress(value), np.uint8).reshape(whole.itemsize, -1)
    numbers = np.stack(list(planes), axis=1).view(whole).ravel()
    return (numbers.cumsum(dtype=whole) if rising else numbers).view(kind)
