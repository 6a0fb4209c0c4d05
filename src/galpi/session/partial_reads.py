"""Which records a cold process reads, when its user has too many to read them all first.

It takes the records of the user as a whole, and those of the conversations that are active: see
`galpi.session.checkpoints`. The `RecordCache` reads any other when it is asked for, and all of them for a
whole table. So no reader can tell, except by the time it takes.
"""

from galpi.session.records import PER_CONVERSATION, STATE
from galpi.stores.contract import Scan

MANY_RECORDS = 256
MOST_READ_SINGLY = 128  # conversations, in one call; a caller that wants more probably wants all
KEYS_PER_READ = 500
RECORDS_PER_SLICE = 2_000  # that a job reads while a turn may be waiting


def keys_of(conversation: str) -> list[str]:
    """The keys of all records that the conversation can have."""
    return [f"{kind}/{conversation}" for kind in PER_CONVERSATION]


def scans_for(keys: list[str]) -> list[Scan]:
    return [Scan(STATE, key, key) for key in keys]


def user_scans() -> list[Scan]:
    """For every key that lies outside the kinds in `PER_CONVERSATION`."""
    scans = []
    first = ""
    for kind in sorted(PER_CONVERSATION):
        scans.append(Scan(STATE, first, kind + "/"))
        first = _after(kind)
    return [*scans, Scan(STATE, first)]


def conversation_scans() -> list[Scan]:
    """For all the other keys."""
    return [Scan(STATE, kind + "/", _after(kind)) for kind in PER_CONVERSATION]


def _after(kind: str) -> str:
    return kind + "0"  # the character that follows "/"
