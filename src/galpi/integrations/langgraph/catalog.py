"""The items that searches have read, kept current, so that the next search reads only what has changed."""

from collections.abc import Sequence

from galpi.integrations.langgraph import items
from galpi.integrations.langgraph.items import Entry
from galpi.session.buckets import Bucket
from galpi.session.session import UserSession

_BYTES_PER_ITEM, _BYTES_PER_BYTE = 900, 6  # in memory, with its terms


class Catalog:
    def __init__(self) -> None:
        self.nbytes = 0
        self._tick = 0
        self._held: dict[str, dict[str, Entry]] = {}  # by a namespace's prefix, then by id
        self._missing: dict[str, set[str]] = {}  # by prefix: the ids that were written since

    def drop_changed(self, session: UserSession) -> None:
        for id in session.state.changed_since(self._tick, Bucket) if self._held else ():
            for prefix in filter(self._held.__contains__, items.prefixes_of(id)):
                self._missing.setdefault(prefix, set()).add(id)
                if old := self._held[prefix].pop(id, None):
                    self.nbytes -= _size(old)
        self._tick = session.state.tick

    def under(self, session: UserSession, prefix: str) -> list[Entry]:
        self.drop_changed(session)
        if prefix not in self._held:
            self._hold(prefix, items.under(session, prefix))
        elif missing := self._missing.get(prefix):
            self._hold(prefix, items.by_id(session, missing))
        self._missing.pop(prefix, None)
        live = session.table(Bucket)
        return [entry for id, entry in self._held[prefix].items() if id in live]

    def _hold(self, prefix: str, entries: dict[str, Entry]) -> None:
        self.nbytes += sum(map(_size, entries.values())) + _BYTES_PER_ITEM * (prefix not in self._held)
        self._held.setdefault(prefix, {}).update(entries)


def under(session: UserSession, namespace: Sequence[str]) -> list[Entry]:
    """They are shared, so copy a value before handing it out."""
    session.refresh()
    return session.slot(Catalog).under(session, items.prefix_of(namespace))


def _size(entry: Entry) -> int:
    return _BYTES_PER_ITEM + _BYTES_PER_BYTE * len(repr(entry.value)) + len(entry.vector)
