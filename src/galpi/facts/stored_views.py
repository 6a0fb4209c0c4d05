"""The state of a view of many facts, in the store, so that a fresh process need not link them all again.

It has words from the facts, so it is kept in `CACHES`, which goes with any deletion.
"""

from collections.abc import Sequence
from zlib import crc32

import msgspec

from galpi.facts.records import FactRecord
from galpi.facts.view import View, ViewState
from galpi.session.records import CACHES
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan

VIEW_VERSION = 1  # raise it whenever facts are ranked, ended or linked differently
LEAST_STORED = 100  # new facts; a fresh process links fewer in about 10 ms

Facts = Sequence[tuple[str, FactRecord]]  # with their ids, in the order said


def load(session: UserSession, conversation: str | None, facts: Facts) -> ViewState | None:
    """The stored state of a conversation's view, or of the shared one, if it is of the first of `facts`."""
    if len(facts) < LEAST_STORED:
        return None
    key = _key(conversation)
    for document in session.read(scans=[Scan(CACHES, key, key)]).documents[0]:
        try:
            checksum, state = msgspec.msgpack.decode(document.value, type=tuple[int, ViewState])
        except msgspec.DecodeError:
            return None  # another version's
        if checksum == _checksum(facts[: len(state.ranked)]):
            return state
    return None


def is_behind(view: View) -> bool:
    return len(view.lines) - view.stored >= LEAST_STORED


def save(transaction: Transaction, conversation: str | None, view: View) -> None:
    checksum = _checksum(list(view.profile.records.items()))
    transaction.exclusive()
    transaction.is_redoable = True
    transaction.documents[CACHES, _key(conversation)] = msgspec.msgpack.encode((checksum, view.state()))


def _key(conversation: str | None) -> str:
    return "view" if conversation is None else f"view/{conversation}"


def _checksum(facts: Facts) -> int:
    return crc32(msgspec.msgpack.encode((VIEW_VERSION, facts)))
