"""Forgetting for good, at the application's call. The forgotten words are held only in memory."""

from collections.abc import Mapping
from functools import partial

from galpi.errors import NotFoundError
from galpi.facts.forgetting.echoes import clue_for
from galpi.facts.forgetting.records import ForgetTarget, HiddenFact
from galpi.facts.forgetting.sweep import batches, positions_reached
from galpi.facts.forgetting.targets import all_facts, remainder, repeats, target_of_facts, with_text
from galpi.facts.profile import merged
from galpi.facts.records import FactRecord, new_id
from galpi.session import muting
from galpi.session.records import ConversationRecord
from galpi.session.repairing import delete_damaged_record
from galpi.session.session import Transaction, UserSession


def forget(session: UserSession, id: str) -> None:
    """Remove a fact, its history and its repeats, and mute all that says them."""
    facts = all_facts(session)
    if id not in facts:
        if delete_damaged_record(session, FactRecord, id):
            return
        raise NotFoundError(f"This user has no fact {id!r}. Their facts() lists the ids.")
    named = {id: facts[id] for id in merged(facts.items()).with_history([id])}
    target = _target(session, named)
    for batch in batches(session, list(session.table(ConversationRecord))):
        session.update(partial(_mute, batch, target), current=True)

    def plan(transaction: Transaction) -> None:
        transaction.exclusive()
        transaction.purge = True
        for id, fact in all_facts(session).items():
            if id not in named and not _is_repeat(fact, target):
                continue
            is_shown = transaction.get(FactRecord, id) is not None
            transaction.remove(FactRecord if is_shown else HiddenFact, id)
            if is_shown and id not in named and (rest := remainder(fact, target.clues)):
                transaction.put(new_id(), with_text(fact, rest))

    session.update(plan)  # last, so that a call that broke off can be made again


def mute_replaced(transaction: Transaction, facts: Mapping[str, FactRecord], text: str) -> None:
    """Mute for good the turns that corrected facts came from, and whatever repeats the words that went."""
    session = transaction.session
    _mute(list(session.table(ConversationRecord)), _target(session, facts, keeping=text), transaction)


def _target(session: UserSession, facts: Mapping[str, FactRecord], keeping: str = "") -> ForgetTarget:
    speaker = next((fact.speaker for fact in facts.values() if fact.speaker), None)
    return target_of_facts(session, facts, speaker, keeping)


def _mute(conversations: list[str], target: ForgetTarget, transaction: Transaction) -> None:
    session = transaction.session
    for conversation in conversations:
        last = session.conversation(conversation).next - 1
        if positions := positions_reached(session, conversation, target, last):
            muting.mute(transaction, conversation, set(positions))


def _is_repeat(fact: FactRecord, target: ForgetTarget) -> bool:
    """One of the application's counts only if it says no more than the forgotten one did."""
    if not fact.conversation:
        keys = {key.lower() for key in clue_for(fact.text).keys}
        return any(keys == {key.lower() for key in clue.keys} for clue in target.clues)
    return target.speaker in (None, fact.speaker) and repeats(fact, target.clues)
