"""Which passages may be recalled."""

from functools import cached_property

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import Array, among
from galpi.recall.rank.best import best_of
from galpi.recall.results import Scope
from galpi.recall.text.traits import HABIT, PERSON, RULE

# A model repeats the user's words at length, so its passages say little about how rare a term is.
PERSON_VOTES, MODEL_VOTES = 16, 1
_MOST_STANDING = 24
_UNKNOWN = -2  # no row's conversation


class Filter:
    """A scope in one index's rows. It takes a pass over them all, so keep it while it `serves`."""

    def __init__(self, index: Index, scope: Scope) -> None:
        self._index, self._size, self._scope = index, index.size, scope
        conversation, position = index.rows.conversation[: index.size], index.rows.position[: index.size]
        here = conversation == index.numbers.get(scope.conversation, _UNKNOWN)
        allowed = here & (position < scope.window_start)
        if scope.pins:
            allowed[here] &= ~among(position[here], scope.pins)
        if scope.crosses:
            allowed |= ~here
        if closed := [index.numbers[name] for name in scope.closed if name in index.numbers]:
            allowed &= here | ~among(conversation, closed)
        allowed[0] = False
        self.allows: Array = allowed  # by row
        self._people = allowed & (index.rows.traits[: index.size] & PERSON > 0)
        self.votes: Array = self._people * np.uint8(PERSON_VOTES - MODEL_VOTES) + allowed * np.uint8(
            MODEL_VOTES
        )
        self.all_votes = int(self.votes.sum())
        self.sparseness = index.size // max(
            1, int(np.count_nonzero(allowed))
        )  # rows for each that is allowed
        self._spoken: dict[int, Array] = {}

    @property
    def nbytes(self) -> int:
        return (11 if self._spoken else 3) * self._size

    def serves(self, index: Index, scope: Scope) -> bool:
        return index is self._index and index.size == self._size and scope == self._scope

    def of(self, rows: Array) -> Array:
        allowed: Array = rows[self.allows[rows]]
        return allowed

    def spoken_by(self, speaker: int) -> Array:
        if speaker not in self._spoken:
            self._spoken[speaker] = (
                (self._index.rows.speaker[: self._size] == speaker) & self.allows
            ).nonzero()[0]
        return self._spoken[speaker]

    @cached_property
    def standing(self) -> Array:
        """The user's newest rules, and then habits."""
        of = self._index.rows
        rows = (self._people & (of.traits[: self._size] & (HABIT | RULE) > 0)).nonzero()[0]
        return best_of(self._index, rows, (of.traits[rows] & RULE) * 1e9 + of.time[rows], _MOST_STANDING)
