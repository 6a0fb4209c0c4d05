"""The job that shows a model what the rules made nothing of."""

from collections.abc import Collection
from datetime import tzinfo
from typing import TYPE_CHECKING

from galpi.derived.quota import ModelCallQuota, fact_calls_left
from galpi.derived.snapshot import SourceSnapshot
from galpi.facts.by_rules import RuleFacts
from galpi.facts.records import FactCursor
from galpi.facts.storing import store
from galpi.models.model import Model
from galpi.session.jobs import Effort
from galpi.session.session import Transaction, UserSession

if TYPE_CHECKING:
    from galpi.facts.extraction import Candidate

BATCH_TOKENS = 2_400
MOST_READ = 400  # messages looked through for one batch
LEAST_MESSAGES = 10  # worth a call that nobody is waiting for


class ModelFacts:
    """Stores the facts that a model picks, as far as the quota of calls allows."""

    name = "model facts"

    def __init__(self, rules: RuleFacts, model: Model, zone: tzinfo) -> None:
        self._rules = rules
        self._model = model
        self._zone = zone

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return any(_is_due(session, conversation, effort) for conversation in conversations)

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            while self._read_batch(session, conversation, effort):
                pass

    def _read_batch(self, session: UserSession, conversation: str, effort: Effort) -> bool:
        """Read one batch, and say whether there may be another."""
        from galpi.facts.extraction import extracted

        self._rules.catch_up(session, conversation)
        with session:
            if not _is_due(session, conversation, effort):
                return False
            first = session.table(FactCursor)[conversation].by_model + 1
            sources = SourceSnapshot.take(session, conversation)
            offered, last = _batch(session, conversation, first)
        found = extracted(offered, self._model) if offered else {}
        messages = {candidate.message.position: candidate.message for candidate in offered}

        def plan(transaction: Transaction) -> bool:
            cursor = transaction.get(FactCursor, conversation)
            if not (cursor and cursor.by_model == first - 1 and sources.unchanged(transaction, first, last)):
                return False
            transaction.edit(FactCursor, conversation).by_model = last
            quota = transaction.edit(ModelCallQuota, "")
            if offered:
                quota.fact_calls += 1
            for position, facts in found.items():
                store(transaction, conversation, messages[position], facts, "model", self._zone)
            return True

        with session:
            return session.update(plan) and last >= first


def _is_due(session: UserSession, conversation: str, effort: Effort) -> bool:
    record = session.conversation(conversation)
    cursor = session.table(FactCursor).get(conversation, FactCursor())
    unread = record.next - 1 - cursor.by_model
    enough = unread >= (1 if effort == "flush" else LEAST_MESSAGES)
    if effort == "closing" or not record.exists or not enough:
        return False
    return fact_calls_left(session, conversation, cursor.by_rules) > 0


def _batch(session: UserSession, conversation: str, first: int) -> tuple[list["Candidate"], int]:
    """Sentences to offer, and the last position that they account for."""
    from galpi.facts.extraction import candidates

    cursor = session.table(FactCursor)[conversation]
    record = session.conversation(conversation)
    offered: list[Candidate] = []
    tokens = 0
    last = min(cursor.by_rules, max(first, record.floor) + MOST_READ)
    for message in session.log.stream(conversation, first, last):
        if message.position not in record.muted and not cursor.in_scene(message.position):
            new = candidates(message)
            offered += new
            tokens += sum(session.tokenizer.count(candidate.sentence) for candidate in new)
        if tokens >= BATCH_TOKENS:
            return offered, message.position
    return offered, last
