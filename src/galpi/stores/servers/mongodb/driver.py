"""The store's calls on a MongoDB replica set."""

import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, ClassVar
from urllib.parse import parse_qsl

from pymongo import MongoClient, ReadPreference, errors
from pymongo.database import Database
from pymongo.read_concern import ReadConcern

from galpi.errors import StoreError
from galpi.stores.contract import (
    FORMAT_VERSION,
    Claim,
    Commit,
    Contents,
    Places,
    Receipt,
    Scan,
    Slice,
    Snapshot,
)
from galpi.stores.format import require_known_format, require_may_create
from galpi.stores.names import hash_ranges
from galpi.stores.servers import sortkeys
from galpi.stores.servers.driver import CONNECT_SECONDS, RECEIPT_SECONDS, REPLY_SECONDS, Errors
from galpi.stores.servers.mongodb.layout import OWNER_LENGTH, Layout, Record
from galpi.stores.servers.mongodb.leases import LeaseQueues
from galpi.stores.servers.mongodb.reading import read_snapshot
from galpi.stores.servers.mongodb.transactions import APP_NAME, DURABLE, Transactions
from galpi.stores.servers.mongodb.writing import apply_commit

TIME_OUTS = {
    "serverselectiontimeoutms": CONNECT_SECONDS * 1000,
    "connecttimeoutms": CONNECT_SECONDS * 1000,
    "sockettimeoutms": REPLY_SECONDS * 1000,
}
TRANSIENT_LABELS = ("TransientTransactionError", "UnknownTransactionCommitResult", "RetryableWriteError")
# CursorNotFound, ReadConcernMajorityNotAvailableYet, QueryPlanKilled, SnapshotUnavailable, Interrupted
TRANSIENT_CODES = (43, 134, 175, 246, 11601)


class MongoDriver:
    """The `Driver` for a MongoDB replica set."""

    errors: ClassVar[Errors] = (errors.PyMongoError,)

    def __init__(self, url: str, create: bool) -> None:
        given = {name.lower() for name, _ in parse_qsl(url.partition("?")[2])}
        options: dict[str, Any] = {name: value for name, value in TIME_OUTS.items() if name not in given}
        with ExitStack() as on_failure:
            self._client: MongoClient[Record] = on_failure.enter_context(
                MongoClient(url, appname=APP_NAME, **options)
            )
            database = self._client.get_default_database(
                "galpi", read_preference=ReadPreference.PRIMARY, write_concern=DURABLE
            )
            _prepare(database, create)
            on_failure.pop_all()
        self._records = database["galpi_records"]
        self._leases = LeaseQueues(database)
        self._transactions = Transactions(self._client)

    @staticmethod
    def is_transient(error: Exception) -> bool:
        return (
            isinstance(error, errors.ConnectionFailure | errors.WriteConcernError)
            or (isinstance(error, errors.OperationFailure) and error.code in TRANSIENT_CODES)
            or (isinstance(error, errors.PyMongoError) and any(map(error.has_error_label, TRANSIENT_LABELS)))
        )

    @staticmethod
    def describe(error: Exception) -> str:
        return str(error).partition(", full error:")[0].partition(", Topology Description:")[0]

    def read(
        self, user: str, slices: Sequence[Slice], scans: Sequence[Scan], claim: Claim | None
    ) -> Snapshot:
        layout = Layout(user)
        ahead = self._leases.claim(layout, claim) if claim else None
        snapshot = read_snapshot(self._records, layout, slices, scans)
        while claim and not snapshot.epoch:
            head = {"epoch": secrets.token_hex(16), "revision": 0}
            with self._transactions.begin() as session:  # a plain write would wait on an abandoned one
                self._records.update_one(
                    {"_id": layout.head}, {"$setOnInsert": head}, upsert=True, session=session
                )
            snapshot = read_snapshot(self._records, layout, slices, scans)
        snapshot.ahead = ahead
        return snapshot

    def commit(self, user: str, commit: Commit, token: str) -> Receipt | None:
        with self._transactions.begin() as session:
            receipt = apply_commit(self._records, session, user, commit, token)
        # Only now has a majority the commit, so that the next holder's snapshot is sure to show it.
        if receipt and commit.release:
            self.release(user, commit.release)
        return receipt

    def release(self, user: str, claim: Claim) -> None:
        self._leases.release(Layout(user), claim)

    def renew(self, places: Places, seconds: float) -> set[str]:
        return self._leases.renew(places, seconds)

    def held(self, user: str) -> set[str]:
        return self._leases.held(Layout(user))

    def contents(self, user: str) -> Contents:
        layout = Layout(user)
        name = {"$arrayElemAt": [{"$split": ["$_id", "\0"]}, 0]}
        groups = self._records.aggregate([{"$match": layout.between("", "h")}, {"$group": {"_id": name}}])
        names = sorted(group["_id"][OWNER_LENGTH:] for group in groups)
        return Contents(
            *([n[1:] for n in names if n[0] == kind] for kind in (sortkeys.ENTRY, sortkeys.DOCUMENT))
        )

    def users(self, after: str, limit: int | None) -> list[str]:
        heads = self._records.find({"user": {"$gt": after}}, sort=[("user", 1)], limit=limit or 0)
        return [head["user"] for head in heads]

    def erase(self, user: str) -> None:
        layout = Layout(user)
        with self._transactions.begin() as session:
            self._records.delete_one({"_id": layout.head}, session=session)  # first, to keep commits out
            self._records.delete_many(layout.everything, session=session)
        self._leases.erase(layout)

    def check(self) -> list[str]:
        """Settings need no check: each write asks for a majority's journals, whatever the defaults."""
        records = self._records.with_options(read_concern=ReadConcern("snapshot"))
        return [
            f"Records are missing among those in galpi_records whose _id starts with {partition['_id']}."
            for first, last in hash_ranges()
            for partition in records.aggregate(_damaged_partitions(first, last))
        ]

    def close(self) -> None:
        self._client.close()


def _damaged_partitions(first: str, last: str) -> list[Record]:
    kind = {"$substrBytes": ["$_id", OWNER_LENGTH, 1]}
    counts = {
        "_id": {"$substrBytes": ["$_id", 0, OWNER_LENGTH]},
        "heads": {"$sum": {"$toInt": {"$eq": [kind, "h"]}}},
        "pieces": {"$sum": {"$toInt": {"$eq": [kind, "p"]}}},
        "pieces_expected": {"$sum": "$pieces"},
    }
    return [
        {"$match": {"_id": {"$gte": first, "$lt": last + "~"}, "applied": None}},
        {"$group": counts},
        {"$match": {"$or": [{"heads": 0}, {"$expr": {"$ne": ["$pieces", "$pieces_expected"]}}]}},
    ]


def _prepare(database: Database[Record], create: bool) -> None:
    hello = database.command("hello")
    if "setName" not in hello and hello.get("msg") != "isdbgrid":
        raise StoreError(
            "This MongoDB server is standalone, so it has no transactions to keep a turn whole. "
            "Start it with --replSet and run rs.initiate(); one member is enough."
        )
    if stored := database["galpi_format"].find_one({"_id": "format"}):
        require_known_format(stored["version"])
        if stored["version"] < FORMAT_VERSION:
            database["galpi_format"].update_one({"_id": "format"}, {"$max": {"version": FORMAT_VERSION}})
        return
    require_may_create(create)
    database["galpi_records"].create_index("changed", sparse=True)
    database["galpi_records"].create_index("user", sparse=True)
    database["galpi_records"].create_index("applied", sparse=True, expireAfterSeconds=RECEIPT_SECONDS)
    database["galpi_claims"].create_index("expires", expireAfterSeconds=0)
    version = {"$setOnInsert": {"version": FORMAT_VERSION}}
    database["galpi_format"].update_one({"_id": "format"}, version, upsert=True)
    return
