"""New words for a fact. Its source and whether it was asked for stay, and so does its reach."""

import secrets

from msgspec.structs import replace

from galpi.facts.profile import Profile
from galpi.facts.records import FactRecord
from galpi.facts.removal import mute_sources
from galpi.session.session import Transaction


def reword(transaction: Transaction, profile: Profile, id: str, words: FactRecord) -> str:
    """Returns the fact's new id."""
    transaction.exclusive()
    transaction.purge = True
    sayings = _sayings(profile, id)
    mute_sources(transaction, list(sayings.values()))
    new_ids = {old: secrets.token_hex(6) for old in sayings}
    for old, fact in sayings.items():
        transaction.remove(FactRecord, old)
        transaction.put(new_ids[old], replace(fact, text=words.text, value=words.value, by=words.by))
    return new_ids[id]


def _sayings(profile: Profile, id: str) -> dict[str, FactRecord]:
    """The statement, and those that it only repeated: each lets its own conversation see the fact."""
    found = {id: profile.records[id]}
    for earlier, fact in reversed(profile.records.items()):
        if profile.ended_by.get(earlier) in found and fact.value == found[id].value:
            found[earlier] = fact
    return found
