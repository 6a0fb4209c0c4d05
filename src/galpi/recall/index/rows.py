"""What the index knows of a passage."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from galpi.messages.message import Message
from galpi.recall.events.reading import CHANGE_TERM, event_terms
from galpi.recall.text.passages import recallable_text, spans_in
from galpi.recall.text.terms import name_key, plain, term_keys, terms_in, words_of
from galpi.recall.text.traits import (
    DATED,
    LENGTHY,
    MODEL,
    OPENS,
    PERSON,
    statement_scores,
    traits_of,
    traits_of_result,
)
from galpi.text.scorer import Scores

Array = NDArray[Any]

_LINE_OF_CHAT = 45  # tokens
_STATEMENTS_WITHIN = 4_000  # characters; the rest of a longer message is hardly the person's own words
_NO_STATEMENT = Scores(0.0, 0.0)


class Rows(NamedTuple):
    """One array for each field, one row for each passage. A message's passages are adjacent, in order."""

    conversation: Array  # an index into the owner's list of conversations
    position: Array
    start: Array  # in the message's text
    length: Array
    time: Array
    tokens: Array  # an estimate, the same under every tokenizer
    traits: Array
    speaker: Array  # the key of the speaker's name, or 0
    fact: Array  # the chance that it states a lasting fact about a person, in percent
    change: Array  # and that it announces a change

    def matching(self, conversation: int, positions: Sequence[int] | None) -> Array:
        """For each row, whether it is of one of these messages. None means any of the conversation's."""
        matches: Array = self.conversation == conversation
        if positions is not None:
            matches &= is_in(self.position, positions)
        return matches


ROW_TYPES = (
    "<i4",
    "<u4",
    "<u4",
    "<u2",
    "<f8",
    "<u2",
    "<u2",
    "<u4",
    "<u1",
    "<u1",
)  # in the order of the fields
Row = tuple[int, int, int, int, float, int, int, int, int, int]


def rows_of(rows: Sequence[Row]) -> Rows:
    """Turn a list of rows into one array for each field."""
    columns = zip(*rows, strict=True) if rows else [()] * len(ROW_TYPES)
    return Rows(*map(np.array, columns, ROW_TYPES))


def concatenate_rows(parts: Sequence[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def message_addresses(conversation: Array, position: Array) -> Array:
    """One number for each message, which sorts by conversation and then position."""
    numbers: Array = conversation.astype(np.int64) << 32 | position
    return numbers


def is_in(values: Array, members: Sequence[int]) -> Array:
    """As `np.isin`, which is several times slower on small arrays."""
    ordered = np.array([*sorted(members), np.iinfo(np.int64).max])
    found: Array = ordered[ordered.searchsorted(values)] == values
    return found


def places_of(rows: Array, size: int) -> Array:
    """For each row of an index of this size, one place where `rows` has it, counting from 1; else 0.

    An array of values by place is short enough to stay in the processor's cache, unlike one by row.
    """
    places = np.zeros(size, np.uint16 if len(rows) < 2**16 else np.uint32)
    places[rows] = np.arange(1, len(rows) + 1, dtype=places.dtype)
    return places


def passages_of(conversation: int, message: Message) -> Iterator[tuple[Row, set[int]]]:
    """Each passage's row and the keys of its terms."""
    text = recallable_text(message)
    time = message.at.timestamp() if message.at else 0.0
    is_result = message.role == "tool"
    speaker = name_key(message.name) if message.name and not is_result else 0
    is_person = message.role == "user" or speaker
    spans = spans_in(text, message.role)
    for start, end in spans:
        passage = text[start:end]
        words = words_of(plain(passage))
        tokens = _estimate_tokens(passage)
        traits = (
            traits_of_result(passage, words)
            if is_result
            else traits_of(passage, words) | (PERSON if is_person else MODEL)
        )
        events = list(event_terms(passage, message))
        if set(events) - {CHANGE_TERM}:
            traits |= DATED
        if start == 0:
            traits |= OPENS
        if len(spans) > 1 or tokens > _LINE_OF_CHAT:
            traits |= LENGTHY
        scores = statement_scores(passage) if is_person and start < _STATEMENTS_WITHIN else _NO_STATEMENT
        fact = round(100 * scores.fact)
        change = round(100 * scores.change)
        row = (
            conversation,
            message.position,
            start,
            end - start,
            time,
            tokens,
            traits,
            speaker,
            fact,
            change,
        )
        yield row, set(term_keys([*terms_in(words), *events]))


def _estimate_tokens(passage: str) -> int:
    """Roughly the tokens of a passage as it is quoted, without a tokenizer."""
    wide = 0  # characters of three bytes in UTF-8, as Korean's are
    if not passage.isascii():
        wide = (len(passage.encode(errors="replace")) - len(passage)) // 2
    return round(3 + (len(passage) - wide) / 4.4 + wide * 0.75)
