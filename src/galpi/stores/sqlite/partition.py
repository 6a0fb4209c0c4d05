"""One user's rows, inside a transaction."""

import os
import sqlite3
import time
from collections.abc import Sequence
from typing import Literal, cast

from galpi.stores.contract import Claim, Commit, Contents, Document, Receipt, Scan, Slice
from galpi.stores.sqlite.cells import new_cells, overwrite, unpadded

# No parameter is numbered: Python 3.12.0 to 3.12.3 wrongly warn about those at every call.
_LOG = "(SELECT id << 32 FROM logs WHERE user = ? AND name = ?)"
_SPACE = "(SELECT id FROM spaces WHERE user = ? AND name = ?)"
_WHOLE_LOG = "BETWEEN logs.id << 32 AND (logs.id << 32) + 4294967295"
_SLICE = f"""
    SELECT entries.id & 4294967295, value FROM entries JOIN cells ON cells.id = cell
    WHERE entries.id BETWEEN {_LOG} + ? AND {_LOG} + ? ORDER BY entries.id {{}} LIMIT ?"""
_SINGLES = f"""
    SELECT wanted.value, cells.value FROM json_each(?) AS wanted
    CROSS JOIN entries ON entries.id = {_LOG} + wanted.value CROSS JOIN cells ON cells.id = cell"""
_SCAN = f"""
    SELECT key, value, revision FROM documents {{}} JOIN cells ON cells.id = cell
    WHERE space = {_SPACE} AND key BETWEEN ? AND ? AND revision > ? ORDER BY key {{}} LIMIT ?"""
_SLICES = {newest: _SLICE.format("DESC" * newest) for newest in (False, True)}
_SCANS = {
    (changes, newest): _SCAN.format("INDEXED BY changes" * changes, "DESC" * newest)
    for changes in (False, True)
    for newest in (False, True)
}
_SPAN = f"""
    SELECT id << 32, coalesce((SELECT max(id) FROM entries WHERE id {_WHOLE_LOG}), 0)
    FROM logs WHERE user = ? AND name = ?"""
_DOCUMENT = """
    SELECT id, (SELECT cell FROM documents WHERE space = id AND key = ?)
    FROM spaces WHERE user = ? AND name = ?"""
_REVISION = f"SELECT coalesce((SELECT revision FROM documents WHERE space = {_SPACE} AND key = ?), 0)"
_QUEUE = "user = ? AND name = ?"
_TICKET = f"""
    SELECT coalesce(
        (SELECT ticket FROM leases WHERE {_QUEUE} AND holder = ?),
        (SELECT max(ticket) + 1 FROM leases WHERE {_QUEUE}),
        0
    )"""
_AHEAD = f"SELECT (SELECT holder FROM leases WHERE {_QUEUE} AND ticket < ? ORDER BY ticket DESC LIMIT 1)"
_AFTER_ALL_TEXT = b""  # SQLite sorts any blob after any text


class SqlitePartition:
    """Reads and writes one user's rows, inside the caller's transaction."""

    def __init__(self, db: sqlite3.Connection, user: str) -> None:
        self.db = db
        self.user = user
        row = db.execute("SELECT id, epoch, revision FROM users WHERE name = ?", (user,)).fetchone()
        found: tuple[int, str, int] = row or (0, "", 0)
        self.id, self.epoch, self.revision = found

    def slices(self, parts: Sequence[Slice]) -> list[list[tuple[int, bytes]]]:
        """Single entries, of which recall wants dozens, take one query for each log."""
        if len(parts) < 2 or any(part.first != part.last or part.limit == 0 for part in parts):
            return list(map(self._slice, parts))
        wanted: dict[str, list[int]] = {}
        for part in parts:
            wanted.setdefault(part.log, []).append(part.first)
        found = {
            (log, position): [(position, unpadded(cell))]
            for log, positions in wanted.items()
            for position, cell in self.db.execute(_SINGLES, (str(positions), self.id, log))
        }
        return [found.get((part.log, part.first), []) for part in parts]

    def _slice(self, part: Slice) -> list[tuple[int, bytes]]:
        limit = -1 if part.limit is None else part.limit
        values = (self.id, part.log, part.first, self.id, part.log, part.last, limit)
        rows = self.db.execute(_SLICES[part.newest], values)
        found = [(position, unpadded(cell)) for position, cell in rows]
        return found[::-1] if part.newest else found

    def documents(self, scan: Scan) -> list[Document]:
        if scan.since >= self.revision:
            return []
        last = _AFTER_ALL_TEXT if scan.last is None else scan.last
        limit = -1 if scan.limit is None else scan.limit
        sql = _SCANS[scan.since > 0, scan.newest]
        rows = self.db.execute(sql, (self.id, scan.space, scan.first, last, scan.since, limit))
        found = [Document(key, unpadded(cell), revision) for key, cell, revision in rows]
        return found[::-1] if scan.newest else found

    def contents(self) -> Contents:
        logs = (
            f"SELECT name FROM logs WHERE user = ? AND EXISTS (SELECT 1 FROM entries WHERE id {_WHOLE_LOG})"
        )
        spaces = (
            "SELECT name FROM spaces WHERE user = ? AND EXISTS (SELECT 1 FROM documents WHERE space = id)"
        )
        return Contents(
            *(sorted(row[0] for row in self.db.execute(sql, (self.id,))) for sql in (logs, spaces))
        )

    def apply(self, commit: Commit) -> Receipt | None:
        if commit.epoch != self.epoch:
            return None
        for space, key, revision in commit.expect:
            if self.db.execute(_REVISION, (self.id, space, key)).fetchone()[0] != revision:
                return None
        self._create()
        self.revision += 1
        self.db.execute("UPDATE users SET revision = ? WHERE id = ?", (self.revision, self.id))
        self._drop(commit.drop_logs, commit.drop_spaces)
        self._write_entries(commit.entries)
        for document in commit.documents:
            self._write_document(*document)
        if commit.release:
            self.release(commit.release)
        return Receipt(self.epoch, self.revision)

    def claim(self, claim: Claim) -> str | None:
        self._create()
        now = time.time()
        queue = (self.id, claim.name)
        ticket = 0
        ahead = None
        if self.db.execute(f"SELECT 1 FROM leases WHERE {_QUEUE} LIMIT 1", queue).fetchone():
            self.db.execute(f"DELETE FROM leases WHERE {_QUEUE} AND expires < ?", (*queue, now))
            (ticket,) = self.db.execute(_TICKET, (*queue, claim.holder, *queue)).fetchone()
            (ahead,) = self.db.execute(_AHEAD, (*queue, ticket)).fetchone()
        row = (*queue, ticket, claim.holder, now + claim.seconds)
        self.db.execute("INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?, ?)", row)
        return ahead

    def renew(self, name: str, holders: Sequence[str], seconds: float) -> list[str]:
        now = time.time()
        until = now + seconds
        sql = f"SELECT ticket, holder, expires FROM leases WHERE {_QUEUE} AND expires >= ?"
        live = self.db.execute(sql, (self.id, name, now)).fetchall()
        own = set(holders)
        self.db.executemany(
            f"UPDATE leases SET expires = ? WHERE {_QUEUE} AND ticket = ?",
            [(until, self.id, name, ticket) for ticket, holder, end in live if holder in own or end > until],
        )
        return [holder for _, holder, _ in live if holder in own]

    def held(self) -> set[str]:
        sql = "SELECT name FROM leases WHERE user = ? AND expires >= ?"
        return {name for (name,) in self.db.execute(sql, (self.id, time.time()))}

    def release(self, claim: Claim) -> None:
        sql = "DELETE FROM leases WHERE user = ? AND name = ? AND holder = ?"
        self.db.execute(sql, (self.id, claim.name, claim.holder))

    def erase(self) -> None:
        names = "SELECT name FROM {} WHERE user = ?"
        self._drop(
            *([n for (n,) in self.db.execute(names.format(t), (self.id,))] for t in ("logs", "spaces"))
        )
        self.db.execute("DELETE FROM leases WHERE user = ?", (self.id,))
        self.db.execute("DELETE FROM users WHERE id = ?", (self.id,))

    def _create(self) -> None:
        if not self.id:
            self.epoch = os.urandom(12).hex()
            sql = "INSERT INTO users (name, epoch, revision) VALUES (?, ?, 0)"
            self.id = cast(int, self.db.execute(sql, (self.user, self.epoch)).lastrowid)

    def _new_name(self, table: Literal["logs", "spaces"], name: str) -> int:
        sql = f"INSERT INTO {table} (user, name) VALUES (?, ?)"
        return cast(int, self.db.execute(sql, (self.id, name)).lastrowid)

    def _drop(self, logs: list[str], spaces: list[str]) -> None:
        for log in logs:
            self.db.execute(
                f"DELETE FROM entries WHERE id BETWEEN {_LOG} AND {_LOG} + 4294967295", (self.id, log) * 2
            )
            self.db.execute("DELETE FROM logs WHERE user = ? AND name = ?", (self.id, log))
        for space in spaces:
            self.db.execute(f"DELETE FROM documents WHERE space = {_SPACE}", (self.id, space))
            self.db.execute("DELETE FROM spaces WHERE user = ? AND name = ?", (self.id, space))

    def _write_entries(self, entries: list[tuple[str, int, bytes | None]]) -> None:
        spans: dict[str, tuple[int, int]] = {}
        replaced = []
        ids = []
        values = []
        for log, position, value in entries:
            base, last = spans.get(log) or spans.setdefault(log, self._span(log))
            if base + position <= last:
                replaced.append((base + position,))
            if value is not None:
                ids.append(base + position)
                values.append(value)
        if replaced:
            self.db.executemany("DELETE FROM entries WHERE id = ?", replaced)
        if values:
            self.db.executemany(
                "INSERT INTO entries VALUES (?, ?)", zip(ids, new_cells(self.db, values), strict=True)
            )

    def _span(self, log: str) -> tuple[int, int]:
        """The ids of the log's position 0 and of its last entry."""
        span: tuple[int, int] | None = self.db.execute(_SPAN, (self.id, log)).fetchone()
        return span or (self._new_name("logs", log) << 32, 0)

    def _write_document(self, space: str, key: str, value: bytes | None) -> None:
        found = self.db.execute(_DOCUMENT, (key, self.id, space)).fetchone()
        number, cell = found or (self._new_name("spaces", space), None)
        if cell and value is not None and overwrite(self.db, cell, value):
            sql = "UPDATE documents SET revision = ? WHERE space = ? AND key = ?"
            self.db.execute(sql, (self.revision, number, key))
            return
        if cell:
            self.db.execute("DELETE FROM documents WHERE space = ? AND key = ?", (number, key))
        if value is not None:
            row = (number, key, self.revision, *new_cells(self.db, [value]))
            self.db.execute("INSERT INTO documents VALUES (?, ?, ?, ?)", row)
