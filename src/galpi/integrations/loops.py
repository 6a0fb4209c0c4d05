"""Matching a framework's own objects for a running tool loop with the context that galpi made of them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def without_folded(items: Sequence[T], results_in: Callable[[T], int], sent: int) -> Sequence[T]:
    """The items of the steps that the context holds as messages. It holds the last `sent` results."""
    for index in reversed(range(len(items))):
        sent -= results_in(items[index])
        if sent < 0:
            return items[index + 1 :]
    return items
