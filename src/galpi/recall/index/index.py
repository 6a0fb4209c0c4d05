"""One user's index in memory: sealed segments, and a tail that takes new messages cheaply."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence, Sized
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from galpi.messages.message import Message
from galpi.recall.index.links import Links, linked
from galpi.recall.index.rows import Array, Rows, addresses, joined, passages_of, rows_of
from galpi.recall.index.segment import Segment, due_for_merging, merged, renumbered, segment_of
from galpi.recall.text.traits import OPENS

_LONGEST_TAIL = 512  # rows
_BYTES_PER_ENTRY = 180  # a term of the tail, or a conversation
_NOWHERE = array("H")

Postings = tuple[Any, ...]  # of one term: a buffer of 16-bit rows for each segment, and one for the tail
Moment = tuple[float, str, int, int]  # time, conversation, position and start: sorts in the order said


class Index:
    """Row numbers depend on the order of loading, so nothing that is ranked may depend on them."""

    def __init__(self, segments: Sequence[Segment] = ()) -> None:
        self.numbers: dict[str, int] = {}
        self._segments = [segment for segment in segments if segment.size]
        nothing = rows_of([(-1, 0, 0, 0, 0.0, 0, 0, 0)])
        self.rows = joined([nothing, *(renumbered(segment, self.numbers) for segment in self._segments)])
        self.conversations = list(self.numbers)
        self.size = self._sealed = len(self.rows.position)
        self.links, self._newest = linked(self.rows)
        self.speakers = set(self.rows.speaker[self.rows.speaker > 0].tolist())
        self._tail: dict[int, array[int]] = defaultdict(partial(array, "H"))
        self._measure()

    @property
    def nbytes(self) -> int:
        return self._array_bytes + _BYTES_PER_ENTRY * (len(self._tail) + len(self.numbers))

    def add(self, conversation: str, message: Message) -> None:
        """Index a message that follows all that the conversation has here."""
        number = self.numbers.setdefault(conversation, len(self.numbers))
        if number == len(self.conversations):
            self.conversations.append(conversation)
        first, tail = self.size, self._tail
        for row, keys in passages_of(number, message):
            if self.size == len(self.rows.position):
                self._grow()
            for column, value in zip(self.rows, row, strict=True):
                column[self.size] = value
            posting = self.size - self._sealed
            for key in keys:
                tail[key].append(posting)
            self.size += 1
        if self.size > first:
            self.links.attach(self.rows, first, self.size, self._newest.get(number, 0))
            self._newest[number] = first
            if speaker := self.rows.speaker.item(first):
                self.speakers.add(speaker)
        if self.size - self._sealed >= _LONGEST_TAIL:
            self._seal()

    def segments(self) -> list[Segment]:
        self._seal()
        return list(self._segments)

    def moment(self, row: int) -> Moment:
        of = self.rows
        name = self.conversations[of.conversation.item(row)]
        return of.time.item(row), name, of.position.item(row), of.start.item(row)

    def find(self, wanted: Array, passages: Array) -> Array:
        """The row of each message's nth passage, given its address and n; 0 if there is none."""
        firsts = np.append(0, np.flatnonzero(self.rows.traits & OPENS))
        held = addresses(self.rows.conversation[firsts], self.rows.position[firsts])
        order = held.argsort(kind="stable")
        found = order[held[order].searchsorted(wanted, "right") - 1]
        rows = firsts[found] + passages
        same = (held[found] == wanted) & (self.links.message.take(rows, mode="clip") == firsts[found])
        return np.where(same & (rows < self.size), rows, 0)

    def postings(self, keys: list[int]) -> list[Postings]:
        """Where each term occurs. It copies nothing, so that the commonest terms can be left unread."""
        wanted, tail = np.array(keys, "<u4"), self._tail
        found: list[Sequence[Sized]] = [segment.postings_of(wanted) for segment in self._segments]
        found.append([tail.get(key, _NOWHERE) for key in keys])
        return list(zip(*found, strict=True))

    def rows_in(self, postings: Sequence[Postings]) -> Array:
        """The rows of one term after another's."""
        pieces = list(chain.from_iterable(postings))
        rows = np.array(self._first_rows * len(postings), np.intp).repeat(list(map(len, pieces)))
        rows += np.frombuffer(b"".join(pieces), np.uint16).astype(np.intp)
        return rows

    def as_postings(self, rows: list[int]) -> dict[int, list[int]]:
        """The rows as `Postings` have them, by the number of their buffer."""
        found = defaultdict(list)
        for row in rows:
            buffer = bisect_right(self._first_rows, row) - 1
            found[buffer].append(row - self._first_rows[buffer])
        return found

    def _grow(self) -> None:
        def longer(column: Array) -> Array:
            return np.concatenate((column, np.zeros((64 + self.size // 8, *column.shape[1:]), column.dtype)))

        self.rows, self.links = Rows(*map(longer, self.rows)), Links(*map(longer, self.links))
        self._measure()

    def _seal(self) -> None:
        segments, tail = self._segments, self._tail
        if self.size > self._sealed:
            rows = Rows(*(column[self._sealed : self.size].copy() for column in self.rows))
            keys = np.array(list(tail), "<u4").repeat(list(map(len, tail.values())))
            postings = np.frombuffer(b"".join(tail.values()), np.uint16)
            segments.append(segment_of(self.conversations, rows, keys, postings))
            tail.clear()
            self._sealed = self.size
        if (count := due_for_merging([segment.size for segment in segments])) > 1:
            segments[-count:] = [merged(segments[-count:])]
        self._measure()

    def _measure(self) -> None:
        self._first_rows = list(accumulate([segment.size for segment in self._segments], initial=1))
        arrays = [*self.rows, *self.links]
        for segment in self._segments:
            arrays += (*segment.rows, segment.keys, segment.bounds, segment.postings)
        self._array_bytes: int = sum([held.nbytes for held in arrays])
