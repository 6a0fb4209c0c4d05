"""Slices and scans as aggregation pipelines on one snapshot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pymongo.client_session import ClientSession
from pymongo.collection import Collection

from galpi.errors import StoreError
from galpi.stores.contract import Document, Scan, Slice, Snapshot
from galpi.stores.servers import sortkeys
from galpi.stores.servers.mongodb.layout import Layout, Record

RANGES_PER_QUERY = 150  # a pipeline has at most 1,000 stages
IDS_PER_QUERY = 5000  # a command has at most 16 MiB
WHOLE_RESULT = 2**30  # as a batch size: no further round trip after the first 101 records


def read_snapshot(
    records: Collection[Record], layout: Layout, slices: Sequence[Slice], scans: Sequence[Scan]
) -> Snapshot:
    # Single records, which recall asks for by the dozen, share one look-up by id.
    asked: list[Slice | Scan] = [*slices, *scans]
    ids = {part: layout.owner + sortkeys.bounds(a)[0] for part, a in enumerate(asked) if _is_single(a)}
    ranges = [_stages(layout, a, part) for part, a in enumerate(asked) if part not in ids and a.limit != 0]
    parts: dict[int, list[Record]] = defaultdict(list)
    by_id: dict[str, Record] = {}
    with records.database.client.start_session(snapshot=True) as session:
        for pipeline in _pipelines(records.name, [layout.head, *ids.values()], ranges):
            for record in records.aggregate(pipeline, session, batchSize=WHOLE_RESULT):
                if "pieces" in record:
                    record["value"] += _further_pieces(records, layout.pieces_of(record), session)
                if "part" in record:
                    parts[record["part"]].append(record)
                else:
                    by_id[record["_id"]] = record
    parts |= {part: [by_id[id_]] for part, id_ in ids.items() if id_ in by_id}
    head = by_id.get(layout.head, {"epoch": "", "revision": 0})
    return Snapshot(
        head["epoch"],
        head["revision"],
        [sorted(map(_entry, parts[part])) for part in range(len(slices))],
        [sorted(map(_document, parts[part])) for part in range(len(slices), len(asked))],
    )


def _is_single(asked: Slice | Scan) -> bool:
    if isinstance(asked, Slice):
        return asked.first == asked.last and asked.first >= 0 and asked.limit != 0
    return asked.first == asked.last and not asked.since and asked.limit != 0


def _stages(layout: Layout, asked: Slice | Scan, part: int) -> list[Record]:
    match = layout.between(*sortkeys.bounds(asked))
    if isinstance(asked, Scan) and asked.since:
        after = layout.change(asked.space, asked.since)
        highest = layout.change(asked.space, 2**63)
        match["changed"] = {"$gt": after, "$lt": highest}
    stages: list[Record] = [{"$match": match}]
    if asked.limit is not None:
        stages += [{"$sort": {"_id": -1 if asked.newest else 1}}, {"$limit": asked.limit}]
    return [*stages, {"$set": {"part": part}}]


def _pipelines(collection: str, ids: list[str], ranges: list[list[Record]]) -> Iterator[list[Record]]:
    while ids or ranges:
        unions = [{"$unionWith": {"coll": collection, "pipeline": r}} for r in ranges[:RANGES_PER_QUERY]]
        yield [{"$match": {"_id": {"$in": ids[:IDS_PER_QUERY]}}}, *unions]
        ids = ids[IDS_PER_QUERY:]
        ranges = ranges[RANGES_PER_QUERY:]


def _further_pieces(records: Collection[Record], ids: list[str], session: ClientSession) -> bytes:
    pieces = {piece["_id"]: piece["value"] for piece in records.find({"_id": {"$in": ids}}, session=session)}
    if len(pieces) < len(ids):
        raise StoreError("A piece of a large value is missing from MongoDB. Restore it from a backup.")
    return b"".join(pieces[id_] for id_ in ids)


def _entry(record: Record) -> tuple[int, bytes]:
    return sortkeys.position_of(record["_id"]), record["value"]


def _document(record: Record) -> Document:
    return Document(sortkeys.key_of(record["_id"]), record["value"], record["revision"])
