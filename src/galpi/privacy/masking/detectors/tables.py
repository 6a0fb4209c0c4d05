"""Passwords in a column of a Markdown, CSV or tab-separated table."""

import re
from collections.abc import Iterator

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.password_shapes import is_strong, value_at
from galpi.privacy.masking.detectors.prefilter import Prefilter

_NAME = r"(?:pass(?:word|wd|code)|pwd?|비밀 ?번호|비번|패스워드)[ *\"\r]{0,32}+(?![^|,\t\n])"
_HEADING_END = pattern(_NAME)
_HEADING = pattern(rf"(?:^|[|,\t])[ *\"]{{0,32}}+{_NAME}")
_SIGN = r"pass(?:word|wd|code)|\bpwd?\b|비밀 ?번호|비번|패스워드"
# A heading, with all the rows below it.
PREFILTER = Prefilter(rf"(?:{_SIGN})[^\n]*(?:\n[^\n]*[|,\t][^\n]*)*", in_json=[_SIGN])
_TABLE = ""  # no kind: such a finding masks nothing, but keeps a table's rows in one window
_LINE = pattern(r"[^\n]+|(?<=\n)\n")


def find_columns(passage: Passage) -> Iterator[Finding]:
    if "\n" not in passage.text or not _HEADING_END.search(passage.lower):
        return
    separator = ""
    width = 0
    column = -1
    table_start = 0
    table_ends: dict[int, int] = {}  # by start
    for line in _LINE.finditer(passage.lower):
        if separator and column >= 0:
            table_ends[table_start] = line.end()
        if not (separator and line[0].count(separator) == width):
            separator = next(filter(line[0].__contains__, "|\t,"), "")
            width = line[0].count(separator)
            heading = _HEADING.search(line[0])
            column = line[0].count(separator, 0, heading.end()) if heading else -1
            table_start = line.start()
        elif column >= 0:
            yield from _password_in(passage, line, separator, column)
    for start, end in table_ends.items():
        yield Finding(start, end, _TABLE)


def _password_in(passage: Passage, row: re.Match[str], separator: str, column: int) -> Iterator[Finding]:
    *before, cell = row[0].split(separator)[: column + 1]
    start = row.start() + sum(map(len, before)) + column
    written = passage.text[start : start + len(cell)]
    value = value_at(written, len(cell) - len(cell.lstrip())) if " " not in cell.strip() else None
    if value and is_strong(value) and (value.is_keypad or len(value.text) >= 6):
        yield Finding(start + value.start, start + value.end, "password")
