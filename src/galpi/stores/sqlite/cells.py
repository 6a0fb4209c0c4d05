"""Where values live, so that deleting one leaves no copy.

When SQLite rebalances a tree it leaves stale copies of moved rows in its pages, even with
`secure_delete`. So values go in a table that only grows at its end and is otherwise overwritten at the
same size, which never moves a row. A deleted value's cell is zeroed by a trigger and used again.
"""

import sqlite3
from typing import cast


def padded(value: bytes) -> bytes:
    """The value and an end mark, filled up to one of eight sizes for each power of two."""
    step = max(8, 1 << max(len(value).bit_length() - 4, 0))
    return (value + b"\1").ljust((len(value) // step + 1) * step, b"\0")


def unpadded(cell: bytes) -> bytes:
    return cell[: cell.rindex(1)]


def new_cell(db: sqlite3.Connection, value: bytes) -> int:
    filled = padded(value)
    free = db.execute("SELECT cell FROM free_cells WHERE size = ? LIMIT 1", (len(filled),)).fetchone()
    if free is None:
        return cast(int, db.execute("INSERT INTO cells (value) VALUES (?)", (filled,)).lastrowid)
    db.execute("DELETE FROM free_cells WHERE size = ? AND cell = ?", (len(filled), free[0]))
    db.execute("UPDATE cells SET value = ? WHERE id = ?", (filled, free[0]))
    return int(free[0])


def overwrite(db: sqlite3.Connection, cell: int, value: bytes) -> bool:
    """Put the value in an occupied cell, if the cell has its size."""
    sql = "UPDATE cells SET value = ?1 WHERE id = ?2 AND length(value) = length(?1)"
    return db.execute(sql, (padded(value), cell)).rowcount == 1
