"""Taking facts back, with their history and the turns that they came from."""

from collections.abc import Collection

from galpi.facts.profile import merged
from galpi.facts.records import FactRecord
from galpi.session import rewriting
from galpi.session.lookup import turn_around
from galpi.session.session import Transaction


def forget_facts(transaction: Transaction, ids: Collection[str]) -> None:
    """Remove these facts and their history, and mute the turns that they came from."""
    transaction.exclusive()
    transaction.purge = True
    profile = merged(transaction.session.table(FactRecord).items())
    gone = {id: profile.records[id] for id in profile.with_history(ids)}
    mute_sources(transaction, list(gone.values()))
    for id in gone:
        transaction.remove(FactRecord, id)


def mute_sources(transaction: Transaction, facts: list[FactRecord]) -> None:
    """Keep out of contexts the turns that these facts came from."""
    for fact in facts:
        turns = (turn_around(transaction.session, fact.conversation, position) for position in fact.sources)
        rewriting.mute(
            transaction, fact.conversation, {message.position for turn in turns for message in turn}
        )
