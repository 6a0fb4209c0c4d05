"""Encrypting a commit's values and decrypting a snapshot's, each bound to its user, log or space, and key."""

from collections.abc import Sequence

from galpi.privacy.encryption import Cipher
from galpi.session.records import DATA_KEY, STATE
from galpi.stores.contract import Commit, Document, Scan, Slice, Snapshot


def place(user: str, name: str, key: int | str) -> str:
    return f"{user}\0{name}\0{key}"


def seal(commit: Commit, user: str, cipher: Cipher) -> None:
    commit.entries = [
        (log, n, value if value is None else cipher.seal(value, place(user, log, n)))
        for log, n, value in commit.entries
    ]
    commit.documents = [
        (space, key, value if value is None else cipher.seal(value, place(user, space, key)))
        for space, key, value in commit.documents
    ]


def unseal(seen: Snapshot, slices: Sequence[Slice], scans: Sequence[Scan], user: str, cipher: Cipher) -> None:
    seen.entries = [
        [(n, cipher.open(value, place(user, part.log, n))) for n, value in entries]
        for part, entries in zip(slices, seen.entries, strict=True)
    ]
    seen.documents = [
        [
            Document(key, cipher.open(value, place(user, scan.space, key)), revision)
            for key, value, revision in documents
            if (scan.space, key) != (STATE, DATA_KEY)
        ]
        for scan, documents in zip(scans, seen.documents, strict=True)
    ]
