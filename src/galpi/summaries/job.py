"""The job that folds turns into a conversation's summary."""

from collections.abc import Callable, Collection, Iterator
from datetime import tzinfo
from itertools import takewhile
from typing import Literal, NamedTuple, Protocol

from galpi.context.policy import Policy
from galpi.derived.quota import ModelCallQuota, summary_calls_left
from galpi.derived.snapshot import SourceSnapshot
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.messages.transcript import without_thinking
from galpi.session.jobs import Effort, WaitsForModel
from galpi.session.session import Transaction, UserSession
from galpi.summaries.coverage import PositionRange, range_to_cover
from galpi.summaries.extractive import LineTerms, merged
from galpi.summaries.passages import LEAD_IN, lines_in
from galpi.summaries.records import Summaries, SummaryPart
from galpi.summaries.references import keep_written
from galpi.summaries.written import PIECE_TOKENS, ModelSummariser

EXTRACTED_BATCH_TOKENS = 50_000
LEAST_ANSWER_TOKENS = 120
_NO_SUMMARIES = Summaries()


class FactReader(Protocol):
    """The job that reads messages for facts. It goes first: it finds requests to forget, and counts turns."""

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        """Whether it has anything worth reading."""

    def catch_up(self, session: UserSession, conversation: str) -> None:
        """Read to the conversation's end."""

    def read_to(self, session: UserSession, conversation: str) -> int:
        """The last position that it has read."""


class _Extension(NamedTuple):
    """Which of the two summaries to extend, and over which messages."""

    part: Literal["written", "extracted"]
    span: PositionRange


class SummaryJob(WaitsForModel):
    """Keeps each conversation's summary as far along as the policy wants it."""

    name = "summary"

    def __init__(
        self,
        policy: Policy,
        facts: FactReader,
        zone: tzinfo,
        writer: Callable[[], ModelSummariser] | None,
    ) -> None:
        self._policy = policy
        self._facts = facts
        self._zone = zone
        self._writer = writer
        self.waits_for = "model" if self._writer else None

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return any(self._next_extension(session, conversation, effort) for conversation in conversations)

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            with session:  # what is to be forgotten must be known first, and a model's quota too
                unread = self._writer or self._facts.pending(session, [conversation], "background")
            if unread:
                self._facts.catch_up(session, conversation)
            with session:
                extension = self._next_extension(session, conversation, effort)
            done = False
            try:
                self._extend(session, conversation, extension)
                done = True
            finally:
                # The model may keep failing for days.
                if not done and extension and extension.part == "written":
                    with session:
                        extension = self._next_extension(session, conversation, effort, failing=True)
                    self._extend(session, conversation, extension)

    def _calls_left(self, session: UserSession, conversation: str) -> int:
        return summary_calls_left(session, conversation, self._facts.read_to(session, conversation))

    def _extend(self, session: UserSession, conversation: str, extension: _Extension | None) -> None:
        """Fold batch after batch. A summary of only the last few turns starts afresh each time."""
        fresh = self._policy.summary_turns is not None
        while extension and self._fold(session, conversation, extension, fresh):
            fresh = False

    def _next_extension(
        self, session: UserSession, conversation: str, effort: Effort, *, failing: bool = False
    ) -> _Extension | None:
        """What there is to do, if anything. With `failing`, the model is not considered."""
        record = session.conversation(conversation)
        stored = session.record(Summaries, conversation) or _NO_SUMMARIES

        def beyond(covered: int) -> PositionRange | None:
            return range_to_cover(self._policy, record, session.log.newest_first(conversation), covered)

        if not record.exists:
            return None
        may_call = self._writer and not failing and effort != "closing"
        if may_call and self._calls_left(session, conversation) > 0:
            wanted = beyond(stored.written.last)
            return _Extension("written", wanted) if wanted else None
        # With no working model, or no call or time for one, sentences are picked so no turn goes missing.
        wanted = beyond(max(stored.written.last, stored.extracted.last))
        return _Extension("extracted", wanted) if wanted else None

    def _fold(self, session: UserSession, conversation: str, extension: _Extension, fresh: bool) -> bool:
        """Fold one batch, and say whether there is more to do."""
        writer = self._writer() if self._writer and extension.part == "written" else None
        with session:
            stored = session.record(Summaries, conversation) or _NO_SUMMARIES
            if (stored.written.last if writer else stored.last) >= extension.span.last:
                return False  # another process has done it
            sources = SourceSnapshot.take(session, conversation)
            old: SummaryPart = SummaryPart() if fresh else getattr(stored, extension.part)
            first = max(extension.span.first, old.last + 1, 0 if writer else stored.written.last + 1)
            calls = max(self._calls_left(session, conversation), 1)
            messages, last = next_batch(
                session, conversation, PositionRange(first, extension.span.last), bool(writer), calls
            )
            lead_in = [] if writer or not old.last else lead_in_to(session, conversation, first)
            terms = session.slot(LineTerms)
            budget = session.conversation(conversation).budget or self._policy.budget
        room = int(budget * self._policy.summary_share)
        if not messages:
            lines = list(old.lines)
        elif writer:
            lines = writer(old.lines, messages, last, room)
        else:
            found = lines_in([*lead_in, *messages], self._zone, after=first - 1)
            lines = merged(old.lines, found, len(messages), room, session.tokenizer, terms)
        new = SummaryPart(tuple(lines), old.first or first, last)

        def plan(transaction: Transaction) -> bool:
            current = transaction.get(Summaries, conversation) or _NO_SUMMARIES
            is_same = current.written == stored.written if writer else current == stored
            if not (is_same and sources.unchanged(transaction, new.first - LEAD_IN, last)):
                terms.by_line.clear()  # they may be of lines that were deleted meanwhile
                return not writer and current.last > stored.last  # go on from where another process got to
            transaction.put(conversation, Summaries(new) if writer else Summaries(stored.written, new))
            transaction.is_redoable = not writer
            if writer:
                keep_written(transaction, Summaries, conversation, new)
                transaction.edit(ModelCallQuota, "").summary_calls += writer.calls
            return last < extension.span.last

        with session:
            return session.update(plan, current=not writer)


def _messages_in(session: UserSession, conversation: str, span: PositionRange) -> Iterator[Message]:
    """From the cache, if they are recent."""
    return takewhile(
        lambda message: message.position <= span.last, session.log.since(conversation, span.first)
    )


def lead_in_to(session: UserSession, conversation: str, first: int) -> list[Message]:
    """The messages just before the position `first`, on which the next passages may lean."""
    muted = session.conversation(conversation).muted
    earlier = _messages_in(session, conversation, PositionRange(max(first - LEAD_IN, 1), first - 1))
    return [message for message in earlier if message.position not in muted]


def next_batch(
    session: UserSession, conversation: str, span: PositionRange, for_model: bool, calls: int
) -> tuple[list[Message], int]:
    """The next messages to fold, and the last position that they account for."""
    muted = session.conversation(conversation).muted
    most = PIECE_TOKENS if for_model else EXTRACTED_BATCH_TOKENS
    # Where the calls to spare cannot read it all, the assistant's long answers give way.
    longest = max(LEAST_ANSWER_TOKENS, calls * most // max(span.last - span.first, 1)) if for_model else most
    messages: list[Message] = []
    tokens = 0
    for message in _messages_in(session, conversation, span):
        if message.role == "system" or message.position in muted:
            continue
        size = message.tokens
        if message.role == "assistant" and isinstance(message.content, str) and longest < size <= most:
            answer = without_thinking(message.content)
            message = with_content(message, session.tokenizer.clip(answer, longest) + "…")
            size = longest + 4
        if messages and tokens + size > most * 0.95:
            return messages, message.position - 1
        messages.append(message)
        tokens += size
    return messages, span.last
