"""One user's file. The caller holds the user's lock."""

import secrets
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import msgspec

from galpi.errors import StoreError
from galpi.stores.contract import Commit
from galpi.stores.directory.files import replace_durably, write_durably
from galpi.stores.directory.lines import JournalHeader, JournalLine, decode_line, encode_line
from galpi.stores.directory.partition import ReplayedPartition

MARK = b'{"commit":'
SLACK_BYTES = 2**20


class Journal:
    """One user's append-only file of commits, and the partition that replaying it gives."""

    size: int  # up to the end of the last commit
    _first_size: int  # just after the last rewrite

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reset(None)

    @property
    def epoch(self) -> str:
        return self._header.epoch if self._header else ""

    def catch_up(self) -> None:
        """Replay what other processes have committed."""
        if not self.path.exists():
            return self._reset(None)
        with self.path.open("rb") as file:
            header = read_header(file)
            if header != self._header or self.path.stat().st_size < self.size:
                self._reset(header, file.tell())
            file.seek(self.size)
            return self._replay(file)

    def create(self, user: str) -> None:
        self._rewrite(user, secrets.token_hex(16))

    def commit(self, user: str, commit: Commit) -> None:
        mark = JournalLine(commit=self.partition.revision + 1)
        changes = list(_changes(commit, self.partition.revision + 1))
        for line in (*changes, mark):
            self.partition.apply(line)
        if commit.purge or mark.commit == 1 or self.size > 2 * self._first_size + SLACK_BYTES:
            return self._rewrite(user, self.epoch or secrets.token_hex(16))
        with self.path.open("r+b") as file:
            file.truncate(file.seek(self.size))  # the remains of a commit that was cut short
            write_durably(file, map(encode_line, changes))
            write_durably(file, [encode_line(mark)])  # on its own: a disk may write pages in any order
            self.size = file.tell()
        return None

    def _reset(self, header: JournalHeader | None, size: int = 0) -> None:
        self.partition = ReplayedPartition()
        self.size = size
        self._header = header
        self._first_size = 0

    def _replay(self, file: BinaryIO) -> None:
        pending = []
        for text in file:
            pending.append(text)
            if not (text.startswith(MARK) and text.endswith(b"\n")):
                continue
            for change in pending:
                try:
                    self.partition.apply(decode_line(change))
                except ValueError:
                    raise _damage(file, self.size) from None
                self.size += len(change)
            pending.clear()
            self._first_size = self._first_size or self.size
        if not self._first_size and pending:  # a rewrite is atomic, so its mark cannot be torn
            raise _damage(file, self.size)

    def _rewrite(self, user: str, epoch: str) -> None:
        """Write only what is live, which also purges the rest."""
        self._header = JournalHeader(user, epoch, secrets.token_hex(8))
        mark = [JournalLine(commit=self.partition.revision)] if self.partition.revision else []
        lines = map(encode_line, chain(self.partition.lines(), mark))
        replace_durably(self.path, chain([msgspec.json.encode(self._header) + b"\n"], lines))
        self.size = self._first_size = self.path.stat().st_size


def read_header(file: BinaryIO) -> JournalHeader:
    try:
        return msgspec.json.decode(file.readline(), type=JournalHeader)
    except ValueError:
        raise _damage(file, 0) from None


def _damage(file: BinaryIO, offset: int) -> StoreError:
    file.seek(0)
    number = file.read(offset).count(b"\n") + 1
    return StoreError(f"{file.name} is damaged from line {number}; mend it or restore it from a backup.")


def _changes(commit: Commit, revision: int) -> Iterator[JournalLine]:
    yield from (JournalLine(log=log) for log in commit.drop_logs)
    yield from (JournalLine(space=space) for space in commit.drop_spaces)
    for log, position, value in commit.entries:
        yield JournalLine(log=log, position=position, value=value)
    for space, key, value in commit.documents:
        yield JournalLine(space=space, key=key, revision=revision, value=value)
