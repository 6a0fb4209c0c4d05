"""The tables, as an ordered list of migrations."""

import sqlite3
from contextlib import closing

from galpi.errors import StoreError

APPLICATION_ID = int.from_bytes(b"glpi")

_FREE_CELL = """
    UPDATE cells SET value = zeroblob(length(value)) WHERE id = old.cell;
    INSERT INTO free_cells SELECT length(value), id FROM cells WHERE id = old.cell;
"""

# Entry N takes a file from format version N to N + 1.
MIGRATIONS: list[list[str]] = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT UNIQUE, epoch TEXT, revision INTEGER)",
        "CREATE TABLE logs (id INTEGER PRIMARY KEY, user INTEGER, name TEXT, UNIQUE (user, name))",
        "CREATE TABLE spaces (id INTEGER PRIMARY KEY, user INTEGER, name TEXT, UNIQUE (user, name))",
        # An entry's id is its log's id times 2^32 plus its position, so a slice is one range of rows.
        "CREATE TABLE entries (id INTEGER PRIMARY KEY, cell INTEGER)",
        """CREATE TABLE documents (
            space INTEGER, key TEXT, revision INTEGER, cell INTEGER, PRIMARY KEY (space, key)
        ) WITHOUT ROWID""",
        "CREATE INDEX changes ON documents (space, revision)",
        "CREATE TABLE cells (id INTEGER PRIMARY KEY, value BLOB)",
        "CREATE TABLE free_cells (size INTEGER, cell INTEGER, PRIMARY KEY (size, cell)) WITHOUT ROWID",
        f"CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN {_FREE_CELL} END",
        f"CREATE TRIGGER document_deleted AFTER DELETE ON documents BEGIN {_FREE_CELL} END",
        """CREATE TABLE leases (
            user INTEGER, name TEXT, ticket INTEGER, holder TEXT, expires REAL,
            PRIMARY KEY (user, name, ticket)
        ) WITHOUT ROWID""",
    ],
    [],  # format 2 changed only what the records hold
]


def version_of(db: sqlite3.Connection, path: str) -> int:
    """The file's format version. Refuses a newer one, and another program's database."""
    owner, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise StoreError(f"{path} is another program's SQLite database. Give galpi a file of its own.")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} has format version {version}, newer than the {len(MIGRATIONS)} that this galpi reads. "
            "Upgrade galpi."
        )
    return int(version)


def altered(db: sqlite3.Connection) -> list[str]:
    """The tables, indexes and triggers that differ from a new file's. SQLite's own check misses that."""
    sql = "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"
    found = {name: text.split() for name, text in db.execute(sql)}
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as new:
        migrate(new, ":memory:")
        return [name for name, text in new.execute(sql) if found.get(name) != text.split()]


def migrate(db: sqlite3.Connection, path: str) -> None:
    if version_of(db, path) == len(MIGRATIONS):
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        for statements in MIGRATIONS[version_of(db, path) :]:  # another process may have come first
            for statement in statements:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
