"""Looking after a whole store."""

from contextlib import closing

from galpi.async_twin import async_twin
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages.limits import checked_id
from galpi.privacy.encryption import read_key
from galpi.privacy.retention import Retention
from galpi.session.audit import Event, events, record
from galpi.session.expiry import Expired, prune
from galpi.session.keys import change_master_key
from galpi.stores.location import Location, open_store
from galpi.stores.sqlite import SqliteStore
from galpi.stores.sqlite.versions import version_warnings
from galpi.transfer.maintenance.copying import CopyReport, ProgressCallback, copy_store
from galpi.transfer.maintenance.doctor import findings
from galpi.transfer.maintenance.repair import repair


class Admin:
    """Upkeep of a whole store, as `Memory.admin`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._sessions = engine.sessions

    def retention(self) -> Retention:
        """The store's own. `Memory(..., retention=...)` sets it."""
        return self._sessions.settings.reload().retention

    def prune(self, *, dry_run: bool = False) -> list[Expired]:
        """Delete what has expired, for all users. Any call for a user does this for that user."""
        self._sessions.settings.reload()
        found: list[Expired] = []
        for user in self._sessions.users():
            with self._engine.session(user) as session:
                expired = prune(session, dry_run=dry_run)
            if expired and not dry_run:
                count = sum(item.messages + item.facts + item.lockers for item in expired)
                record(self._sessions.store, user, "prune", count=count)
            found += expired
        return found

    def encrypt(self, key: bytes | str) -> int:
        """Encrypt a store that was written without a key. Returns the number of users encrypted."""
        stored = self._sessions.settings.reload()
        if stored.key_proof and not stored.encrypting:
            raise InputError("This store is encrypted already. To change its key, use rotate_key.")
        return change_master_key(self._sessions, read_key(key))

    def rotate_key(self, new_key: bytes | str) -> int:
        """Wrap each user's data key with a new master key. No message is rewritten."""
        if not self._sessions.settings.reload().key_proof:
            raise InputError("This store is not encrypted, so it has no key to rotate. Use encrypt.")
        return change_master_key(self._sessions, read_key(new_key))

    def audit(self, user: str | None = None) -> list[Event]:
        """Consent, export and deletion, oldest first."""
        return events(self._sessions.store, None if user is None else checked_id(user, "user id"))

    def copy(
        self,
        destination: Location,
        *,
        replace: bool = False,
        progress: ProgressCallback | None = None,
    ) -> CopyReport:
        """Copy every user to another store and verify them. To resume or update, call it again.

        `replace` also overwrites and erases what only the destination has.
        """
        with closing(open_store(destination)) as target:
            return copy_store(self._sessions.store, target, replace=replace, progress=progress)

    def check(self) -> list[str]:
        """Damage, and server settings that can lose data. Empty if all is well."""
        return findings(self._sessions)

    def warnings(self) -> list[str]:
        """Risks that are no damage, such as a version of SQLite with a known bug."""
        return version_warnings() if isinstance(self._sessions.store, SqliteStore) else []

    def repair(self) -> list[str]:
        """Delete what is damaged, rebuild records, and derive the rest anew. Returns what was mended."""
        return repair(self._engine)

    aretention = async_twin(retention)
    aprune = async_twin(prune)
    aencrypt = async_twin(encrypt)
    arotate_key = async_twin(rotate_key)
    aaudit = async_twin(audit)
    acopy = async_twin(copy)
    acheck = async_twin(check)
    awarnings = async_twin(warnings)
    arepair = async_twin(repair)
