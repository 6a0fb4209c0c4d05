"""Where some terms occur in an index."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np

from galpi.recall.index.rows import Array, places_of
from galpi.recall.index.segment import Segment

_NO_POSTINGS = array("H")


class Postings:
    """The postings of some terms, counted but not yet read, so that the commonest can be left unread.

    A term goes by its place in `keys`. `bounds` are the first row of each segment and of the tail,
    and then the index's size.
    """

    def __init__(
        self, segments: Sequence[Segment], tail: Mapping[int, "array[int]"], bounds: Array, keys: Array
    ) -> None:
        self._segments = segments
        self._bounds = bounds
        self._in_tail = list(map(tail.get, keys.tolist(), repeat(_NO_POSTINGS)))

        # These have a line for each segment and one for the tail, and a column for each term.
        order = keys.argsort()  # sorted keys are found faster
        ordered = keys[order]
        self._starts = np.zeros((len(segments) + 1, len(keys)), np.intp)
        self._ends = np.zeros_like(self._starts)
        for number, segment in enumerate(segments):
            self._starts[number][order], self._ends[number][order] = segment.ranges_of(ordered)
        self._ends[-1] = np.fromiter(map(len, self._in_tail), np.intp, len(keys))
        self.counts: Array = (self._ends - self._starts).sum(axis=0)  # of the rows that hold each term

    def read(self, terms: Array) -> tuple[Array, Array]:
        """Each row that holds one of these terms, and beside it that term."""
        return self._read(terms, self._starts[:, terms])

    def counts_among(self, terms: Array, rows: Array) -> Array:
        """How many of these rows, which are ascending, hold each of these terms."""
        size = self._bounds.item(-1)
        # Postings are ascending too, so only the last few of each segment can be among the rows.
        first_rows = np.append(rows, size)[rows.searchsorted(self._bounds[:-1])]
        depths = np.maximum(self._bounds[1:] - first_rows, 0)
        starts = np.maximum(self._starts[:, terms], self._ends[:, terms] - depths[:, None])
        found_rows, found_terms = self._read(terms, starts)
        is_among = places_of(rows, size)[found_rows] > 0
        return np.bincount(found_terms[is_among], minlength=len(self.counts))[terms]

    def _read(self, terms: Array, starts: Array) -> tuple[Array, Array]:
        """As `read`, from these starts in the segments. The tail is read whole."""
        ends = self._ends[:, terms]
        counts = ends - starts
        counts[-1] = ends[-1]
        totals = counts.sum(axis=1)
        offsets = _ranges(starts[:-1].ravel(), counts[:-1].ravel())
        pieces = []
        for segment, total in zip(self._segments, totals.tolist(), strict=False):
            pieces.append(segment.postings[offsets[:total]])
            offsets = offsets[total:]
        in_tail = b"".join(map(self._in_tail.__getitem__, terms.tolist()))
        pieces.append(np.frombuffer(in_tail, np.uint16))
        rows = np.concatenate(pieces) + self._bounds[:-1].repeat(totals)
        return rows, np.concatenate([terms] * len(pieces)).repeat(counts.ravel())


def _ranges(starts: Array, counts: Array) -> Array:
    """So many numbers from each start on, one range after another."""
    numbers: Array = (starts + counts - counts.cumsum()).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers
