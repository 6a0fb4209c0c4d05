"""Remembering what was worked out from a text, without keeping the text."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_MOST_RESULTS = 4_096  # of each function


def remembered(function: Callable[P, R]) -> Callable[P, R]:
    """Cache a pure function by the hash of its arguments, so that no text outlives its deletion here.

    For the same reason the result must hold only offsets and numbers. It is shared, so it must not change.
    """
    results: dict[int, R] = {}

    @wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> R:
        key = hash((args, *kwargs.items()))
        result = results.get(key)
        if result is None:
            if len(results) >= _MOST_RESULTS:
                results.clear()
            result = function(*args, **kwargs)
            results[key] = result
        return result

    return recall
