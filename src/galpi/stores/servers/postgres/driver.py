"""The store's calls as PostgreSQL statements."""

import os
import weakref
from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import psycopg
from psycopg import errors
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool

from galpi.stores.contract import Claim, Commit, Contents, Document, Places, Receipt, Scan, Slice, Snapshot
from galpi.stores.names import hash_ranges, name_hash
from galpi.stores.servers.driver import RECEIPT_SECONDS, Errors
from galpi.stores.servers.postgres.connections import Connection, open_pool

ABOVE_EVERY_KEY = "\U0010ffff" * 301  # keys have at most 1,200 bytes
AHEAD_PART = -2
PARTITION_PART = -1

CONTENTS = """
    SELECT ARRAY(SELECT DISTINCT log FROM galpi_entries WHERE owner = $1 ORDER BY 1),
           ARRAY(SELECT DISTINCT space FROM galpi_documents WHERE owner = $1 ORDER BY 1)
"""
# It waits for no lock, so it cannot deadlock. A place that it skips is renewed by itself.
RENEW = """
    UPDATE galpi_claims SET expires = clock_timestamp() + make_interval(secs => $4)
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM galpi_claims
        WHERE (owner, name) IN (SELECT * FROM unnest($1::uuid[], $2::text[])) AND expires > clock_timestamp()
          AND (holder IN (SELECT unnest($3::text[]))
               OR expires > clock_timestamp() + make_interval(secs => $4))
        FOR UPDATE SKIP LOCKED
    )) RETURNING holder
"""
HELD = "SELECT name FROM galpi_claims WHERE owner = $1 AND expires > clock_timestamp()"
UNSAFE_SETTINGS = {
    "fsync": "a power cut can corrupt the whole database",
    "full_page_writes": "a power cut can corrupt pages",
    "synchronous_commit": "a crash loses the last acknowledged turns",
}
STRAY_RECORDS = """
    SELECT count(*) FROM (
        SELECT DISTINCT owner, 1 FROM galpi_entries WHERE owner BETWEEN $1 AND $2
        UNION ALL
        SELECT owner, max(revision) FROM galpi_documents WHERE owner BETWEEN $1 AND $2 GROUP BY owner
    ) AS held (owner, revision)
    LEFT JOIN galpi_partitions USING (owner) WHERE held.revision > coalesce(galpi_partitions.revision, 0)
"""


class PostgresDriver:
    """The `Driver` for PostgreSQL, on a pool of connections."""

    errors: ClassVar[Errors] = (psycopg.Error,)

    def __init__(self, url: str, create: bool) -> None:
        self._pool = open_pool(url, create)
        # Also at exit, when it is too late for the pool to stop its own threads.
        self._close = weakref.finalize(self, _close_pool, self._pool, os.getpid())

    @staticmethod
    def is_transient(error: Exception) -> bool:
        lasting = errors.DiskFull | errors.ProgramLimitExceeded
        demoted = errors.ReadOnlySqlTransaction
        return isinstance(error, psycopg.OperationalError | demoted) and not isinstance(error, lasting)

    @staticmethod
    def describe(error: Exception) -> str:
        return (isinstance(error, psycopg.Error) and error.diag.message_primary) or str(error)

    def read(
        self, user: str, slices: Sequence[Slice], scans: Sequence[Scan], claim: Claim | None
    ) -> Snapshot:
        slice_requests = [_range(part, s.log, s) | {"last": s.last} for part, s in enumerate(slices)]
        scan_requests = [
            _range(part, s.space, s)
            | {"since": s.since, "last": ABOVE_EVERY_KEY if s.last is None else s.last}
            for part, s in enumerate(scans, len(slices))
        ]
        request = map(_json, (slice_requests, scan_requests, claim))
        rows = self._query("SELECT * FROM galpi_read($1, $2, $3, $4)", name_hash(user), *request)
        snapshot = Snapshot("", 0, [[] for _ in slices], [[] for _ in scans])
        for part, number, key, value in rows:
            if part == AHEAD_PART:
                snapshot.ahead = key
            elif part == PARTITION_PART:
                snapshot.epoch = key
                snapshot.revision = number
            elif part < len(slices):
                snapshot.entries[part].append((number, value))
            else:
                snapshot.documents[part - len(slices)].append(Document(key, value, number))
        for entries in snapshot.entries:
            entries.sort()
        for documents in snapshot.documents:
            documents.sort()
        return snapshot

    def commit(self, user: str, commit: Commit, token: str) -> Receipt | None:
        payload = bytearray()
        change = {
            "user": user,
            "epoch": commit.epoch,
            "expect": [{"id": name_hash(s), "key": key, "revision": r} for s, key, r in commit.expect],
            "drop_logs": [name_hash(log) for log in commit.drop_logs],
            "drop_spaces": [name_hash(space) for space in commit.drop_spaces],
            "entries": [_write(payload, *entry) for entry in commit.entries],
            "documents": [_write(payload, *document) for document in commit.documents],
            "release": commit.release,
            "keep": RECEIPT_SECONDS,
        }
        arguments = name_hash(user), token, _json(change), payload
        rows = self._query("SELECT * FROM galpi_commit($1, $2, $3, $4)", *arguments)
        return Receipt(*rows[0]) if rows else None

    def release(self, user: str, claim: Claim) -> None:
        self._query("SELECT galpi_release($1, $2)", name_hash(user), _json(claim))

    def renew(self, places: Places, seconds: float) -> set[str]:
        owners = [name_hash(user) for user, _ in places]
        names = [name for _, name in places]
        holders = [holder for queue in places.values() for holder in queue]
        rows = self._query(RENEW, owners, names, holders, float(seconds))
        return {holder for (holder,) in rows}.intersection(holders)

    def held(self, user: str) -> set[str]:
        return {name for (name,) in self._query(HELD, name_hash(user))}

    def contents(self, user: str) -> Contents:
        return Contents(*self._query(CONTENTS, name_hash(user))[0])

    def users(self, after: str, limit: int | None) -> list[str]:
        rows = self._query(
            "SELECT name FROM galpi_partitions WHERE name > $1 ORDER BY 1 LIMIT $2", after, limit
        )
        return [name for (name,) in rows]

    def erase(self, user: str) -> None:
        self._query("SELECT galpi_erase($1)", name_hash(user))

    def check(self) -> list[str]:
        findings = [
            f"PostgreSQL has {setting} = off, so {risk}; turn it on."
            for setting, risk in UNSAFE_SETTINGS.items()
            if self._query("SELECT current_setting($1)", setting) == [("off",)]
        ]
        if any(self._query(STRAY_RECORDS, *owners) != [(0,)] for owners in hash_ranges()):
            findings.append("Some records are newer than their row in galpi_partitions, or have none.")
        return findings

    def close(self) -> None:
        self._close()

    def _query(self, statement: str, *arguments: object) -> list[TupleRow]:
        connection = self._pool.getconn()
        try:
            return psycopg.RawCursor(connection).execute(statement, arguments, binary=True).fetchall()
        except psycopg.Error as error:
            # Whatever cut this connection off, or demoted its server, did the same to the idle ones.
            if connection.broken or isinstance(error, errors.ReadOnlySqlTransaction):
                self._pool.drain()
            raise
        finally:
            self._pool.putconn(connection)


def _close_pool(pool: ConnectionPool[Connection], owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        pool.close()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _range(part: int, name: str, asked: Slice | Scan) -> dict[str, Any]:
    return {
        "part": part,
        "id": name_hash(name),
        "first": asked.first,
        "most": asked.limit,
        "newest": asked.newest,
    }


def _write(payload: bytearray, name: str, at: int | str, value: bytes | None) -> dict[str, Any]:
    """Append the value to the payload, and say where it is."""
    write = {"id": name_hash(name), "name": name, "at": at}
    if value is not None:
        write |= {"start": len(payload) + 1, "size": len(value)}
        payload += value
    return write
