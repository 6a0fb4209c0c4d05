"""Looking after a whole store."""

from contextlib import closing

from galpi.errors import InputError
from galpi.ledger.audit import Event, events, record
from galpi.ledger.expiry import Expired, prune
from galpi.ledger.keys import change_master_key
from galpi.maintenance.copying import CopyReport, Progress, copy_store
from galpi.maintenance.doctor import findings
from galpi.messages.limits import checked_id
from galpi.privacy.encryption import read_key
from galpi.privacy.retention import Retention
from galpi.runtime.engine import Engine
from galpi.runtime.twins import async_twin
from galpi.stores.location import Location, open_store


class Admin:
    """Upkeep of a whole store, as `Memory.admin`."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._shelf = engine, engine.shelf

    def retention(self) -> Retention:
        """The store's own. `Memory(..., retention=...)` sets it."""
        return self._shelf.settings.reload().retention

    def prune(self, *, dry_run: bool = False) -> list[Expired]:
        """Delete what has expired, for all users. Any call for one user does the same for them."""
        self._shelf.settings.reload()
        found: list[Expired] = []
        for user in self._shelf.users():
            with self._engine.ledger(user) as ledger:
                expired = prune(ledger, dry_run=dry_run)
            if expired and not dry_run:
                count = sum(item.messages + item.facts + item.lockers for item in expired)
                record(self._shelf.store, user, "prune", count=count)
            found += expired
        return found

    def encrypt(self, key: bytes | str) -> int:
        """Encrypt a store that was written without a key. Returns the number of users encrypted."""
        stored = self._shelf.settings.reload()
        if stored.key_proof and not stored.encrypting:
            raise InputError("This store is encrypted already. To change its key, use rotate_key.")
        return change_master_key(self._shelf, read_key(key))

    def rotate_key(self, new_key: bytes | str) -> int:
        """Wrap each user's data key with a new master key. No message is rewritten."""
        if not self._shelf.settings.reload().key_proof:
            raise InputError("This store is not encrypted, so it has no key to rotate. Use encrypt.")
        return change_master_key(self._shelf, read_key(new_key))

    def audit(self, user: str | None = None) -> list[Event]:
        """Consent, export and deletion, oldest first."""
        return events(self._shelf.store, None if user is None else checked_id(user, "user id"))

    def copy(
        self,
        destination: Location,
        *,
        replace: bool = False,
        progress: Progress | None = None,
    ) -> CopyReport:
        """Copy every user to another store and verify them. To resume or update, call it again.

        `replace` also overwrites and erases what only the destination has.
        """
        with closing(open_store(destination)) as target:
            return copy_store(self._shelf.store, target, replace=replace, progress=progress)

    def check(self) -> list[str]:
        """Damage, and server settings that can lose data. Empty if all is well."""
        return findings(self._shelf)

    aretention = async_twin(retention)
    aprune = async_twin(prune)
    aencrypt = async_twin(encrypt)
    arotate_key = async_twin(rotate_key)
    aaudit = async_twin(audit)
    acopy = async_twin(copy)
    acheck = async_twin(check)
