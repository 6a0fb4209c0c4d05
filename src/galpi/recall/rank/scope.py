"""Which passages may be recalled."""

import weakref
from functools import cached_property

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import Array, is_in
from galpi.recall.rank.best import best_of
from galpi.recall.results import Scope
from galpi.recall.text.traits import FILLER, HABIT, PERSON, RULE

# A model repeats the user's words at length, so its passages say little about how rare a term is.
PERSON_VOTES = 16  # to a model's one
_WISH_BONUS = 30  # beside the chance of a fact, in percent
_LEAST_TOKENS = 3  # of a row
_UNKNOWN = -2  # no row's conversation


class ScopeFilter:
    """Which of an index's rows are in a scope. Making one takes a pass over them all."""

    def __init__(self, index: Index, scope: Scope) -> None:
        self._index: Index = weakref.proxy(index)  # or it would keep a replaced one alive, and uncounted
        self._size = index.size
        conversation = index.rows.conversation[: index.size]
        position = index.rows.position[: index.size]
        here = conversation == index.conversation_numbers.get(scope.conversation, _UNKNOWN)
        allowed = here & (position < scope.window_start)
        self.window: Array = (here ^ allowed).nonzero()[0]  # the rows that the context holds already
        if scope.pins:
            allowed[here] &= ~is_in(position[here], scope.pins)
        if scope.crosses:
            allowed |= ~here
        numbers = index.conversation_numbers
        isolated = [numbers[name] for name in scope.isolated if name in numbers]
        if isolated:
            allowed &= here | ~is_in(conversation, isolated)
        if scope.since:
            allowed &= index.rows.time[: index.size] >= scope.since.timestamp()
        if scope.until:
            allowed &= index.rows.time[: index.size] < scope.until.timestamp()
        allowed[0] = False
        self.allows: Array = allowed  # by row
        self._people = allowed & (index.rows.traits[: index.size] & PERSON > 0)
        # By row: how much it counts towards a term's frequency.
        self.votes: Array = allowed + self._people * np.uint8(PERSON_VOTES - 1)
        self._count = int(np.count_nonzero(allowed))
        self.all_votes = self._count + (PERSON_VOTES - 1) * int(np.count_nonzero(self._people))
        # How many rows outside the window there are for each allowed one.
        self.sparseness = (index.size - len(self.window)) // (self._count or 1)
        self._spoken: dict[int, Array] = {}
        self._statements: dict[int, Array] = {}  # by how many were asked for

    @property
    def nbytes(self) -> int:
        return (11 if self._spoken else 3) * self._size + int(self.window.nbytes)

    def spoken_by(self, speaker: int) -> Array:
        """The allowed rows of this speaker."""
        if speaker not in self._spoken:
            spoken = self._index.rows.speaker[: self._size] == speaker
            self._spoken[speaker] = (spoken & self.allows).nonzero()[0]
        return self._spoken[speaker]

    def fits_in(self, tokens: float) -> bool:
        """Whether roughly so many tokens could quote every allowed row."""
        return self._count * _LEAST_TOKENS <= tokens and self._tokens <= tokens

    @cached_property
    def _tokens(self) -> int:
        return int((self._index.rows.tokens[: self._size] * self.allows).sum())  # `where=` is far slower

    def statements(self, count: int) -> Array:
        """About so many of the rows in which people most surely state a fact, a wish or a change."""
        count = 1 << count.bit_length()  # so that few sizes are cached
        if count not in self._statements:
            columns = self._index.rows
            rows = (self._people & (columns.traits[: self._size] & FILLER == 0)).nonzero()[0]
            is_wish = columns.traits[rows] & (HABIT | RULE) > 0
            priority = np.maximum(columns.fact[rows], columns.change[rows]) + np.where(
                is_wish, _WISH_BONUS, 0
            )
            self._statements[count] = best_of(self._index, rows, priority, count)
        return self._statements[count]


class FilterCache:
    """A session cache of the latest filter, which serves until the window moves or the index grows."""

    def __init__(self) -> None:
        self._filter: ScopeFilter | None = None
        self._key: tuple[weakref.ref[Index], int, Scope] | None = None

    @property
    def nbytes(self) -> int:
        return self._filter.nbytes if self._filter else 0

    def get(self, index: Index, scope: Scope) -> ScopeFilter:
        key = weakref.ref(index), index.size, scope
        if self._filter is None or self._key != key:
            self._filter = ScopeFilter(index, scope)
            self._key = key
        return self._filter
