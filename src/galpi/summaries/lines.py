"""The lines of a summary or a note: their wording, and as many of them as fit."""

from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from itertools import pairwise

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer
from galpi.summaries.records import Span, SummaryLine
from galpi.text.dates import dated
from galpi.text.periods import local_time

_LEAST_LINE_TOKENS = 8


def quoting(spans: Sequence[Span], messages: Mapping[int, Message], zone: tzinfo) -> SummaryLine:
    """The line that quotes these spans. The first may be the other speaker's words, which it replies to."""
    message = messages[spans[-1][0]]
    speaker = message.name or message.role
    own = spans
    if messages[spans[0][0]].role != message.role:
        speaker += f' (in reply to "{_joined(spans[:1], messages)}")'
        own = spans[1:]
    assert message.at
    said_at = local_time(message.at, zone)
    return SummaryLine(
        text=f"{speaker}: {dated(_joined(own, messages), said_at)}",
        first=min(position for position, _, _ in spans),
        last=message.position,
        day=said_at.date().isoformat(),
        spans=tuple(spans),
    )


def _joined(spans: Sequence[Span], messages: Mapping[int, Message]) -> str:
    """The spans' words, with " / " between two messages and "…" for words left out."""
    position, start, end = spans[0]
    text = messages[position].text[start:end]
    for (before, _, _), (position, start, end) in pairwise(spans):
        text += " / " if position == before + 1 else " … "
        text += messages[position].text[start:end]
    is_cut = messages[position].text[end : end + 2].lstrip(" ").isalnum() and text[-1:] not in '.!?。！？"”'
    return " ".join(text.split()) + ("…" if is_cut else "")


def shown(line: SummaryLine) -> str:
    """The line with its date. A model's line speaks of many days, and gives the dates itself."""
    return f"{line.day} {line.text}" if line.spans else line.text


def text_of(lines: Sequence[SummaryLine]) -> str:
    return "\n".join(map(shown, lines))


def within(
    lines: Sequence[SummaryLine],
    room: int,
    tokenizer: Tokenizer,
    wanted: Callable[[SummaryLine], bool] = bool,
) -> list[SummaryLine]:
    """The heaviest lines that fit and are `wanted`, in their own order."""
    kept: list[int] = []
    for index in sorted(range(len(lines)), key=lambda index: -lines[index].weight):
        if room < _LEAST_LINE_TOKENS and kept:
            break
        cost = tokenizer.recount(escape_tags(shown(lines[index]))) + 1
        if cost <= room and wanted(lines[index]):
            kept.append(index)
            room -= cost
    return [lines[index] for index in sorted(kept)]
