"""A set of positions that stays small when they are many and adjacent."""

from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator
from operator import itemgetter

from msgspec import Struct


class Positions(Struct, frozen=True, array_like=True):
    """A set of positions, held as runs of consecutive ones."""

    runs: tuple[tuple[int, int], ...] = ()  # first and last, in order

    @classmethod
    def of(cls, positions: Iterable[int]) -> "Positions":
        runs: list[tuple[int, int]] = []
        for position in sorted(set(positions)):
            if runs and runs[-1][1] == position - 1:
                first, _ = runs[-1]
                runs[-1] = (first, position)
            else:
                runs.append((position, position))
        return cls(tuple(runs))

    def without(self, positions: Container[int]) -> "Positions":
        return Positions.of(position for position in self if position not in positions)

    def up_to(self, last: int) -> "Positions":
        return Positions.of(position for position in self if position <= last)

    def first_outside(self, start: int) -> int:
        """The first position from `start` on that is not in the set."""
        return next((last + 1 for first, last in self.runs if first <= start <= last), start)

    def __contains__(self, position: int) -> bool:
        after = bisect_right(self.runs, position, key=itemgetter(0))
        return after > 0 and position <= self.runs[after - 1][1]

    def __iter__(self) -> Iterator[int]:
        for first, last in self.runs:
            yield from range(first, last + 1)
