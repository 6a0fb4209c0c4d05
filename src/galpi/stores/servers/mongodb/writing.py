"""A commit as one look-up and one bulk write, inside a transaction.

Every commit writes the head, so of two that overlap MongoDB aborts one, and it is tried again.
"""

from pymongo import DeleteMany, DeleteOne, InsertOne, ReplaceOne, UpdateOne
from pymongo.client_session import ClientSession
from pymongo.collection import Collection

from galpi.stores.contract import Commit, Receipt
from galpi.stores.servers import sortkeys
from galpi.stores.servers.mongodb.layout import Layout, Record
from galpi.stores.servers.mongodb.reading import IDS_PER_QUERY, WHOLE_RESULT

Write = InsertOne[Record] | ReplaceOne[Record] | UpdateOne | DeleteOne | DeleteMany
# An upsert of a new id walks over all deleted ids beside it. An insert does not, but takes a round trip more.
MOST_UPSERTS = 50


def apply_commit(
    records: Collection[Record], session: ClientSession, user: str, commit: Commit, token: str
) -> Receipt | None:
    layout = Layout(user)
    written = sortkeys.written_values(commit)
    expected = [(layout.owner + sortkeys.document_key(space, key), at) for space, key, at in commit.expect]
    ids = [layout.head, layout.receipt(token), *dict(expected), *(layout.owner + key for key in written)]
    stored = _look_up(records, session, ids)
    if earlier := stored.get(layout.receipt(token)):
        return Receipt(earlier["epoch"], earlier["revision"])
    head = stored.get(layout.head, {"epoch": "", "revision": 0})
    if head["epoch"] != commit.epoch or any(stored.get(i, {}).get("revision", 0) != at for i, at in expected):
        return None

    receipt = Receipt(commit.epoch or token, head["revision"] + 1)
    writes: list[Write] = [_put({"_id": layout.head, "user": user, **receipt._asdict()})]
    for first, beyond in sortkeys.dropped_bounds(commit):
        writes += [DeleteMany(layout.between(kind + first, kind + beyond)) for kind in ("", "p")]
    for key, value in written.items():
        if old := stored.get(layout.owner + key):
            obsolete = layout.pieces_of(old) + ([old["_id"]] if value is None else [])
            writes += [DeleteOne({"_id": id_}) for id_ in obsolete]
    values = {key: value for key, value in written.items() if value is not None}
    new = {key for key in values if layout.owner + key not in stored} if len(values) > MOST_UPSERTS else set()
    for key in sorted(values, key=new.__contains__):
        writes += map(InsertOne if key in new else _put, layout.records(key, values[key], receipt.revision))
    kept = {"$set": receipt._asdict(), "$currentDate": {"applied": True}}
    writes.append(UpdateOne({"_id": layout.receipt(token)}, kept, upsert=True))
    records.bulk_write(writes, session=session)
    return receipt


def _put(record: Record) -> ReplaceOne[Record]:
    return ReplaceOne({"_id": record["_id"]}, record, upsert=True)


def _look_up(records: Collection[Record], session: ClientSession, ids: list[str]) -> dict[str, Record]:
    queries = ({"_id": {"$in": ids[at : at + IDS_PER_QUERY]}} for at in range(0, len(ids), IDS_PER_QUERY))
    return {
        record["_id"]: record
        for query in queries
        for record in records.find(query, {"value": False}, session=session, batch_size=WHOLE_RESULT)
    }
