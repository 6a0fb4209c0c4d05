"""What every detector reads and returns."""

import re
from functools import cached_property
from typing import NamedTuple


class Finding(NamedTuple):
    """Where in a text a detector found a value, and its kind."""

    start: int
    end: int
    kind: str
    is_guess: bool = False  # only its shape tells, and a random id may have that shape


class Lazy:
    """A regular expression that is compiled on first use. Hangul is no word character in it."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII)


# One character for one, so that offsets hold. "İ" is the only letter that grows in lower case.
_PLAIN = {
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
    **{zero + n: str(n) for zero in (0x660, 0x6F0, 0x966, 0xE50) for n in range(10)},
    **dict.fromkeys(map(ord, "‐‑‒–−﹣ㅡ"), "-"),
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u200b\u202f\u3000"), " "),
    **str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "İ": "I"}),
}
_UNUSUAL = Lazy(f"[{''.join(map(chr, _PLAIN))}]")
_DIGITS = bytes(48 if chr(byte) in "0123456789" else 32 for byte in range(256))
_KEY_CHARACTERS = bytes(
    48 if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_-+/") else 32 for byte in range(256)
)


class Passage:
    """A text in plain characters, with the cheap tests that let most detectors skip it.

    `topic` is the kind that a JSON key or the question before it announces.
    """

    __slots__ = ("_bytes", "lower", "text", "topic")

    def __init__(self, text: str, topic: str = "") -> None:
        if not text.isascii() and _UNUSUAL.re.search(text):
            text = _UNUSUAL.re.sub(lambda match: _PLAIN[ord(match[0])], text)
        self.text = text
        self.lower = text.lower()
        self.topic = topic
        self._bytes = text.encode("ascii", "replace")

    def has_digits(self, count: int) -> bool:
        """Whether so many digits stand together, separators aside."""
        return b"0" * count in self._bytes.translate(_DIGITS, b" \t-.()/")

    def has_token(self, length: int) -> bool:
        return b"0" * length in self._bytes.translate(_KEY_CHARACTERS)

    def mentions(self, words: tuple[str, ...]) -> bool:
        return any(map(self.lower.__contains__, words))

    def before(self, at: int, length: int) -> str:
        return self.lower[max(0, at - length) : at]
