"""Choosing the best rows, alike in whatever order they were loaded."""

from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import Array


def best_of(index: Index, rows: Array, scores: Array, count: int) -> Array:
    """About `count` rows with the highest scores, in no order. Of many equals, the newest."""
    if len(rows) <= count:
        return rows
    chosen: list[Array] = []
    for tie_break in (index.rows.time, index.rows.position, index.rows.start, None):
        bar = scores.copy()
        bar.partition(-count)
        good = (scores >= bar[-count]).nonzero()[0]
        rows = rows[good]
        if len(rows) <= count + count // 4 or tie_break is None:
            break
        above = scores[good] > bar[-count]
        chosen.append(rows[above])
        rows = rows[~above]
        count -= len(chosen[-1])
        scores = tie_break[rows]
    return np.concatenate([*chosen, rows]) if chosen else rows


def best_first(index: Index, scores: Mapping[int, float]) -> Iterator[int]:
    """The rows by falling score. Of equals, the newest first."""
    for _, equals in groupby(sorted(scores, key=scores.__getitem__, reverse=True), scores.__getitem__):
        rows = list(equals)
        yield from rows if len(rows) == 1 else sorted(rows, key=index.locate, reverse=True)


def highest(values: Array) -> float:
    """As `max`, which takes four times as long on a small array."""
    return float(values.item(values.argmax()))


def scaled(values: Array) -> Array:
    """The values as shares of the highest."""
    return values / (highest(values) or 1.0) if len(values) else values
