"""The job that shows a model what the rules made nothing of."""

from collections.abc import Collection
from datetime import tzinfo
from typing import TYPE_CHECKING

from galpi.digest.facts.by_rules import RuleFacts
from galpi.digest.facts.storing import store
from galpi.digest.rationing import fact_calls_left
from galpi.digest.records import Progress, Ration
from galpi.digest.sources import Sources
from galpi.ledger.change import Change
from galpi.ledger.jobs import Effort
from galpi.ledger.ledger import Ledger
from galpi.models.model import Model

if TYPE_CHECKING:
    from galpi.digest.facts.extraction import Candidate

BATCH_TOKENS = 2_400
MOST_READ = 400  # messages looked through for one batch
LEAST_MESSAGES = 10  # worth a call that nobody is waiting for


class ModelFacts:
    name = "model facts"

    def __init__(self, rules: RuleFacts, model: Model, zone: tzinfo) -> None:
        self._rules, self._model, self._zone = rules, model, zone

    def pending(self, ledger: Ledger, conversations: Collection[str], effort: Effort) -> bool:
        return any(_is_due(ledger, conversation, effort) for conversation in conversations)

    def run(self, ledger: Ledger, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            while self._read_batch(ledger, conversation, effort):
                pass

    def _read_batch(self, ledger: Ledger, conversation: str, effort: Effort) -> bool:
        from galpi.digest.facts.extraction import extracted

        self._rules.catch_up(ledger, conversation)
        with ledger:
            if not _is_due(ledger, conversation, effort):
                return False
            first = ledger.table(Progress)[conversation].by_model + 1
            sources = Sources.of(ledger, conversation)
            offered, last = _batch(ledger, conversation, first)
        found = extracted(offered, self._model) if offered else {}
        messages = {candidate.message.position: candidate.message for candidate in offered}

        def plan(change: Change) -> bool:
            progress = change.get(Progress, conversation)
            if not (progress and progress.by_model == first - 1 and sources.stand(change, first, last)):
                return False
            change.edit(Progress, conversation).by_model = last
            change.edit(Ration, "").fact_calls += bool(offered)
            for position, facts in found.items():
                store(change, conversation, messages[position], facts, "model", self._zone)
            return True

        with ledger:
            return ledger.update(plan) and last >= first


def _is_due(ledger: Ledger, conversation: str, effort: Effort) -> bool:
    head = ledger.head(conversation)
    unread = head.next - 1 - ledger.table(Progress).get(conversation, Progress()).by_model
    enough = unread >= (1 if effort == "flush" else LEAST_MESSAGES)
    return effort != "closing" and head.exists and enough and fact_calls_left(ledger, conversation) > 0


def _batch(ledger: Ledger, conversation: str, first: int) -> tuple[list["Candidate"], int]:
    """Sentences to offer, and the last position that they account for."""
    from galpi.digest.facts.extraction import candidates

    progress, muted = ledger.table(Progress)[conversation], ledger.head(conversation).muted
    offered: list[Candidate] = []
    tokens, last = 0, min(progress.by_rules, max(first, ledger.head(conversation).floor) + MOST_READ)
    for message in ledger.log.stream(conversation, first, last):
        if message.position not in muted and not progress.in_scene(message.position):
            offered += (new := candidates(message))
            tokens += sum(ledger.common.tokenizer.count(candidate.sentence) for candidate in new)
        if tokens >= BATCH_TOKENS:
            return offered, message.position
    return offered, last
