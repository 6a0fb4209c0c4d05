"""Which passages may be recalled."""

import weakref
from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array, among
from galpi.recall.rank.best import best_of
from galpi.recall.results import Scope
from galpi.recall.text.traits import HABIT, PERSON, RULE

# A model repeats the user's words at length, so its passages say little about how rare a term is.
PERSON_VOTES = 16  # to a model's one
_MOST_STANDING = 24
_BYTES_PER_WINDOW_ROW = 100
_UNKNOWN = -2  # no row's conversation


class Filter:
    """A scope in one index's rows. It takes a pass over them all to make."""

    def __init__(self, index: Index, scope: Scope) -> None:
        self._index: Index = weakref.proxy(index)  # or it would keep a replaced one alive, and uncounted
        self._size = index.size
        conversation, position = index.rows.conversation[: index.size], index.rows.position[: index.size]
        here = conversation == index.numbers.get(scope.conversation, _UNKNOWN)
        allowed = here & (position < scope.window_start)
        self._window = (here ^ allowed).nonzero()[0]
        if scope.pins:
            allowed[here] &= ~among(position[here], scope.pins)
        if scope.crosses:
            allowed |= ~here
        if closed := [index.numbers[name] for name in scope.closed if name in index.numbers]:
            allowed &= here | ~among(conversation, closed)
        allowed[0] = False
        self.allows: Array = allowed  # by row
        self._people = allowed & (index.rows.traits[: index.size] & PERSON > 0)
        self.votes: Array = allowed + self._people * np.uint8(PERSON_VOTES - 1)
        self.all_votes = int(self.votes.sum())
        # Rows for each one allowed.
        self.sparseness = (index.size - len(self._window)) // (int(np.count_nonzero(allowed)) or 1)
        self._spoken: dict[int, Array] = {}

    @property
    def nbytes(self) -> int:
        return (11 if self._spoken else 3) * self._size + _BYTES_PER_WINDOW_ROW * len(self._window)

    def in_window(self, postings: Postings) -> int:
        """How many of one term's postings are the window's."""
        count = 0
        for n, first, last, rows in self._window_postings:
            if (held := postings[n]) and held[-1] >= first:
                count += len(rows.intersection(held[bisect_left(held, first) : bisect_right(held, last)]))
        return count

    def spoken_by(self, speaker: int) -> Array:
        if speaker not in self._spoken:
            spoken = self._index.rows.speaker[: self._size] == speaker
            self._spoken[speaker] = (spoken & self.allows).nonzero()[0]
        return self._spoken[speaker]

    @cached_property
    def standing(self) -> Array:
        """The user's newest rules, and then habits."""
        of = self._index.rows
        rows = (self._people & (of.traits[: self._size] & (HABIT | RULE) > 0)).nonzero()[0]
        return best_of(self._index, rows, (of.traits[rows] & RULE) * 1e9 + of.time[rows], _MOST_STANDING)

    @cached_property
    def _window_postings(self) -> list[tuple[int, int, int, set[int]]]:
        buffers = self._index.as_postings(self._window.tolist())
        return [(n, rows[0], rows[-1], set(rows)) for n, rows in buffers.items()]


class LatestFilter:
    """An attachment of the user's ledger. One filter serves until the window moves or the index grows."""

    def __init__(self) -> None:
        self._filter: Filter | None = None
        self._made_for: tuple[weakref.ref[Index], int, Scope] | None = None

    @property
    def nbytes(self) -> int:
        return self._filter.nbytes if self._filter else 0

    def of(self, index: Index, scope: Scope) -> Filter:
        wanted = weakref.ref(index), index.size, scope
        if self._filter is None or self._made_for != wanted:
            self._filter, self._made_for = Filter(index, scope), wanted
        return self._filter
