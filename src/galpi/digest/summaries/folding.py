"""The job that folds turns into a conversation's summary."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from galpi.context.policy import Policy
from galpi.context.sheets import unpacked
from galpi.digest.facts.by_rules import RuleFacts
from galpi.digest.rationing import summary_calls_left
from galpi.digest.records import Part, Ration, Summaries
from galpi.digest.sources import Sources
from galpi.digest.summaries.reach import Reach, reach
from galpi.digest.summaries.summariser import Summariser
from galpi.digest.summaries.written import PIECE_TOKENS, Written
from galpi.ledger.change import Change
from galpi.ledger.jobs import Effort
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import traces_log
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.stores.contract import Slice

EXTRACTED_BATCH_TOKENS = 50_000
LEAST_ANSWER_TOKENS = 120
_NONE = Summaries()


class _Task(NamedTuple):
    part: Literal["written", "extracted"]
    reach: Reach


class Folding:
    name = "summary"

    def __init__(
        self, policy: Policy, rules: RuleFacts, extractive: Summariser, writer: Callable[[], Written] | None
    ) -> None:
        self._policy, self._rules, self._extractive, self._writer = policy, rules, extractive, writer

    def pending(self, ledger: Ledger, conversations: Collection[str], effort: Effort) -> bool:
        return any(self._task(ledger, conversation, effort) for conversation in conversations)

    def run(self, ledger: Ledger, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            with ledger:  # what is to be forgotten must be known first, and a model's ration too
                unread = self._writer or self._rules.pending(ledger, [conversation], "background")
            if unread:
                self._rules.catch_up(ledger, conversation)
            with ledger:
                task = self._task(ledger, conversation, effort)
            done = False
            try:
                self._carry_out(ledger, conversation, task)
                done = True
            finally:
                if not done and task and task.part == "written":  # the model may keep failing for days
                    with ledger:
                        task = self._task(ledger, conversation, effort, failing=True)
                    self._carry_out(ledger, conversation, task)

    def _carry_out(self, ledger: Ledger, conversation: str, task: _Task | None) -> None:
        fresh = self._policy.summary_turns is not None
        while task and self._fold(ledger, conversation, task, fresh):
            fresh = False

    def _task(
        self, ledger: Ledger, conversation: str, effort: Effort, *, failing: bool = False
    ) -> _Task | None:
        head, held = ledger.head(conversation), ledger.table(Summaries).get(conversation, _NONE)

        def beyond(covered: int) -> Reach | None:
            return reach(
                self._policy,
                head,
                ledger.log.newest_first(conversation),
                covered,
                _squeezed(ledger, conversation, covered),
            )

        if not head.exists:
            return None
        if self._writer and not failing and summary_calls_left(ledger, conversation) > 0:
            wanted = beyond(held.written.last)
            return _Task("written", wanted) if wanted and effort != "closing" else None
        # With no working model, or no call to spare, sentences are picked so that no turn goes missing.
        wanted = beyond(max(held.written.last, held.extracted.last))
        return _Task("extracted", wanted) if wanted else None

    def _fold(self, ledger: Ledger, conversation: str, task: _Task, fresh: bool) -> bool:
        """Fold one batch, and say whether there is more to do."""
        writer = self._writer() if self._writer and task.part == "written" else None
        with ledger:
            held, sources = ledger.table(Summaries).get(conversation, _NONE), Sources.of(ledger, conversation)
            old: Part = Part() if fresh else getattr(held, task.part)
            first = max(task.reach.first, old.last + 1, 0 if writer else held.written.last + 1)
            messages, last = _batch(ledger, conversation, Reach(first, task.reach.last), bool(writer))
            room = int((ledger.head(conversation).budget or self._policy.budget) * self._policy.summary_share)
        lines = (writer or self._extractive)(old.lines, messages, room) if messages else old.lines
        new = Part(tuple(lines), old.first or first, last)

        def plan(change: Change) -> bool:
            if (change.get(Summaries, conversation) or _NONE) != held or not sources.stand(
                change, new.first, last
            ):
                return False
            change.put(conversation, Summaries(new) if writer else Summaries(held.written, new))
            if writer:
                change.edit(Ration, "").summary_calls += writer.calls
            return True

        with ledger:
            return ledger.update(plan) and last < task.reach.last


def _squeezed(ledger: Ledger, conversation: str, covered: int) -> int | None:
    """A long system text, tools or documents leave the window less room than the policy suggests."""
    if not ledger.head(conversation).budget:
        return None
    for _, value in ledger.read([Slice(traces_log(conversation), limit=1, newest=True)]).entries[0]:
        pieces = unpacked(value).pieces
        window = [piece for piece in pieces if piece.why in ("w", "wc")]
        if any(piece.why == "x" for piece in pieces) and all(piece.first > covered + 1 for piece in window):
            return sum(piece.tokens for piece in window)
    return None


def _batch(ledger: Ledger, conversation: str, span: Reach, for_model: bool) -> tuple[list[Message], int]:
    """The next messages to fold, and the last position that they account for."""
    muted, tokenizer = ledger.head(conversation).muted, ledger.common.tokenizer
    most = PIECE_TOKENS if for_model else EXTRACTED_BATCH_TOKENS
    # Where the calls to spare cannot read it all, the assistant's long answers give way.
    calls = max(summary_calls_left(ledger, conversation), 1)
    longest = max(LEAST_ANSWER_TOKENS, calls * most // max(span.last - span.first, 1)) if for_model else most
    messages: list[Message] = []
    tokens = 0
    for message in ledger.log.stream(conversation, *span):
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
