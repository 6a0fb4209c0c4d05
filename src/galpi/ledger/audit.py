"""A record of consent, export and deletion. It holds ids and counts, never content, and outlives erasure."""

import logging
import os
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from galpi.errors import StoreError
from galpi.ledger.state import decoded
from galpi.stores.contract import SHARED, Commit, Scan, Store

_SPACE = "audit"

log = logging.getLogger("galpi")


class Event(Struct, frozen=True, omit_defaults=True):
    """One entry of the audit log."""

    at: datetime
    user: str
    action: str
    conversation: str = ""
    count: int = 0


def record(store: Store, user: str, action: str, conversation: str = "", count: int = 0) -> None:
    """The action is done by now, so a failure is only logged: an error would invite doing it twice."""
    event = Event(datetime.now(UTC), user, action, conversation, count)
    key = f"{_prefix(user)}{event.at:%Y%m%d%H%M%S%f}-{os.urandom(4).hex()}"
    documents: list[tuple[str, str, bytes | None]] = [(_SPACE, key, msgspec.json.encode(event))]
    try:
        while not store.commit(SHARED, Commit(store.read(SHARED).epoch, documents=documents)):
            pass  # another process made the partition first
    except StoreError as error:
        log.error("The action %r was done, but is missing from the audit log: %s", action, error)


def events(store: Store, user: str | None = None) -> list[Event]:
    """Oldest first."""
    scan = Scan(_SPACE) if user is None else Scan(_SPACE, _prefix(user), _prefix(user) + "~")
    found = [decoded(document.value, Event) for document in store.read(SHARED, scans=[scan]).documents[0]]
    return sorted(found, key=lambda event: event.at)


def _prefix(user: str) -> str:
    return f"{len(user)}:{user}/"
