"""The versions of SQLite that can lose a commit."""

import sqlite3

# See "The WAL-Reset Bug" at https://sqlite.org/wal.html.
_FIXED = (3, 51, 3)
_BACKPORTS = ((3, 44, 6), (3, 50, 7))


def has_wal_reset_bug(version: tuple[int, int, int]) -> bool:
    is_backported = any(version[:2] == fixed[:2] and version >= fixed for fixed in _BACKPORTS)
    return version < _FIXED and not is_backported


def version_warnings() -> list[str]:
    """Only a warning, since a distribution may have patched its build and kept the number."""
    if not has_wal_reset_bug(sqlite3.sqlite_version_info):
        return []
    return [
        f"This Python uses SQLite {sqlite3.sqlite_version}, whose WAL-reset bug can, rarely, corrupt a file "
        "that several processes write to at once. It is fixed in 3.51.3, 3.50.7 and 3.44.6."
    ]
