"""Which facts go when messages do. Hidden facts follow the same rules as the others."""

from galpi.facts.records import FactRecord
from galpi.session.expiry import retention_of
from galpi.session.session import Removal, UserSession


def is_by_forgetting(removal: Removal) -> bool:
    """Whether messages are only being muted or unmuted. Forgetting knows which of their facts are meant."""
    return removal.cause == "muted" or removal.unmuted


def facts_outlive(session: UserSession, removal: Removal) -> bool:
    """Whether the messages expired, and their facts have a retention of their own.

    Those of an isolated conversation end with it: afterwards nothing would keep them out of the others.
    """
    if removal.positions is None and session.conversation(removal.conversation).isolated:
        return False
    return removal.cause == "expired" and bool(retention_of(session, removal.conversation).facts)


def loses_source(fact: FactRecord, removal: Removal) -> bool:
    """Whether a message that the fact has words from is going."""
    if fact.conversation != removal.conversation:
        return False
    return any(map(removal.covers, (*fact.sources, fact.question_at)))


def goes_with(fact: FactRecord, removal: Removal) -> bool:
    """Whether the fact goes too. A correction outlasts an edit of its source."""
    if removal.cause == "edited" and fact.by == "application":
        return False
    return loses_source(fact, removal)
