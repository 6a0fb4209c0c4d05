"""New words for a fact. Its source and whether it was asked for stay, and so does its reach."""

import secrets

from msgspec.structs import replace

from galpi.digest.facts.forgetting import mute_sources
from galpi.digest.facts.profile import Profile
from galpi.digest.records import Said
from galpi.ledger.change import Change


def reword(change: Change, profile: Profile, id: str, words: Said) -> str:
    """Returns the fact's new id."""
    change.exclusive()
    change.purge = True
    sayings = _sayings(profile, id)
    mute_sources(change, list(sayings.values()))
    new_ids = {old: secrets.token_hex(6) for old in sayings}
    for old, said in sayings.items():
        change.remove(Said, old)
        change.put(new_ids[old], replace(said, text=words.text, value=words.value, by=words.by))
    return new_ids[id]


def _sayings(profile: Profile, id: str) -> dict[str, Said]:
    """The statement, and those that it only repeated: each lets its own conversation see the fact."""
    found = {id: profile.said[id]}
    for earlier, said in reversed(profile.said.items()):
        if profile.ended_by.get(earlier) in found and said.value == found[id].value:
            found[earlier] = said
    return found
