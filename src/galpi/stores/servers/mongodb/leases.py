"""Lease queues, one document each, outside transactions so that waiting never aborts a commit."""

from pymongo import ReturnDocument, WriteConcern
from pymongo.database import Database

from galpi.stores.contract import Claim
from galpi.stores.servers.mongodb.layout import Layout, Record


class LeaseQueues:
    """The lease queues in the collection `galpi_claims`, timed by the server's clock."""

    def __init__(self, database: Database[Record]) -> None:
        self._queues = database.get_collection("galpi_claims", write_concern=WriteConcern(w=1, j=False))

    def claim(self, layout: Layout, claim: Claim) -> str | None:
        """Take or extend a place, and return the holder just ahead."""
        holder = {"$literal": claim.holder}
        place = {"holder": holder, "expires": {"$add": ["$$NOW", round(claim.seconds * 1000)]}}
        live = {
            "$filter": {"input": {"$ifNull": ["$queue", []]}, "cond": {"$gt": ["$$this.expires", "$$NOW"]}}
        }
        is_mine = {"$eq": ["$$this.holder", holder]}
        extended = {"$map": {"input": "$queue", "in": {"$cond": [is_mine, place, "$$this"]}}}
        joined = {"$concatArrays": ["$queue", [place]]}
        update: list[Record] = [
            {"$set": {"queue": live}},
            {"$set": {"queue": {"$cond": [{"$in": [holder, "$queue.holder"]}, extended, joined]}}},
            {"$set": {"expires": {"$max": "$queue.expires"}}},
        ]
        lease = self._queues.find_one_and_update(
            _lease(layout, claim), update, upsert=True, return_document=ReturnDocument.AFTER
        )
        assert lease is not None
        holders = [None, *(place["holder"] for place in lease["queue"])]
        return holders[holders.index(claim.holder) - 1]

    def release(self, layout: Layout, claim: Claim) -> None:
        self._queues.update_one(_lease(layout, claim), {"$pull": {"queue": {"holder": claim.holder}}})

    def erase(self, layout: Layout) -> None:
        self._queues.delete_many(layout.everything)


def _lease(layout: Layout, claim: Claim) -> Record:
    return {"_id": f"{layout.owner}l{claim.name}"}
