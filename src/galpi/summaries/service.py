"""What the rest of galpi asks of summaries and notes."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from galpi.context.inputs import Lines, Summary
from galpi.context.policy import Policy
from galpi.messages.tokenizer import Tokenizer
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.session.jobs import Job
from galpi.session.session import Removal, Transaction, UserSession
from galpi.summaries.earlier import HeadCache
from galpi.summaries.extractive import LineTerms
from galpi.summaries.job import FactReader, SummaryJob
from galpi.summaries.lines import text_of, within
from galpi.summaries.note_jobs import PickedNotesJob, WrittenNotesJob
from galpi.summaries.notes import QUICK_READ, note_lines, picked, stored_note, unread
from galpi.summaries.outdated import Changes
from galpi.summaries.records import Note, Summaries, SummaryLine, SummaryPart
from galpi.summaries.references import drop_written, reference_to
from galpi.summaries.written import NOTE_PROMPT, PROMPT, ModelSummariser

MOST_CACHED = 16
MOST_NOTES_UPDATED = 200  # for one list of conversations; the job does the rest


class SummaryService:
    """Reads and removes summaries and notes. Its methods take a locked and current session."""

    def __init__(
        self,
        policy: Policy,
        tokenizer: Tokenizer,
        model: Model | None,
        mask: Mask | None,
        zone: tzinfo,
        facts: FactReader,
    ) -> None:
        self._zone = zone
        masked = mask.text if mask else str

        def writer(model: Model, prompt: str) -> partial[ModelSummariser]:
            return partial(ModelSummariser, model, prompt, tokenizer, masked, zone)

        self.jobs: list[Job] = []
        if policy.summary_share:
            prompt = policy.summary_prompt or PROMPT
            self.jobs.append(SummaryJob(policy, facts, zone, writer(model, prompt) if model else None))
        sends_notes = policy.recall_share > 0
        self.note_jobs: list[Job] = [PickedNotesJob(zone, in_background=sends_notes)]
        if model and sends_notes:
            self.note_jobs.append(WrittenNotesJob(facts, zone, writer(model, NOTE_PROMPT)))

    def for_context(
        self,
        session: UserSession,
        conversation: str,
        stored: Summaries,
        tokenizer: Tokenizer,
        changes: Changes,
    ) -> Summary:
        """The summary in a form that a context can cut to the room it has."""
        cache = session.slot(_SummaryCache).latest
        cached = cache.get(conversation)
        if not cached or cached.stored is not stored or cached.tokenizer is not tokenizer:
            if len(cache) >= MOST_CACHED:
                cache.clear()
            fitting = lru_cache(maxsize=4)(partial(_lines_within, conversation, stored, tokenizer))
            cached = cache[conversation] = _CachedSummary(stored, tokenizer, fitting)

        first = stored.written.first or stored.extracted.first
        return Summary(first, stored.last, _CurrentLines(conversation, cached, changes).within)

    def text(self, session: UserSession, conversation: str) -> str:
        """The model's summary in full, or else the extracted one."""
        stored = session.record(Summaries, conversation) or Summaries()
        return text_of(stored.written.lines or stored.extracted.lines)

    def notes(self, session: UserSession, conversations: Sequence[str]) -> list[str]:
        """Each conversation's note. The first few that are behind are brought up to date here."""
        notes = []
        updates_left = MOST_NOTES_UPDATED
        for id in conversations:
            extracted = stored_note(session, id).extracted
            if updates_left and unread(session, id):
                extracted = picked(session, id, self._zone, QUICK_READ)
                updates_left -= 1
            notes.append(text_of(note_lines(session, id, extracted)))
        return notes

    def on_removal(self, transaction: Transaction, removal: Removal) -> None:
        """What goes when messages do: every line that may have come from them."""
        transaction.session.slot(_SummaryCache).latest.pop(removal.conversation, None)
        transaction.session.slot(LineTerms).by_line.clear()
        transaction.session.slot(HeadCache).heads.clear()
        _remove_from_summary(transaction, removal)
        _remove_from_note(transaction, removal)


def _remove_from_summary(transaction: Transaction, removal: Removal) -> None:
    conversation = removal.conversation
    removed = removal.positions
    if transaction.session.ever_stored(Summaries, conversation):
        drop_written(transaction, Summaries, removal)
    stored = transaction.get(Summaries, conversation)
    if not stored:
        return
    if removed is None or stored.written.covers_any(removed):
        transaction.remove(Summaries, conversation)  # any of a model's lines may draw on any message
        return
    lines = tuple(line for line in stored.extracted.lines if not _quotes_any(line, removed))
    if removal.cause == "edited" and stored.extracted.covers_any(removed):
        transaction.put(conversation, replace(stored, extracted=SummaryPart()))
    elif lines != stored.extracted.lines:
        transaction.put(conversation, replace(stored, extracted=replace(stored.extracted, lines=lines)))


def _remove_from_note(transaction: Transaction, removal: Removal) -> None:
    """The picked lines go whatever is removed: the conversation's next rewrite voids them anyway."""
    conversation = removal.conversation
    if transaction.session.ever_stored(Note, conversation):
        drop_written(transaction, Note, removal)
    note = transaction.get(Note, conversation)
    if not note:
        return
    if removal.positions is None or not note.written.lines or note.written.covers_any(removal.positions):
        transaction.remove(Note, conversation)
    else:
        transaction.put(conversation, Note(note.written))


def _repeats(line: SummaryLine, sent: str) -> bool:
    """Whether `sent` has, in quotation marks, all the words of a line that quotes one message."""
    words = line.text.partition(": ")[2]
    return len(line.spans) == 1 and f'"{words}"' in sent


def _quotes_any(line: SummaryLine, positions: frozenset[int]) -> bool:
    return line.first in positions or any(position in positions for position, _, _ in line.spans)


class _CachedSummary(NamedTuple):
    """A summary's lines for each room, and what they were chosen from."""

    stored: Summaries
    tokenizer: Tokenizer
    fitting: Callable[[int], list[tuple[str, SummaryLine]]]  # takes the room


class _CurrentLines:
    """A summary for one context, which asks for it twice: before and after it has chosen the profile."""

    def __init__(self, conversation: str, cached: _CachedSummary, changes: Changes) -> None:
        self._conversation = conversation
        self._cached = cached
        self._changes = changes
        self._by_room: dict[int, tuple[list[SummaryLine], Lines]] = {}

    def within(self, room: int, sent: str) -> Lines:
        """The lines that fit and are not outdated, less those that `sent` quotes."""
        if room not in self._by_room:
            current = [line for _, line in self._changes.without_outdated(self._cached.fitting(room))]
            self._by_room[room] = current, self._as_sent(current)
        current, whole = self._by_room[room]
        unsent = [line for line in current if not _repeats(line, sent)] if sent else current
        return whole if len(unsent) == len(current) else self._as_sent(unsent)

    def _as_sent(self, lines: list[SummaryLine]) -> Lines:
        return Lines(self._conversation, text_of(lines), [reference_to(line) for line in lines])


class _SummaryCache:
    """The summaries last sent, by conversation, so that each turn need not count their lines again."""

    def __init__(self) -> None:
        self.latest: dict[str, _CachedSummary] = {}

    @property
    def nbytes(self) -> int:
        return 8_000 * len(self.latest)


def _lines_within(
    conversation: str, stored: Summaries, tokenizer: Tokenizer, room: int
) -> list[tuple[str, SummaryLine]]:
    """The model's lines, then the extracted ones, which have a third of the room at least."""
    written = stored.written.lines
    extracted = stored.extracted.lines
    reserved = min(room // 3, tokenizer.count(text_of(extracted))) if written else 0
    lines = within(written, room - reserved, tokenizer)
    lines += within(extracted, room - tokenizer.count(text_of(lines)) - 1, tokenizer)
    return [(conversation, line) for line in lines]
