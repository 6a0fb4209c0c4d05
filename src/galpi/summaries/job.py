"""The job that folds turns into a conversation's summary."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from galpi.context.policy import Policy
from galpi.context.stored_trace import unpacked
from galpi.digest.rationing import summary_calls_left
from galpi.digest.records import ModelCallQuota, Part, Summaries
from galpi.digest.sources import Sources
from galpi.facts.by_rules import RuleFacts
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.session.jobs import Effort
from galpi.session.records import traces_log
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Slice
from galpi.summaries.reach import Reach, reach
from galpi.summaries.summariser import Summariser
from galpi.summaries.written import PIECE_TOKENS, Written

EXTRACTED_BATCH_TOKENS = 50_000
LEAST_ANSWER_TOKENS = 120
_NONE = Summaries()


class _Task(NamedTuple):
    part: Literal["written", "extracted"]
    reach: Reach


class SummaryJob:
    name = "summary"

    def __init__(
        self, policy: Policy, rules: RuleFacts, extractive: Summariser, writer: Callable[[], Written] | None
    ) -> None:
        self._policy, self._rules, self._extractive, self._writer = policy, rules, extractive, writer

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return any(self._task(session, conversation, effort) for conversation in conversations)

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            with session:  # what is to be forgotten must be known first, and a model's ration too
                unread = self._writer or self._rules.pending(session, [conversation], "background")
            if unread:
                self._rules.catch_up(session, conversation)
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

    def _carry_out(self, session: UserSession, conversation: str, task: _Task | None) -> None:
        fresh = self._policy.summary_turns is not None
        while task and self._fold(session, conversation, task, fresh):
            fresh = False

    def _task(
        self, session: UserSession, conversation: str, effort: Effort, *, failing: bool = False
    ) -> _Task | None:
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
        if self._writer and not failing and summary_calls_left(session, conversation) > 0:
            wanted = beyond(held.written.last)
            return _Task("written", wanted) if wanted and effort != "closing" else None
        # With no working model, or no call to spare, sentences are picked so that no turn goes missing.
        wanted = beyond(max(held.written.last, held.extracted.last))
        return _Task("extracted", wanted) if wanted else None

    def _fold(self, session: UserSession, conversation: str, task: _Task, fresh: bool) -> bool:
        """Fold one batch, and say whether there is more to do."""
        writer = self._writer() if self._writer and task.part == "written" else None
        with session:
            held, sources = (
                session.table(Summaries).get(conversation, _NONE),
                Sources.of(session, conversation),
            )
            old: Part = Part() if fresh else getattr(held, task.part)
            first = max(task.reach.first, old.last + 1, 0 if writer else held.written.last + 1)
            messages, last = _batch(session, conversation, Reach(first, task.reach.last), bool(writer))
            room = int(
                (session.conversation(conversation).budget or self._policy.budget)
                * self._policy.summary_share
            )
        lines = (writer or self._extractive)(old.lines, messages, room) if messages else old.lines
        new = Part(tuple(lines), old.first or first, last)

        def plan(transaction: Transaction) -> bool:
            if (transaction.get(Summaries, conversation) or _NONE) != held or not sources.stand(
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
        pieces = unpacked(value).pieces
        window = [piece for piece in pieces if piece.why in ("w", "wc")]
        if any(piece.why == "x" for piece in pieces) and all(piece.first > covered + 1 for piece in window):
            return sum(piece.tokens for piece in window)
    return None


def _batch(
    session: UserSession, conversation: str, span: Reach, for_model: bool
) -> tuple[list[Message], int]:
    """The next messages to fold, and the last position that they account for."""
    muted, tokenizer = session.conversation(conversation).muted, session.tokenizer
    most = PIECE_TOKENS if for_model else EXTRACTED_BATCH_TOKENS
    # Where the calls to spare cannot read it all, the assistant's long answers give way.
    calls = max(summary_calls_left(session, conversation), 1)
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
