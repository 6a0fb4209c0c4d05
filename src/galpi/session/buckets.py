"""A framework's own state, kept exactly: never masked or indexed, but encrypted, expired and erased.

A bucket has a log, a space of documents, and one document in `COVERS` that can be scanned across
buckets. Its values are MessagePack.
"""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import isfinite
from typing import Any

import msgspec

from galpi.messages.message import Json
from galpi.privacy.retention import Retention
from galpi.session.appending import new_nonce
from galpi.session.erased_users import name_digest
from galpi.session.records import NEVER, Record
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Scan, Slice

# How the ids of the two kinds of bucket begin.
THREAD = "thread/"  # a graph's checkpoints, which go with the conversation of the same name
ITEM = "item/"  # one item of a graph's store
COVERS = "lockers"
APPLICATION = "(application)"  # the user who holds the items that were put for no user


class Bucket(Record):
    """What every process knows of a bucket without reading its contents."""

    KIND = "locker"

    written: datetime = NEVER
    stamp: str = ""  # changes whenever an entry of its log goes, so that caches notice
    next: int = 0  # the next position in its log
    mark: str = ""  # what its owner takes for the latest
    ttl: float | None = None  # seconds; the store's retention applies too


def contents_name(id: str) -> str:
    """The name of a bucket's log, and of its space."""
    return "locker/" + id


def item_prefix(namespace: Sequence[str]) -> str:
    """How the ids of the items in or under a namespace begin."""
    return ITEM + "".join(name_digest(label) + "." for label in namespace)


def items_naming(session: UserSession, user: str) -> list[str]:
    """The items that have the user's id as a label of their namespace."""
    label = name_digest(user) + "."
    return sorted(id for id in session.table(Bucket) if id.startswith(ITEM) and label in id)


def conversation_of(id: str) -> str:
    """The conversation that a bucket goes with. "" for an item."""
    return id.removeprefix(THREAD) if id.startswith(THREAD) else ""


def written_record(transaction: Transaction, id: str) -> Bucket:
    """The record of a bucket that is being written to, and so exists from now on."""
    bucket = transaction.edit(Bucket, id)
    bucket.written = datetime.now(UTC)
    bucket.stamp = bucket.stamp or new_nonce()
    return bucket


def drop(transaction: Transaction, id: str) -> None:
    """Remove a bucket with all its contents."""
    if transaction.get(Bucket, id):
        transaction.remove(Bucket, id)
        transaction.drop_logs.append(contents_name(id))
        transaction.drop_spaces.append(contents_name(id))
        transaction.documents[COVERS, id] = None
        transaction.purge = True


def drop_items_naming(transaction: Transaction, user: str) -> None:
    for id in items_naming(transaction.session, user):
        drop(transaction, id)


def on_removal(transaction: Transaction, removal: Removal) -> None:
    """Erasing a conversation removes its thread."""
    if removal.cause == "erased" and removal.positions is None:
        drop(transaction, THREAD + removal.conversation)


def lifetime(id: str, bucket: Bucket, retention: Retention) -> timedelta | None:
    """How long a bucket lasts after its last write. Exact state cannot be cut by turns, so it goes whole."""
    limits: list[timedelta | None]
    if id.startswith(ITEM) and retention.facts:
        limits = [retention.facts]
    else:
        limits = [retention.ttl, retention.max_age]
    if bucket.ttl is not None:
        limits.append(timedelta(seconds=bucket.ttl))
    return min((limit for limit in limits if limit is not None), default=None)


def exported_threads(session: UserSession) -> list[Json]:
    """The user's threads as JSON. A checkpoint refers to its thread's values by their numbers."""
    threads = []
    for id, bucket in sorted(session.table(Bucket).items()):
        if id.startswith(THREAD):
            snapshot = session.read([Slice(contents_name(id))], [Scan(contents_name(id))])
            threads.append(
                {
                    "id": id.removeprefix(THREAD),
                    "updated_at": bucket.written.isoformat(),
                    "values": {str(position): _readable(value) for position, value in snapshot.entries[0]},
                    "checkpoints": {key: _readable(value) for key, value, _ in snapshot.documents[0]},
                }
            )
    return threads


def exported_items(session: UserSession) -> list[Json]:
    """The user's items as JSON."""
    return [_readable(cover.value) for cover in session.read(scans=[Scan(COVERS)]).documents[0]]


def exported_items_naming(session: UserSession, user: str) -> list[Json]:
    """The session's items that have this user's id in their namespace, as JSON."""
    session.refresh()
    ids = set(items_naming(session, user))
    covers = session.read(scans=[Scan(COVERS, min(ids), max(ids))]).documents[0] if ids else []
    return [_readable(cover.value) for cover in covers if cover.key in ids]


def _readable(value: Any) -> Any:
    """A stored value as plain JSON. Nested MessagePack is unpacked, and other bytes become base64."""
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
    if isinstance(value, float) and not isfinite(value):
        return str(value)
    return msgspec.to_builtins(value)
