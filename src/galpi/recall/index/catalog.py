"""The stored list of a user's sealed segments."""

from collections.abc import Mapping

from msgspec import Struct, field

from galpi.recall.index.backlog import Coverage
from galpi.session.record_cache import decoded
from galpi.session.session import UserSession
from galpi.stores.contract import Scan

SPACE = "index"  # the catalog, and each segment under its number
CATALOG = "catalog"

Unsaved = Mapping[tuple[str, str], bytes | None]  # the documents of a change in the making


class Entry(Struct, array_like=True):
    size: int  # rows
    spans: dict[str, tuple[int, int]]  # each conversation's first and last position in the segment


class Catalog(Struct):
    segments: dict[int, Entry] = field(default_factory=dict)  # by number, oldest first
    covered: dict[str, Coverage] = field(default_factory=dict)

    def coverage(self, conversation: str) -> Coverage:
        return self.covered.get(conversation) or Coverage()


def read_catalog(session: UserSession, unsaved: Unsaved | None = None) -> Catalog:
    value = read_value(session, CATALOG, unsaved or {})
    return decoded(value, Catalog) if value else Catalog()


def read_value(session: UserSession, key: str, unsaved: Unsaved) -> bytes | None:
    if (SPACE, key) in unsaved:
        return unsaved[SPACE, key]
    found = session.read(scans=[Scan(SPACE, key, key)]).documents[0]
    return found[0].value if found else None
