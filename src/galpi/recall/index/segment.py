"""A sealed part of the index: some passages, and for each term the ones that hold it."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from galpi.messages.message import Message
from galpi.recall.index.backlog import RemovedPositions
from galpi.recall.index.rows import (
    Array,
    Row,
    Rows,
    concatenate_rows,
    is_in,
    message_addresses,
    passages_of,
    rows_of,
)

# Postings are 16 bits wide, and a deletion rewrites a whole segment.
_MAX_ROWS = 16_384


class Segment(NamedTuple):
    """An immutable inverted index. It numbers its own rows and conversations from 0."""

    conversations: list[str]
    rows: Rows
    keys: Array  # of the terms, ascending
    bounds: Array  # term i's postings are postings[bounds[i] : bounds[i + 1]]
    postings: Array  # row numbers

    @property
    def size(self) -> int:
        return len(self.rows.position)

    def spans(self) -> tuple[list[int], list[int]]:
        """Each conversation's first position, and its last."""
        firsts = np.full(len(self.conversations), np.iinfo(np.uint32).max, "<u4")
        lasts = np.zeros_like(firsts)
        np.minimum.at(firsts, self.rows.conversation, self.rows.position)
        np.maximum.at(lasts, self.rows.conversation, self.rows.position)
        return firsts.tolist(), lasts.tolist()

    def ranges_of(self, keys: Array) -> tuple[Array, Array]:
        """Where each term's postings start and end."""
        if not len(self.keys):
            return np.zeros_like(keys), np.zeros_like(keys)
        places = self.keys[:-1].searchsorted(keys)
        is_held = self.keys[places] == keys
        return self.bounds[places], self.bounds[places + is_held]

    def posting_keys(self) -> Array:
        """The term key of each posting."""
        return np.repeat(self.keys, np.diff(self.bounds))

    def renumbered_rows(self, numbers: dict[str, int]) -> Rows:
        """The rows with conversations numbered as in `numbers`, which gains those that it lacks."""
        mapping = np.array([numbers.setdefault(name, len(numbers)) for name in self.conversations], "<i4")
        return self.rows._replace(conversation=mapping[self.rows.conversation])

    def without(self, removed: RemovedPositions) -> "Segment":
        """The segment with no trace of these messages."""
        return self._keeping(~self._rows_of(removed))

    def only(self, positions: Mapping[str, Sequence[int]]) -> "Segment":
        """The part of the segment that holds these messages, which are listed by conversation."""
        keep_row = self._rows_of(positions)
        return self._keeping(keep_row) if keep_row.any() else empty_segment()

    def _rows_of(self, messages: Mapping[str, Sequence[int] | None]) -> Array:
        """For each row, whether it is of one of these messages. None means all of a conversation's."""
        listed = {
            number: messages[name] for number, name in enumerate(self.conversations) if name in messages
        }
        whole = [number for number, positions in listed.items() if positions is None]
        single = [
            number << 32 | position for number, positions in listed.items() for position in positions or ()
        ]
        addresses = message_addresses(self.rows.conversation, self.rows.position)
        found: Array = is_in(self.rows.conversation, whole) | is_in(addresses, single)
        return found

    def _keeping(self, keep_row: Array) -> "Segment":
        if keep_row.all():
            return self
        rows = Rows(*(column[keep_row] for column in self.rows))
        new_row_numbers = np.cumsum(keep_row) - 1
        keep_posting = keep_row[self.postings]
        postings = new_row_numbers[self.postings[keep_posting]]
        return build_segment(self.conversations, rows, self.posting_keys()[keep_posting], postings)


def build_segment(conversations: list[str], rows: Rows, keys: Array, postings: Array) -> Segment:
    """Seal rows. `keys` and `postings` hold one (term key, row) pair for each term of each row."""
    # Each pair is packed into one number, so that one sort orders them by key and then by row.
    pairs = keys.astype(np.int64)
    pairs <<= 16
    pairs |= postings
    pairs.sort()
    sorted_postings = pairs.astype(np.uint16)
    sorted_keys = np.right_shift(pairs, 16, out=pairs)

    starts_term = np.ones(len(sorted_keys), bool)
    starts_term[1:] = sorted_keys[1:] != sorted_keys[:-1]
    term_starts = starts_term.nonzero()[0]
    used_conversations = np.bincount(rows.conversation).nonzero()[0]
    return Segment(
        conversations=[conversations[number] for number in used_conversations.tolist()],
        rows=rows._replace(conversation=used_conversations.searchsorted(rows.conversation).astype("<i4")),
        keys=sorted_keys[term_starts].astype("<u4"),
        bounds=np.append(term_starts, len(sorted_keys)).astype("<u4"),
        postings=sorted_postings,
    )


def empty_segment() -> Segment:
    return build_segment([], rows_of([]), np.zeros(0, "<u4"), np.zeros(0, "<u2"))


def segments_from(messages: Iterable[tuple[str, Message]]) -> list[Segment]:
    """Index (conversation, message) pairs, in as few segments as hold them."""
    segments = []
    conversation_numbers: dict[str, int] = {}
    rows: list[Row] = []
    keys = array("I")
    terms_per_row: list[int] = []

    def seal() -> None:
        postings = np.repeat(np.arange(len(rows), dtype=np.uint16), terms_per_row)
        conversations = list(conversation_numbers)
        segments.append(build_segment(conversations, rows_of(rows), np.array(keys, "<u4"), postings))
        del rows[:], keys[:], terms_per_row[:]

    for conversation, message in messages:
        number = conversation_numbers.setdefault(conversation, len(conversation_numbers))
        for row, term_keys in passages_of(number, message):
            rows.append(row)
            keys.extend(term_keys)
            terms_per_row.append(len(term_keys))
        if len(rows) >= _MAX_ROWS:
            seal()
    if rows:
        seal()
    return segments


def merge_segments(segments: Sequence[Segment]) -> Segment:
    conversation_numbers: dict[str, int] = {}
    rows = concatenate_rows([segment.renumbered_rows(conversation_numbers) for segment in segments])
    first_rows = accumulate([segment.size for segment in segments[:-1]], initial=0)
    keys = [segment.posting_keys() for segment in segments]
    postings = [segment.postings + first for segment, first in zip(segments, first_rows, strict=True)]
    return build_segment(list(conversation_numbers), rows, np.concatenate(keys), np.concatenate(postings))


def count_to_merge(sizes: Sequence[int]) -> int:
    """How many of the newest segments to merge, so that sizes at least double towards the oldest."""
    count = 1
    merged_size = sizes[-1] if sizes else 0
    for size in reversed(sizes[:-1]):
        if size >= 2 * merged_size or merged_size + size > _MAX_ROWS:
            break
        merged_size += size
        count += 1
    return count
