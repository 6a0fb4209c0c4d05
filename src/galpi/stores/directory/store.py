"""The `dir:` store: a journal for each user, behind that user's file lock."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from filelock import FileLock

from galpi.errors import StoreError
from galpi.stores.contract import (
    FORMAT_VERSION,
    SHARED,
    Claim,
    Commit,
    Contents,
    Places,
    Receipt,
    Scan,
    Slice,
    Snapshot,
)
from galpi.stores.directory.cache import JournalCache
from galpi.stores.directory.files import remove_durably, replace_durably
from galpi.stores.directory.journal import Journal
from galpi.stores.directory.leases import held_leases, leave_place, renew_places, take_place
from galpi.stores.directory.lines import decode_header, salvage_user
from galpi.stores.format import require_known_format
from galpi.stores.names import name_hash

LOCK_SECONDS = 60


class DirectoryStore:
    """A store of plain files in one directory, which several processes may share."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._root = Path(path).expanduser().absolute()
        self._users = self._root / "users"
        self._locks = self._root / ".locks"
        self._cache = JournalCache()
        self._owners: dict[str, str] = {}  # each journal's user, by its file's name
        self._closed = False
        with self._reporting():
            for folder in (self._root, self._users, self._locks):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._locks / "format.lock", LOCK_SECONDS):
                _prepare_format(self._root / "galpi-format")

    def read(
        self, user: str, slices: Sequence[Slice] = (), scans: Sequence[Scan] = (), claim: Claim | None = None
    ) -> Snapshot:
        with self._journal(user) as journal:
            if claim and not journal.epoch:
                journal.create(user)
            return Snapshot(
                journal.epoch,
                journal.partition.revision,
                [journal.partition.entries(asked) for asked in slices],
                [journal.partition.documents(asked) for asked in scans],
                take_place(self._claims_path(user), claim) if claim else None,
            )

    def commit(self, user: str, commit: Commit) -> Receipt | None:
        with self._journal(user) as journal:
            revision_of = journal.partition.revision_of
            if journal.epoch != commit.epoch or any(revision_of(s, k) != at for s, k, at in commit.expect):
                return None
            journal.commit(user, commit)
            if commit.release:
                leave_place(self._claims_path(user), commit.release)
            return Receipt(journal.epoch, journal.partition.revision)

    def release(self, user: str, claim: Claim) -> None:
        with self._locked(user):
            leave_place(self._claims_path(user), claim)

    def renew(self, places: Places, seconds: float) -> set[str]:
        by_user: dict[str, dict[str, Sequence[str]]] = {}
        for (user, name), holders in places.items():
            by_user.setdefault(user, {})[name] = holders
        renewed: set[str] = set()
        for user, by_name in by_user.items():
            with self._locked(user):
                renewed.update(renew_places(self._claims_path(user), by_name, seconds))
        return renewed

    def held(self, user: str) -> set[str]:
        with self._locked(user):
            return held_leases(self._claims_path(user))

    def contents(self, user: str) -> Contents:
        with self._journal(user) as journal:
            return Contents(sorted(journal.partition.logs), sorted(journal.partition.spaces))

    def users(self, after: str = "", limit: int | None = None) -> list[str]:
        with self._reporting():
            known = self._owners
            names = [name for name in os.listdir(self._users) if name.endswith(".jsonl")]  # noqa: PTH208
            owners = {n: known.get(n) or _committed_user(self._users / n) for n in names}
            later = sorted((user, name) for name, user in owners.items() if user > after)
            self._owners = owners
            # One that is known may have been erased since, and made again by a claim.
            users = (user for user, name in later if name not in known or _committed_user(self._users / name))
            return list(islice(users, limit))

    def erase(self, user: str) -> None:
        with self._locked(user):
            self._cache.take(self._journal_path(user))
            self._owners.pop(self._journal_path(user).name, None)
            self._claims_path(user).unlink(missing_ok=True)
            remove_durably(self._journal_path(user))

    def check(self) -> list[str]:
        """Other damage shows when the file's user is read."""
        findings = []
        with self._reporting():
            for path in self._journal_paths():
                with self._lock(_owner_hash(path)), suppress(FileNotFoundError), path.open("rb") as file:
                    if _user_of(path, file.readline()) is None:
                        findings.append(
                            f"{path} has lost its user's id in line 1, so that user is not listed. "
                            "Their next write mends it."
                        )
        return findings

    def close(self) -> None:
        self._closed = True
        self._cache = JournalCache()

    def _journal_path(self, user: str) -> Path:
        """The hash keeps ids distinct on any file system; the rest is for people."""
        readable = re.sub(r"\W", "_", user[:24], flags=re.ASCII)
        return self._users / f"{readable or 'shared'}-{name_hash(user)}.jsonl"

    def _journal_paths(self) -> list[Path]:
        return sorted(path for path in self._users.iterdir() if path.suffix == ".jsonl")

    def _claims_path(self, user: str) -> Path:
        return self._locks / f"{name_hash(user)}.claims"

    def _lock(self, owner: str) -> FileLock:
        return FileLock(self._locks / f"{owner}.lock", LOCK_SECONDS, poll_interval=0.002)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        if self._closed:
            raise StoreError(f"The store in {self._root} is closed.")
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot use the store in {self._root}: {error}") from error

    @contextmanager
    def _locked(self, user: str) -> Iterator[None]:
        with self._reporting(), self._lock(name_hash(user)):
            yield

    @contextmanager
    def _journal(self, user: str) -> Iterator[Journal]:
        with self._locked(user):
            journal = self._cache.take(self._journal_path(user))
            journal.catch_up()
            yield journal
            self._cache.put(journal)


def _prepare_format(path: Path) -> None:
    version = path.read_bytes().strip() if path.exists() else b"0"
    if not version.isdigit():
        raise StoreError(f"{path} should hold the store's format version. Restore it from a backup.")
    require_known_format(int(version))
    if int(version) < FORMAT_VERSION:
        replace_durably(path, [b"%d\n" % FORMAT_VERSION])


def _committed_user(path: Path) -> str:
    """The journal's user, or "" if it holds no commit, was just erased or has lost the user's id."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        first_line = file.readline()
        header = decode_header(first_line)
        has_lost_all = header is None or int(header.size or 0) > file.tell()
        if has_lost_all or file.read(1):
            return _user_of(path, first_line) or ""
    return ""


def _user_of(path: Path, first_line: bytes) -> str | None:
    """The id that the file is named after. The header has it, and so has the name if the id is plain."""
    candidates = (salvage_user(first_line), path.stem.rpartition("-")[0], SHARED)
    return next((user for user in candidates if name_hash(user) == _owner_hash(path)), None)


def _owner_hash(path: Path) -> str:
    return path.stem.rpartition("-")[2]
