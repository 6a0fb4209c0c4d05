"""One connection for each store: opening it, transactions, checkpoints and `fork()`."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar
from weakref import WeakSet

from galpi.errors import StoreError
from galpi.stores.sqlite.schema import migrate, version_of

T = TypeVar("T")
Access = Literal["read", "unsynced", "commit"]

IN_MEMORY = ":memory:"
BUSY_SECONDS = 60
PURGE_SECONDS = 5
PAGE_BYTES = 2_048  # a turn changes a little of about ten pages, and writes each whole
WAL_PAGES = 500  # few, because a WAL that is being reused syncs twice as fast as one that grows


class SqliteConnection:
    """A store's one connection to its file, which threads use in turn."""

    def __init__(self, path: str) -> None:
        self.path = path if path == IN_MEMORY else str(Path(path).expanduser().absolute())
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._synchronous: str | None = None  # the connection's setting, if it is known
        self._purge_due = False
        self._closed = False
        with _registry_lock:
            _connections.add(self)
            self._create_privately()
        self.run("read", lambda _: None)

    def run(self, access: Access, work: Callable[[sqlite3.Connection], T], *, purge: bool = False) -> T:
        """Do the work in one transaction. Only a commit waits for the disk."""
        with self._lock:
            try:
                db = self._db or self._open()
                if access != "read":
                    self._set_synchronous(db, "FULL" if access == "commit" else "NORMAL")
                with db:
                    db.execute("BEGIN" if access == "read" else "BEGIN IMMEDIATE")
                    result = work(db)
            except (sqlite3.Error, UnicodeDecodeError) as error:  # its message may quote a damaged schema
                raise StoreError(f"Cannot use the SQLite store {self.path}: {error}.") from error
            if purge or (self._purge_due and access == "commit"):
                self._purge_due = not _empty_wal(db, PURGE_SECONDS if purge else 0)
            return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _set_synchronous(self, db: sqlite3.Connection, level: str) -> None:
        """In WAL mode, NORMAL cannot corrupt the file, and the next FULL commit syncs all before it."""
        if self._synchronous != level:
            self._synchronous = None  # in case an interrupt comes between the next two lines
            db.execute(f"PRAGMA synchronous = {level}")
            self._synchronous = level

    def _create_privately(self) -> None:
        if self.path == IN_MEMORY:
            return
        try:
            with suppress(FileExistsError):
                Path(self.path).touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise StoreError(f"Cannot create the SQLite store {self.path}: {error.strerror}.") from error

    def _open(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError("This store is closed. Open a new Memory.")
        db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            version_of(db, self.path)  # refuse a foreign file before changing anything in it
            db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            _enter_wal(db)
            db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
            db.execute(f"PRAGMA wal_autocheckpoint = {WAL_PAGES}")
            migrate(db, self.path)
        except BaseException:
            db.close()
            raise
        self._db = db
        self._synchronous = "FULL"
        return db

    def _disconnect(self) -> None:
        if self._db:
            if self._purge_due:
                self._purge_due = not _empty_wal(self._db, 0)
            self._db.close()
            self._db = None


def _enter_wal(db: sqlite3.Connection) -> None:
    # Changing the journal mode fails at once, without waiting, when another process is doing the same.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def _empty_wal(db: sqlite3.Connection, seconds: float) -> bool:
    """Move the WAL into the file and cut it to nothing. False if a reader outlasts the wait."""
    deadline = time.monotonic() + seconds
    db.execute(f"PRAGMA busy_timeout = {int(seconds * 100)}")
    try:
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
        return True
    except sqlite3.OperationalError:
        return False  # the commit before it stands, and the next one tries again
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


# A child that inherits an open database believes that it holds the parent's file locks, and can then
# lose commits. So every connection closes before a fork, and opens again when it is next used.
_connections: WeakSet[SqliteConnection] = WeakSet()
_registry_lock = threading.Lock()
_held: list[SqliteConnection] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for connection in list(_connections):
        connection._lock.acquire()
        _held.append(connection)
        if connection.path != IN_MEMORY:
            connection._disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
