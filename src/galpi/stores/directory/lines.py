"""The lines of a journal: a header, then the changes of each commit followed by its mark.

    {"user":"jimin","epoch":"…","file":"…","size":"000000000000512","check":"5be1a0c4"}
    {"log":"a","position":0,"check":"c11f9a02be","json":{"text":"안녕"}}
    {"space":"b","key":"k","revision":1,"base64":"AAE="}
    {"commit":1,"check":"09d7e3f2"}

A change that names a record but has no value deletes it; one that names only a log or space drops it.
A mark's checksum covers the lines of its commit. Format 1 has no checksums.
"""

import re
from collections.abc import Sequence
from zlib import crc32

import msgspec
from msgspec import Struct

from galpi.stores.checksums import MARK, PREFIX_BYTES

JSON_FIELD = b',"json":'  # cannot occur earlier in a line, since the quotes in a name are escaped
_VALUE_FIELD = re.compile(rb',"(?:check|json|base64)":')
_STRING = re.compile(rb'"(?:[^"\\]|\\.)*"')
_RETURN = b"\r"  # version control may add it to each line
_SIZE_DIGITS = 15


class JournalHeader(Struct, forbid_unknown_fields=True):
    """The first line of a journal."""

    user: str
    epoch: str
    file: str  # random; tells other processes that the file was rewritten
    size: str = ""  # of the file, at some commit. It has a fixed width, so that it is updated in place.
    check: str = ""


def encode_header(header: JournalHeader, size: int) -> bytes:
    header = JournalHeader(header.user, header.epoch, header.file, f"{size:0{_SIZE_DIGITS}}")
    header.check = _checksum(msgspec.json.encode(header))
    return msgspec.json.encode(header) + b"\n"


def decode_header(text: bytes) -> JournalHeader | None:
    """None if it is damaged."""
    try:
        header = msgspec.json.decode(text, type=JournalHeader)
        is_format_1 = not (header.size or header.check)
        is_whole = is_format_1 or encode_header(header, int(header.size)).rstrip() == text.rstrip()
    except ValueError:
        return None
    return header if is_whole else None


def salvage_user(header: bytes) -> str:
    """The user that a damaged header seems to name."""
    name = _STRING.match(header, len('{"user":'))
    try:
        return msgspec.json.decode(name[0], type=str) if name else ""
    except ValueError:
        return ""


def _checksum(text: bytes) -> str:
    return f"{crc32(text.replace(_RETURN, b'')):08x}"


class JournalLine(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A change to a log, a change to a space, or the mark that ends a commit."""

    log: str | None = None
    position: int | None = None
    space: str | None = None
    key: str | None = None
    revision: int = 0
    check: str = ""  # only in the file: the checksum of a JSON value, or a mark's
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


def encode_mark(revision: int, changes: Sequence[bytes]) -> bytes:
    return b'{"commit":%d,"check":"%b"}\n' % (revision, _commit_checksum(revision, changes).encode())


def is_as_marked(line: JournalLine, commit: Sequence[bytes]) -> bool:
    """False if the line is the mark that ends this commit, and its checksum does not match."""
    return line.commit is None or not line.check or line.check == _commit_checksum(line.commit, commit[:-1])


def _commit_checksum(revision: int, changes: Sequence[bytes]) -> str:
    return _checksum(b"".join([*changes, b"%d" % revision]))


def salvage_line(text: bytes) -> JournalLine | None:
    """A line that does not decode, with a value that no checksum accepts. None if its names are damaged."""
    names, *value = _VALUE_FIELD.split(text, maxsplit=1)
    try:
        line = _decoder.decode(names + b"}")
    except ValueError:
        return None
    line.value = MARK
    return line if value and line.commit is None else None


def _is_json_line(value: bytes) -> bool:
    try:
        msgspec.json.decode(value.decode(), type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return b"\n" not in value and b"\r" not in value
