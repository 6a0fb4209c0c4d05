"""The job that folds turns into a conversation's summary."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple, Protocol

from galpi.context.policy import Policy
from galpi.context.trace import Reason, decode_trace
from galpi.derived.quota import ModelCallQuota, summary_calls_left
from galpi.derived.snapshot import SourceSnapshot
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.session.jobs import Effort
from galpi.session.records import traces_log
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Slice
from galpi.summaries.reach import Reach, reach
from galpi.summaries.records import Summaries, SummaryPart
from galpi.summaries.summariser import Summariser
from galpi.summaries.written import PIECE_TOKENS, Written

EXTRACTED_BATCH_TOKENS = 50_000
LEAST_ANSWER_TOKENS = 120
_NONE = Summaries()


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
    reach: Reach


class SummaryJob:
    name = "summary"

    def __init__(
        self, policy: Policy, facts: FactReader, extractive: Summariser, writer: Callable[[], Written] | None
    ) -> None:
        self._policy = policy
        self._facts = facts
        self._extractive = extractive
        self._writer = writer

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return any(self._task(session, conversation, effort) for conversation in conversations)

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            with session:  # what is to be forgotten must be known first, and a model's quota too
                unread = self._writer or self._facts.pending(session, [conversation], "background")
            if unread:
                self._facts.catch_up(session, conversation)
            with session:
                task = self._task(session, conversation, effort)
            done = False
            try:
                self._carry_out(session, conversation, task)
                done = True
            finally:
                if not done and task and task.part == "written":  # the model may keep failing for days
                    with session:
                        task = self._task(session, conversation, effort, failing=True)
                    self._carry_out(session, conversation, task)

    def _calls_left(self, session: UserSession, conversation: str) -> int:
        return summary_calls_left(session, conversation, self._facts.read_to(session, conversation))

    def _carry_out(self, session: UserSession, conversation: str, task: _Extension | None) -> None:
        fresh = self._policy.summary_turns is not None
        while task and self._fold(session, conversation, task, fresh):
            fresh = False

    def _task(
        self, session: UserSession, conversation: str, effort: Effort, *, failing: bool = False
    ) -> _Extension | None:
        record, held = session.conversation(conversation), session.table(Summaries).get(conversation, _NONE)

        def beyond(covered: int) -> Reach | None:
            return reach(
                self._policy,
                record,
                session.log.newest_first(conversation),
                covered,
                _squeezed(session, conversation, covered),
            )

        if not record.exists:
            return None
        if self._writer and not failing and self._calls_left(session, conversation) > 0:
            wanted = beyond(held.written.last)
            return _Extension("written", wanted) if wanted and effort != "closing" else None
        # With no working model, or no call to spare, sentences are picked so that no turn goes missing.
        wanted = beyond(max(held.written.last, held.extracted.last))
        return _Extension("extracted", wanted) if wanted else None

    def _fold(self, session: UserSession, conversation: str, task: _Extension, fresh: bool) -> bool:
        """Fold one batch, and say whether there is more to do."""
        writer = self._writer() if self._writer and task.part == "written" else None
        with session:
            held, sources = (
                session.table(Summaries).get(conversation, _NONE),
                SourceSnapshot.take(session, conversation),
            )
            old: SummaryPart = SummaryPart() if fresh else getattr(held, task.part)
            first = max(task.reach.first, old.last + 1, 0 if writer else held.written.last + 1)
            calls = max(self._calls_left(session, conversation), 1)
            messages, last = _batch(session, conversation, Reach(first, task.reach.last), bool(writer), calls)
            room = int(
                (session.conversation(conversation).budget or self._policy.budget)
                * self._policy.summary_share
            )
        lines = (writer or self._extractive)(old.lines, messages, room) if messages else old.lines
        new = SummaryPart(tuple(lines), old.first or first, last)

        def plan(transaction: Transaction) -> bool:
            if (transaction.get(Summaries, conversation) or _NONE) != held or not sources.unchanged(
                transaction, new.first, last
            ):
                return False
            transaction.put(conversation, Summaries(new) if writer else Summaries(held.written, new))
            if writer:
                transaction.edit(ModelCallQuota, "").summary_calls += writer.calls
            return True

        with session:
            return session.update(plan) and last < task.reach.last


def _squeezed(session: UserSession, conversation: str, covered: int) -> int | None:
    """A long system text, tools or documents leave the window less room than the policy suggests."""
    if not session.conversation(conversation).budget:
        return None
    for _, value in session.read([Slice(traces_log(conversation), limit=1, newest=True)]).entries[0]:
        pieces = decode_trace(value).rows
        window = [piece for piece in pieces if piece.reason in (Reason.RECENT, Reason.RECENT_SHORTENED)]
        if any(piece.reason == Reason.HISTORY_NO_ROOM for piece in pieces) and all(
            piece.first > covered + 1 for piece in window
        ):
            return sum(piece.tokens for piece in window)
    return None


def _batch(
    session: UserSession, conversation: str, span: Reach, for_model: bool, calls: int
) -> tuple[list[Message], int]:
    """The next messages to fold, and the last position that they account for."""
    muted, tokenizer = session.conversation(conversation).muted, session.tokenizer
    most = PIECE_TOKENS if for_model else EXTRACTED_BATCH_TOKENS
    # Where the calls to spare cannot read it all, the assistant's long answers give way.
    longest = max(LEAST_ANSWER_TOKENS, calls * most // max(span.last - span.first, 1)) if for_model else most
    messages: list[Message] = []
    tokens = 0
    for message in session.log.stream(conversation, *span):
        if message.role == "system" or message.position in muted:
            continue
        size = message.tokens
        if message.role == "assistant" and isinstance(message.content, str) and longest < size <= most:
            message, size = with_content(message, tokenizer.clip(message.content, longest) + "…"), longest + 4
        if messages and tokens + size > most * 0.95:
            return messages, message.position - 1
        messages.append(message)
        tokens += size
    return messages, span.last
