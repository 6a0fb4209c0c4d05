"""What every detector reads and returns."""

import re
from typing import NamedTuple

from galpi.text.patterns import lazy_pattern


class Finding(NamedTuple):
    """Where in a text a detector found a value, and its kind."""

    start: int
    end: int
    kind: str
    is_guess: bool = False  # only its shape tells, and a random id may have that shape


def pattern(source: str) -> re.Pattern[str]:
    """A regular expression that is compiled on first use. Hangul is no word character in it."""
    return lazy_pattern(source, re.ASCII)


_DIGITS = bytes(48 if chr(byte) in "0123456789" else 32 for byte in range(256))


class Passage:
    """A piece of plain text for the detectors to read.

    `topic` is the kind that a JSON key or the question before it announces.
    """

    __slots__ = ("data", "lower", "text", "topic")

    def __init__(self, text: str, topic: str = "") -> None:
        self.text = text
        self.lower = text.lower()
        self.data = text.encode()
        self.topic = topic

    def has_digits(self, count: int) -> bool:
        """Whether so many digits stand together, separators aside."""
        return b"0" * count in self.data.translate(_DIGITS, b" \t-.()/")

    def mentions(self, words: tuple[str, ...]) -> bool:
        return any(map(self.lower.__contains__, words))

    def before(self, at: int, length: int) -> str:
        return self.lower[max(0, at - length) : at]
