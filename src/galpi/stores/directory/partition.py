"""A partition in memory, built by replaying its journal."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from itertools import takewhile
from typing import Generic, TypeVar

from galpi.stores.contract import Document, Scan, Slice
from galpi.stores.directory.lines import Line
from galpi.stores.ranges import select_documents, within_limit

Key = TypeVar("Key", int, str)


class SessionCache(Generic[Key]):
    """A log or a space."""

    def __init__(self) -> None:
        self.keys: list[Key] = []  # sorted
        self.lines: dict[Key, Line] = {}  # in the order written

    def between(self, first: Key, last: Key | None, asked: Slice | Scan) -> list[Key]:
        end = len(self.keys) if last is None else bisect_right(self.keys, last)
        return [self.keys[i] for i in within_limit(range(bisect_left(self.keys, first), end), asked)]

    def apply(self, key: Key, line: Line) -> None:
        existed = self.lines.pop(key, None) is not None
        if line.value is not None:
            self.lines[key] = line
            if not existed:
                insort(self.keys, key)
        elif existed:
            del self.keys[bisect_left(self.keys, key)]


class Partition:
    def __init__(self) -> None:
        self.revision = 0
        self.logs: dict[str, SessionCache[int]] = {}
        self.spaces: dict[str, SessionCache[str]] = {}

    def apply(self, line: Line) -> None:
        if line.log is not None:
            _change(self.logs, line.log, line.position, line)
        elif line.space is not None:
            _change(self.spaces, line.space, line.key, line)
        elif line.commit is not None:
            self.revision = line.commit

    def lines(self) -> Iterator[Line]:
        """The fewest changes that build it."""
        for log in self.logs.values():
            yield from (log.lines[position] for position in log.keys)
        for space in self.spaces.values():
            yield from space.lines.values()

    def entries(self, asked: Slice) -> list[tuple[int, bytes]]:
        log = self.logs.get(asked.log) or SessionCache()
        return [(at, log.lines[at].value or b"") for at in log.between(asked.first, asked.last, asked)]

    def documents(self, asked: Scan) -> list[Document]:
        space = self.spaces.get(asked.space) or SessionCache()
        if not asked.since:
            return [_document(space.lines[key]) for key in space.between(asked.first, asked.last, asked)]
        changed = takewhile(lambda line: line.revision > asked.since, reversed(space.lines.values()))
        return select_documents(map(_document, changed), asked)

    def revision_of(self, space: str, key: str) -> int:
        line = self.spaces[space].lines.get(key) if space in self.spaces else None
        return line.revision if line else 0


def _change(shelves: dict[str, SessionCache[Key]], name: str, key: Key | None, line: Line) -> None:
    sessions = shelves.setdefault(name, SessionCache())
    if key is not None:
        sessions.apply(key, line)
    if key is None or not sessions.keys:
        del shelves[name]


def _document(line: Line) -> Document:
    return Document(line.key or "", line.value or b"", line.revision)
