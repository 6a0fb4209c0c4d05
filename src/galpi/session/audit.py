"""A record of consent, export and deletion. It holds ids and counts, never content, and outlives erasure."""

import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from galpi.errors import StoreError
from galpi.session.record_cache import decoded
from galpi.session.shared import read_shared, write_shared
from galpi.stores.contract import Scan, Store

SPACE = "audit"

log = logging.getLogger("galpi")


class Event(Struct, frozen=True, omit_defaults=True):
    """One entry of the audit log."""

    at: datetime
    user: str
    action: str
    conversation: str = ""
    count: int = 0
    imported: bool = False  # it came with an export, and is only as true as that file


def record(store: Store, user: str, action: str, conversation: str = "", count: int = 0) -> None:
    """Add an event. A failure is only logged: the action is done, and an error would invite repeating it."""
    event = Event(datetime.now(UTC), user, action, conversation, count)
    try:
        _write(store, [event])
    except StoreError as error:
        log.error("The action %r was done, but is missing from the audit log: %s", action, error)


def events(store: Store, user: str | None = None) -> list[Event]:
    """One user's events, or everyone's, oldest first."""
    scan = Scan(SPACE) if user is None else Scan(SPACE, _prefix(user), _prefix(user) + "~")
    found = [decoded(value, Event) for value in read_shared(store, scan).values() if value]
    return sorted(found, key=lambda event: event.at)


def restore(store: Store, user: str, exported: Sequence[Event]) -> None:
    """Add those of an export's events that the user's log lacks."""
    known = {(event.at, event.action) for event in events(store, user)}
    missing = [event for event in exported if (event.at, event.action) not in known]
    _write(store, [replace(event, user=user, imported=True) for event in missing])


def _write(store: Store, new: Sequence[Event]) -> None:
    write_shared(store, [(SPACE, _new_key(event), msgspec.json.encode(event)) for event in new])


def _new_key(event: Event) -> str:
    return f"{_prefix(event.user)}{event.at:%Y%m%d%H%M%S%f}-{os.urandom(4).hex()}"


def _prefix(user: str) -> str:
    """How the user's keys begin. The length keeps one id from being a prefix of another."""
    return f"{len(user)}:{user}/"
