"""From a location to an open store."""

import os
import re
import sqlite3
from collections.abc import Callable

from galpi.errors import InputError
from galpi.extras import needs_extra
from galpi.stores.contract import Store
from galpi.stores.servers.driver import Driver
from galpi.stores.servers.store import ServerStore
from galpi.stores.sqlite import SqliteStore

Location = str | os.PathLike[str] | Callable[[], Store]

DIRECTORY = "dir:"
_MISTYPED_URL = r"(?i)^\s*(postgres(ql)?|rediss?|mongodb(\+srv)?)(:|;|//)|://|:[^/\\]*@|\bpassword\s*="


def open_store(location: Location, *, create: bool = True) -> Store:
    """Without `create`, a server's empty database is left empty."""
    if callable(location) and not isinstance(location, sqlite3.Connection):  # which is callable too
        return location()
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    if not text.removeprefix(DIRECTORY).strip() or "\0" in text:
        raise InputError('A store needs a location, such as "chat.db", "dir:history" or ":memory:".')
    if url := server_url(text):
        return ServerStore(url, _driver_for(url.partition(":")[0]), create)
    if text.startswith(DIRECTORY):
        from galpi.stores.directory.store import DirectoryStore

        return DirectoryStore(text.removeprefix(DIRECTORY))
    return SqliteStore(text)


def server_url(location: str) -> str | None:
    """None for a path. A mistyped URL is refused: as a path, its password would be shown in errors."""
    if location.startswith((DIRECTORY, "/", "./", "../", "~")):
        return None
    if url := re.fullmatch(r"\s*([A-Za-z][\w+.-]+)://(.*?)\s*", location, re.DOTALL):
        return f"{url[1].lower()}://{url[2]}"
    if re.search(_MISTYPED_URL, location):
        raise InputError(
            'A server\'s URL needs "://" after its scheme, as in postgresql://user:password@host/db. '
            'If this is a file\'s path, start it with "./".'
        )
    return None


def _driver_for(scheme: str) -> type[Driver]:
    match scheme:
        case "postgresql" | "postgres":
            with needs_extra("postgres"):
                from galpi.stores.servers.postgres.driver import PostgresDriver
            return PostgresDriver
        case "redis" | "rediss":
            with needs_extra("redis"):
                from galpi.stores.servers.redis.driver import RedisDriver
            return RedisDriver
        case "mongodb" | "mongodb+srv":
            with needs_extra("mongodb"):
                from galpi.stores.servers.mongodb.driver import MongoDriver
            return MongoDriver
    raise InputError(
        f'There is no store for "{scheme}://". Use postgresql://, redis:// (for Valkey too), rediss://, '
        "mongodb://, dir:PATH, or for SQLite a plain file path."
    )
