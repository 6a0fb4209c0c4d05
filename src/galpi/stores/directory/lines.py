"""The lines of a journal: a header, then the changes of each commit followed by its mark.

    {"user":"jimin","epoch":"…","file":"…"}
    {"log":"a","position":0,"json":{"text":"안녕"}}
    {"space":"b","key":"k","revision":1,"base64":"AAE="}
    {"commit":1}

A change that names a record but has no value deletes it; one that names only a log or space drops it.
"""

import msgspec
from msgspec import Struct

JSON_FIELD = b',"json":'  # cannot occur earlier in a line, since the quotes in a name are escaped


class JournalHeader(Struct):
    """The first line of a journal."""

    user: str
    epoch: str
    file: str  # random; tells other processes that the file was rewritten


class JournalLine(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A change to a log, a change to a space, or the mark that ends a commit."""

    log: str | None = None
    position: int | None = None
    space: str | None = None
    key: str | None = None
    revision: int = 0
    value: bytes | None = msgspec.field(default=None, name="base64")
    commit: int | None = None


_decoder = msgspec.json.Decoder(JournalLine)


def encode_line(line: JournalLine) -> bytes:
    if line.value is None or not _is_json_line(line.value):
        return msgspec.json.encode(line) + b"\n"
    names = msgspec.json.encode(msgspec.structs.replace(line, value=None))
    return b"".join((names[:-1], JSON_FIELD, line.value, b"}\n"))


def decode_line(text: bytes) -> JournalLine:
    """The value is cut out rather than parsed, so that it comes back byte for byte."""
    names, inline, value = text.partition(JSON_FIELD)
    if not inline:
        return _decoder.decode(text)
    line = _decoder.decode(names + b"}")
    line.value = value.rstrip(b"\r\n").removesuffix(b"}")
    return line


def _is_json_line(value: bytes) -> bool:
    try:
        msgspec.json.decode(value.decode(), type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return b"\n" not in value and b"\r" not in value
