"""New words for a fact. Its source and whether it was asked for stay, and so does its reach."""

from msgspec.structs import replace

from galpi.facts.forgetting.final import mute_replaced
from galpi.facts.profile import Profile
from galpi.facts.records import FactRecord, new_id
from galpi.session.session import Transaction


def reword(transaction: Transaction, profile: Profile, id: str, text: str) -> str:
    """Returns the fact's new id."""
    transaction.exclusive()
    transaction.purge = True
    sayings = _sayings(profile, id)
    mute_replaced(transaction, sayings, text)
    new_ids = {old: new_id() for old in sayings}
    for old, fact in sayings.items():
        transaction.remove(FactRecord, old)
        corrected = replace(
            fact, text=text, by="application", question="", question_at=0, quote="", score=1.0
        )
        transaction.put(new_ids[old], replace(corrected, rewrites=False))
    return new_ids[id]


def _sayings(profile: Profile, id: str) -> dict[str, FactRecord]:
    """The statement, and those that it only repeated: each lets its own conversation see the fact."""
    found = {id: profile.records[id]}
    for earlier, fact in reversed(profile.records.items()):
        if profile.ended_by.get(earlier) in found and profile.is_repeated(earlier):
            found[earlier] = fact
    return found
