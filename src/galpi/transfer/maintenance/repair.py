"""Deleting what is damaged, rebuilding records, and having derived data made anew."""

from contextlib import suppress
from functools import partial

from galpi.engine import Engine
from galpi.errors import StoreError
from galpi.facts.records import FactCursor, FactRecord
from galpi.recall.index import catalog
from galpi.session import erased_users
from galpi.session.checkpoints import pages
from galpi.session.checkpoints.job import drop_checkpoint
from galpi.session.records import STATE, ConversationRecord, messages_log, record_key
from galpi.session.repairing import remove_unreadable
from galpi.session.rewriting import restate
from galpi.session.session import Removal, Transaction
from galpi.stores.contract import LOSSES, SHARED, Commit, Store
from galpi.transfer.maintenance.doctor import is_partly_copied, shared_damage
from galpi.transfer.maintenance.survey import Survey, survey


def repair(engine: Engine) -> list[str]:
    """Mend what can be mended without a backup. Returns a sentence for each thing that was wrong."""
    store = engine.sessions.store
    mended: list[str] = []
    for user in engine.sessions.users():
        with suppress(StoreError):  # a user who cannot be read stays among the doctor's findings
            if not is_partly_copied(store, user):
                mended += _repair_user(engine, user)
    return mended + _repair_shared(store)


def _repair_user(engine: Engine, user: str) -> list[str]:
    with engine.sessions.uncached_session(user) as session:
        session.damage.logs = False
        found = survey(session)
        if not found.findings():
            return []
        for conversation in found.miscounted:
            session.refresh(conversation)  # which rebuilds a record that is lost
        session.update(partial(_mend, found))
        conversations = list(session.table(ConversationRecord))
    for conversation in conversations:
        engine.worker.notify(user, conversation)
    return [f"User {user!r}: {problem}." for problem in found.findings()]


def _mend(found: Survey, transaction: Transaction) -> None:
    transaction.exclusive()
    transaction.purge = True
    transaction.drop_spaces.append(LOSSES)
    unreadable: dict[str, set[int]] = {conversation: set() for conversation in found.miscounted}
    for name, key in found.damaged:
        if name.startswith(messages_log("")):
            unreadable.setdefault(name.removeprefix(messages_log("")), set()).add(int(key))
        elif name == STATE:
            transaction.session.replace_if_damaged(transaction, str(key))
    for conversation, positions in unreadable.items():
        remove_unreadable(transaction, conversation, positions)
    for conversation, position in found.without_media:
        for message in transaction.session.log.stream(conversation, position, position):
            restate(transaction, conversation, message)  # with a note in place of what is missing
    _drop_derived(found, transaction)
    if any(name == STATE and str(key).startswith(record_key(FactRecord, "")) for name, key in found.damaged):
        _read_again_for_facts(transaction)
    transaction.discard(found.damaged)


def _drop_derived(found: Survey, transaction: Transaction) -> None:
    """The index, checkpoint and vectors know what they cover, so a damaged part takes that along."""
    from galpi.recall.embedding import vectors

    if any(name == catalog.SPACE for name, _ in found.damaged):
        catalog.drop_index(transaction)
    if any(name == pages.SPACE for name, _ in found.damaged):
        drop_checkpoint(transaction)
    blocks = [str(key) for name, key in found.damaged if name == vectors.SPACE]
    for conversation in vectors.conversations_of(transaction.session, blocks):
        vectors.remove_vectors(transaction, Removal(conversation, "edited"))


def _read_again_for_facts(transaction: Transaction) -> None:
    """A damaged fact does not tell its source. Facts that are whole keep their ids, and no model is asked."""
    for conversation in transaction.session.table(FactCursor):
        cursor = transaction.edit(FactCursor, conversation)
        cursor.obeyed = max(cursor.obeyed, cursor.by_rules)
        cursor.by_rules = min(cursor.by_rules, cursor.by_model)
        cursor.burst = 0


def _repair_shared(store: Store) -> list[str]:
    """What is damaged goes. But a note of an erasure may have held a refusal, and so becomes one."""
    damage = shared_damage(store)
    if damage:
        commit = Commit(store.read(SHARED).epoch, purge=True)
        commit.documents = [
            erased_users.mended(name, str(key)) or (name, str(key), None) for name, key in damage
        ]
        store.commit(SHARED, commit)
    return list(damage.values())
