"""KakaoTalk's exports: text from Windows, Android and iOS, and CSV from a Mac."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import islice, takewhile
from operator import itemgetter
from pathlib import PurePath
from typing import TextIO
from unicodedata import normalize

from msgspec import Struct

from galpi.errors import InputError
from galpi.messages.limits import MAX_MESSAGE_BYTES
from galpi.messages.message import Message
from galpi.transfer.imports.readers.clock import CLOCK, DAY, day_of, in_utc, moment_of, typed_moment
from galpi.transfer.imports.transcript import EMPTY, Options, Transcript

NOTICES = "notices of KakaoTalk's own, such as who joined or left"
_HEADER_LINES = 20
_ONESELF = "회원님"  # some exports have this for their owner's name

_DIVIDER = re.compile(rf"\s*-{{3,}}\s*(?:[A-Z][a-z]+day,\s)?{DAY}\s*(?:.요일)?\s*-{{3,}}\s*")
_BRACKETED = re.compile(rf"\[(?P<name>.{{1,100}}?)\]\s\[{CLOCK}\](?:\s(?P<text>.*))?")
_SPEECH_OR_NOTICE = r"(?:,\s(?P<name>.{1,100}?)\s:(?:\s(?P<text>.*))?|[,:]\s.+)"
_STAMPED = re.compile(rf"{DAY},?\s(?:at\s)?{CLOCK}{_SPEECH_OR_NOTICE}")
_STAMPED_CLOCK_FIRST = re.compile(rf"{CLOCK},\s{DAY}{_SPEECH_OR_NOTICE}")  # older exports in English
_DAY_LINE = re.compile(
    rf"(?P<weekday>[A-Z][a-z]+day,\s)?{DAY}(?(weekday)|(?:\s.요일|,?\s(?:at\s)?{CLOCK}))\s*"
)
_DAY_LINE_CLOCK_FIRST = re.compile(rf"{CLOCK},\s{DAY}\s*")
_NOTICE = re.compile(r"[^\n]{1,100}?님이 (들어왔|나갔|.+님을 초대하였|.+님을 초대했)습니다\.\s*")
_STAMPED_NOTICE = re.compile(
    r"(?:님[이을].{0,200}니다|메시지.{0,40}니다|\b(?:invited|joined|left|removed|deleted)\b)"
)
_SAVED = re.compile(r"(저장한 날짜|Date Saved)\s*:")
_ROOM = re.compile(
    r"(?:(.+?)(?: ?님과)? 카카오톡 대화|KakaoTalk Chats with (.+?)|(.+?) with KakaoTalk Chats)"
    r"(?:(?:-\d+)?\.txt)?"  # iOS heads the file with its name
)
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_COLUMNS = ("date", "user", "message")
_CSV_NAME = re.compile(r"KakaoTalk_Chat_(.+)_\d{4}(-\d\d){5}")


class _ChatMessage(Struct):
    """A message as the export has it: a local time, a speaker's name and lines of text."""

    at: datetime  # local
    name: str
    lines: list[str]


def read(text: TextIO, file: str, options: Options) -> Transcript:
    start = [_plain(text.readline(1_000)).strip() for _ in range(_HEADER_LINES)]
    text.seek(0)
    transcript = Transcript(needs_speaker=True)
    for number, line in enumerate(takewhile(_opens_no_message, start), 1):
        if header := _columns(line):
            named = _CSV_NAME.match(normalize("NFC", PurePath(file).name))
            transcript.title = _with_plain_spaces(named[1]) if named else ""
            parsed = _rows(text, number, *header, transcript.left_out)
            break
    else:
        room = _room_in(next(filter(None, start), ""))
        transcript.title = room
        parsed = _TextParser(transcript.left_out).read(text)
        if not (parsed or room or any(map(_SAVED.match, start))):
            raise InputError(
                "it is not JSON, a chat exported from KakaoTalk, a SQLite database or a zip archive"
            )
        if not parsed and transcript.left_out[_TextParser.STRAY_LINES]:
            raise InputError("no line opens a message as KakaoTalk does in Korean or English")
    transcript.room = re.sub(r"\s\d+$", "", transcript.title)  # the number of members changes
    transcript.messages = list(_messages(parsed, transcript.left_out, options))
    transcript.owner = _owner({message.name for message in transcript.messages}, transcript.title)
    return transcript


def _plain(line: str) -> str:
    """Without the colour codes of a chat that was copied from a terminal."""
    return normalize("NFC", _COLOUR.sub("", line)).lstrip("\ufeff")


def _room_in(line: str) -> str:
    """The name of the room, if this is an export's title line."""
    match = _ROOM.fullmatch(_with_plain_spaces(line))
    return next(filter(None, match.groups())) if match else ""


def _with_plain_spaces(text: str) -> str:
    """Titles and names may hold no-break spaces."""
    return " ".join(text.split())


def _stamped(line: str) -> re.Match[str] | None:
    return _STAMPED.fullmatch(line) or _STAMPED_CLOCK_FIRST.fullmatch(line)


def _day_line(line: str) -> re.Match[str] | None:
    return _DAY_LINE.fullmatch(line) or _DAY_LINE_CLOCK_FIRST.fullmatch(line)


def _opens_no_message(line: str) -> bool:
    match = _BRACKETED.fullmatch(line) or _stamped(line)
    return not (match and match["name"])


def _owner(names: set[str | None], title: str) -> str:
    """The name of whoever exported the chat, or "". A chat of two is titled after the other person."""
    if _ONESELF in names:
        return _ONESELF
    return str((names - {title}).pop()) if len(names) == 2 and title in names else ""


def _messages(parsed: Iterable[_ChatMessage], left_out: Counter[str], options: Options) -> Iterator[Message]:
    """galpi's messages. The export has no ids, so each gets its minute and its number in that minute."""
    in_minute: Counter[str] = Counter()
    for message in parsed:
        minute = message.at.isoformat(timespec="minutes")[:16]
        in_minute[minute] += 1
        if text := "\n".join(map(str.rstrip, message.lines)).rstrip():
            at = in_utc(message.at, options.zone)
            yield Message(
                "user",
                text,
                _with_plain_spaces(message.name),
                at=at,
                source_id=f"{minute}#{in_minute[minute]}",
            )
        else:
            left_out[EMPTY] += 1


class _TextParser:
    """A text export. Its first message settles its kind, so that a pasted piece of another stays text."""

    STRAY_LINES = "lines that belong to no message"

    def __init__(self, left_out: Counter[str]) -> None:
        self._left_out = left_out
        self._messages: list[_ChatMessage] = []
        self._open_lines: list[str] | None = None  # of the message that the next line would continue
        self._day: date | None = None  # only Windows has dividers that give it
        self._stamped = False

    def read(self, text: TextIO) -> list[_ChatMessage]:
        for number, line in enumerate(text, 1):
            try:
                self._read_line(_plain(line).rstrip("\n"), number)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
        return self._messages

    def _read_line(self, line: str, number: int) -> None:
        if not self._stamped and (match := _DIVIDER.fullmatch(line)):
            self._day = day_of(match)
            self._open_lines = None
        elif not self._stamped and (match := _BRACKETED.fullmatch(line)):
            if not self._day:
                raise InputError("a message comes before any line that gives its date")
            self._begin(moment_of(self._day, match), match)
        elif not (self._day and self._messages) and (match := self._stamp_on(line)):
            self._stamped = True
            day = day_of(match)
            self._drop_day_line(day)
            self._begin(moment_of(day, match), match)
        elif self._stamped and _DIVIDER.fullmatch(line):
            self._open_lines = None
        elif not self._stamped and _NOTICE.fullmatch(line):
            self._left_out[NOTICES] += 1
        elif self._open_lines is not None:
            self._open_lines.append(line)
        elif line.strip() and not (_is_heading(line, number) or _day_line(line)):
            self._left_out[self.STRAY_LINES] += 1

    def _stamp_on(self, line: str) -> re.Match[str] | None:
        """With no speaker it is a notice, or else a typed line that starts with a date and time."""
        match = _stamped(line)
        typed = match and not match["name"] and self._open_lines and not _STAMPED_NOTICE.search(line)
        return None if typed else match

    def _begin(self, at: datetime, match: re.Match[str]) -> None:
        if match["name"] is None:
            self._left_out[NOTICES] += 1
            self._open_lines = None
        else:
            self._open_lines = [match["text"] or ""]
            self._messages.append(_ChatMessage(at, match["name"], self._open_lines))

    def _drop_day_line(self, day: date) -> None:
        """A line with only a date heads a message of that day. Before any other, it was typed."""
        lines = self._open_lines or []
        while len(lines) > 1 and not lines[-1].strip():
            lines.pop()
        if len(lines) > 1 and (match := _day_line(lines[-1])):
            with suppress(InputError):
                if day_of(match) == day:
                    lines.pop()


def _is_heading(line: str, number: int) -> bool:
    return number <= _HEADER_LINES and bool(_SAVED.match(line) or _room_in(line) or line.startswith("Talk_"))


def _columns(line: str) -> tuple[str, list[str]] | None:
    """The delimiter and the names, if this is the header of a CSV export."""
    for delimiter in ",;\t|":
        names = [name.strip(' "').lower() for name in line.split(delimiter)]
        if set(_COLUMNS) <= set(names):
            return delimiter, names
    return None


def _rows(
    text: TextIO, header: int, delimiter: str, names: list[str], left_out: Counter[str]
) -> list[_ChatMessage]:
    """The messages of a CSV export whose header is on line `header`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    rows = csv.reader(islice(text, header, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    parsed = []
    pick = itemgetter(*map(names.index, _COLUMNS))
    try:
        for row in rows:
            cells = [normalize("NFC", cell).strip() for cell in row] + [""] * len(names)
            if any(cells[len(names) :]):
                raise InputError("it has more fields than the header. Put quotes around the message")
            when, name, message = pick(cells)
            if name or (when and not message):
                parsed.append(_ChatMessage(typed_moment(when), name, message.split("\n")))
            elif message:
                left_out[NOTICES] += 1
    except (csv.Error, InputError) as error:
        raise InputError(f"line {header + rows.line_num}: {error}") from None
    return parsed
