"""What the rest of galpi asks of a user's facts."""

from collections.abc import Callable, Container, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from hashlib import sha256
from itertools import islice

from msgspec.structs import replace

from galpi.context.policy import Policy
from galpi.errors import ConflictError, ErasedError, InputError, NotFoundError
from galpi.facts.by_rules import Findings, RuleFacts
from galpi.facts.choosing import ContextProfile
from galpi.facts.correcting import reword
from galpi.facts.forgetting import final
from galpi.facts.forgetting.targets import all_facts
from galpi.facts.format1 import was_ever_stored
from galpi.facts.index import facts_of, far_reaching_facts
from galpi.facts.lines import ProfileLine
from galpi.facts.links import MOST_RELEVANT
from galpi.facts.profile import Fact, Profile, merged, plain
from galpi.facts.prompt import Guidance
from galpi.facts.records import FactCursor, FactRecord, new_id
from galpi.facts.removal import facts_outlive, goes_with, is_by_forgetting
from galpi.facts.superseded import drop_superseded, superseded_facts
from galpi.facts.view import View
from galpi.facts.view_job import ViewJob
from galpi.facts.views import Audience, Views, audience_of
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.session.expiry import retention_of
from galpi.session.jobs import Job
from galpi.session.log import Place
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession

LONGEST_FACT = 2_000


class FactService:
    """Reads, sets, corrects and forgets facts. Its methods take a session that is locked and current."""

    def __init__(
        self,
        policy: Policy,
        model: Model | None,
        guidance: Guidance,
        mask: Mask | None,
        zone: tzinfo,
        crosses: Callable[[UserSession], bool],
    ) -> None:
        self._mask = mask
        self._zone = zone
        self._crosses = crosses
        self.rules = RuleFacts(on_read=self._update_views)
        self.view_jobs: list[Job] = [ViewJob(zone, crosses)] if policy.profile_share else []
        self.model_jobs: list[Job] = []
        if model and policy.profile_share:
            from galpi.facts.by_model import ModelFacts

            self.model_jobs.append(ModelFacts(self.rules, model, guidance, zone, crosses))

    def profile(
        self, session: UserSession, conversation: str, question: str, tokenizer: Tokenizer, now: datetime
    ) -> ContextProfile | None:
        """The facts that this conversation may see, for one context."""
        if not session.table(FactRecord):
            return None
        view = self._view(session, conversation, tokenizer)
        return ContextProfile(view, conversation, question, now) if view.lines else None

    def find(self, session: UserSession, *, history: bool, about: str | None = None) -> list[Fact]:
        """The facts that hold; with `history`, ended ones too; with `about`, the few that bear on it."""
        profile = self._listed(session)
        if about is None:
            return profile.facts(history=history)
        shown = profile.records if history else profile.current()
        view = self._view_of_all(session, profile)
        best = islice((line for line in view.links.relevant(about) if line.id in shown), MOST_RELEVANT)
        lines = [each for line in best for each in (line, *view.changes_of(line))]
        return profile.facts_for(line.id for line in lines if line.id in shown and not line.fact.only_ends)

    def visible(self, session: UserSession, conversation: str) -> list[Fact]:
        """The facts that hold, of those that this conversation's context may reach."""
        return self._view(session, conversation, session.tokenizer).profile.facts(history=False)

    def outdated(self, session: UserSession, conversation: str) -> Container[Place]:
        """The messages with a statement that this conversation knows to have ended."""
        return self._view(session, conversation, session.tokenizer).outdated

    def changed_in(self, session: UserSession, conversation: str, source: str) -> Mapping[Place, str]:
        """The statements of `source` that, as far as this conversation knows, may have changed."""
        return self._view(session, conversation, session.tokenizer).changed_in(source)

    def ever_sent(self, session: UserSession, ids: Sequence[str]) -> dict[str, FactRecord]:
        """For a trace: those of these facts that are still held, though they may be hidden or superseded."""
        held = all_facts(session) | superseded_facts(session)
        return {id: held[id] for id in ids if id in held}

    def remember(
        self, session: UserSession, text: str, key: str | None, request_id: str | None = None
    ) -> Fact:
        """Store a fact that the application gives. The same `request_id` stores it only once."""
        id = new_id() if request_id is None else sha256(request_id.encode()).hexdigest()[:12]
        key, text = self._checked(text, key)
        record = FactRecord(text, key=key, asked=True, by="application", at=datetime.now(UTC))

        def plan(transaction: Transaction) -> None:
            if (earlier := transaction.get(FactRecord, id)) is None:
                if was_ever_stored(session, id):  # a removed record keeps its key
                    raise ErasedError(f"The fact of the request {request_id!r} has since been forgotten.")
                transaction.put(id, record)
            elif (earlier.text, earlier.key) != (record.text, record.key):
                raise ConflictError(
                    f"The request_id {request_id!r} was used for another fact. Use a new one."
                )

        session.update(plan)
        return self._fact(session, id)

    def remember_for_model(self, session: UserSession, conversation: str, text: str) -> Fact:
        """Store what a model asks to keep in the running turn. It goes with that turn's question."""
        id = new_id()
        _, text = self._checked(text, None)
        record = FactRecord(text, by="model", at=datetime.now(UTC), conversation=conversation)

        def plan(transaction: Transaction) -> None:
            transaction.exclusive()
            transaction.put(id, replace(record, position=session.conversation(conversation).next))

        session.update(plan)
        return self._fact(session, id)

    def correct(self, session: UserSession, id: str, text: str) -> Fact:
        def plan(transaction: Transaction) -> str:
            profile = self._listed(session)
            if (old := profile.current().get(id)) is None:
                raise NotFoundError(f"No fact {id!r} holds for this user. Their facts() lists the ids.")
            unnamed = text.removeprefix(f"{old.speaker}: ") if old.speaker else text
            _, words = self._checked(unnamed, old.key or None)
            return reword(transaction, merged(session.table(FactRecord).items()), id, words)

        self.rules.run(session, list(session.table(ConversationRecord)), "flush")
        return self._fact(session, session.update(plan))

    def forget(self, session: UserSession, id: str) -> None:
        # It may have been said again since.
        self.rules.run(session, list(session.table(ConversationRecord)), "flush")
        final.forget(session, id)

    def on_written(self, session: UserSession, conversation: str, messages: Sequence[Message]) -> None:
        """Just after their commit, on the caller's path."""
        outlive = retention_of(session, conversation).facts  # their sources may be about to expire
        if outlive and self.rules.pending(session, [conversation], "closing"):
            self.rules.catch_up(session, conversation)

    def on_removal(self, transaction: Transaction, removal: Removal) -> None:
        """What goes when messages do: the facts that came from them, and the cursor if all of them go."""
        transaction.session.slot(Findings).by_burst.clear()
        gone = _facts_that_go(transaction, removal)
        for id in gone:
            transaction.remove(FactRecord, id)
        if gone:
            transaction.session.slot(Views).drop(gone)
            _undo_rewrites(transaction, gone)
        drop_superseded(transaction, removal)
        _update_cursor(transaction, removal, gone)

    def _view(self, session: UserSession, conversation: str, tokenizer: Tokenizer) -> View:
        audience = audience_of(session, conversation, self._crosses(session))
        return session.slot(Views).for_audience(session, audience, tokenizer, self._zone)

    def _view_of_all(self, session: UserSession, listed: Profile) -> View:
        """The cached view of a memory that crosses, unless an isolated conversation has facts."""
        audience = Audience(None, crosses=True, consent=session.account.consent)
        view = session.slot(Views).for_audience(session, audience, session.tokenizer, self._zone)
        if len(view.lines) == len(listed.records):
            return view
        return View(
            [ProfileLine(id, fact, session.tokenizer, self._zone) for id, fact in listed.records.items()]
        )

    def _listed(self, session: UserSession) -> Profile:
        return session.slot(Views).listed(session, self._crosses(session), self._zone)

    def _update_views(self, session: UserSession) -> None:
        """Link the new facts now, so that the next turn need not."""
        session.slot(Views).follow(session, self._zone)

    def _fact(self, session: UserSession, id: str) -> Fact:
        return self._listed(session).facts_for([id])[0]

    def _checked(self, text: str, key: str | None) -> tuple[str, str]:
        """A given key and text, checked and masked. The text names the key."""
        text = text.strip()
        if not 0 < len(text) <= LONGEST_FACT:
            raise InputError(f"A fact has 1 to {LONGEST_FACT:,} characters, not {len(text):,}.")
        if key is None:
            return "", self._mask.text(text) if self._mask else text
        if self._mask:
            key, text = self._mask.keyed(key, text)
        return key, text if f" {plain(key)} " in f" {plain(text)} " else f"{key}: {text}"


def _facts_that_go(transaction: Transaction, removal: Removal) -> dict[str, FactRecord]:
    session = transaction.session
    if is_by_forgetting(removal) or facts_outlive(session, removal):
        return {}
    facts = facts_of(session, removal.conversation)
    return {id: fact for id, fact in facts.items() if goes_with(fact, removal)}


def _undo_rewrites(transaction: Transaction, gone: Mapping[str, FactRecord]) -> None:
    """A model's rewrite may repeat a fact that is going, so it falls back on the user's own words."""
    rewrites = {id: fact for id, fact in far_reaching_facts(transaction.session).items() if fact.rewrites}
    tainted = set(gone)
    while repeating := [id for id, fact in rewrites.items() if tainted.intersection(fact.ends)]:
        for id in repeating:
            del rewrites[id]
            tainted.add(id)
            if fact := transaction.get(FactRecord, id):
                transaction.put(id, replace(fact, text=fact.quote, rewrites=False))


def _update_cursor(transaction: Transaction, removal: Removal, gone: Mapping[str, FactRecord]) -> None:
    """It goes with its conversation, and notes the messages that must be read again."""
    conversation = removal.conversation
    cursor = transaction.get(FactCursor, conversation)
    if not cursor:
        return
    if removal.positions is None:
        transaction.remove(FactCursor, conversation)
        return
    again = set(removal.positions) if removal.cause == "edited" else set()
    # What is left of a burst, or an answer whose question went, may still state something.
    again.update(n for fact in gone.values() for n in fact.sources if not removal.covers(n))
    if already_read := {position for position in again if position <= cursor.by_rules}:
        transaction.edit(FactCursor, conversation).edited = tuple(sorted({*cursor.edited, *already_read}))
