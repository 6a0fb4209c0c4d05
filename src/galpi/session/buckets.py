"""A framework's own state, kept exactly: never masked or indexed, but encrypted, expired and erased.

A locker has a log, a space of documents, and one document in `COVERS` that can be scanned across
lockers. Its values are MessagePack.
"""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from math import isfinite
from typing import Any

import msgspec

from galpi.messages.message import Json
from galpi.privacy.retention import Retention
from galpi.session.appending import new_nonce
from galpi.session.records import NEVER, Record
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Scan, Slice

THREAD, ITEM = "thread/", "item/"  # how ids begin. A thread goes with the conversation of its name.
COVERS = "lockers"
APPLICATION = "(application)"  # the user who holds the items that were put for no user


class Bucket(Record):
    KIND = "locker"

    written: datetime = NEVER
    stamp: str = ""  # changes whenever an entry of its log goes, so that caches notice
    next: int = 0  # the next position in its log
    mark: str = ""  # what its owner takes for the latest
    ttl: float | None = None  # seconds; the store's retention applies too


def inside(id: str) -> str:
    """The name of a bucket's log, and of its space."""
    return "locker/" + id


def short(name: str) -> str:
    """A name of any length as part of a key, which is not encrypted."""
    return blake2b(name.encode(errors="surrogatepass"), digest_size=10).hexdigest() if name else ""


def item_prefix(namespace: Sequence[str]) -> str:
    return ITEM + "".join(short(label) + "." for label in namespace)


def items_naming(session: UserSession, user: str) -> list[str]:
    """The items that have the user's id as a label of their namespace."""
    label = short(user) + "."
    return sorted(id for id in session.table(Bucket) if id.startswith(ITEM) and label in id)


def conversation_of(id: str) -> str:
    return id.removeprefix(THREAD) if id.startswith(THREAD) else ""


def written(transaction: Transaction, id: str) -> Bucket:
    bucket = transaction.edit(Bucket, id)
    bucket.written, bucket.stamp = datetime.now(UTC), bucket.stamp or new_nonce()
    return bucket


def drop(transaction: Transaction, id: str) -> None:
    if transaction.get(Bucket, id):
        transaction.remove(Bucket, id)
        transaction.drop_logs.append(inside(id))
        transaction.drop_spaces.append(inside(id))
        transaction.documents[COVERS, id] = None
        transaction.purge = True


def drop_items_naming(transaction: Transaction, user: str) -> None:
    for id in items_naming(transaction.session, user):
        drop(transaction, id)


def on_removal(transaction: Transaction, removal: Removal) -> None:
    if removal.cause == "erased" and removal.positions is None:
        drop(transaction, THREAD + removal.conversation)


def lifetime(id: str, bucket: Bucket, retention: Retention) -> timedelta | None:
    """From its last write. Exact state cannot be cut by turns, so it goes whole."""
    spans = (
        [retention.facts] if id.startswith(ITEM) and retention.facts else [retention.ttl, retention.max_age]
    )
    own = None if bucket.ttl is None else timedelta(seconds=bucket.ttl)
    return min((span for span in (*spans, own) if span is not None), default=None)


def exported_threads(session: UserSession) -> list[Json]:
    """A checkpoint refers to its thread's values by their numbers."""
    threads = []
    for id, bucket in sorted(session.table(Bucket).items()):
        if id.startswith(THREAD):
            seen = session.read([Slice(inside(id))], [Scan(inside(id))])
            threads.append(
                {
                    "id": id.removeprefix(THREAD),
                    "updated_at": bucket.written.isoformat(),
                    "values": {str(position): _readable(value) for position, value in seen.entries[0]},
                    "checkpoints": {key: _readable(value) for key, value, _ in seen.documents[0]},
                }
            )
    return threads


def exported_items(session: UserSession) -> list[Json]:
    return [_readable(cover.value) for cover in session.read(scans=[Scan(COVERS)]).documents[0]]


def exported_items_naming(session: UserSession, user: str) -> list[Json]:
    session.refresh()
    ids = set(items_naming(session, user))
    covers = session.read(scans=[Scan(COVERS, min(ids), max(ids))]).documents[0] if ids else []
    return [_readable(cover.value) for cover in covers if cover.key in ids]


def _readable(value: Any) -> Any:
    if isinstance(value, bytes | msgspec.msgpack.Ext):
        packed = value if isinstance(value, bytes) else bytes(value.data)
        try:
            unpacked = msgspec.msgpack.decode(packed) if packed else None
        except (msgspec.DecodeError, UnicodeDecodeError):
            return {"base64": base64.b64encode(packed).decode()}
        return _readable(unpacked)
    if isinstance(value, dict):
        return {str(key): _readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_readable, value))
    return str(value) if isinstance(value, float) and not isfinite(value) else msgspec.to_builtins(value)
