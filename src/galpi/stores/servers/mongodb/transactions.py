"""Transactions, and ending those of a worker that died inside one.

MongoDB keeps such a transaction's locks for a minute, and all of that user's commits would fail meanwhile.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pymongo import MongoClient, ReadPreference, WriteConcern
from pymongo.client_session import ClientSession
from pymongo.errors import OperationFailure
from pymongo.read_concern import ReadConcern

from galpi.stores.servers.mongodb.layout import Record

APP_NAME = "galpi"  # tells our transactions from those of other programs
DURABLE = WriteConcern("majority", j=True)
ABANDONED_SECONDS = 5.0
WRITE_CONFLICT = 112


class Transactions:
    """Starts a client's transactions, and ends those that a dead worker left open."""

    def __init__(self, client: MongoClient[Record]) -> None:
        self._client = client
        self._next_sweep = 0.0

    @contextmanager
    def begin(self) -> Iterator[ClientSession]:
        try:
            with (
                self._client.start_session() as session,
                session.start_transaction(ReadConcern("snapshot"), DURABLE, ReadPreference.PRIMARY),
            ):
                yield session
        except OperationFailure as error:
            if error.code == WRITE_CONFLICT and time.monotonic() > self._next_sweep:
                self._next_sweep = time.monotonic() + 1
                with suppress(OperationFailure):  # a hosted server may forbid it; the conflict is the news
                    self._abort_abandoned()
            raise

    def _abort_abandoned(self) -> None:
        """Harmless to a worker that was only slow: it tries its commit again."""
        idle = {
            "appName": APP_NAME,
            "active": False,
            "transaction.timeInactiveMicros": {"$gt": ABANDONED_SECONDS * 1e6},
        }
        admin = self._client.get_database("admin", read_preference=ReadPreference.PRIMARY)
        found = admin.aggregate([{"$currentOp": {"idleSessions": True}}, {"$match": idle}])
        if sessions := [{"id": operation["lsid"]["id"]} for operation in found]:  # none would mean all
            admin.command("killSessions", sessions)
