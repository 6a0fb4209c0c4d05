"""Misspelt English words. Most differ from the right ones in a vowel, a doubled letter or a swap."""

import re
from collections.abc import Iterator

from galpi.recall.text import vocabulary

_VOWELS = "aeiou"
_UNSURE_LETTERS = re.compile(rf"(?<=.)[{_VOWELS}]|(.)(?=\1)")
_SHORTEST_STEM = 5  # letters; a shorter word is one slip away from many others
_SHORTEST_SKELETON = 4
_LONGEST_STEM = 20


def skeleton(stem: str) -> str:
    """A term that a word shares with most of its misspellings: "rstr*" for "restaur". Empty if too vague."""
    if not _may_be_misspelt(stem):
        return ""
    letters = _UNSURE_LETTERS.sub("", stem)
    return f"{letters}*" if len(letters) >= _SHORTEST_SKELETON else ""


def corrected(stem: str) -> int | None:
    """The vocabulary's number for the commonest word that is one slip away from an unknown one."""
    if not _may_be_misspelt(stem):
        return None
    forms = vocabulary.table().forms
    numbers = [forms[word] for word in _one_slip_away(stem) if word in forms]
    return min(numbers, key=vocabulary.weight_of, default=None)


def _may_be_misspelt(stem: str) -> bool:
    return _SHORTEST_STEM <= len(stem) <= _LONGEST_STEM and stem.isascii() and stem.isalpha()


def _one_slip_away(stem: str) -> Iterator[str]:
    """The stem with one slip undone, anywhere but in its first letter."""
    for cut in range(1, len(stem)):
        before = stem[:cut]
        letter = stem[cut]
        after = stem[cut + 1 :]
        yield before + after[:1] + letter + after[1:]
        yield before + letter + letter + after
        if letter in _VOWELS or letter == before[-1]:
            yield before + after
        for vowel in _VOWELS:
            yield before + vowel + letter + after
            if letter in _VOWELS:
                yield before + vowel + after
