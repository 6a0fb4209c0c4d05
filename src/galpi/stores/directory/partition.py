"""A partition in memory, built by replaying its journal."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from itertools import takewhile
from typing import Generic, TypeVar

from galpi.stores.contract import Document, Scan, Slice
from galpi.stores.directory.lines import JournalLine
from galpi.stores.ranges import select_documents, within_limit

Key = TypeVar("Key", int, str)


class SortedItems(Generic[Key]):
    """The records of one log or space, by key and in the order written."""

    def __init__(self) -> None:
        self.keys: list[Key] = []  # sorted
        self.lines: dict[Key, JournalLine] = {}  # in the order written

    def between(self, first: Key, last: Key | None, asked: Slice | Scan) -> list[Key]:
        end = len(self.keys) if last is None else bisect_right(self.keys, last)
        return [self.keys[i] for i in within_limit(range(bisect_left(self.keys, first), end), asked)]

    def apply(self, key: Key, line: JournalLine) -> None:
        existed = self.lines.pop(key, None) is not None
        if line.value is not None:
            self.lines[key] = line
            if not existed:
                insort(self.keys, key)
        elif existed:
            del self.keys[bisect_left(self.keys, key)]


class ReplayedPartition:
    """One user's logs and spaces, as of the last journal line applied."""

    def __init__(self) -> None:
        self.revision = 0
        self.logs: dict[str, SortedItems[int]] = {}
        self.spaces: dict[str, SortedItems[str]] = {}

    def apply(self, line: JournalLine) -> None:
        if line.log is not None:
            _change(self.logs, line.log, line.position, line)
        elif line.space is not None:
            _change(self.spaces, line.space, line.key, line)
            self.revision = max(self.revision, line.revision)  # in case the mark is lost
        elif line.commit is not None:
            self.revision = max(self.revision, line.commit)

    def lines(self) -> Iterator[JournalLine]:
        """The fewest changes that build it. Logs come last, since a lost tail does least harm there."""
        for space in self.spaces.values():
            yield from space.lines.values()
        for log in self.logs.values():
            yield from (log.lines[position] for position in log.keys)

    def entries(self, asked: Slice) -> list[tuple[int, bytes]]:
        log = self.logs.get(asked.log) or SortedItems()
        return [(at, log.lines[at].value or b"") for at in log.between(asked.first, asked.last, asked)]

    def documents(self, asked: Scan) -> list[Document]:
        space = self.spaces.get(asked.space) or SortedItems()
        if not asked.since:
            return [_document(space.lines[key]) for key in space.between(asked.first, asked.last, asked)]
        changed = takewhile(lambda line: line.revision > asked.since, reversed(space.lines.values()))
        return select_documents(map(_document, changed), asked)

    def revision_of(self, space: str, key: str) -> int:
        line = self.spaces[space].lines.get(key) if space in self.spaces else None
        return line.revision if line else 0


def _change(collections: dict[str, SortedItems[Key]], name: str, key: Key | None, line: JournalLine) -> None:
    items = collections.setdefault(name, SortedItems())
    if key is not None:
        items.apply(key, line)
    if key is None or not items.keys:
        del collections[name]


def _document(line: JournalLine) -> Document:
    return Document(line.key or "", line.value or b"", line.revision)
