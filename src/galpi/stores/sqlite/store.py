"""The contract's primitives, each as one transaction."""

import sqlite3
from collections.abc import Sequence

from galpi.stores.contract import Claim, Commit, Contents, Places, Receipt, Scan, Slice, Snapshot
from galpi.stores.sqlite.connection import Access, SqliteConnection
from galpi.stores.sqlite.partition import SqlitePartition
from galpi.stores.sqlite.schema import altered

_DAMAGE = """
    WITH used (cell) AS (SELECT cell FROM entries UNION ALL SELECT cell FROM documents)
    SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
    UNION ALL
    SELECT count(*) || ' records have lost their value' FROM used
    WHERE cell NOT IN (SELECT id FROM cells) OR cell IN (SELECT cell FROM free_cells) HAVING count(*)
    UNION ALL
    SELECT count(*) || ' values belong to no user, so that no deletion reaches them' FROM cells
    WHERE id NOT IN (
        SELECT cell FROM free_cells
        UNION ALL
        SELECT cell FROM entries JOIN logs ON logs.id = entries.id >> 32 JOIN users ON users.id = user
        UNION ALL
        SELECT cell FROM documents JOIN spaces ON spaces.id = space JOIN users ON users.id = user
    ) HAVING count(*)"""
_REMEDY = "Restore a backup. If every user can still be read, `galpi copy` makes a sound file too."


class SqliteStore:
    """The default store: one SQLite file, or a database in memory."""

    def __init__(self, path: str) -> None:
        self._connection = SqliteConnection(path)

    def read(
        self, user: str, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        def snapshot(db: sqlite3.Connection) -> Snapshot:
            rows = SqlitePartition(db, user)
            ahead = rows.claim(claim) if claim else None
            entries = rows.slices(slices)
            documents = list(map(rows.documents, scans))
            return Snapshot(rows.epoch, rows.revision, entries, documents, ahead)

        return self._connection.run("unsynced" if claim else "read", snapshot)

    def commit(self, user: str, commit: Commit) -> Receipt | None:
        access: Access = "commit" if commit.durable else "unsynced"
        return self._connection.run(
            access, lambda db: SqlitePartition(db, user).apply(commit), purge=commit.purge
        )

    def release(self, user: str, claim: Claim) -> None:
        self._connection.run("unsynced", lambda db: SqlitePartition(db, user).release(claim))

    def renew(self, places: Places, seconds: float) -> set[str]:
        def extend(db: sqlite3.Connection) -> set[str]:
            renewed: set[str] = set()
            for (user, name), holders in places.items():
                renewed.update(SqlitePartition(db, user).renew(name, holders, seconds))
            return renewed

        return self._connection.run("unsynced", extend)

    def held(self, user: str) -> set[str]:
        return self._connection.run("read", lambda db: SqlitePartition(db, user).held())

    def contents(self, user: str) -> Contents:
        return self._connection.run("read", lambda db: SqlitePartition(db, user).contents())

    def users(self, after: str = "", limit: int | None = None) -> list[str]:
        sql = "SELECT name FROM users WHERE name > ? AND revision > 0 ORDER BY name LIMIT ?"
        return self._texts(sql, after, -1 if limit is None else limit)

    def erase(self, user: str) -> None:
        self._connection.run("commit", lambda db: SqlitePartition(db, user).erase(), purge=True)

    def check(self) -> list[str]:
        problems = [f"{name} is not defined as it was" for name in self._connection.run("read", altered)]
        findings = [f"The SQLite file is damaged: {problem}." for problem in problems + self._texts(_DAMAGE)]
        return [*findings, _REMEDY] if findings else []

    def close(self) -> None:
        self._connection.close()

    def _texts(self, sql: str, *values: str | int) -> list[str]:
        return self._connection.run("read", lambda db: [text for (text,) in db.execute(sql, values)])
