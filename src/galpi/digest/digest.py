"""Summaries and facts over a session."""

import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import partial
from hashlib import sha256

from galpi.context.inputs import Quote, Summary
from galpi.context.policy import Policy
from galpi.digest.records import FactRecord, Progress, Summaries
from galpi.digest.removal import remove_derived
from galpi.errors import ConflictError, ErasedError, InputError, NotFoundError
from galpi.facts.by_model import ModelFacts
from galpi.facts.by_rules import RuleFacts, forget_request
from galpi.facts.correcting import reword
from galpi.facts.forgetting import forget_facts
from galpi.facts.profile import KEYED, Fact, key_of, merged, worded
from galpi.facts.rules.statement import plain
from galpi.facts.views import Views
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.privacy.masking.kinds import is_anonymous
from galpi.session.expiry import retention_of
from galpi.session.jobs import Job
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession
from galpi.summaries import written
from galpi.summaries.extractive import Extractive
from galpi.summaries.job import SummaryJob
from galpi.summaries.sending import summary_to_send
from galpi.summaries.summariser import text_of

LONGEST_FACT = 2_000


class Digest:
    """Its methods take a session that is locked and current."""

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
            self.jobs.append(SummaryJob(policy, self._rules, Extractive(tokenizer, zone), writer))
        if model and policy.profile_share:
            self.jobs.append(ModelFacts(self._rules, model, zone))

    def profile(
        self, session: UserSession, conversation: str, question: str, crosses: bool
    ) -> Callable[[int], Quote] | None:
        if not session.table(FactRecord):
            return None
        view = session.slot(Views).for_conversation(session, conversation, crosses)
        return partial(view.quote, question) if view.entries else None

    def summary(self, session: UserSession, conversation: str) -> Summary | None:
        return summary_to_send(session, conversation)

    def summary_text(self, session: UserSession, conversation: str) -> str:
        held = session.table(Summaries).get(conversation, Summaries())
        return text_of(held.written.lines or held.extracted.lines)

    def facts(self, session: UserSession, *, history: bool, about: str | None = None) -> list[Fact]:
        profile = merged(session.table(FactRecord).items())
        facts = {fact.id: fact for fact in profile.facts(history=history)}
        if about is None:
            return list(facts.values())
        view = Views().of(session, profile, facts)
        return [facts[id] for id in view.relevant(about)]

    def fact_texts(self, session: UserSession, ids: Sequence[str]) -> list[str]:
        """Of those that still exist, for a stored trace."""
        return [worded(said) for id in ids if (said := session.table(FactRecord).get(id))]

    def remember(
        self, session: UserSession, text: str, key: str | None, request_id: str | None = None
    ) -> Fact:
        id = secrets.token_hex(6) if request_id is None else sha256(request_id.encode()).hexdigest()[:12]
        said = self._given(text, key)

        def plan(transaction: Transaction) -> None:
            if (earlier := transaction.get(FactRecord, id)) is None:
                if session.ever_stored(FactRecord, id):  # a removed record keeps its key
                    raise ErasedError(f"The fact of the request {request_id!r} has since been forgotten.")
                transaction.put(id, said)
            elif (earlier.text, earlier.slot) != (said.text, said.slot):
                raise ConflictError(
                    f"The request_id {request_id!r} was used for another fact. Use a new one."
                )

        session.update(plan)
        return next(fact for fact in self.facts(session, history=True) if fact.id == id)

    def correct(self, session: UserSession, id: str, text: str) -> Fact:
        def plan(transaction: Transaction) -> str:
            profile = merged(session.table(FactRecord).items())
            if (old := profile.current().get(id)) is None:
                raise NotFoundError(f"No fact {id!r} holds for this user. Their facts() lists the ids.")
            unnamed = text.removeprefix(f"{old.speaker}: ") if old.speaker else text
            return reword(transaction, profile, id, self._given(unnamed, key_of(old)))

        self._rules.run(session, list(session.table(ConversationRecord)), "flush")
        new = session.update(plan)
        return next(fact for fact in self.facts(session, history=True) if fact.id == new)

    def forget(self, session: UserSession, id: str) -> None:
        def plan(transaction: Transaction) -> None:
            if transaction.get(FactRecord, id) is None:
                raise NotFoundError(f"This user has no fact {id!r}. Their facts() lists the ids.")
            forget_facts(transaction, [id])

        self._rules.run(
            session, list(session.table(ConversationRecord)), "flush"
        )  # it may have been said again since
        session.update(plan)

    def on_written(self, session: UserSession, conversation: str, messages: Sequence[Message]) -> None:
        """Just after their commit, on the caller's path: forgetting must hold for the very next context."""
        outlive = retention_of(session, conversation).facts  # their sources may be about to expire
        progress = session.table(Progress).get(conversation)
        if (
            any(map(forget_request, messages))
            or (progress and progress.forgetting)  # the answer to a request may come in a commit of its own
            or (outlive and self._rules.pending(session, [conversation], "background"))
        ):
            self._rules.catch_up(session, conversation)

    def on_removal(self, transaction: Transaction, removal: Removal) -> None:
        remove_derived(transaction, removal)

    def _given(self, text: str, key: str | None) -> FactRecord:
        """The application's words, checked and masked."""
        if not 0 < len(text := text.strip()) <= LONGEST_FACT:
            raise InputError(f"A fact has 1 to {LONGEST_FACT:,} characters, not {len(text):,}.")
        key, text = self._mask.keyed(key, text) if self._mask and key else (key, self._masked(text))
        said = FactRecord(text, "note", plain(text), asked=True, by="application", at=datetime.now(UTC))
        if key is not None:
            said.slot, said.effect = KEYED + key, "add" if is_anonymous(key) else "replace"
            said.text = text if f" {plain(key)} " in f" {said.value} " else f"{key}: {text}"
        return said
