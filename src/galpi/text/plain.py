"""A text in ordinary characters, so that no way of writing a value in Unicode hides it."""

import re
import unicodedata
from bisect import bisect_right

_INVISIBLE = (
    # Unicode's default-ignorable characters, but for the Hangul fillers, which show as spaces
    "\u00ad\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
    "\u0300-\u036f"  # accents and strokes that are laid over a letter
)
_LOOK_ALIKES = {
    **dict.fromkeys("‐‑‒–−﹣ㅡ\u1173", "-"),
    **dict.fromkeys("\u115f\u1160\u3164\uffa0\u2800", " "),  # Hangul fillers, and Braille's blank
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    "İ": "I",  # the only letter that grows in lower case
}
_INDIC_ZEROS = range(0x966, 0xDE7, 0x80)
_ZEROS = (0x660, 0x6F0, *_INDIC_ZEROS, 0xE50, 0xED0, 0xF20, 0x1040, 0x17E0, 0x1810)
_DIGITS = "".join(f"{chr(zero)}-{chr(zero + 9)}" for zero in _ZEROS)
_COMPATIBLE = (
    "\u00a0\u2000-\u200a\u202f\u205f\u3000"  # spaces
    "\u2100-\u214f\u24b6-\u24ea\ufb00-\ufb06\ufe50-\ufe6b"  # letter-like, circled, joined and small forms
    "\uff01-\uff5e\U0001d400-\U0001d7ff"  # full-width and mathematical
    "\U0001f130-\U0001f149"  # squared
)
_JAMO = "\u1100-\u11ff"
UNUSUAL_CHARACTERS = f"{_INVISIBLE}{_JAMO}{_COMPATIBLE}{_DIGITS}{''.join(_LOOK_ALIKES)}"  # a class's inside
_UNUSUAL = re.compile(f"[{UNUSUAL_CHARACTERS}\ud800-\udfff]")
_SYLLABLE = re.compile("[\u1100-\u115f][\u1160-\u11a7][\u11a8-\u11ff]?")
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]")


class PlainText:
    """A text with Hangul composed, invisible characters dropped and look-alikes made ASCII."""

    __slots__ = ("_original_marks", "_plain_marks", "text")

    def __init__(self, original: str) -> None:
        self.text = original
        # After each change of length: the offset in this text, and the same place in the original.
        self._plain_marks = [0]
        self._original_marks = [0]
        if not original.isascii():
            self._convert(original)

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the plain text stands in the original."""
        return self._original_offset(start), self._original_offset(end)

    def _original_offset(self, offset: int) -> int:
        index = bisect_right(self._plain_marks, offset) - 1
        return self._original_marks[index] + offset - self._plain_marks[index]

    def _convert(self, original: str) -> None:
        pieces: list[str] = []
        done = 0
        length = 0
        for unusual in _UNUSUAL.finditer(original):
            start = unusual.start()
            if start < done:
                continue  # the rest of a syllable
            written = (_SYLLABLE.match(original, start) or unusual)[0]
            plain = _plain(written)
            pieces += original[done:start], plain
            length += start - done + len(plain)
            done = start + len(written)
            if len(plain) != len(written):
                self._plain_marks.append(length)
                self._original_marks.append(done)
        if pieces:
            self.text = "".join(pieces) + original[done:]


def _plain(written: str) -> str:
    if written in _LOOK_ALIKES:
        return _LOOK_ALIKES[written]
    if _IS_INVISIBLE.match(written):
        return ""
    if written.isdecimal():
        return str(int(written))
    is_surrogate = "\ud800" <= written <= "\udfff"  # it has no UTF-8
    return "\ufffd" if is_surrogate else unicodedata.normalize("NFKC", written)
