"""Lease queues, one document each, outside transactions so that waiting never aborts a commit."""

from pymongo import ReturnDocument, WriteConcern
from pymongo.database import Database

from galpi.stores.contract import Claim, Places
from galpi.stores.servers.mongodb.layout import Layout, Record

_LIVE = {"$filter": {"input": {"$ifNull": ["$queue", []]}, "cond": {"$gt": ["$$this.expires", "$$NOW"]}}}
_QUEUES_PER_UPDATE = 500  # each is compared with all of the update's holders


class LeaseQueues:
    """The lease queues in the collection `galpi_claims`, timed by the server's clock."""

    def __init__(self, database: Database[Record]) -> None:
        self._queues = database.get_collection("galpi_claims", write_concern=WriteConcern(w=1, j=False))

    def claim(self, layout: Layout, claim: Claim) -> str | None:
        """Take or extend a place, and return the holder just ahead."""
        holder = {"$literal": claim.holder}
        place = {"holder": holder, "expires": {"$add": ["$$NOW", round(claim.seconds * 1000)]}}
        is_mine = {"$eq": ["$$this.holder", holder]}
        extended = {"$map": {"input": "$queue", "in": {"$cond": [is_mine, place, "$$this"]}}}
        joined = {"$concatArrays": ["$queue", [place]]}
        update: list[Record] = [
            {"$set": {"queue": _LIVE}},
            {"$set": {"queue": {"$cond": [{"$in": [holder, "$queue.holder"]}, extended, joined]}}},
            {"$set": {"expires": {"$max": "$queue.expires"}}},
        ]
        lease = self._queues.find_one_and_update(
            _lease(layout, claim.name), update, upsert=True, return_document=ReturnDocument.AFTER
        )
        assert lease is not None
        holders = [None, *(place["holder"] for place in lease["queue"])]
        return holders[holders.index(claim.holder) - 1]

    def renew(self, places: Places, seconds: float) -> set[str]:
        until = {"$add": ["$$NOW", round(seconds * 1000)]}
        queues = list(places)
        renewed: set[str] = set()
        for start in range(0, len(queues), _QUEUES_PER_UPDATE):
            batch = queues[start : start + _QUEUES_PER_UPDATE]
            leases = {"_id": {"$in": [_lease(Layout(user), name)["_id"] for user, name in batch]}}
            holders = [holder for queue in batch for holder in places[queue]]
            is_own = {"$in": ["$$this.holder", {"$literal": holders}]}
            expires = {"$cond": [is_own, until, {"$min": ["$$this.expires", until]}]}
            extended = {"$map": {"input": _LIVE, "in": {"holder": "$$this.holder", "expires": expires}}}
            self._queues.update_many(leases, [{"$set": {"queue": extended, "expires": until}}])
            renewed.update(set(self._queues.distinct("queue.holder", leases)).intersection(holders))
        return renewed

    def held(self, layout: Layout) -> set[str]:
        has_holder = {"$expr": {"$gt": [{"$size": _LIVE}, 0]}}
        prefix = _lease(layout, "")["_id"]
        return {
            queue["_id"].removeprefix(prefix) for queue in self._queues.find(layout.everything | has_holder)
        }

    def release(self, layout: Layout, claim: Claim) -> None:
        self._queues.update_one(_lease(layout, claim.name), {"$pull": {"queue": {"holder": claim.holder}}})

    def erase(self, layout: Layout) -> None:
        self._queues.delete_many(layout.everything)


def _lease(layout: Layout, name: str) -> Record:
    return {"_id": f"{layout.owner}l{name}"}
