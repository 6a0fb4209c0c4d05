"""What the rest of galpi asks of a user's facts."""

import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import partial
from hashlib import sha256

from galpi.context.inputs import Quote
from galpi.context.policy import Policy
from galpi.errors import ConflictError, ErasedError, InputError, NotFoundError
from galpi.facts.by_model import ModelFacts
from galpi.facts.by_rules import RuleFacts, forget_request
from galpi.facts.correcting import reword
from galpi.facts.profile import KEYED, Fact, key_of, merged, worded
from galpi.facts.records import FactCursor, FactRecord
from galpi.facts.removal import forget_facts
from galpi.facts.rules.statement import plain
from galpi.facts.views import Views
from galpi.messages.message import Message
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.privacy.masking.kinds import is_anonymous
from galpi.session.expiry import retention_of
from galpi.session.jobs import Job
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession

LONGEST_FACT = 2_000


class FactService:
    """Reads, sets, corrects and forgets facts. Its methods take a session that is locked and current."""

    def __init__(self, policy: Policy, model: Model | None, mask: Mask | None, zone: tzinfo) -> None:
        self._mask = mask
        self.rules = RuleFacts(zone)
        self.model_jobs: list[Job] = []
        if model and policy.profile_share:
            self.model_jobs.append(ModelFacts(self.rules, model, zone))

    def profile(
        self, session: UserSession, conversation: str, question: str, crosses: bool
    ) -> Callable[[int], Quote] | None:
        """The facts that this conversation may see, as a function of the room for them."""
        if not session.table(FactRecord):
            return None
        view = session.slot(Views).for_conversation(session, conversation, crosses)
        return partial(view.quote, question) if view.entries else None

    def find(self, session: UserSession, *, history: bool, about: str | None = None) -> list[Fact]:
        """The facts that hold; with `history`, ended ones too; with `about`, the few that bear on it."""
        profile = merged(session.table(FactRecord).items())
        facts = {fact.id: fact for fact in profile.facts(history=history)}
        if about is None:
            return list(facts.values())
        view = Views().of(session, profile, facts)
        return [facts[id] for id in view.relevant(about)]

    def texts(self, session: UserSession, ids: Sequence[str]) -> list[str]:
        """The texts of those that still exist, for a stored trace."""
        return [worded(record) for id in ids if (record := session.table(FactRecord).get(id))]

    def remember(
        self, session: UserSession, text: str, key: str | None, request_id: str | None = None
    ) -> Fact:
        """Store a fact that the application gives. The same `request_id` stores it only once."""
        id = secrets.token_hex(6) if request_id is None else sha256(request_id.encode()).hexdigest()[:12]
        record = self._given(text, key)

        def plan(transaction: Transaction) -> None:
            if (earlier := transaction.get(FactRecord, id)) is None:
                if session.ever_stored(FactRecord, id):  # a removed record keeps its key
                    raise ErasedError(f"The fact of the request {request_id!r} has since been forgotten.")
                transaction.put(id, record)
            elif (earlier.text, earlier.slot) != (record.text, record.slot):
                raise ConflictError(
                    f"The request_id {request_id!r} was used for another fact. Use a new one."
                )

        session.update(plan)
        return next(fact for fact in self.find(session, history=True) if fact.id == id)

    def correct(self, session: UserSession, id: str, text: str) -> Fact:
        def plan(transaction: Transaction) -> str:
            profile = merged(session.table(FactRecord).items())
            if (old := profile.current().get(id)) is None:
                raise NotFoundError(f"No fact {id!r} holds for this user. Their facts() lists the ids.")
            unnamed = text.removeprefix(f"{old.speaker}: ") if old.speaker else text
            return reword(transaction, profile, id, self._given(unnamed, key_of(old)))

        self.rules.run(session, list(session.table(ConversationRecord)), "flush")
        new = session.update(plan)
        return next(fact for fact in self.find(session, history=True) if fact.id == new)

    def forget(self, session: UserSession, id: str) -> None:
        def plan(transaction: Transaction) -> None:
            if transaction.get(FactRecord, id) is None:
                raise NotFoundError(f"This user has no fact {id!r}. Their facts() lists the ids.")
            forget_facts(transaction, [id])

        # It may have been said again since.
        self.rules.run(session, list(session.table(ConversationRecord)), "flush")
        session.update(plan)

    def on_written(self, session: UserSession, conversation: str, messages: Sequence[Message]) -> None:
        """Just after their commit, on the caller's path: forgetting must hold for the very next context."""
        outlive = retention_of(session, conversation).facts  # their sources may be about to expire
        cursor = session.table(FactCursor).get(conversation)
        if (
            any(map(forget_request, messages))
            or (cursor and cursor.forgetting)  # the answer to a request may come in a commit of its own
            or (outlive and self.rules.pending(session, [conversation], "background"))
        ):
            self.rules.catch_up(session, conversation)

    def on_removal(self, transaction: Transaction, removal: Removal) -> None:
        """What goes when messages do: the facts that came from them, and the cursor if all of them go."""
        _remove_facts(transaction, removal)
        _update_cursor(transaction, removal)

    def _given(self, text: str, key: str | None) -> FactRecord:
        """The application's words, checked and masked."""
        text = text.strip()
        if not 0 < len(text) <= LONGEST_FACT:
            raise InputError(f"A fact has 1 to {LONGEST_FACT:,} characters, not {len(text):,}.")
        if self._mask and key:
            key, text = self._mask.keyed(key, text)
        elif self._mask:
            text = self._mask.text(text)
        record = FactRecord(text, "note", plain(text), asked=True, by="application", at=datetime.now(UTC))
        if key is not None:
            record.slot = KEYED + key
            record.effect = "add" if is_anonymous(key) else "replace"
            record.text = text if f" {plain(key)} " in f" {record.value} " else f"{key}: {text}"
        return record


def _remove_facts(transaction: Transaction, removal: Removal) -> None:
    if removal.cause == "expired" and retention_of(transaction.session, removal.conversation).facts:
        return
    for id, fact in transaction.session.table(FactRecord).items():
        # Of "I'm a nurse and live in York", one half may be forgotten and the other stand.
        if removal.cause == "muted" and fact.by != "model":
            continue
        if fact.conversation == removal.conversation and any(map(removal.covers, fact.sources)):
            transaction.remove(FactRecord, id)


def _update_cursor(transaction: Transaction, removal: Removal) -> None:
    """It goes with its conversation, and notes the edited messages that must be read again."""
    conversation = removal.conversation
    cursor = transaction.get(FactCursor, conversation)
    if not cursor:
        return
    if removal.positions is None:
        transaction.remove(FactCursor, conversation)
    elif removal.cause == "edited":
        already_read = [position for position in removal.positions if position <= cursor.by_rules]
        if already_read:
            transaction.edit(FactCursor, conversation).edited = tuple(sorted({*cursor.edited, *already_read}))
