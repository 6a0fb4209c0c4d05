"""Finding damage and unsafe settings. Nothing here writes."""

from collections.abc import Iterator

from galpi.errors import StoreError
from galpi.session import settings
from galpi.session.cache import SessionCache
from galpi.session.damage import Address
from galpi.session.shared import read_shared
from galpi.stores.contract import LOSSES, SHARED, Scan, Store
from galpi.transfer.maintenance.image import COPY_SPACE
from galpi.transfer.maintenance.origin import Origin
from galpi.transfer.maintenance.survey import survey


def findings(sessions: SessionCache) -> list[str]:
    """One sentence for each thing that is wrong. None holds message text."""
    found: list[str] = []
    try:
        found += sessions.store.check()
        stored = sessions.settings.reload()
        if sessions.settings.are_damaged:
            found.append(settings.DAMAGED)
        if stored.encrypting or stored.previous_key:
            found.append("A change of key is unfinished. Run `galpi encrypt` or `galpi rotate-key` again.")
        for user in sessions.users():
            found += _user_findings(sessions, user)
        found += shared_damage(sessions.store).values()
    except StoreError as error:
        found.append(f"Not all could be checked. {error}")
    return found


def shared_damage(store: Store) -> dict[Address, str]:
    """A sentence for each thing that is wrong with the audit log and the notes of erasures."""
    return {address: f"In the store's own records, {problem}." for address, problem in _shared(store)}


def is_partly_copied(store: Store, user: str) -> bool:
    origin = Origin.of(store, user)
    return origin is not None and not origin.complete


def _shared(store: Store) -> Iterator[tuple[Address, str]]:
    for space in set(store.contents(SHARED).spaces) - {COPY_SPACE}:
        for key, value in read_shared(store, Scan(space)).items():
            address = Address(space, key)
            if space == LOSSES:
                yield address, key
            elif value is None and address != settings.ADDRESS:
                yield address, f"{address} is damaged"


def _user_findings(sessions: SessionCache, user: str) -> list[str]:
    try:
        if is_partly_copied(sessions.store, user):
            return [f"User {user!r} is only partly copied. Run `galpi copy` again."]
        with sessions.uncached_session(user) as session:
            session.damage.logs = False
            return [f"User {user!r}: {problem}." for problem in survey(session).findings()]
    except StoreError as error:
        return [f"User {user!r} cannot be read. {error}"]
