"""How a partition lies in the collection `galpi_records`.

Every `_id` starts with the hash of its user, so ranged sharding on `_id` spreads users evenly and keeps
each one together. After the hash comes:

    a sort key                     an entry or a document: value, revision, and `pieces` if it is split
    "h"                            the head: epoch, revision, and `user` from the first commit on
    "p", a sort key, NUL, number   a further piece of a value too large for one BSON document
    "~", a token                   a commit's receipt, beyond the range that erasure deletes
"""

from typing import Any

from galpi.stores.names import name_hash
from galpi.stores.servers.sortkeys import DOCUMENT

Record = dict[str, Any]

PIECE_BYTES = 8 * 2**20
OWNER_LENGTH = 32


class Layout:
    """Builds the `_id`s and `_id` ranges of one user's records."""

    def __init__(self, user: str) -> None:
        self.owner = name_hash(user)
        self.head = self.owner + "h"
        self.everything = self.between("", "~")

    def between(self, first: str, beyond: str) -> Record:
        return {"_id": {"$gte": self.owner + first, "$lt": self.owner + beyond}}

    def receipt(self, token: str) -> str:
        return f"{self.owner}~{token}"

    def piece(self, sort_key: str, number: int) -> str:
        return f"{self.owner}p{sort_key}\0{number}"

    def change(self, space: str, revision: int) -> str:
        """A document's `changed` field, which orders its space by revision."""
        return f"{self.owner}{space}\0{revision:016x}"

    def records(self, sort_key: str, value: bytes, revision: int) -> list[Record]:
        record: Record = {"_id": self.owner + sort_key, "value": value[:PIECE_BYTES]}
        if sort_key.startswith(DOCUMENT):
            space = sort_key[1 : sort_key.index("\0")]
            record |= {"revision": revision, "changed": self.change(space, revision)}
        pieces = [
            {"_id": self.piece(sort_key, number), "value": value[start : start + PIECE_BYTES]}
            for number, start in enumerate(range(PIECE_BYTES, len(value), PIECE_BYTES))
        ]
        return [record | {"pieces": len(pieces)}, *pieces] if pieces else [record]

    def pieces_of(self, record: Record) -> list[str]:
        return [self.piece(record["_id"][OWNER_LENGTH:], number) for number in range(record.get("pieces", 0))]
