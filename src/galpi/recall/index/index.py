"""One user's inverted index in memory: sealed segments, and a tail that takes new messages cheaply."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np
from msgspec import Struct

from galpi.messages.message import Message
from galpi.recall.index.links import Links, build_links
from galpi.recall.index.postings import Postings
from galpi.recall.index.rows import Array, Rows, concatenate_rows, message_addresses, passages_of, rows_of
from galpi.recall.index.segment import Segment, build_segment, count_to_merge, merge_segments
from galpi.recall.text.traits import OPENS

_MAX_TAIL_ROWS = 512
_BYTES_PER_ENTRY = 180  # a term of the tail, a conversation, or a message's rows
_NULL_ROW = (-1, 0, 0, 0, 0.0, 0, 0, 0, 0, 0)  # in no conversation


class Location(Struct, frozen=True, order=True, gc=False):
    """When and where a passage was said. Locations sort in the order said."""

    time: float
    conversation: str
    position: int  # of the message
    start: int  # in the message's text

    @property
    def place(self) -> tuple[str, int]:
        """The message's key in the log."""
        return (self.conversation, self.position)


class Index:
    """A row for each passage, and for each term the rows that hold it. It keeps no text.

    Row 0 stands for "no passage". The segments' rows follow, and then the tail's.
    Row numbers depend on the order of loading, so nothing that is ranked may depend on them.
    """

    def __init__(self, segments: Sequence[Segment] = ()) -> None:
        self._segments = [segment for segment in segments if segment.size]
        self.conversation_numbers: dict[str, int] = {}
        segment_rows = [segment.renumbered_rows(self.conversation_numbers) for segment in self._segments]
        self.conversations = list(self.conversation_numbers)
        self.rows = concatenate_rows([rows_of([_NULL_ROW]), *segment_rows])
        self.size = self.capacity  # the rows in use
        self.links, self._newest_messages = build_links(self.rows)
        self.speakers: set[int] = set(self.rows.speaker[self.rows.speaker > 0].tolist())
        self._tail_start = self.size
        self._tail: dict[int, array[int]] = defaultdict(partial(array, "H"))  # postings by term key
        self._rows_by_place: dict[tuple[str, int], list[int]] = {}  # of the messages asked for so far
        self._update_sizes()

    @property
    def capacity(self) -> int:
        """How many rows the arrays have room for."""
        return len(self.rows.position)

    @property
    def is_empty(self) -> bool:
        return self.size == 1

    @property
    def nbytes(self) -> int:
        entries = len(self._tail) + len(self.conversations) + len(self._rows_by_place)
        return self._array_bytes + _BYTES_PER_ENTRY * entries

    def add(self, conversation: str, message: Message) -> None:
        """Index a message that is newer than all that the index has of its conversation."""
        if conversation not in self.conversation_numbers:
            self.conversation_numbers[conversation] = len(self.conversations)
            self.conversations.append(conversation)
        number = self.conversation_numbers[conversation]

        first_row = self.size
        tail = self._tail
        for row, term_keys in passages_of(number, message):
            if self.size == self.capacity:
                self._grow()
            for column, value in zip(self.rows, row, strict=True):
                column[self.size] = value
            posting = self.size - self._tail_start
            for key in term_keys:
                tail[key].append(posting)
            self.size += 1

        if self.size > first_row:
            self.links.append(self.rows, first_row, self.size, previous=self._newest_messages.get(number, 0))
            self._newest_messages[number] = first_row
            if speaker := self.rows.speaker.item(first_row):
                self.speakers.add(speaker)
        if self.size - self._tail_start >= _MAX_TAIL_ROWS:
            self._seal_tail()

    def segments(self) -> list[Segment]:
        """The whole index as segments."""
        self._seal_tail()
        return list(self._segments)

    def locate(self, row: int) -> Location:
        rows = self.rows
        conversation = self.conversations[rows.conversation.item(row)]
        return Location(rows.time.item(row), conversation, rows.position.item(row), rows.start.item(row))

    def place_of(self, row: int) -> tuple[str, int]:
        """The key in the log of the row's message."""
        return (self.conversations[self.rows.conversation.item(row)], self.rows.position.item(row))

    def rows_of_message(self, conversation: str, position: int) -> list[int]:
        """The passages of one message, in order. Empty if the index lacks it."""
        place = (conversation, position)
        if not self._rows_by_place.get(place):  # one that was lacking may have been added since
            rows = (self.rows.position[: self.size] == position).nonzero()[0]
            number = self.conversation_numbers.get(conversation)
            self._rows_by_place[place] = rows[self.rows.conversation[rows] == number].tolist()
        return self._rows_by_place[place]

    def find_rows(self, addresses: Array, passage_numbers: Array) -> Array:
        """The row of each passage, given its message's address and its number there; 0 if there is none."""
        first_rows = np.append(0, np.flatnonzero(self.rows.traits & OPENS))
        indexed = message_addresses(self.rows.conversation[first_rows], self.rows.position[first_rows])
        order = indexed.argsort(kind="stable")
        nearest = order[indexed[order].searchsorted(addresses, "right") - 1]
        rows = first_rows[nearest] + passage_numbers
        has_message = indexed[nearest] == addresses
        has_passage = (rows < self.size) & (self.links.message.take(rows, mode="clip") == first_rows[nearest])
        return np.where(has_message & has_passage, rows, 0)

    def postings(self, keys: Array) -> Postings:
        """Where the terms with these keys occur. It is valid until the index changes."""
        return Postings(self._segments, self._tail, np.array([*self._first_rows, self.size]), keys)

    def _grow(self) -> None:
        extra_rows = 64 + self.size // 8

        def extended(column: Array) -> Array:
            return np.concatenate((column, np.zeros((extra_rows, *column.shape[1:]), column.dtype)))

        self.rows = Rows(*map(extended, self.rows))
        self.links = Links(*map(extended, self.links))
        self._update_sizes()

    def _seal_tail(self) -> None:
        """Turn the tail into a segment, and merge the newest segments if they are small."""
        if self.size > self._tail_start:
            rows = Rows(*(column[self._tail_start : self.size].copy() for column in self.rows))
            keys = np.array(list(self._tail), "<u4").repeat(list(map(len, self._tail.values())))
            postings = np.frombuffer(b"".join(self._tail.values()), np.uint16)
            self._segments.append(build_segment(self.conversations, rows, keys, postings))
            self._tail.clear()
            self._tail_start = self.size
        count = count_to_merge([segment.size for segment in self._segments])
        if count > 1:
            self._segments[-count:] = [merge_segments(self._segments[-count:])]
        self._update_sizes()

    def _update_sizes(self) -> None:
        """Work out the first row of each segment and of the tail, and the memory that the arrays take."""
        self._first_rows = list(accumulate([segment.size for segment in self._segments], initial=1))
        arrays = [*self.rows, *self.links]
        for segment in self._segments:
            arrays += (*segment.rows, segment.keys, segment.bounds, segment.postings)
        self._array_bytes: int = sum([column.nbytes for column in arrays])
