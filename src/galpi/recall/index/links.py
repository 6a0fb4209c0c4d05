"""The shape of the dialogue around each passage. A message is known by its first row, and row 0 is none."""

from typing import NamedTuple

import numpy as np

from galpi.recall.index.rows import Array, Rows, addresses
from galpi.recall.text.traits import ASKS, OPENS

_PAUSE = 3 * 3600  # seconds of silence that end a sitting

# The columns of `Links.near`, so ordered that each group which ranking reads is one slice.
QUESTION, BEFORE_2, AFTER_1, SELF, BEFORE_1, AFTER_2, BEFORE_3, AFTER_3 = range(8)
ADJACENT = slice(QUESTION, SELF)
WITHIN_TWO = slice(BEFORE_2, BEFORE_3)
WITHIN_THREE = slice(BEFORE_2, None)
_STEPS = ((BEFORE_1, AFTER_1), (BEFORE_2, AFTER_2), (BEFORE_3, AFTER_3))


class Links(NamedTuple):
    """By row."""

    message: Array
    sitting: Array  # the first message since the last long pause
    near: Array  # on first rows: the messages around it. QUESTION is the one before, if that asks something

    def around(self, rows: Array) -> Array:
        """A line for each column of `near`, and a column for each of the rows."""
        return self.near.take(self.message[rows], 0).T.astype(np.intp, order="C")

    def attach(self, rows: Rows, first: int, end: int, previous: int) -> None:
        """Link a new message to the newest of its conversation."""
        near = self.near
        continues = previous and rows.time[first] - rows.time[previous] <= _PAUSE
        self.message[first:end] = near[first, SELF] = first
        self.sitting[first:end] = self.sitting[previous] if continues else first
        if rows.traits.item(previous) & ASKS:
            near[first, QUESTION] = previous
        for before, after in _STEPS:
            if previous:
                near[first, before], near[previous, after] = previous, first
                previous = near.item(previous, BEFORE_1)


def linked(rows: Rows) -> tuple[Links, dict[int, int]]:
    """The links, and each conversation's newest message."""
    size = len(rows.position)
    links = Links(np.zeros(size, np.intp), np.zeros(size, np.intp), np.zeros((size, 8), np.int32))
    firsts = np.flatnonzero(rows.traits & OPENS)
    if not len(firsts):
        return links, {}
    links.message[firsts] = links.near[firsts, SELF] = firsts
    np.maximum.accumulate(links.message, out=links.message)
    ordered = firsts[addresses(rows.conversation[firsts], rows.position[firsts]).argsort(kind="stable")]
    conversation = rows.conversation[ordered]
    for step, (before, after) in enumerate(_STEPS, 1):
        together = conversation[step:] == conversation[:-step]
        earlier, later = ordered[:-step][together], ordered[step:][together]
        links.near[later, before], links.near[earlier, after] = earlier, later
    previous = links.near[:, BEFORE_1]
    links.near[:, QUESTION] = previous * (rows.traits[previous] & ASKS > 0)
    apart = np.diff(conversation) != 0
    begins = np.append(True, apart | (np.diff(rows.time[ordered]) > _PAUSE))
    links.sitting[ordered] = ordered[begins][begins.cumsum() - 1]
    links.sitting[:] = links.sitting[links.message]
    newest = ordered[np.append(apart, True)]
    return links, dict(zip(rows.conversation[newest].tolist(), newest.tolist(), strict=True))
