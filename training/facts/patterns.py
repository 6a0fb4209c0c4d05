"""Corpus lines made by filling the slots of the patterns in patterns.toml."""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

FILLINGS = 8  # of each pattern
_SLOT = re.compile(r"\{(\w+)\}")
_ENDING = re.compile(r"(.)\[(\w+)/(\w+)\]")
_FINALS = 28  # Hangul syllables come in runs of this many, the first of which has no final consonant


def pattern_lines() -> Iterator[str]:
    """The same lines on every run."""
    source = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    words = {slot: listed.split(", ") for slot, listed in source["words"].items()}
    choose = random.Random(0).choice
    for pattern in source["patterns"].splitlines():
        for _ in range(FILLINGS):
            line = pattern
            while _SLOT.search(line):
                line = _SLOT.sub(lambda slot: choose(words[slot[1]]), line)
            yield _ENDING.sub(_fitting_ending, line)


def _fitting_ending(found: re.Match[str]) -> str:
    syllable, after_consonant, after_vowel = found.groups()
    has_final = (ord(syllable) - ord("가")) % _FINALS
    return syllable + (after_consonant if has_final else after_vowel)
