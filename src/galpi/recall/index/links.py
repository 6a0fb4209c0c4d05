"""The shape of the dialogue around each passage. A message is known by its first row, and row 0 is none."""

from typing import NamedTuple

import numpy as np

from galpi.recall.index.rows import Array, Rows, message_addresses
from galpi.recall.text.traits import ASKS, OPENS

_SITTING_GAP = 3 * 3600  # seconds of silence that end a sitting

# The columns of `Links.neighbours`, so ordered that each group which ranking reads is one slice.
# BEFORE_2 is the second message before. QUESTION is the message before, if that asks something.
_COLUMN_COUNT = 8
QUESTION, BEFORE_2, AFTER_1, SELF, BEFORE_1, AFTER_2, BEFORE_3, AFTER_3 = range(_COLUMN_COUNT)
ADJACENT = slice(QUESTION, SELF)
WITHIN_TWO = slice(BEFORE_2, BEFORE_3)
WITHIN_THREE = slice(BEFORE_2, None)
_COLUMNS_BY_DISTANCE = ((BEFORE_1, AFTER_1), (BEFORE_2, AFTER_2), (BEFORE_3, AFTER_3))


class Links(NamedTuple):
    """For each row: its message, its sitting and the messages around it."""

    message: Array
    sitting: Array  # the first message since the last long silence
    neighbours: Array  # set only on a message's first row

    def around(self, rows: Array) -> Array:
        """The rows' neighbours, transposed: `around(rows)[AFTER_1]` holds the message after each."""
        return self.neighbours.take(self.message[rows], 0).T.astype(np.intp, order="C")

    def append(self, rows: Rows, first: int, end: int, previous: int) -> None:
        """Link the message in rows `first:end` to `previous`, until now the newest of its conversation."""
        neighbours = self.neighbours
        same_sitting = previous and rows.time[first] - rows.time[previous] <= _SITTING_GAP
        self.message[first:end] = first
        self.sitting[first:end] = self.sitting[previous] if same_sitting else first
        neighbours[first, SELF] = first
        if rows.traits.item(previous) & ASKS:
            neighbours[first, QUESTION] = previous
        for before, after in _COLUMNS_BY_DISTANCE:
            if not previous:
                break
            neighbours[first, before] = previous
            neighbours[previous, after] = first
            previous = neighbours.item(previous, BEFORE_1)


def build_links(rows: Rows) -> tuple[Links, dict[int, int]]:
    """Link all rows at once. Also returns the newest message of each conversation, by its number."""
    size = len(rows.position)
    links = Links(
        message=np.zeros(size, np.intp),
        sitting=np.zeros(size, np.intp),
        neighbours=np.zeros((size, _COLUMN_COUNT), np.int32),
    )
    first_rows = np.flatnonzero(rows.traits & OPENS)
    if not len(first_rows):
        return links, {}
    links.message[first_rows] = first_rows
    np.maximum.accumulate(links.message, out=links.message)  # carries each first row on to the later ones

    addresses = message_addresses(rows.conversation[first_rows], rows.position[first_rows])
    messages = first_rows[addresses.argsort(kind="stable")]  # by conversation, then position
    conversations = rows.conversation[messages]

    links.neighbours[messages, SELF] = messages
    for distance, (before, after) in enumerate(_COLUMNS_BY_DISTANCE, 1):
        same_conversation = conversations[distance:] == conversations[:-distance]
        earlier = messages[:-distance][same_conversation]
        later = messages[distance:][same_conversation]
        links.neighbours[later, before] = earlier
        links.neighbours[earlier, after] = later
    previous = links.neighbours[:, BEFORE_1]
    links.neighbours[:, QUESTION] = np.where(rows.traits[previous] & ASKS, previous, 0)

    conversation_changes = np.diff(conversations) != 0
    long_silence = np.diff(rows.time[messages]) > _SITTING_GAP
    opens_sitting = np.append(True, conversation_changes | long_silence)
    links.sitting[messages] = messages[opens_sitting][opens_sitting.cumsum() - 1]
    links.sitting[:] = links.sitting[links.message]

    newest = messages[np.append(conversation_changes, True)]
    return links, dict(zip(rows.conversation[newest].tolist(), newest.tolist(), strict=True))
