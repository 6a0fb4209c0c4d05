"""Connections that keep no session state, so that a transaction-mode pooler may swap them freely."""

from importlib.resources import files
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool

from galpi.errors import StoreError
from galpi.stores.contract import FORMAT_VERSION
from galpi.stores.format import require_known_format, require_may_create
from galpi.stores.servers.driver import CONNECT_SECONDS, REPLY_SECONDS

T = TypeVar("T")

POOL_SIZE = 10  # a connection is held for one statement, never while a model answers
SCHEMA_LOCK = int.from_bytes(b"galpi")


class Connection(psycopg.Connection[TupleRow]):
    """libpq would wait for ever on a server that is frozen but keeps its sockets open."""

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        return super().wait(gen, interval, REPLY_SECONDS if timeout is None else timeout)


def open_pool(url: str, create: bool) -> ConnectionPool[Connection]:
    options: dict[str, Any] = {
        "connect_timeout": CONNECT_SECONDS,
        "application_name": "galpi",
        **conninfo_to_dict(url),
        "client_encoding": "UTF8",
        "autocommit": True,
        "prepare_threshold": None,
    }
    # Outside the pool, which would hide a wrong password behind a time-out.
    with Connection.connect(**options) as connection:
        _prepare_schema(connection, create)
    return ConnectionPool(
        kwargs=options,
        connection_class=Connection,
        min_size=1,
        max_size=POOL_SIZE,
        timeout=2,
        reconnect_timeout=1,  # else its back-off would go on long after the server is back
        num_workers=1,
        open=True,
    )


def _prepare_schema(connection: Connection, create: bool) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreError(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [SCHEMA_LOCK])
        # A query of the catalogue, unlike to_regclass, sees what was created while we waited.
        found = connection.execute(
            "SELECT FROM pg_tables WHERE tablename = 'galpi_format' AND schemaname = current_schema()"
        )
        if not found.rowcount:
            require_may_create(create)
            connection.execute(files(__package__).joinpath("schema.sql").read_bytes())
            connection.execute("INSERT INTO galpi_format VALUES (%s)", [FORMAT_VERSION])
        for (version,) in connection.execute("SELECT version FROM galpi_format").fetchall():
            require_known_format(version)
            if version < FORMAT_VERSION:
                connection.execute("UPDATE galpi_format SET version = %s", [FORMAT_VERSION])
