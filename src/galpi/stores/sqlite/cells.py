"""Where values live, so that deleting one leaves no copy.

When SQLite rebalances a tree it leaves stale copies of moved rows in its pages, even with
`secure_delete`. So values go in a table that only grows at its end and is otherwise overwritten at the
same size, which never moves a row. A deleted value's cell is zeroed by a trigger and used again.
"""

import sqlite3


def padded(value: bytes) -> bytes:
    """The value and an end mark, filled up to one of eight sizes for each power of two."""
    step = max(8, 1 << max(len(value).bit_length() - 4, 0))
    return (value + b"\1").ljust((len(value) // step + 1) * step, b"\0")


def unpadded(cell: bytes) -> bytes:
    """The value. If the end mark is damaged it comes out short, which its checksum shows."""
    return cell[: max(cell.rfind(1), 0)]


def new_cells(db: sqlite3.Connection, values: list[bytes]) -> list[int]:
    """A cell for each value: a free one of its size if there is one."""
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM cells").fetchone()
    cells = []
    added = []
    used_up = set()
    for filled in map(padded, values):
        if (size := len(filled)) not in used_up and (free := _reused(db, filled)):
            cells.append(free)
        else:
            used_up.add(size)
            cells.append(last := last + 1)
            added.append((last, filled))
    db.executemany("INSERT INTO cells VALUES (?, ?)", added)
    return cells


def overwrite(db: sqlite3.Connection, cell: int, value: bytes) -> bool:
    """Put the value in an occupied cell, if the cell has its size."""
    sql = "UPDATE cells SET value = ? WHERE id = ? AND length(value) = ?"
    return db.execute(sql, (filled := padded(value), cell, len(filled))).rowcount == 1


def _reused(db: sqlite3.Connection, filled: bytes) -> int:
    free = db.execute("SELECT cell FROM free_cells WHERE size = ? LIMIT 1", (len(filled),)).fetchone()
    if free is None:
        return 0
    db.execute("DELETE FROM free_cells WHERE size = ? AND cell = ?", (len(filled), free[0]))
    db.execute("UPDATE cells SET value = ? WHERE id = ?", (filled, free[0]))
    return int(free[0])
