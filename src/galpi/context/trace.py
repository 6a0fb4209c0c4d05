"""Why each piece of a context is there, or is not."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.transcript import as_text, opening_words

# The code that a stored piece holds: its part, whether it was sent, and why. Codes never change.
REASONS: dict[str, tuple[str, bool, str]] = {
    "s": ("system", True, "always sent"),
    "t": ("tools", True, "always sent"),
    "f": ("profile", True, "known about the user"),
    "p": ("pins", True, "pinned"),
    "m": ("summary", True, "stands for older turns"),
    "o": ("opening", True, "said before the first question"),
    "wc": ("recent", True, "latest turns, shortened"),
    "w": ("recent", True, "latest turns, verbatim"),
    "r": ("recalled", True, "matches the question"),
    "dc": ("document", True, "best document, shortened"),
    "d": ("document", True, "supplied for this turn"),
    "q": ("question", True, "always sent"),
    "c": ("calls", True, "this turn's calls and results"),
    "cc": ("calls", True, "results shortened to fit"),
    "+": ("framing", True, "quote marks and answer prompt"),
    "e": ("earliest", True, "first turns, verbatim"),
    "ec": ("earliest", True, "shortened to fit"),
    "x": ("history", False, "no room in the budget"),
    "xl": ("history", False, "past the policy's limit"),
    "xf": ("history", False, "filtered out"),
    "dx": ("document", False, "no room in the budget"),
}
Note = str | tuple[int, int]  # a sentence, or the positions that no part of the context covers


class TraceRow(Struct, array_like=True):
    """One row of a trace as it is stored: numbers and ids, never content."""

    why: str
    tokens: int
    first: int = 0  # a position, or a document's number
    score: int = 0  # in tenths
    conversation: str = ""  # if it is another one
    last: int = 0
    count: int = 0
    ids: Sequence[str] = ()  # of facts or pins


class StoredTrace(Struct, array_like=True):
    """A trace as it is stored."""

    budget: int
    unabridged: int  # what the call would take with all history and documents
    pieces: list[TraceRow]
    notes: Sequence[Note] = ()


class Source(Struct, frozen=True):
    """What a piece refers to."""

    messages: Sequence[Message] = ()
    text: str = ""
    changed: bool = False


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
    changed: bool  # some of it has been deleted or replaced since


class Trace(Struct, frozen=True):
    """What a context held and left out. Print it for a table."""

    budget: int
    tokens: int
    unabridged: int  # what all history and documents would take
    saved: int
    entries: list[Entry]
    notes: list[str]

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
            (
                entry.part,
                f"{entry.tokens:,}" if entry.sent else f"({entry.tokens:,})",
                _why(entry),
                _what(entry),
            )
            for entry in self.entries
        ]

    def __str__(self) -> str:
        rows = [("part", "tokens", "why", "what"), *self.rows()]
        part, tokens, why = (max(len(row[column]) for row in rows) for column in range(3))
        table = [f"{a:{part}}  {b:>{tokens}}  {c:{why}}  {d}".rstrip() for a, b, c, d in rows]
        return "\n".join([*table, self.headline, *(f"note: {note}" for note in self.notes)])


class Usage(Struct, frozen=True):
    """The totals of one turn's trace."""

    message_id: str  # the turn's last message
    budget: int
    tokens: int
    unabridged: int


def is_sent(piece: TraceRow) -> bool:
    return REASONS[piece.why][1]


def totals(sheet: StoredTrace) -> tuple[int, int]:
    """The tokens sent, and what everything would have taken."""
    tokens = sum(piece.tokens for piece in sheet.pieces if is_sent(piece))
    return tokens, tokens if all(map(is_sent, sheet.pieces)) else max(sheet.unabridged, tokens)


def explain(sheet: StoredTrace, sources: Iterable[Source]) -> Trace:
    entries = [_entry(piece, source) for piece, source in zip(sheet.pieces, sources, strict=True)]
    tokens, unabridged = totals(sheet)
    return Trace(
        sheet.budget, tokens, unabridged, unabridged - tokens, entries, list(map(_worded, sheet.notes))
    )


def _worded(note: Note) -> str:
    if isinstance(note, str):
        return note
    return f"Messages {note[0]} to {note[1]} are in neither the window nor a summary yet."


def _entry(piece: TraceRow, source: Source) -> Entry:
    part, sent, reason = REASONS[piece.why]
    text = opening_words(source.text or next((as_text(message) for message in source.messages), ""), 60)
    ids = [message.id for message in source.messages if message.id] or list(piece.ids)
    count, score = piece.count or len(source.messages), piece.score / 10 if piece.why == "r" else None
    return Entry(
        part, sent, piece.tokens, reason, count, ids, piece.conversation or None, score, text, source.changed
    )


def _why(entry: Entry) -> str:
    if entry.score is not None:
        return f"{entry.reason} ({entry.score:.1f})"
    return entry.reason if entry.sent else f"left out: {entry.reason}"


def _what(entry: Entry) -> str:
    labels = [
        "[changed since]" if entry.changed else "",
        f"[in {entry.conversation}]" if entry.conversation else "",
        f"{entry.messages:,} messages{':' * bool(entry.text)}" if entry.messages > 1 else "",
        entry.text,
    ]
    return " ".join(filter(None, labels))
