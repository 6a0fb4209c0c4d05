"""What is known of English and Korean words in advance: how telling each is, and which are near in meaning.

training/recall/vocabulary.py derives the table from public embedding models.
"""

import struct
from functools import cache
from itertools import takewhile
from pathlib import Path

import msgspec

from galpi.text.words import PARTICLES

FILE = "vocabulary.msgpack"
UNKNOWN_WEIGHT = 1.1  # a word that the table lacks is most often a name

_LONGEST_FORM = 5  # syllables
_PAST_TENSE = frozenset(map(chr, range(ord("갔"), ord("힣"), 28)))  # the syllables that end in ㅆ


class Table(msgspec.Struct):
    """The stored vocabulary. Most fields go by a word's number, and fractions are in hundredths."""

    forms: dict[str, int]  # English stems, and how Korean words begin
    terms: list[str]  # what the index holds each word under
    weights: bytes
    keys: bytes  # of the terms, 32 bits each
    bounds: bytes  # where each word's part of the next two begins, 32 bits each
    related: bytes  # the numbers of the word itself and of those near it, nearest first, 16 bits each
    likenesses: bytes


@cache
def table() -> Table:
    return msgspec.msgpack.decode(Path(__file__).with_name(FILE).read_bytes(), type=Table)


def korean_number(word: str) -> int | None:
    """The number of the longest noun or verb that a Korean word begins with."""
    forms = table().forms
    for length in range(min(len(word), _LONGEST_FORM), 1, -1):
        if word[:length] in forms:
            return forms[word[:length]]
    if len(word) == 1 or word[1:] in PARTICLES or word[0] in _PAST_TENSE:
        return forms.get(word[0])
    return None


def weight_of(number: int | None) -> float:
    """From 0.1 for the commonest words to 1.1 for rare ones."""
    return UNKNOWN_WEIGHT if number is None else table().weights[number] / 100


def related_terms(number: int, least_likeness: float) -> dict[str, float]:
    """The terms of a word and of those near it, each with its likeness: up to 1, which is for itself."""
    words = table()
    start, end = struct.unpack_from("<2I", words.bounds, 4 * number)
    numbers = struct.unpack_from(f"<{end - start}H", words.related, 2 * start)
    pairs = zip(numbers, words.likenesses[start:end], strict=True)
    near = takewhile(lambda pair: pair[1] >= 100 * least_likeness, pairs)
    return {words.terms[other]: likeness / 100 for other, likeness in near}
