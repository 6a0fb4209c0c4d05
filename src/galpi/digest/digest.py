"""Summaries and facts over a ledger."""

import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import partial
from hashlib import sha256

from galpi.context.material import Quote, Summary
from galpi.context.policy import Policy
from galpi.digest.facts.by_model import ModelFacts
from galpi.digest.facts.by_rules import RuleFacts, forget_request
from galpi.digest.facts.correcting import reword
from galpi.digest.facts.forgetting import forget_facts
from galpi.digest.facts.profile import KEYED, Fact, key_of, merged, worded
from galpi.digest.facts.views import Views
from galpi.digest.records import Progress, Said, Summaries
from galpi.digest.removal import remove_derived
from galpi.digest.rules.statement import plain
from galpi.digest.summaries import written
from galpi.digest.summaries.extractive import Extractive
from galpi.digest.summaries.folding import Folding
from galpi.digest.summaries.sending import summary_to_send
from galpi.digest.summaries.summariser import text_of
from galpi.errors import ConflictError, ErasedError, InputError, NotFoundError
from galpi.ledger.change import Change, Removal
from galpi.ledger.expiry import retention_of
from galpi.ledger.jobs import Job
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import Head
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.privacy.masking.kinds import is_anonymous

LONGEST_FACT = 2_000


class Digest:
    """Its methods take a ledger that is locked and current."""

    def __init__(
        self,
        policy: Policy,
        tokenizer: Tokenizer,
        model: Model | None,
        mask: Mask | None,
        zone: tzinfo,
    ) -> None:
        self.model, self._mask, self._masked = model, mask, mask.text if mask else str
        self._rules = RuleFacts(zone)
        self.jobs: list[Job] = [self._rules]
        if policy.summary_share:
            prompt = policy.summary_prompt or written.PROMPT
            writer = partial(written.Written, model, prompt, tokenizer, self._masked) if model else None
            self.jobs.append(Folding(policy, self._rules, Extractive(tokenizer, zone), writer))
        if model and policy.profile_share:
            self.jobs.append(ModelFacts(self._rules, model, zone))

    def profile(
        self, ledger: Ledger, conversation: str, question: str, crosses: bool
    ) -> Callable[[int], Quote] | None:
        if not ledger.table(Said):
            return None
        view = ledger.attached(Views).for_conversation(ledger, conversation, crosses)
        return partial(view.quote, question) if view.entries else None

    def summary(self, ledger: Ledger, conversation: str) -> Summary | None:
        return summary_to_send(ledger, conversation)

    def summary_text(self, ledger: Ledger, conversation: str) -> str:
        held = ledger.table(Summaries).get(conversation, Summaries())
        return text_of(held.written.lines or held.extracted.lines)

    def facts(self, ledger: Ledger, *, history: bool, about: str | None = None) -> list[Fact]:
        profile = merged(ledger.table(Said).items())
        facts = {fact.id: fact for fact in profile.facts(history=history)}
        if about is None:
            return list(facts.values())
        view = Views().of(ledger, profile, facts)
        return [facts[id] for id in view.relevant(about)]

    def fact_texts(self, ledger: Ledger, ids: Sequence[str]) -> list[str]:
        """Of those that still exist, for a stored trace."""
        return [worded(said) for id in ids if (said := ledger.table(Said).get(id))]

    def remember(self, ledger: Ledger, text: str, key: str | None, request_id: str | None = None) -> Fact:
        id = secrets.token_hex(6) if request_id is None else sha256(request_id.encode()).hexdigest()[:12]
        said = self._given(text, key)

        def plan(change: Change) -> None:
            if (earlier := change.get(Said, id)) is None:
                if ledger.state.tick_of(f"{Said.KIND}/{id}"):  # a removed record keeps its key
                    raise ErasedError(f"The fact of the request {request_id!r} has since been forgotten.")
                change.put(id, said)
            elif (earlier.text, earlier.slot) != (said.text, said.slot):
                raise ConflictError(
                    f"The request_id {request_id!r} was used for another fact. Use a new one."
                )

        ledger.update(plan)
        return next(fact for fact in self.facts(ledger, history=True) if fact.id == id)

    def correct(self, ledger: Ledger, id: str, text: str) -> Fact:
        def plan(change: Change) -> str:
            profile = merged(ledger.table(Said).items())
            if (old := profile.current().get(id)) is None:
                raise NotFoundError(f"No fact {id!r} holds for this user. Their facts() lists the ids.")
            unnamed = text.removeprefix(f"{old.speaker}: ") if old.speaker else text
            return reword(change, profile, id, self._given(unnamed, key_of(old)))

        self._rules.run(ledger, list(ledger.table(Head)), "flush")
        new = ledger.update(plan)
        return next(fact for fact in self.facts(ledger, history=True) if fact.id == new)

    def forget(self, ledger: Ledger, id: str) -> None:
        def plan(change: Change) -> None:
            if change.get(Said, id) is None:
                raise NotFoundError(f"This user has no fact {id!r}. Their facts() lists the ids.")
            forget_facts(change, [id])

        self._rules.run(ledger, list(ledger.table(Head)), "flush")  # it may have been said again since
        ledger.update(plan)

    def on_written(self, ledger: Ledger, conversation: str, messages: Sequence[Message]) -> None:
        """Just after their commit, on the caller's path: forgetting must hold for the very next context."""
        outlive = retention_of(ledger, conversation).facts  # their sources may be about to expire
        progress = ledger.table(Progress).get(conversation)
        if (
            any(map(forget_request, messages))
            or (progress and progress.forgetting)  # the answer to a request may come in a commit of its own
            or (outlive and self._rules.pending(ledger, [conversation], "background"))
        ):
            self._rules.catch_up(ledger, conversation)

    def on_removal(self, change: Change, removal: Removal) -> None:
        remove_derived(change, removal)

    def _given(self, text: str, key: str | None) -> Said:
        """The application's words, checked and masked."""
        if not 0 < len(text := text.strip()) <= LONGEST_FACT:
            raise InputError(f"A fact has 1 to {LONGEST_FACT:,} characters, not {len(text):,}.")
        key, text = self._mask.keyed(key, text) if self._mask and key else (key, self._masked(text))
        said = Said(text, "note", plain(text), asked=True, by="application", at=datetime.now(UTC))
        if key is not None:
            said.slot, said.effect = KEYED + key, "add" if is_anonymous(key) else "replace"
            said.text = text if f" {plain(key)} " in f" {said.value} " else f"{key}: {text}"
        return said
