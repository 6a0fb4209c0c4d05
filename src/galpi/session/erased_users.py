"""What is kept of an erased user: when it was, the ids that went, and a refusal of consent.

It lives in the shared partition, under digests of the ids. Nothing in it is derived from content.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import blake2b

import msgspec
from msgspec import Struct

from galpi.session.record_cache import decoded_or_none
from galpi.session.records import NEVER
from galpi.session.shared import read_shared, sealed, write_shared
from galpi.stores.contract import SHARED, Commit, Scan, Store

_SPACE = "erased-ids"
FORMAT_1_SPACE = "erased"  # it held check bytes of the text too, here and in each user's partition


class Erasure(Struct, frozen=True, omit_defaults=True):
    """The latest erasure of a user, or of a conversation along with its user."""

    at: datetime
    refused_consent: bool = False


_UNREADABLE = Erasure(NEVER, refused_consent=True)


class _Format1Erasure(Struct, array_like=True):
    """The check bytes follow the time, and are not read."""

    at: datetime


class InheritedRefusal:
    """A session's cache of whether its user had refused consent before they were erased."""

    nbytes = 0

    def __init__(self) -> None:
        self._epoch = ""
        self._refused = False

    def holds(self, store: Store, user: str, epoch: str) -> bool:
        """An erasure changes the epoch, but one that comes between two empty states cannot be seen in it."""
        if not epoch or epoch != self._epoch:
            erasure = last_erasure(store, user)
            self._refused = bool(erasure and erasure.refused_consent)
            self._epoch = epoch
        return self._refused


def note(store: Store, user: str, conversations: Iterable[str], *, refused_consent: bool) -> None:
    """Call it just before the user's partition is erased."""
    now = datetime.now(UTC)
    documents = [(_SPACE, _key(user, id), msgspec.json.encode(Erasure(now))) for id in conversations]
    documents.append((_SPACE, _key(user), msgspec.json.encode(Erasure(now, refused_consent))))
    write_shared(store, documents)


def last_erasure(store: Store, user: str, conversation: str = "") -> Erasure | None:
    """That of the user, or with a conversation id, the last one that took that conversation with it."""
    key = _key(user, conversation)
    found = read_shared(store, Scan(_SPACE, key, key))
    if not found:
        return None
    return decoded_or_none(found[key] or b"", Erasure) or _UNREADABLE


def mended(space: str, key: str) -> tuple[str, str, bytes] | None:
    """The document to store in place of a damaged one, if that is a note of an erasure."""
    if space in (_SPACE, FORMAT_1_SPACE):
        return sealed(space, key, msgspec.json.encode(_UNREADABLE))
    return None


def drop_check_bytes(store: Store) -> None:
    """Keep only the times of the erasures that format 1 noted."""
    while True:
        snapshot = store.read(SHARED, scans=[Scan(FORMAT_1_SPACE, limit=2_000)])
        if not snapshot.documents[0]:
            return
        commit = Commit(snapshot.epoch, purge=True)
        for key, value, _ in snapshot.documents[0]:
            earlier = decoded_or_none(value, list[_Format1Erasure])
            erasure = Erasure(earlier[-1].at) if earlier else _UNREADABLE
            commit.documents += [
                (FORMAT_1_SPACE, key, None),
                sealed(_SPACE, key, msgspec.json.encode(erasure)),
            ]
        first = snapshot.documents[0][0]
        commit.expect.append((FORMAT_1_SPACE, first.key, first.revision))  # another process may do it too
        store.commit(SHARED, commit)


def _key(user: str, conversation: str = "") -> str:
    return f"{name_digest(user)}/{name_digest(conversation)}"


def name_digest(name: str) -> str:
    """A digest of a name of any length, for use as part of a key, which is not encrypted."""
    return blake2b(name.encode(errors="surrogatepass"), digest_size=10).hexdigest() if name else ""
