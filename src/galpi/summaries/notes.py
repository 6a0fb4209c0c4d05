"""A conversation's note: its subject, what was decided, and what is open.

The job stores notes. Whoever needs one sooner reads the few messages that the stored one lacks.
"""

from collections.abc import Sequence
from datetime import tzinfo
from heapq import nlargest
from itertools import islice

from msgspec.structs import replace

from galpi.messages.message import Message
from galpi.messages.transcript import without_thinking
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.summaries.extractive import Novelty
from galpi.summaries.passages import LEAD_IN, lines_in, opening_line
from galpi.summaries.records import Note, Summaries, SummaryLine, SummaryPart
from galpi.summaries.weights import FOREMOST, MOST_ORDINARY

PICKED_LINES = 6
WRITTEN_LINES = 5
QUICK_READ = 80  # messages that a caller waits for
FULL_READ = 1_000
_OPENING = 8  # messages in which the subject is sought
_FADE_PER_MESSAGE = 0.96  # of what being near the end adds
_LEAST_TELLING = 0.15
_LEAST_SUBJECT = 0.8
_WRITTEN_WEIGHT = 100.0
_NO_NOTE = Note()


def stored_note(session: UserSession, conversation: str) -> Note:
    return session.record(Note, conversation) or _NO_NOTE


def picked_so_far(note: Note, record: ConversationRecord) -> SummaryPart:
    """The note's picked lines, unless a message was edited or brought back since."""
    return note.extracted if note.rewrites == record.rewrites else SummaryPart()


def unread(session: UserSession, conversation: str) -> int:
    """How many positions the stored note is behind by."""
    record = session.conversation(conversation)
    if not record.exists:
        return 0
    return record.next - 1 - picked_so_far(stored_note(session, conversation), record).last


def read_span(session: UserSession, conversation: str, first: int, last: int) -> list[Message]:
    """The messages from `first` to `last` that may be quoted."""
    found = list(session.log.without_media.stream(conversation, max(first, 1), last))
    muted = session.conversation(conversation).muted
    return [message for message in found if message.role != "system" and message.position not in muted]


def picked(session: UserSession, conversation: str, zone: tzinfo, most: int) -> SummaryPart:
    """The picked lines, brought up to date by reading the conversation's opening and `most` of its end."""
    record = session.conversation(conversation)
    old = picked_so_far(stored_note(session, conversation), record)
    last = record.next - 1
    if old.last >= last:
        return old
    first = max(old.last + 1, last - most + 1)
    ending = read_span(session, conversation, first - LEAD_IN, last)
    opening = []
    if not old.lines and first > max(record.floor, 1):
        beginning = islice(session.log.without_media.stream(conversation, last=first - 1), _OPENING)
        opening = [message for message in beginning if message.position not in record.muted]
    lines = [line for line in old.lines if line.weight]
    lines += lines_in(opening, zone)
    lines += lines_in(ending, zone, after=first - 1)
    if not lines:
        spoken = (m for m in [*opening, *ending] if _says_something(m))
        lines = list(old.lines) or [opening_line(message, zone) for message in islice(spoken, 1)]
    return SummaryPart(tuple(_best(telling(lines), last)), 1, last)


def _says_something(message: Message) -> bool:
    return message.role in ("user", "assistant") and bool(without_thinking(message.text).strip())


def note_lines(session: UserSession, conversation: str, extracted: SummaryPart) -> list[SummaryLine]:
    """A model's lines, if there are any, and the picked ones that are newer. Weights are priorities here.

    Until a model has written a note on a long conversation, the start of its summary serves.
    """
    written = stored_note(session, conversation).written
    if not written.lines:
        written = (session.record(Summaries, conversation) or Summaries()).written
    covered = written.lines[0].last if written.lines else 0
    own = [line for line in prioritised(extracted.lines, extracted.last) if line.last > covered]
    return [*(replace(line, weight=_WRITTEN_WEIGHT) for line in written.lines[:WRITTEN_LINES]), *own]


def telling(lines: Sequence[SummaryLine]) -> Sequence[SummaryLine]:
    """The lines without the assistant's plainest remarks, unless little else was said."""
    kept = [line for line in lines if line.weight >= _LEAST_TELLING]
    return kept if len(kept) >= PICKED_LINES // 2 else lines


def prioritised(lines: Sequence[SummaryLine], end: int) -> list[SummaryLine]:
    """The lines, weighed for picking up a conversation that ended at the position `end`."""
    subject = _subject(lines)
    return [replace(line, weight=_priority(line, end, n == subject)) for n, line in enumerate(lines)]


def _subject(lines: Sequence[SummaryLine]) -> int:
    """Which line gives the subject: the first that is more than a greeting."""
    return next((n for n, line in enumerate(lines[:_OPENING]) if line.weight >= _LEAST_SUBJECT), 0)


def _priority(line: SummaryLine, end: int, is_subject: bool) -> float:
    if not line.weight:
        return 0
    nearness = _FADE_PER_MESSAGE ** (end - line.last)
    priority = min(line.weight, MOST_ORDINARY) / 2 + nearness
    if line.weight >= FOREMOST:
        priority += 2.5
    if line.open:
        priority += (1 + 3 * nearness) * min(1.0, 0.4 + line.weight)
    if is_subject:
        priority += 1.5
    return priority


def _best(lines: Sequence[SummaryLine], end: int) -> list[SummaryLine]:
    """The line that gives the subject and the best of the others, in their order."""
    priorities = [line.weight for line in prioritised(lines, end)]
    ranked = nlargest(3 * PICKED_LINES, range(len(lines)), key=priorities.__getitem__)
    is_new = Novelty()
    chosen = (index for index in [_subject(lines), *ranked] if lines and is_new(lines[index]))
    return [lines[index] for index in sorted(islice(chosen, PICKED_LINES))]
