"""Records as strings in one ordered key space, for the servers that have no tables.

NUL, which no name holds, ends a name; so a log or space is one contiguous range.
"""

from galpi.stores.contract import LAST_POSITION, Commit, Scan, Slice

ENTRY = "e"
DOCUMENT = "d"


def entry_key(log: str, position: int) -> str:
    return f"{ENTRY}{log}\0{position:08x}"


def document_key(space: str, key: str) -> str:
    return f"{DOCUMENT}{space}\0{key}"


def position_of(sort_key: str | bytes) -> int:
    return int(sort_key[-8:], 16)


def key_of(sort_key: str) -> str:
    return sort_key.partition("\0")[2]


def bounds(asked: Slice | Scan) -> tuple[str, str]:
    """The range's first key, and the first key beyond it."""
    if isinstance(asked, Slice):
        first = entry_key(asked.log, max(asked.first, 0))
        if asked.first > min(asked.last, LAST_POSITION):
            return first, first
        return first, entry_key(asked.log, min(asked.last, LAST_POSITION)) + "\1"
    end = f"{DOCUMENT}{asked.space}" if asked.last is None else document_key(asked.space, asked.last)
    return document_key(asked.space, asked.first), end + "\1"


def dropped_bounds(commit: Commit) -> list[tuple[str, str]]:
    logs = [bounds(Slice(log)) for log in commit.drop_logs]
    return logs + [bounds(Scan(space)) for space in commit.drop_spaces]


def written_values(commit: Commit) -> dict[str, bytes | None]:
    entries = {entry_key(log, position): value for log, position, value in commit.entries}
    return entries | {document_key(space, key): value for space, key, value in commit.documents}
