"""A cheap test that clears most texts before any detector runs."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import groupby
from typing import Self

from galpi.privacy.masking.detectors.passage import Passage


class Prefilter:
    """What a passage with no topic must contain for a detector to find anything in it.

    Any one is enough: one of the lower-case `words`, a run of so many `digits`, or a `token` this long.
    """

    def __init__(self, words: Iterable[str] = (), *, digits: int = 0, token: int = 0) -> None:
        self._words = tuple(words)
        self._digits = digits
        self._token = token

    @classmethod
    def any_of(cls, prefilters: Collection["Prefilter"]) -> Self:
        """One prefilter that clears a passage only if all of these would."""
        return cls(
            words=[word for one in prefilters for word in one._words],
            digits=min((one._digits for one in prefilters if one._digits), default=0),
            token=min((one._token for one in prefilters if one._token), default=0),
        )

    @cached_property
    def _word_pattern(self) -> re.Pattern[str]:
        return _pattern_for(self._words)

    def clears(self, passage: Passage) -> bool:
        """Whether the detectors can skip this passage."""
        return not (
            passage.topic
            or self._word_pattern.search(passage.lower)
            or (self._digits and passage.has_digits(self._digits))
            or (self._token and passage.has_token(self._token))
        )


def _pattern_for(words: Iterable[str]) -> re.Pattern[str]:
    """Grouped by first character, and never starting at a space, so that the search skips most of a text."""
    groups = groupby(sorted({word.lstrip() for word in words}), key=lambda word: word[0])
    branches = (
        f"{re.escape(first)}(?:{'|'.join(re.escape(w[1:]) for w in group)})" for first, group in groups
    )
    return re.compile("|".join(branches) or "(?!)")
