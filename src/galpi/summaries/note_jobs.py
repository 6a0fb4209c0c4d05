"""The jobs that store notes: one picks lines, and one has a model write them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import tzinfo
from itertools import islice

from msgspec.structs import replace

from galpi.derived.quota import ModelCallQuota, note_calls_left
from galpi.derived.snapshot import SourceSnapshot
from galpi.errors import ModelError
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.messages.transcript import as_text_without_thinking
from galpi.session.jobs import Effort, WaitsForModel
from galpi.session.session import Transaction, UserSession
from galpi.summaries.job import FactReader
from galpi.summaries.latest import LatestConversations
from galpi.summaries.notes import FULL_READ, QUICK_READ, note_lines, picked, read_span, stored_note, unread
from galpi.summaries.records import Note, Summaries, SummaryPart
from galpi.summaries.references import keep_written
from galpi.summaries.written import PIECE_TOKENS, ModelSummariser

NOTES_PER_COMMIT = 100
NOTE_TOKENS = 160  # of a model's note
MESSAGE_TOKENS = 300  # that a model reads of one message
LEAST_NEW_MESSAGES = 10  # worth a second call on a conversation that is still going on
_JUST_ENDED = 3  # how many conversations before the latest are looked at after each write


class PickedNotesJob:
    """Stores the picked lines of conversations that have ended, or have gone far beyond their note."""

    name = "notes"

    def __init__(self, zone: tzinfo, *, in_background: bool) -> None:
        self._zone = zone
        self._in_background = in_background

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return bool(self._due(session, conversations, effort))

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        with session:
            due = self._due(session, conversations, effort)
        for start in range(0, len(due), NOTES_PER_COMMIT):
            self._store(session, due[start : start + NOTES_PER_COMMIT])

    def _due(self, session: UserSession, conversations: Collection[str], effort: Effort) -> list[str]:
        if effort == "flush":
            return [id for id in conversations if unread(session, id)]
        if not self._in_background:
            return []
        latest, *ended = _latest(session)
        due = [id for id in {*conversations, *ended} if id != latest and unread(session, id)]
        return [*due, latest] if unread(session, latest) > QUICK_READ // 2 else due

    def _store(self, session: UserSession, conversations: list[str]) -> None:
        made = []
        for conversation in conversations:
            with session:  # one at a time, so that a turn can come between
                sources = SourceSnapshot.take(session, conversation)
                made.append((sources, picked(session, conversation, self._zone, FULL_READ)))

        def plan(transaction: Transaction) -> None:
            transaction.is_redoable = True
            for sources, part in made:
                if sources.unchanged(transaction, part.first, part.last):
                    note = transaction.edit(Note, sources.conversation)
                    note.extracted = part
                    note.rewrites = sources.rewrites

        with session:
            session.update(plan)


class WrittenNotesJob(WaitsForModel):
    """Has a model write the notes of the latest conversations, as far as the quota of calls allows."""

    name = "model notes"

    def __init__(self, facts: FactReader, zone: tzinfo, writer: Callable[[], ModelSummariser]) -> None:
        self._facts = facts
        self._zone = zone
        self._writer = writer

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return self._next(session, effort) is not None

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        while True:
            with session:
                conversation = self._next(session, effort)
            if conversation is None or not self._write(session, conversation):
                return

    def _next(self, session: UserSession, effort: Effort) -> str | None:
        """The newest conversation that is worth a call. One that is going on waits for a flush."""
        if effort == "closing" or note_calls_left(session) <= 0:
            return None
        newest_first = session.slot(LatestConversations).newest_first(session)
        for number, id in enumerate(islice(newest_first, None if effort == "flush" else _JUST_ENDED + 1)):
            covered = stored_note(session, id).written.last
            new = session.conversation(id).next - 1 - covered
            if number > 0:
                is_due = new > 0
            else:  # each call reads twice as far as the one before, until the summary takes over
                has_grown = not covered or new >= max(covered, LEAST_NEW_MESSAGES)
                is_due = effort == "flush" and has_grown and not session.record(Summaries, id)
            if is_due:
                return id
        return None

    def _write(self, session: UserSession, conversation: str) -> bool:
        """Write one note in one call. False if its sources changed meanwhile."""
        self._facts.catch_up(session, conversation)  # what is to be forgotten must be known first
        with session:
            sources = SourceSnapshot.take(session, conversation)
            extracted = picked(session, conversation, self._zone, QUICK_READ)
            old = stored_note(session, conversation).written
            last = extracted.last
            messages = _ending(session, conversation, last)
            first = messages[0].position if messages else last
            earlier = [line for line in note_lines(session, conversation, extracted) if line.first < first]
        writer = self._writer()
        lines = old.lines
        with suppress(ModelError):  # a model that declines would do so again, and picked lines stand in
            if messages:
                lines = tuple(replace(line, first=1) for line in writer(earlier, messages, last, NOTE_TOKENS))
        part = SummaryPart(lines, 1, last)

        def plan(transaction: Transaction) -> bool:
            if messages and session.epoch == sources.epoch:
                quota = transaction.edit(ModelCallQuota, "")
                quota.summary_calls += max(writer.calls, 1)
                quota.note_calls += max(writer.calls, 1)
            if not sources.unchanged(transaction, 1, last):
                return False
            transaction.edit(Note, conversation).written = part
            keep_written(transaction, Note, conversation, part)
            return True

        with session:
            return session.update(plan)


def _latest(session: UserSession) -> list[str]:
    """The latest conversation's id, or "" if there is none, and those of the few before it."""
    return list(islice(session.slot(LatestConversations).newest_first(session), _JUST_ENDED + 1)) or [""]


def _ending(session: UserSession, conversation: str, last: int) -> list[Message]:
    """The last messages that fit one request, with the long ones cut."""
    tokenizer = session.tokenizer
    room = PIECE_TOKENS * 4 // 5  # the rest is for names and dates
    kept = []
    for message in reversed(read_span(session, conversation, last - QUICK_READ + 1, last)):
        if message.tokens > MESSAGE_TOKENS:
            text = as_text_without_thinking(message)
            message = with_content(message, tokenizer.clip(text, MESSAGE_TOKENS) + "…")
        room -= min(message.tokens or MESSAGE_TOKENS, MESSAGE_TOKENS) + 1
        if room < 0:
            break
        kept.append(message)
    return kept[::-1]
