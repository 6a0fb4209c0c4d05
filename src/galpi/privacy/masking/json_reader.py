"""Reads the members of a JSON text that masking might change, and passes over the rest unparsed."""

import json
import re
from typing import Any

import msgspec

from galpi.privacy.masking.detectors.prefilter import Prefilter

NAMING_KEYS = ("name", "key", "field", "label", "type")  # as in {"name": "password", "value": ...}

_STRING = r'"(?:[^"\\]++|\\.)*+"'
# A value with its key, if it has one; or the end of an object or array.
_MEMBER = re.compile(
    (
        rf"(?:(?P<key>{_STRING})\s*+:\s*+)?+"
        rf"(?:(?P<value>{_STRING}|-?\d[\d.eE+-]*+)|(?P<opens>[\[{{])|-?[A-Za-z]++)|(?P<closes>[\]}}])"
    ).encode()
)
_PLAIN_STRING = r'"[^"]*+"'  # a backslash is a sign, so none is passed over
_DEEPEST_SKIPPED = 4
_LONGEST_SKIP = 65_536  # bytes; no other thread runs during one


def _container(depth: int) -> str:
    """Matches an object or array that is nested no deeper."""
    inner = f"|{_container(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:[^"\[\]{{}}]++|{_PLAIN_STRING}{inner})*+[\]}}]'


# Whole members, up to one that may name the value beside it.
_MEMBERS = re.compile(
    (
        rf'(?:[\s,]*+(?!"(?:{"|".join(NAMING_KEYS)})")(?:{_PLAIN_STRING}\s*+:\s*+)?+'
        rf"(?:{_PLAIN_STRING}|[\w.+-]++|{_container(_DEEPEST_SKIPPED)})(?=\s*+[,\]}}]))*+"
    ).encode()
)
_VALIDATOR = msgspec.json.Decoder(msgspec.Raw)


class JsonReader:
    """Goes through a valid JSON text once. Without a prefilter, it stops at every member."""

    def __init__(self, text: str, prefilter: Prefilter | None) -> None:
        self._text = text
        self._data = text.encode(errors="surrogatepass")
        self._prefilter = prefilter
        self._position = 0
        self._next_sign = -1
        self._pieces: list[bytes] = []  # the text with its replacements, up to `_copied`
        self._copied = 0

    def next_member(self, *, read_all: bool) -> re.Match[bytes] | None:
        """The next member, with the groups "key", "value", "opens" and "closes". None at the end.

        Unless `read_all`, it may first pass over members that have no sign, with all that they hold.
        """
        data = self._data
        start = self._position
        if self._prefilter and not read_all:
            if self._next_sign < start:
                self._next_sign = self._prefilter.find(data, max(start - 1, 0))
            if self._next_sign == len(data):
                return None
            if skipped := _MEMBERS.match(data, start, min(self._next_sign, start + _LONGEST_SKIP)):
                start = skipped.end()
        member = _MEMBER.search(data, start)
        if member:
            self._position = member.end()
        return member

    def replace(self, member: re.Match[bytes], part: str, value: Any) -> None:
        """Write another "key" or "value" for the latest member."""
        written = json.dumps(value, ensure_ascii=b"\\u" in member[part])
        self._pieces += self._data[self._copied : member.start(part)], written.encode(errors="surrogatepass")
        self._copied = member.end(part)

    def text(self) -> str:
        """The text with its replacements."""
        if not self._pieces:
            return self._text
        return b"".join([*self._pieces, self._data[self._copied :]]).decode(errors="surrogatepass")


def parsed(member: re.Match[bytes], part: str) -> Any:
    """Its "key" or "value": a string or a whole number. None for any other number, which is never masked."""
    start, end = member.span(part)
    data = member.string
    if not data.startswith(b'"', start):
        digits = member[part].removesuffix(b".0")
        return int(digits) if len(digits) <= 20 and digits.isdigit() else None
    view = memoryview(data)  # a value may have megabytes
    if data.find(b"\\", start, end) < 0:
        return str(view[start + 1 : end - 1], "utf-8", "surrogatepass")
    return json.loads(str(view[start:end], "utf-8", "surrogatepass"), strict=False)


def is_json(text: str) -> bool:
    """Whether it is JSON. It may have NaN, as Python writes, or raw line breaks, as a model does."""
    try:
        _VALIDATOR.decode(text)  # quick, and builds nothing
    except (ValueError, RecursionError, msgspec.DecodeError):
        try:
            json.loads(text, strict=False, parse_int=len, object_pairs_hook=len)
        except (ValueError, RecursionError):
            return False
    return True
