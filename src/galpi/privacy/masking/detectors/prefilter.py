"""A first look, which clears most texts before any detector runs."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from galpi.privacy.masking.detectors.passage import Passage


class Signs(NamedTuple):
    """A detector finds nothing in a passage that has no topic and none of these."""

    words: tuple[str, ...] = ()  # in lower case
    digits: int = 0  # so many together
    token: int = 0  # a token of this length


class FirstLook:
    def __init__(self, signs: Iterable[Signs]) -> None:
        signs = list(signs)
        self._digits = min((one.digits for one in signs if one.digits), default=0)
        self._token = min((one.token for one in signs if one.token), default=0)
        self._word_in = _any_of(word for one in signs for word in one.words).search

    def clears(self, passage: Passage) -> bool:
        return not (
            passage.topic
            or self._word_in(passage.lower)
            or (self._digits and passage.has_digits(self._digits))
            or (self._token and passage.has_token(self._token))
        )


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    """Grouped by first character, and never starting at a space, so that the search skips most of a text."""
    groups = groupby(sorted({word.lstrip() for word in words}), key=lambda word: word[0])
    branches = (
        f"{re.escape(first)}(?:{'|'.join(re.escape(w[1:]) for w in group)})" for first, group in groups
    )
    return re.compile("|".join(branches) or "(?!)")
