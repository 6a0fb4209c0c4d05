"""A sealed part of the index: some passages, and for each term the ones that hold it."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from galpi.messages.message import Message
from galpi.recall.index.rows import Array, Row, Rows, among, joined, passages_of, rows_of

# Postings are 16 bits wide, and a deletion rewrites a whole segment.
MOST_ROWS = 16_384


class Segment(NamedTuple):
    conversations: list[str]
    rows: Rows
    keys: Array  # of the terms, ascending
    bounds: Array  # term i's postings are postings[bounds[i] : bounds[i + 1]]
    postings: Array  # row numbers

    @property
    def size(self) -> int:
        return len(self.rows.position)

    def spans(self) -> dict[str, tuple[int, int]]:
        """Each conversation's first and last position."""
        firsts = np.full(len(self.conversations), np.iinfo(np.uint32).max, "<u4")
        lasts = np.zeros_like(firsts)
        np.minimum.at(firsts, self.rows.conversation, self.rows.position)
        np.maximum.at(lasts, self.rows.conversation, self.rows.position)
        return dict(zip(self.conversations, zip(firsts.tolist(), lasts.tolist(), strict=True), strict=True))

    def postings_of(self, keys: Array) -> list[memoryview]:
        starts = self.bounds[self.keys.searchsorted(keys)].tolist()
        ends = self.bounds[self.keys.searchsorted(keys, "right")].tolist()
        postings = self.postings.view(np.uint8).data.cast("H")  # else unaligned ones cannot be indexed
        return [postings[start:end] for start, end in zip(starts, ends, strict=True)]

    def posting_keys(self) -> Array:
        return np.repeat(self.keys, np.diff(self.bounds))


def segment_of(conversations: list[str], rows: Rows, keys: Array, postings: Array) -> Segment:
    """Seal rows, given one (key, row) pair for each term of each."""
    pairs = keys.astype(np.int64)
    pairs <<= 16
    pairs |= postings
    pairs.sort()
    postings = pairs.astype(np.uint16)
    pairs >>= 16
    starts = np.append(True, pairs[1:] != pairs[:-1])[: len(pairs)].nonzero()[0]
    used = np.bincount(rows.conversation).nonzero()[0]
    return Segment(
        [conversations[number] for number in used.tolist()],
        rows._replace(conversation=used.searchsorted(rows.conversation).astype("<i4")),
        pairs[starts].astype("<u4"),
        np.append(starts, len(pairs)).astype("<u4"),
        postings,
    )


def empty() -> Segment:
    return segment_of([], rows_of([]), np.zeros(0, "<u4"), np.zeros(0, "<u2"))


def segments_from(messages: Iterable[tuple[str, Message]]) -> list[Segment]:
    """Index (conversation, message) pairs, in as few segments as hold them."""
    segments = []
    numbers: dict[str, int] = {}
    rows: list[Row] = []
    keys = array("I")
    counts: list[int] = []

    def seal() -> None:
        postings = np.repeat(np.arange(len(rows), dtype=np.uint16), counts)
        segments.append(segment_of(list(numbers), rows_of(rows), np.array(keys, "<u4"), postings))
        del rows[:], keys[:], counts[:]

    for conversation, message in messages:
        for row, terms in passages_of(numbers.setdefault(conversation, len(numbers)), message):
            rows.append(row)
            keys.extend(terms)
            counts.append(len(terms))
        if len(rows) >= MOST_ROWS:
            seal()
    if rows:
        seal()
    return segments


def merged(segments: Sequence[Segment]) -> Segment:
    numbers: dict[str, int] = {}
    rows = joined([renumbered(segment, numbers) for segment in segments])
    bases = accumulate([segment.size for segment in segments], initial=0)
    keys = np.concatenate([segment.posting_keys() for segment in segments])
    postings = np.concatenate([s.postings + base for s, base in zip(segments, bases, strict=False)])
    return segment_of(list(numbers), rows, keys, postings)


def due_for_merging(sizes: Sequence[int]) -> int:
    """How many of the newest segments to merge, so that sizes at least double towards the oldest."""
    count, total = 1, sum(sizes[-1:])
    while count < len(sizes) and sizes[-count - 1] < 2 * total and total + sizes[-count - 1] <= MOST_ROWS:
        total += sizes[-count - 1]
        count += 1
    return count


def renumbered(segment: Segment, numbers: dict[str, int]) -> Rows:
    """Its rows with conversations numbered as in `numbers`, which gains those that it lacks."""
    mapping = np.array([numbers.setdefault(name, len(numbers)) for name in segment.conversations], "<i4")
    return segment.rows._replace(conversation=mapping[segment.rows.conversation])


def without(segment: Segment, gone: Mapping[str, Sequence[int] | None]) -> Segment:
    """The segment with no trace of these positions of these conversations. None means all of them."""
    keep = np.ones(segment.size, bool)
    for number, name in enumerate(segment.conversations):
        if name in gone:
            positions = gone[name]
            named = True if positions is None else among(segment.rows.position, positions)
            keep &= ~((segment.rows.conversation == number) & named)
    if keep.all():
        return segment
    kept = keep[segment.postings]
    postings = (np.cumsum(keep) - 1)[segment.postings[kept]]
    rows = Rows(*(column[keep] for column in segment.rows))
    return segment_of(segment.conversations, rows, segment.posting_keys()[kept], postings)
