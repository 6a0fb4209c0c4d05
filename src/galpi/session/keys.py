"""Encrypting an existing store, and rotating the master key. Both can be interrupted and run again."""

from collections.abc import Iterator

from galpi.privacy.encryption import Cipher, new_key
from galpi.session.cache import SessionCache
from galpi.session.records import DATA_KEY, STATE
from galpi.session.settings import SettingsDocument
from galpi.stores.checksums import place_of
from galpi.stores.contract import LAST_POSITION, Commit, Scan, Slice, Store

# MongoDB stalls on a transaction of some tens of thousands of documents.
BATCH_RECORDS = 2_000
BATCH_BYTES = 16 * 2**20
PENDING_SPACE = "sealing"
_PENDING = PENDING_SPACE, DATA_KEY  # the wrapped data key, until every record is sealed with it
_KEY_SCANS = [Scan(space, key, key) for space, key in ((STATE, DATA_KEY), _PENDING)]


def change_master_key(sessions: SessionCache, key: bytes) -> int:
    """Put the whole store under this key. Returns how many users' keys were made or wrapped anew."""
    sessions.settings.change_key(key)
    # A process that had not yet seen the change may have added a user during the first pass.
    changed = {user for _ in range(2) for user in sessions.users() if _bring_under_key(sessions, user)}

    def finish(stored: SettingsDocument) -> None:
        stored.previous_key = b""
        stored.encrypting = False

    sessions.settings.update(finish)
    return len(changed)


def _bring_under_key(sessions: SessionCache, user: str) -> bool:
    """Have the user's records encrypted, and their data key wrapped with the master key. False if they were.

    Each pass of the loop takes one step from the state that it finds, so any run can finish another's work.
    """
    store = sessions.store
    settings = sessions.settings
    while True:
        snapshot = store.read(user, scans=_KEY_SCANS)
        stored_key, pending_key = snapshot.documents
        _, wrapped, revision = stored_key[0] if stored_key else (DATA_KEY, None, 0)
        if not snapshot.revision or (wrapped and settings.is_current(user, wrapped)):
            return False
        commit = Commit(snapshot.epoch, [(STATE, DATA_KEY, revision)], purge=wrapped is not None)
        if wrapped is None:
            # Not encrypted. An empty key holds off all other writers, since every commit checks the key.
            new_wrapped = settings.wrap(user, Cipher(new_key()))
            commit.documents = [(STATE, DATA_KEY, b""), (*_PENDING, new_wrapped)]
            store.commit(user, commit)
            continue
        if wrapped:
            # Encrypted, under the previous master key.
            commit.documents = [(STATE, DATA_KEY, settings.wrap(user, settings.unwrap(user, wrapped)))]
        else:
            # Being encrypted. Finish that, then put the pending key in its place.
            new_wrapped = pending_key[0].value
            if not _seal_all(store, user, settings.unwrap(user, new_wrapped), commit):
                continue
            commit.documents = [(STATE, DATA_KEY, new_wrapped), (*_PENDING, None)]
        if store.commit(user, commit):
            return True


def _seal_all(store: Store, user: str, cipher: Cipher, checks: Commit) -> bool:
    """Seal what an earlier run has not. False if another run has finished, or the user was erased."""
    batch = Commit(checks.epoch, checks.expect, purge=True)
    size = 0
    for name, key, value in _stored_values(store, user):
        if (name, key) in ((STATE, DATA_KEY), _PENDING):
            continue
        binding = place_of(user, name, key)
        if cipher.try_open(value, binding) is not None:
            continue
        if isinstance(key, int):
            batch.entries.append((name, key, cipher.seal(value, binding)))
        else:
            batch.documents.append((name, key, cipher.seal(value, binding)))
        size += len(value)
        if len(batch.entries) + len(batch.documents) >= BATCH_RECORDS or size >= BATCH_BYTES:
            if not store.commit(user, batch):
                return False
            batch = Commit(checks.epoch, checks.expect, purge=True)
            size = 0
    return store.commit(user, batch) is not None


def _stored_values(store: Store, user: str) -> Iterator[tuple[str, int | str, bytes]]:
    """Each of the user's values, after its log and position or its space and key."""
    logs, spaces = store.contents(user)
    for log in logs:
        first = 0
        while first <= LAST_POSITION:
            [entries] = store.read(user, [Slice(log, first, limit=BATCH_RECORDS)]).entries
            yield from ((log, position, value) for position, value in entries)
            first = (entries[-1][0] if len(entries) == BATCH_RECORDS else LAST_POSITION) + 1
    for space in spaces:
        key: str | None = ""
        while key is not None:
            [documents] = store.read(user, scans=[Scan(space, key, limit=BATCH_RECORDS)]).documents
            yield from ((space, document.key, document.value) for document in documents)
            key = documents[-1].key + "\x01" if len(documents) == BATCH_RECORDS else None
