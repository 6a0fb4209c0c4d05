"""Where values live, so that deleting one leaves no copy.

When SQLite rebalances a tree it leaves stale copies of moved rows in its pages, even with
`secure_delete`. So values go in a table that only grows at its end and is otherwise overwritten at the
same size, which never moves a row. A deleted value's cell is zeroed by a trigger and used again.
"""

import sqlite3

_END_MARK = b"\1"
_INSERT = "INSERT INTO cells VALUES (?, ?)"
_LARGE = 2**20  # bytes


def padded(value: bytes) -> bytes:
    """The value and an end mark, filled up to the size of its cell."""
    return (value + _END_MARK).ljust(_cell_size(value), b"\0")


def _cell_size(value: bytes) -> int:
    """One of eight sizes for each power of two."""
    step = max(8, 1 << max(len(value).bit_length() - 4, 0))
    return (len(value) // step + 1) * step


def unpadded(cell: bytes) -> bytes:
    """The value. If the end mark is damaged it comes out short, which its checksum shows."""
    return cell[: max(cell.rfind(1), 0)]


def new_cells(db: sqlite3.Connection, values: list[bytes]) -> list[int]:
    """A cell for each value: a free one of its size if there is one."""
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM cells").fetchone()
    cells = []
    added: list[tuple[int, bytes]] = []
    used_up = set()
    for value in values:
        size = _cell_size(value)
        cell = 0 if size in used_up else _take_free(db, size)
        is_new = not cell
        if is_new:
            used_up.add(size)
            last += 1
            cell = last
        cells.append(cell)
        if size > _LARGE:
            db.executemany(_INSERT, added)  # first, so that the table grows only at its end
            added = []
            _write_large(db, cell, value, is_new)
        elif is_new:
            added.append((cell, padded(value)))
        else:
            db.execute("UPDATE cells SET value = ? WHERE id = ?", (padded(value), cell))
    db.executemany(_INSERT, added)
    return cells


def overwrite(db: sqlite3.Connection, cell: int, value: bytes) -> bool:
    """Put the value in an occupied cell, if the cell has its size."""
    sql = "UPDATE cells SET value = ? WHERE id = ? AND length(value) = ?"
    return db.execute(sql, (filled := padded(value), cell, len(filled))).rowcount == 1


def _take_free(db: sqlite3.Connection, size: int) -> int:
    """The id of a zeroed cell of that size, or 0."""
    free = db.execute("SELECT cell FROM free_cells WHERE size = ? LIMIT 1", (size,)).fetchone()
    if free is None:
        return 0
    db.execute("DELETE FROM free_cells WHERE size = ? AND cell = ?", (size, free[0]))
    return int(free[0])


def _write_large(db: sqlite3.Connection, cell: int, value: bytes, is_new: bool) -> None:
    """Write straight into a zeroed cell. Padding the value and binding it would copy it four times."""
    if is_new:
        db.execute("INSERT INTO cells VALUES (?, zeroblob(?))", (cell, _cell_size(value)))
    with db.blobopen("cells", "value", cell) as blob:
        blob.write(value)
        blob.write(_END_MARK)
