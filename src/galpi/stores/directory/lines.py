"""The lines of a journal: a header, then the changes of each commit followed by its mark.

    {"user":"jimin","epoch":"…","file":"…","size":"000000000000512"}
    {"log":"a","position":0,"check":"c11f9a02be","json":{"text":"안녕"}}
    {"space":"b","key":"k","revision":1,"base64":"AAE="}
    {"commit":1}

A change that names a record but has no value deletes it; one that names only a log or space drops it.
"""

import re

import msgspec
from msgspec import Struct

from galpi.stores.checksums import MARK, PREFIX_BYTES

JSON_FIELD = b',"json":'  # cannot occur earlier in a line, since the quotes in a name are escaped
_VALUE_FIELD = re.compile(rb',"(?:check|json|base64)":')
_SIZE_DIGITS = 15


class JournalHeader(Struct):
    """The first line of a journal."""

    user: str
    epoch: str
    file: str  # random; tells other processes that the file was rewritten
    size: str = ""  # of the file, at some commit. It has a fixed width, so that it is updated in place.


def encode_header(header: JournalHeader, size: int) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(header, size=f"{size:0{_SIZE_DIGITS}}")) + b"\n"


class JournalLine(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A change to a log, a change to a space, or the mark that ends a commit."""

    log: str | None = None
    position: int | None = None
    space: str | None = None
    key: str | None = None
    revision: int = 0
    check: str = ""  # only in the file: the checksum that comes before a JSON value
    value: bytes | None = msgspec.field(default=None, name="base64")
    commit: int | None = None


_decoder = msgspec.json.Decoder(JournalLine)


def encode_line(line: JournalLine) -> bytes:
    stored = line.value or b""
    check = stored[:PREFIX_BYTES] if stored.startswith(MARK) else b""
    value = stored[len(check) :]
    if not _is_json_line(value):
        return msgspec.json.encode(line) + b"\n"
    names = msgspec.json.encode(msgspec.structs.replace(line, check=check.hex(), value=None))
    return b"".join((names[:-1], JSON_FIELD, value, b"}\n"))


def decode_line(text: bytes) -> JournalLine:
    """The value is cut out rather than parsed, so that it comes back byte for byte."""
    names, inline, value = text.partition(JSON_FIELD)
    if not inline:
        return _decoder.decode(text)
    line = _decoder.decode(names + b"}")
    line.value = bytes.fromhex(line.check) + value.rstrip(b"\r\n").removesuffix(b"}")
    return line


def salvage_line(text: bytes) -> JournalLine | None:
    """A line that does not decode, with a value that no checksum accepts. None if its names are damaged."""
    names, *value = _VALUE_FIELD.split(text, maxsplit=1)
    try:
        line = _decoder.decode(names + b"}")
    except ValueError:
        return None
    line.value = MARK
    return line if value else None


def _is_json_line(value: bytes) -> bool:
    try:
        msgspec.json.decode(value.decode(), type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return b"\n" not in value and b"\r" not in value
