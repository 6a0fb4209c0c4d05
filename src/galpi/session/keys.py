"""Encrypting an existing store, and rotating the master key. Both can be interrupted and run again."""

from collections.abc import Iterator

from galpi.privacy.encryption import Cipher, new_key
from galpi.session.cache import SessionCache
from galpi.session.encryption import place
from galpi.session.records import DATA_KEY, STATE
from galpi.session.settings import SettingsDocument
from galpi.stores.contract import LAST_POSITION, Commit, Scan, Slice, Store

# MongoDB stalls on a transaction of some tens of thousands of documents.
BATCH_RECORDS = 2_000
BATCH_BYTES = 16 * 2**20
_PENDING = "sealing", DATA_KEY  # the wrapped data key, until every record is sealed with it
_KEY_SCANS = [Scan(space, key, key) for space, key in ((STATE, DATA_KEY), _PENDING)]


def change_master_key(sessions: SessionCache, key: bytes) -> int:
    """Returns how many users' keys were made or wrapped anew."""
    sessions.settings.change_key(key)
    # A process that had not yet seen the change may have added a user during the first pass.
    changed = {user for _ in range(2) for user in sessions.users() if _bring_under_key(sessions, user)}

    def finish(stored: SettingsDocument) -> None:
        stored.previous_key, stored.encrypting = b"", False

    sessions.settings.update(finish)
    return len(changed)


def _bring_under_key(sessions: SessionCache, user: str) -> bool:
    store, settings = sessions.store, sessions.settings
    while True:
        seen = store.read(user, scans=_KEY_SCANS)
        held, pending = seen.documents
        _, wrapped, revision = held[0] if held else (DATA_KEY, None, 0)
        if not seen.revision or (wrapped and settings.is_current(user, wrapped)):
            return False
        commit = Commit(seen.epoch, [(STATE, DATA_KEY, revision)], purge=wrapped is not None)
        if wrapped is None:
            # An empty key holds off all other writers, since every commit expects the key's revision.
            commit.documents = [(STATE, DATA_KEY, b""), (*_PENDING, settings.wrap(user, Cipher(new_key())))]
        elif wrapped:
            commit.documents = [(STATE, DATA_KEY, settings.wrap(user, settings.unwrap(user, wrapped)))]
        elif _seal_all(store, user, settings.unwrap(user, pending[0].value), commit):
            commit.documents = [(STATE, DATA_KEY, pending[0].value), (*_PENDING, None)]
        else:
            continue
        if store.commit(user, commit) and wrapped is not None:
            return True


def _seal_all(store: Store, user: str, cipher: Cipher, checks: Commit) -> bool:
    """Seal what an earlier run has not. False if another run has finished, or the user was erased."""
    batch, size = Commit(checks.epoch, checks.expect, purge=True), 0
    for name, at, value in _records(store, user):
        if (name, at) in ((STATE, DATA_KEY), _PENDING):
            continue
        if cipher.try_open(value, where := place(user, name, at)) is not None:
            continue
        if isinstance(at, int):
            batch.entries.append((name, at, cipher.seal(value, where)))
        else:
            batch.documents.append((name, at, cipher.seal(value, where)))
        size += len(value)
        if len(batch.entries) + len(batch.documents) >= BATCH_RECORDS or size >= BATCH_BYTES:
            if not store.commit(user, batch):
                return False
            batch, size = Commit(checks.epoch, checks.expect, purge=True), 0
    return store.commit(user, batch) is not None


def _records(store: Store, user: str) -> Iterator[tuple[str, int | str, bytes]]:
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
