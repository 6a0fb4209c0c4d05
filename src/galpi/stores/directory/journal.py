"""One user's file. The caller holds the user's lock."""

import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from galpi.stores.contract import LOSSES, Commit
from galpi.stores.directory.files import replace_durably, write_durably
from galpi.stores.directory.lines import (
    JournalHeader,
    JournalLine,
    decode_header,
    decode_line,
    encode_header,
    encode_line,
    encode_mark,
    is_as_marked,
    salvage_line,
)
from galpi.stores.directory.partition import ReplayedPartition
from galpi.stores.names import name_hash

MARK = b'{"commit":'
SLACK_BYTES = 2**20


class Journal:
    """One user's append-only file of commits, and the partition that replaying it gives.

    A commit that was cut short is no damage. The header tells that from a lost tail, since it states a size
    that the file has had. What is lost is noted in the space `LOSSES`, and all the rest is read.
    """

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
            first_line = file.readline()
            whole_header = decode_header(first_line)
            header = whole_header or _stand_in(first_line)
            was_rewritten = self._header is None or header.file != self._header.file
            if was_rewritten or self.path.stat().st_size < self.size:
                self._reset(header, file.tell())
            file.seek(self.size)
            self._replay(file, header)
        if not whole_header:
            self._note_loss("had a damaged first line")
        return None

    def create(self, user: str) -> None:
        self._rewrite(user, secrets.token_hex(16))

    def commit(self, user: str, commit: Commit) -> None:
        revision = self.partition.revision + 1
        changes = list(_changes(commit, revision))
        for line in (*changes, JournalLine(commit=revision)):
            self.partition.apply(line)
        has_grown = self.size > 2 * self._first_size + SLACK_BYTES
        header = self._header
        is_due = commit.purge or revision == 1 or has_grown or self._must_rewrite
        if is_due or not (header and header.size):
            return self._rewrite(user, self.epoch or secrets.token_hex(16))
        with self.path.open("r+b") as file:
            file.truncate(file.seek(self.size))  # the remains of a commit that was cut short
            lines = list(map(encode_line, changes))
            write_durably(file, lines)
            write_durably(file, [encode_mark(revision, lines)])  # on its own: pages are written in any order
            self.size = file.tell()
            file.seek(0)
            file.write(encode_header(header, self.size))  # needs no sync: a smaller size is true as well
        return None

    def _reset(self, header: JournalHeader | None, size: int = 0) -> None:
        self.partition = ReplayedPartition()
        self.size = size
        self._header = header
        self._first_size = 0
        self._must_rewrite = False  # because it is damaged

    def _replay(self, file: BinaryIO, header: JournalHeader) -> None:
        pending = []
        for text in file:
            pending.append(text)
            if text.startswith(MARK) and text.endswith(b"\n"):
                self._apply(pending)
                pending = []
                self._first_size = self._first_size or self.size
        # A rewrite is atomic, so its mark cannot be torn.
        is_first_cut = bool(pending) and not self._first_size
        promised = int(header.size) if header.size.isdigit() else 0
        if self._must_rewrite or not (is_first_cut or self.size < promised):
            return
        self._note_loss(f"is cut short or damaged after byte {self.size:,}")
        only_mark_is_damaged = self.size + sum(map(len, pending)) == promised
        if is_first_cut or only_mark_is_damaged:
            self._apply([text for text in pending if text.endswith(b"\n")])

    def _apply(self, lines: list[bytes]) -> None:
        for text in lines:
            try:
                line = decode_line(text)
                self.partition.apply(line)
                if not is_as_marked(line, lines):
                    self._note_loss(f"had a changed byte in the commit that ends at byte {self.size:,}")
            except ValueError:
                if salvaged := salvage_line(text):
                    self.partition.apply(salvaged)
                else:
                    self._note_loss(f"had a damaged line at byte {self.size:,}")
            self.size += len(text)

    def _note_loss(self, loss: str) -> None:
        """The next commit rewrites the file, and so stores the note."""
        self._must_rewrite = True
        self.partition.revision = max(self.partition.revision, 1)
        sentence = f"the file {self.path.name} {loss}"
        self.partition.apply(JournalLine(space=LOSSES, key=sentence, revision=1, value=b"null"))

    def _rewrite(self, user: str, epoch: str) -> None:
        """Write only what is live, which also purges the rest."""
        lines = list(map(encode_line, self.partition.lines()))
        if self.partition.revision:
            lines.append(encode_mark(self.partition.revision, lines))
        header = JournalHeader(user, epoch, secrets.token_hex(8))
        size = len(encode_header(header, 0)) + sum(map(len, lines))
        replace_durably(self.path, [encode_header(header, size), *lines])
        header.size = str(size)
        self._header = header
        self.size = size
        self._first_size = size
        self._must_rewrite = False


def _stand_in(damaged: bytes) -> JournalHeader:
    """The header to go on with, alike in every process. The next commit writes a whole one."""
    name = name_hash(damaged.hex())
    return JournalHeader("", epoch=name, file=name)


def _changes(commit: Commit, revision: int) -> Iterator[JournalLine]:
    yield from (JournalLine(log=log) for log in commit.drop_logs)
    yield from (JournalLine(space=space) for space in commit.drop_spaces)
    for log, position, value in commit.entries:
        yield JournalLine(log=log, position=position, value=value)
    for space, key, value in commit.documents:
        yield JournalLine(space=space, key=key, revision=revision, value=value)
