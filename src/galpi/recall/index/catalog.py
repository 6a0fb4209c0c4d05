"""The stored list of a user's sealed segments. Reading it needs no numpy."""

from collections.abc import Mapping

from msgspec import Struct, field

from galpi.recall.index.backlog import Coverage, RemovedPositions
from galpi.session.record_cache import decoded_or_none
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan

SPACE = "index"  # holds the catalog, and each segment under its number
CATALOG_KEY = "catalog"
SEALING_JOB = "index"
INDEX_VERSION = 4  # raise it whenever passages, terms or rows are derived differently

UncommittedDocuments = Mapping[tuple[str, str], bytes | None]  # a transaction's, by space and key


class SegmentInfo(Struct, array_like=True):
    """What can be known of a stored segment without reading it."""

    size: int  # rows
    # Each conversation's first and last position in the segment. Lists decode far faster than a dict.
    conversations: list[str]
    firsts: list[int]
    lasts: list[int]

    def may_hold(self, messages: RemovedPositions) -> bool:
        """Whether any of these messages may be in the segment."""
        if messages.keys().isdisjoint(self.conversations):
            return False
        for conversation, first, last in zip(self.conversations, self.firsts, self.lasts, strict=True):
            positions = messages.get(conversation, ())
            if positions is None or any(first <= position <= last for position in positions):
                return True
        return False


class Catalog(Struct):
    """The stored segments, and how much of each conversation they cover."""

    segments: dict[int, SegmentInfo] = field(default_factory=dict)  # by number, oldest first
    # The two parts of each conversation's `Coverage`.
    ends: dict[str, int] = field(default_factory=dict)
    edited: dict[str, tuple[int, ...]] = field(default_factory=dict)
    version: int = 1
    id: str = ""  # random; a new one whenever the index starts from nothing
    outdated: bool = False  # whether what is stored is of no use; the next write drops it

    def coverage(self, conversation: str) -> Coverage:
        return Coverage(self.ends.get(conversation, 1), self.edited.get(conversation, ()))

    def cover(self, conversation: str, coverage: Coverage) -> None:
        self.ends.pop(conversation, None)
        self.edited.pop(conversation, None)
        if coverage.next > 1:
            self.ends[conversation] = coverage.next
        if coverage.edited:
            self.edited[conversation] = coverage.edited


class DamagedIndex:
    """A session cache of the id of a catalog that turned out to list a segment that cannot be read."""

    nbytes = 0
    id: str | None = None


def read_catalog(session: UserSession, uncommitted: UncommittedDocuments | None = None) -> Catalog:
    catalog = decode_catalog(read_document(session, CATALOG_KEY, uncommitted or {}))
    return empty_catalog() if catalog.id == session.slot(DamagedIndex).id else catalog


def decode_catalog(value: bytes | None) -> Catalog:
    """The stored catalog. A damaged one, or another version's, covers nothing, so all is indexed anew."""
    stored = decoded_or_none(value, Catalog) if value else None
    if stored and stored.version == INDEX_VERSION:
        return stored
    return empty_catalog()


def empty_catalog() -> Catalog:
    """What stands for a stored index that is missing or cannot be used."""
    return Catalog(version=INDEX_VERSION, outdated=True)


def drop_index(transaction: Transaction) -> None:
    """Delete all that is stored of the index. The messages are sealed again in the background."""
    transaction.exclusive()
    transaction.documents = {at: value for at, value in transaction.documents.items() if at[0] != SPACE}
    transaction.drop_spaces.append(SPACE)


def read_document(session: UserSession, key: str, uncommitted: UncommittedDocuments) -> bytes | None:
    """A document of the index's space: the transaction's version if it has one, else the store's."""
    if (SPACE, key) in uncommitted:
        return uncommitted[SPACE, key]
    documents = session.read(scans=[Scan(SPACE, key, key)]).documents[0]
    return documents[0].value if documents else None
