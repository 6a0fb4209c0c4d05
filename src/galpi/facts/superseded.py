"""Statements that a model's reading replaced. They are kept only for the traces that sent them."""

from datetime import datetime

from msgspec import field

from galpi.facts.records import FactRecord
from galpi.facts.removal import loses_source
from galpi.session.records import Perishable
from galpi.session.session import Removal, Transaction, UserSession


class SupersededFact(Perishable):
    """A rule's statement under its own id. A change here is a change of the stored format."""

    KIND = "superseded"

    fact: FactRecord = field(default_factory=FactRecord)

    def origin(self) -> tuple[str, datetime]:
        return self.fact.origin()


def supersede(transaction: Transaction, id: str, fact: FactRecord) -> None:
    """Take a statement out of the profile, though its message stands."""
    transaction.remove(FactRecord, id)
    transaction.put(id, SupersededFact(fact))


def superseded_facts(session: UserSession) -> dict[str, FactRecord]:
    return {id: record.fact for id, record in session.table(SupersededFact).items()}


def drop_superseded(transaction: Transaction, removal: Removal) -> None:
    """They go as soon as any of their words is deleted, edited, expired or forgotten."""
    for id, fact in superseded_facts(transaction.session).items():
        if loses_source(fact, removal):
            transaction.remove(SupersededFact, id)
