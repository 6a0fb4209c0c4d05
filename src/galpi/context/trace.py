"""Why each part of a context is there, or is not.

The builder notes each decision as a `TraceRow`. The rows of a turn are stored as a `StoredTrace`, which
holds no text. `explain` joins them with what they refer to, and gives the `Trace` that users read.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from galpi.context.reasoning import KeptReasoning
from galpi.errors import StoreError
from galpi.messages.message import Json, Message
from galpi.messages.transcript import as_text, opening_words

PREVIEW_CHARACTERS = 60


class Reason(StrEnum):
    """Why something was sent or left out. The values are stored, so they never change."""

    SYSTEM = "s"
    TOOLS = "t"
    PROFILE = "f"
    NOTE = "n"
    LAST_TIME = "nl"
    PINS = "p"
    SUMMARY = "m"
    OPENING = "o"
    RECENT_SHORTENED = "wc"
    RECENT = "w"
    TODAY = "td"
    DUE = "du"
    STATEMENTS = "ft"
    RECALLED = "r"
    DOCUMENT_SHORTENED = "dc"
    DOCUMENT = "d"
    QUESTION = "q"
    CALLS_FOLDED = "cf"
    CALLS_STUBBED = "cs"
    CALLS = "c"
    CALLS_SHORTENED = "cc"
    FRAMING = "+"
    EARLIEST = "e"
    EARLIEST_SHORTENED = "ec"
    HISTORY_NO_ROOM = "x"
    HISTORY_PAST_LIMIT = "xl"
    HISTORY_FILTERED = "xf"
    DOCUMENT_NO_ROOM = "dx"
    HIDDEN = "fx"


class Explanation(NamedTuple):
    """What a `Reason` tells the reader of a trace."""

    part: str
    sent: bool
    wording: str


# In the order in which a trace lists its rows.
REASONS: dict[Reason, Explanation] = {
    Reason.SYSTEM: Explanation("system", True, "always sent"),
    Reason.TOOLS: Explanation("tools", True, "always sent"),
    Reason.PROFILE: Explanation("profile", True, "known about the user"),
    Reason.NOTE: Explanation("note", True, "one of the latest conversations"),
    Reason.PINS: Explanation("pins", True, "pinned"),
    Reason.SUMMARY: Explanation("summary", True, "stands for older turns"),
    Reason.OPENING: Explanation("opening", True, "said before the first question"),
    Reason.RECENT_SHORTENED: Explanation("recent", True, "latest turns, shortened"),
    Reason.RECENT: Explanation("recent", True, "latest turns, verbatim"),
    Reason.TODAY: Explanation("today", True, "places the other dates"),
    Reason.DUE: Explanation("due", True, "planned for these days"),
    Reason.LAST_TIME: Explanation("note", True, "the conversation asked about"),
    Reason.STATEMENTS: Explanation("profile", True, "new, or of use for the question"),
    Reason.RECALLED: Explanation("recalled", True, "matches the question"),
    Reason.DOCUMENT_SHORTENED: Explanation("document", True, "best document, shortened"),
    Reason.DOCUMENT: Explanation("document", True, "supplied for this turn"),
    Reason.QUESTION: Explanation("question", True, "always sent"),
    Reason.CALLS_FOLDED: Explanation("calls", True, "oldest steps, as a list"),
    Reason.CALLS_STUBBED: Explanation("calls", True, "older steps, with stubs for results"),
    Reason.CALLS: Explanation("calls", True, "this turn's calls and results"),
    Reason.CALLS_SHORTENED: Explanation("calls", True, "results shortened to fit"),
    Reason.FRAMING: Explanation("framing", True, "quote marks and answer prompt"),
    Reason.EARLIEST: Explanation("earliest", True, "first turns, verbatim"),
    Reason.EARLIEST_SHORTENED: Explanation("earliest", True, "shortened to fit"),
    Reason.HISTORY_NO_ROOM: Explanation("history", False, "no room in the budget"),
    Reason.HISTORY_PAST_LIMIT: Explanation("history", False, "past the policy's limit"),
    Reason.HISTORY_FILTERED: Explanation("history", False, "filtered out"),
    Reason.DOCUMENT_NO_ROOM: Explanation("document", False, "no room in the budget"),
    Reason.HIDDEN: Explanation("hidden", False, "facts that this turn asked to forget"),
}

# A sentence, the number of a standing one, or the positions that no part of the context covers.
TraceNote = str | int | tuple[int, int]
LineReference = tuple[int, ...]  # see `summaries.references` and `recall.wording.QuotedSpan`

NO_CONSENT = 1
_STANDING_NOTES = {
    NO_CONSENT: "The user's other conversations were left out: memory crosses them only with consent. "
    "Allow it with Memory(long_term=True), or for one user with memory.user(id).consent(True).",
}


class TraceRow(Struct, array_like=True):
    """One row of a trace as it is stored: numbers and ids, never content."""

    reason: Reason
    tokens: int
    first: int = 0  # a position, or a document's number
    score: int = 0  # in tenths
    conversation: str = ""  # if it is another one
    last: int = 0
    count: int = 0  # of messages
    ids: Sequence[str] = ()  # of facts or pins
    lines: Sequence[LineReference] = ()  # for a recalled message, none if it was quoted whole
    after_gap: bool = False  # whether the mark of a gap is above a recalled message


class Rendering(Struct, array_like=True, omit_defaults=True):
    """What decided a context's wording, beside its rows. The rarer a field is set, the later it comes."""

    built_at: float = 0.0  # by the clock, so that later edits can be told from earlier ones
    zone: str | int | None = None  # the time zone's name, or else its offset in seconds
    dates: bool = False
    start_dated: bool = False  # whether the window's first turn got a date though no silence came before it
    slides: bool = False  # whether the window starts elsewhere on every turn, so that no cache can hold it
    tokenizer: str = ""  # its name, if it is not the default one
    model: str = ""
    kept_reasoning: KeptReasoning = "none"
    reasoning_restored: bool = False
    shortened_to: int = 0  # the room that the latest turn was cut to
    system: Sequence[int] = ()  # the positions of the system text, if it was the stored one
    muted: tuple[tuple[int, int], ...] = ()  # the runs of forgotten positions that the window passed over


class StoredTrace(Struct, array_like=True):
    """A trace as it is stored."""

    budget: int
    unabridged: int  # what the call would take with all history and documents
    rows: list[TraceRow]
    notes: Sequence[TraceNote] = ()
    rendering: Rendering | None = None  # format 1 noted none


class SourcedLine(Struct, frozen=True):
    """A fact, a plan, a recalled passage or a line of a summary, and where it came from."""

    text: str
    conversation: str | None  # None if the application set it
    message_id: str | None  # None if it quotes no one message


class RowContent(Struct, frozen=True):
    """The messages or the text that a `TraceRow` refers to."""

    messages: Sequence[Message] = ()
    text: str = ""
    changed: bool = False  # some of it has been deleted or edited since
    sent: Sequence[Message] = ()  # `messages` in the form that they were sent in, if that may differ
    lines: Sequence[SourcedLine] = ()
    stand_in: str = ""  # for a text of the caller's, which is never stored


def is_sent(row: TraceRow) -> bool:
    return REASONS[row.reason].sent


def totals(trace: StoredTrace) -> tuple[int, int]:
    """The tokens sent, and what everything would have taken."""
    sent = sum(row.tokens for row in trace.rows if is_sent(row))
    if all(map(is_sent, trace.rows)):
        return sent, sent
    return sent, max(trace.unabridged, sent)


# What users read.


class Entry(Struct, frozen=True):
    """One row of a trace."""

    part: str
    sent: bool
    tokens: int
    reason: str
    messages: int  # how many it stands for
    ids: list[str]  # of the messages or facts that it holds
    conversation: str | None  # if it came from another one
    score: float | None
    text: str  # how it begins
    changed: bool  # some of it has been deleted or edited since
    content: str  # all of it
    lines: list[SourcedLine]  # in a stored trace, those that it quotes


class Trace(Struct, frozen=True):
    """What a context held and left out. Print it for a table."""

    budget: int
    tokens: int
    unabridged: int  # what all history and documents would take
    saved: int
    entries: list[Entry]
    notes: list[str]
    messages: list[Json]  # what was sent, as OpenAI Chat dicts; in a stored trace, what is left of that

    @property
    def headline(self) -> str:
        """The totals, in one line."""
        line = f"{self.tokens:,} of {self.budget:,} tokens"
        if self.saved:
            line += f"; everything would take {self.unabridged:,}, so {self.saved:,} are saved"
            line += f" ({self.saved * 100 // self.unabridged}%)"
        return line

    def rows(self) -> list[tuple[str, str, str, str]]:
        """Part, tokens, reason and content, for each entry. Tokens that were not sent are in brackets."""
        return [
            (entry.part, _tokens_cell(entry), _why_cell(entry), _what_cell(entry)) for entry in self.entries
        ]

    def __str__(self) -> str:
        rows = [("part", "tokens", "why", "what"), *self.rows()]
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        table = [
            f"{part:{widths[0]}}  {tokens:>{widths[1]}}  {why:{widths[2]}}  {what}".rstrip()
            for part, tokens, why, what in rows
        ]
        notes = [f"note: {note}" for note in self.notes]
        return "\n".join([*table, self.headline, *notes])


class Usage(Struct, frozen=True):
    """The totals of one turn, at its last model call."""

    message_id: str  # the turn's last message
    budget: int
    tokens: int
    unabridged: int
    turn: int  # its number among the conversation's turns, from 1


def explain(trace: StoredTrace, contents: Iterable[RowContent], messages: list[Json]) -> Trace:
    """A stored trace in words. `contents` has one item for each of its rows."""
    tokens, unabridged = totals(trace)
    return Trace(
        budget=trace.budget,
        tokens=tokens,
        unabridged=unabridged,
        saved=unabridged - tokens,
        entries=[_entry(row, content) for row, content in zip(trace.rows, contents, strict=True)],
        notes=[_note_text(note) for note in trace.notes],
        messages=messages,
    )


def _entry(row: TraceRow, content: RowContent) -> Entry:
    explanation = REASONS[row.reason]
    text = content.text
    if not text and content.messages:
        text = as_text(content.messages[0])
    return Entry(
        part=explanation.part,
        sent=explanation.sent,
        tokens=row.tokens,
        reason=explanation.wording,
        messages=row.count or len(content.messages),
        ids=[message.id for message in content.messages if message.id] or plain_ids(row),
        conversation=row.conversation or None,
        score=row.score / 10 if row.reason == Reason.RECALLED else None,
        text=opening_words(text, PREVIEW_CHARACTERS),
        changed=content.changed,
        content=content.text or content.stand_in or _in_full(content.sent or content.messages),
        lines=list(content.lines),
    )


def _in_full(messages: Sequence[Message]) -> str:
    return "\n\n".join(f"{message.name or message.role}: {as_text(message)}" for message in messages)


def _note_text(note: TraceNote) -> str:
    if isinstance(note, str):
        return note
    if isinstance(note, int):
        return _STANDING_NOTES.get(note, "")
    first, last = note
    return f"Messages {first} to {last} are in neither the window nor a summary yet."


def _tokens_cell(entry: Entry) -> str:
    return f"{entry.tokens:,}" if entry.sent else f"({entry.tokens:,})"


def _why_cell(entry: Entry) -> str:
    if entry.score is not None:
        return f"{entry.reason} ({entry.score:.1f})"
    return entry.reason if entry.sent else f"left out: {entry.reason}"


def _what_cell(entry: Entry) -> str:
    labels = []
    if entry.changed:
        labels.append("[changed since]")
    if entry.conversation:
        labels.append(f"[in {entry.conversation}]")
    if entry.messages > 1:
        labels.append(f"{entry.messages:,} messages" + (":" if entry.text else ""))
    if entry.text:
        labels.append(entry.text)
    return " ".join(labels)


# What the log holds: MessagePack, since in JSON a trace would outweigh the turn that it explains.
# Each row is a list of one of these shapes:
#   [reason, tokens, first, last, conversation, lines]
#   [reason, tokens, first, last, count]
#   [reason, tokens, ids]                          fact ids are joined into bytes
#   ["R", conversation, step, tokens, score, after_gap, passages, ...]
#                                                  a run of recalled messages, with positions as steps
#   ["r", conversation, step, tokens, score, ...]  the same in format 1

IN_DOUBT = "?"  # follows the id of a fact that was sent as perhaps outdated
_FACT_IDS = re.compile(r"(?:[0-9a-f]{12} )+")
_FACT_ID_BYTES = 6
_RECALLED_RUN = "R"
_encode = msgspec.msgpack.Encoder().encode


def encode_trace(trace: StoredTrace) -> bytes:
    encoded: list[list[Any]] = []
    position = 0
    for row in trace.rows:
        if row.reason == Reason.RECALLED:
            run = [_RECALLED_RUN, row.conversation]
            if not encoded or encoded[-1][:2] != run:
                encoded.append(run)
            encoded[-1] += (row.first - position, row.tokens, row.score, row.after_gap, row.lines)
            position = row.first
        elif row.lines:
            encoded.append([row.reason, row.tokens, row.first, row.last, row.conversation, row.lines])
        elif row.ids:
            joined = " ".join(row.ids) + " "
            ids = bytes.fromhex(joined) if _FACT_IDS.fullmatch(joined) else row.ids
            encoded.append([row.reason, row.tokens, ids])
        else:
            encoded.append([row.reason, row.tokens, row.first, row.last, row.count])
    return _encode((trace.budget, trace.unabridged, encoded, trace.notes, trace.rendering))


def plain_ids(row: TraceRow) -> list[str]:
    return [id.removesuffix(IN_DOUBT) for id in row.ids]


def decode_trace(value: bytes) -> StoredTrace:
    try:
        budget, unabridged, encoded, *rest = msgspec.msgpack.decode(value)
        trace = msgspec.convert([budget, unabridged, [], *rest], StoredTrace)
        trace.rows = _decode_rows(encoded)
        return trace
    except (ValueError, TypeError) as error:
        raise StoreError(f"A stored trace is damaged: {error}.") from error


def readable_traces(entries: list[tuple[int, bytes]]) -> dict[int, StoredTrace]:
    """The traces by position, without those of format 1 that are damaged, since no checksum shows them."""
    traces = {}
    for position, value in entries:
        with suppress(StoreError):
            traces[position] = decode_trace(value)
    return traces


def _decode_rows(encoded: list[list[Any]]) -> list[TraceRow]:
    rows = []
    position = 0
    for item in encoded:
        match item:
            case [code, conversation, *hits] if code == _RECALLED_RUN:
                for start in range(0, len(hits), 5):
                    step, tokens, score, after_gap, passages = hits[start : start + 5]
                    position += step
                    row = TraceRow(
                        Reason.RECALLED, tokens, position, score, conversation, after_gap=after_gap
                    )
                    row.lines = tuple(map(tuple, passages))
                    rows.append(row)
            case [Reason.RECALLED, conversation, *hits]:
                for step, tokens, score in zip(hits[::3], hits[1::3], hits[2::3], strict=True):
                    position += step
                    rows.append(TraceRow(Reason.RECALLED, tokens, position, score, conversation))
            case [code, tokens, first, last, str(conversation), list(lines)]:
                row = TraceRow(Reason(code), tokens, first, conversation=conversation, last=last)
                row.lines = [tuple(line) for line in lines]
                rows.append(row)
            case [code, tokens, bytes(ids)]:
                rows.append(TraceRow(Reason(code), tokens, ids=ids.hex(" ", _FACT_ID_BYTES).split()))
            case [code, tokens, ids]:
                rows.append(TraceRow(Reason(code), tokens, ids=ids))
            case _:
                code, tokens, first, last, count = item
                rows.append(TraceRow(Reason(code), tokens, first, last=last, count=count))
    return rows
