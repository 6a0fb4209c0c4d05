"""What is known of English and Korean words in advance: how telling each is, and which are near in meaning.

training/recall/vocabulary.py derives the table from public embedding models.
"""

import struct
from functools import cache
from importlib.resources import files

import msgspec

from galpi.text.words import PARTICLES

FILE = "vocabulary.msgpack"
RELATED_WORDS = 32  # for each word
UNKNOWN_WEIGHT = 1.1  # a word that the table lacks is most often a name

_LONGEST_FORM = 5  # syllables
_NUMBERS = struct.Struct(f"<{RELATED_WORDS}H")
_PAST_TENSE = frozenset(map(chr, range(ord("갔"), ord("힣"), 28)))  # the syllables that end in ㅆ


class Table(msgspec.Struct):
    """The stored vocabulary. All but `forms` go by a word's number, and fractions are in hundredths."""

    forms: dict[str, int]  # English stems, and how Korean words begin
    terms: list[str]  # what the index holds each word under
    weights: bytes
    related: bytes  # `_NUMBERS` for each word, nearest first
    likenesses: bytes  # one for each of those


@cache
def table() -> Table:
    return msgspec.msgpack.decode(files(__package__).joinpath(FILE).read_bytes(), type=Table)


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


def related_terms(number: int) -> dict[str, float]:
    """The terms of a word and of those near it, each with its likeness: above 0, and 1 for itself."""
    words = table()
    numbers = _NUMBERS.unpack_from(words.related, number * _NUMBERS.size)
    likenesses = words.likenesses[number * RELATED_WORDS : (number + 1) * RELATED_WORDS]
    near = {
        words.terms[n]: likeness / 100 for n, likeness in zip(numbers, likenesses, strict=True) if likeness
    }
    return {words.terms[number]: 1.0} | near
