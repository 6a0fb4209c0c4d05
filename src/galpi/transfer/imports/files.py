"""The files behind a path: itself, or those of an archive or a folder. Nothing is unpacked to disk."""

import codecs
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from msgspec import Struct

from galpi.errors import InputError

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_PIPED_BYTES = 64 * 2**20
_MAIN = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt", ".csv")


class Member(Struct):
    """One file to import, on disk or inside an archive."""

    name: str  # for reports
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # unless it is in an archive or a pipe
    reading: IO[bytes] | None = None

    @property
    def done(self) -> int:
        """Bytes read so far."""
        return 0 if self.reading is None else self.size if self.reading.closed else self.reading.tell()

    def starts_with(self, magic: bytes) -> bool:
        with self.open() as file:
            return file.read(len(magic)) == magic

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        with self.open() as file:
            encoding = encoding or json.detect_encoding(file.read(4))
            file.seek(0)
            self.reading = file
            yield io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)


@contextmanager
def members_of(path: Path) -> Iterator[tuple[list[Member], int]]:
    """The files to read, in order, and how many others there are."""
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
        names = _chosen(path, list(files))
        yield [_on_disk(files[name]) for name in names], len(files) - len(names)
    elif not os.access(path, os.R_OK):
        raise InputError(f"{path}: {'it may not be read' if path.exists() else 'there is no such file'}.")
    elif not path.is_file():
        yield [_piped(path)], 0
    elif _on_disk(path).starts_with(b"PK"):
        with _archived(path) as found:
            yield found
    else:
        yield [_on_disk(path)], 0


def _on_disk(path: Path) -> Member:
    return Member(str(path), path.stat().st_size, lambda: path.open("rb"), path)


def _piped(path: Path) -> Member:
    with path.open("rb") as pipe:
        data = pipe.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise InputError(f"{path}: a pipe may bring {MAX_PIPED_BYTES >> 20} MiB. Save it as a file first.")
    return Member(str(path), len(data), lambda: io.BytesIO(data))


@contextmanager
def _archived(path: Path) -> Iterator[tuple[list[Member], int]]:
    import zipfile

    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path}: the archive is damaged or incomplete ({error}).") from error
    with archive:
        files = {info.filename: info for info in archive.infolist() if not info.is_dir()}
        chosen = [files[name] for name in _chosen(path, list(files))]
        # zipfile yields no more than a member states, so the stated sizes are a true bound.
        if (size := sum(info.file_size for info in chosen)) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: it unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}.")
        if any(info.flag_bits & 1 for info in chosen):
            raise InputError(f"{path}: the archive has a password. Unpack it first.")
        members = [Member(f"{path}/{i.filename}", i.file_size, partial(archive.open, i)) for i in chosen]
        yield members, len(files) - len(chosen)


def _chosen(path: Path, names: list[str]) -> list[str]:
    visible = [name for name in names if not re.search(r"(^|/)(\.[^/.]|__MACOSX/)", name)]
    chosen = [name for name in visible if _MAIN.fullmatch(PurePosixPath(name).name)]
    chosen = chosen or [name for name in visible if name.lower().endswith(_SUFFIXES)]
    if not chosen:
        raise InputError(f"{path}: it holds no {', '.join(_SUFFIXES)} file. Unpack any archive inside it.")
    return sorted(chosen, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))
