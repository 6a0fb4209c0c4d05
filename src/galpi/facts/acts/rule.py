"""The one form in which rules are written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

END = r"[\sㄱ-ㅣ.!~^]*$"  # a sentence's end, after any stops, laughs and smileys


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A pattern for one sentence, with examples. The tests run the examples of every rule in `facts`.

    Patterns ignore case, and are compiled at first use.
    """

    pattern: str
    unless: str = ""  # a sentence in which this is found does not match
    matches: tuple[str, ...]
    rejects: tuple[str, ...]

    def search(self, sentence: str) -> re.Match[str] | None:
        sentence = sentence.replace("’", "'")
        found = self._pattern.search(sentence)
        if found and self.unless and self._unless.search(sentence):
            return None
        return found

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.IGNORECASE)

    @cached_property
    def _unless(self) -> re.Pattern[str]:
        return re.compile(self.unless, re.IGNORECASE)


def first_match(rules: Iterable[Rule], sentence: str) -> re.Match[str] | None:
    """The match of the first rule that has one."""
    return next((found for rule in rules if (found := rule.search(sentence))), None)
