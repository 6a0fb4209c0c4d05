"""How a trace refers to the lines that it sent, so that they can be shown after their summary is replaced.

A picked line is its spans, three numbers each, and is quoted again from the messages. A model's line is the
last position that it covers and its checksum, and is looked up in the log of all that models wrote.
"""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from zlib import crc32

import msgspec

from galpi.context.trace import LineReference
from galpi.messages.message import Message
from galpi.session.record_cache import decoded
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Slice
from galpi.summaries.lines import quoting
from galpi.summaries.records import Note, Span, Summaries, SummaryLine, SummaryPart, written_log

_KINDS = (Summaries, Note)


def reference_to(line: SummaryLine) -> LineReference:
    if line.spans:
        return tuple(number for span in line.spans for number in span)
    return line.last, crc32(line.text.encode(errors="replace")) % 2**16


def positions_in(references: Sequence[LineReference]) -> set[int]:
    """The messages that these lines quote."""
    return {position for reference in references for position, _, _ in _spans(reference)}


def resolve(
    session: UserSession,
    conversation: str,
    references: Sequence[LineReference],
    messages: Mapping[int, Message],
    zone: tzinfo,
) -> list[SummaryLine]:
    """Those of the lines that a model wrote and are still kept, or whose sources are among `messages`."""
    versions = {reference[0] for reference in references if not _spans(reference)}
    slices = [Slice(written_log(kind, conversation), last, last) for last in versions for kind in _KINDS]
    written = {reference_to(line): line for part in _parts(session, slices) for line in part.lines}
    lines = []
    for reference in references:
        spans = _spans(reference)
        if reference in written:
            lines.append(written[reference])
        elif spans and all(position in messages for position, _, _ in spans):
            lines.append(quoting(spans, messages, zone))
    return lines


def keep_written(
    transaction: Transaction, kind: type[Summaries | Note], conversation: str, part: SummaryPart
) -> None:
    """Keep what a model wrote, until one of its sources goes."""
    transaction.entries[written_log(kind, conversation), part.last] = msgspec.json.encode(part)


def all_written(session: UserSession, conversation: str) -> list[SummaryPart]:
    """Every summary and note that is kept of those that models wrote."""
    return _parts(session, [Slice(written_log(kind, conversation)) for kind in _KINDS])


def drop_written(transaction: Transaction, kind: type[Summaries | Note], removal: Removal) -> None:
    """Drop each version that may draw on what is going."""
    log = written_log(kind, removal.conversation)
    if removal.positions is None:
        transaction.drop_logs.append(log)
    elif removal.positions:
        for last, _ in transaction.session.read([Slice(log, min(removal.positions))]).entries[0]:
            transaction.entries[log, last] = None


def _spans(reference: LineReference) -> list[Span]:
    return list(zip(reference[::3], reference[1::3], reference[2::3], strict=False))


def _parts(session: UserSession, slices: Sequence[Slice]) -> list[SummaryPart]:
    logs = session.read(slices).entries if slices else []
    return [decoded(value, SummaryPart) for entries in logs for _, value in entries]
