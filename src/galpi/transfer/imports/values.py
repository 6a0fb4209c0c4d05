"""The entries of a JSON or JSON Lines file, one at a time."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, TextIO

import msgspec

from galpi.errors import InputError
from galpi.transfer.imports.transcript import Unreadable

MAX_ENTRY_CHARACTERS = 256 * 2**20
_LONGEST_SNIFFED_LINE = 2**22
_MOST_DIGITS = 2_000  # twice this, as where two pieces meet, is still fewer than Python reads as an integer
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONG_RUN = re.compile(rb"(?<![0-9])[0-9]{%d,}" % _MOST_DIGITS)
_SURROGATE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")


def is_json_lines(text: TextIO) -> bool:
    """Whether each line is a value of its own. The first may be broken."""
    lines = filter(str.strip, iter(lambda: text.readline(_LONGEST_SNIFFED_LINE), ""))
    first = next(lines, "")
    second = next(lines, "")
    text.seek(0)
    if len(first) == _LONGEST_SNIFFED_LINE or not second:
        return False
    if first.startswith(("{", "#", "//", "```")) and second.startswith("{"):
        return not first.rstrip().endswith("[")
    return not isinstance(_parsed(first), Unreadable)


def line_values(text: TextIO) -> Iterator[tuple[str, Any]]:
    """Each line's place and parsed value. A broken line gives an `Unreadable`."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_ENTRY_CHARACTERS), ""), 1):
        if len(line) == MAX_ENTRY_CHARACTERS:
            raise InputError(f"line {number} is longer than the limit of {MAX_ENTRY_CHARACTERS >> 20} MiB")
        if line.strip():
            yield f"line {number}", _parsed(line.lstrip("\ufeff"))


def streamed_values(text: TextIO, prefix: str) -> Iterator[tuple[str, Any]]:
    """The values under one of ijson's prefixes."""
    import ijson

    feed = _Utf8Reader(text, text.read)
    number = 0
    try:
        for number, value in enumerate(ijson.items(feed, prefix, multiple_values=True), 1):
            feed.pending = 0
            yield f"entry {number}", value
    except ijson.JSONError as error:
        rest = f". Nothing after entry {number} could be read" if number else ""
        raise InputError(_syntax_error(text, error) + rest) from None


def value_without(text: TextIO, key: str) -> Any:
    """The file's one object, with the long list under this key left empty."""
    import ijson

    feed = _Utf8Reader(text, text.read)
    inside = key + ".item"

    def events() -> Iterator[tuple[str, str, Any]]:
        for event in ijson.parse(feed):
            if event[0].startswith(inside):
                feed.pending = 0
            else:
                yield event

    try:
        return next(ijson.items(events(), ""))
    except ijson.JSONError as error:
        raise InputError(_syntax_error(text, error)) from None


def with_floats(value: Any) -> Any:
    """The value with its decimals as floats. ijson's own float mode refuses integers beyond 64 bits."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value


def as_json(value: Any) -> str:
    """The value as JSON text. A string stays as it is."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=float)


def _parsed(line: str) -> Any:
    try:
        return msgspec.json.decode(_whole_characters(line))
    except (msgspec.DecodeError, RecursionError) as error:
        return Unreadable(f"not valid JSON ({str(error).removeprefix('JSON is malformed: ')})")


def _whole_characters(text: str) -> str:
    """Replace half an emoji, as JavaScript leaves when it cuts a title. It would stop either parser."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _SURROGATE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text)


def _without_long_numbers(data: bytes) -> bytes:
    """Escape a digit now and then in a long run. A string reads the same, and a number is a syntax error.

    ijson crashes the process on an integer that Python refuses to convert.
    """
    if b"0" * _MOST_DIGITS not in data.translate(_DIGITS_TO_ZERO):
        return data
    return _LONG_RUN.sub(_with_escapes, data)


def _with_escapes(run: re.Match[bytes]) -> bytes:
    digits = run[0]
    stretches = (digits[start : start + _MOST_DIGITS] for start in range(0, len(digits), _MOST_DIGITS))
    return b"\\u003".join(stretches)  # the digit that follows completes its own escape


def _syntax_error(text: TextIO, error: Exception) -> str:
    """ijson gives no position, so the file is read again by lines. It quotes the file, which is cut off."""
    import ijson

    feed = _Utf8Reader(text, text.readline)
    with suppress(ijson.JSONError):
        for _ in ijson.basic_parse(feed, multiple_values=True):
            feed.pending = 0
    cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    return f"line {feed.line}: not valid JSON ({cause.splitlines()[0].rpartition('error: ')[2].rstrip('.')})"


class _Utf8Reader:
    """Text from its start, as the UTF-8 that ijson reads."""

    def __init__(self, text: TextIO, read: Callable[[int], str]) -> None:
        text.seek(0)
        self._read = read
        self.pending = 0  # characters since the last entry
        self.line = self._next_line = 1

    def read(self, size: int) -> bytes:
        if size:  # the parser scans an unfinished string again for each piece, so pieces grow with an entry
            size = max(size, min(self.pending, MAX_ENTRY_CHARACTERS - self.pending))
        pieces = [self._read(size)]
        self._count(pieces[0])
        while "\\" in pieces[-1][-12:] and not pieces[-1].endswith("\n"):  # end outside any escape
            pieces.append(self._read(12 * len(pieces)))
            self._count(pieces[-1])
        return _without_long_numbers(_whole_characters("".join(pieces)).encode())

    def _count(self, piece: str) -> None:
        if piece:
            self.line = self._next_line
            if piece.endswith("\n"):
                self._next_line += 1
        self.pending += len(piece)
        if self.pending > MAX_ENTRY_CHARACTERS:
            raise InputError(f"an entry is larger than the limit of {MAX_ENTRY_CHARACTERS >> 20} MiB")
