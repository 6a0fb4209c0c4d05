"""Which passages may be recalled."""

import weakref
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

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


class _Scoped(NamedTuple):
    """What a scope makes of an index's rows."""

    allows: Array  # by row
    votes: Array  # by row: how much it counts towards a term's frequency
    window: Array  # the rows that the context holds already
    people: Array  # the allowed rows that a person said

    def with_window_rescoped(self, index: Index, scope: Scope) -> "_Scoped":
        """For a scope whose window has moved on: only the old window's rows and newer ones can differ."""
        first = self.window.item(0) if len(self.window) else len(self.allows)
        rest = _scoped(index, scope, first)
        return _Scoped(
            allows=np.concatenate([self.allows[:first], rest.allows]),
            votes=np.concatenate([self.votes[:first], rest.votes]),
            window=rest.window,
            people=np.concatenate([self.people[: self.people.searchsorted(first)], rest.people]),
        )


class ScopeFilter:
    """Which of an index's rows are in a scope. `FilterCache` makes them."""

    def __init__(self, index: Index, scoped: _Scoped) -> None:
        self._index: Index = weakref.proxy(index)  # or it would keep a replaced one alive, and uncounted
        self._size = index.size
        self.scoped = scoped
        self.allows = scoped.allows
        self.votes = scoped.votes
        self.window = scoped.window
        self._count = int(np.count_nonzero(self.allows))
        self.all_votes = self._count + (PERSON_VOTES - 1) * len(self.scoped.people)
        # How many rows outside the window there are for each allowed one.
        self.sparseness = (index.size - len(self.window)) // (self._count or 1)
        self._spoken: dict[int, Array] = {}
        self._statements: dict[int, Array] = {}  # by how many were asked for

    @property
    def nbytes(self) -> int:
        return sum([array.nbytes for array in (*self.scoped, *self._spoken.values())])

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
            people = self.scoped.people
            rows = people[columns.traits[people] & FILLER == 0]
            bonus = np.where(columns.traits[rows] & (HABIT | RULE), _WISH_BONUS, 0)
            priority = np.maximum(columns.fact[rows], columns.change[rows]) + bonus
            self._statements[count] = best_of(self._index, rows, priority, count)
        return self._statements[count]


def _scoped(index: Index, scope: Scope, first: int) -> _Scoped:
    """Apply the scope to the rows from `first` on."""
    rows = slice(first, index.size)
    conversation = index.rows.conversation[rows]
    position = index.rows.position[rows]
    here = conversation == index.conversation_numbers.get(scope.conversation, _UNKNOWN)
    allowed = here & (position < scope.window_start)
    window = first + (here ^ allowed).nonzero()[0]
    if scope.pins:
        allowed[here] &= ~is_in(position[here], scope.pins)
    if scope.crosses:
        allowed |= ~here
    numbers = index.conversation_numbers
    isolated = [numbers[name] for name in scope.isolated if name in numbers]
    if isolated:
        allowed &= here | ~is_in(conversation, isolated)
    if scope.since:
        allowed &= index.rows.time[rows] >= scope.since.timestamp()
    if scope.until:
        allowed &= index.rows.time[rows] < scope.until.timestamp()
    if not first:
        allowed[0] = False  # the row that stands for no passage
    people = (allowed & (index.rows.traits[rows] & PERSON > 0)).nonzero()[0]
    votes = allowed.astype(np.uint8)
    votes[people] = PERSON_VOTES
    return _Scoped(allowed, votes, window, first + people)


class FilterCache:
    """A session cache of the latest filter, so that the next turn's takes no pass over all the rows."""

    def __init__(self) -> None:
        self._filter: ScopeFilter | None = None
        self._index: weakref.ref[Index] | None = None
        self._scope: Scope | None = None

    @property
    def nbytes(self) -> int:
        return self._filter.nbytes if self._filter else 0

    def get(self, index: Index, scope: Scope) -> ScopeFilter:
        if self._filter and self._leads_to(index, scope):
            if len(self._filter.allows) == index.size and self._scope == scope:
                return self._filter
            scoped = self._filter.scoped.with_window_rescoped(index, scope)
        else:
            scoped = _scoped(index, scope, 0)
        self._filter = ScopeFilter(index, scoped)
        self._index = weakref.ref(index)
        self._scope = scope
        return self._filter

    def _leads_to(self, index: Index, scope: Scope) -> bool:
        """Whether, since the latest filter, at most the index has grown and the window moved on."""
        if not self._scope or self._index != weakref.ref(index):
            return False
        moved = replace(self._scope, window_start=max(self._scope.window_start, scope.window_start))
        return moved == scope
