"""A checkpoint's list of conversations, in the order of their last message, stored in pages."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import ClassVar, Self

import msgspec
from msgspec import Raw, Struct

from galpi.privacy.retention import Retention
from galpi.session.checkpoints.records import Page, Rank
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan

SPACE = "pages"
PAGE_ENTRIES = 256
_MOST_CACHED = 4
_BYTES_PER_ENTRY = 350


class MissingPageError(Exception):
    """A page is damaged, or a later checkpoint has replaced it. Ask the session for its checkpoint again."""


class Entry(Struct, array_like=True, gc=False):
    """What listing and expiry need of a conversation's record."""

    exists: ClassVar[bool] = True

    updated: datetime
    id: str
    messages: int
    turns: int
    written: datetime
    oldest: datetime | None
    retention: Retention | None

    @classmethod
    def of(cls, id: str, record: ConversationRecord) -> Self:
        return cls(
            record.updated, id, record.messages, record.turns, record.written, record.oldest, record.retention
        )

    @property
    def rank(self) -> Rank:
        return self.updated, self.id


class _StoredPage(Struct, array_like=True):
    """The ids stand apart, so that finding the page of one decodes little."""

    ids: list[str]
    entries: Raw


class _PageCache:
    """A session cache of the pages that were read last."""

    def __init__(self) -> None:
        self.pages: dict[str, list[Entry]] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_ENTRY * PAGE_ENTRIES * len(self.pages)


def entries_of(session: UserSession, page: Page) -> list[Entry]:
    """One page's entries, in order. Those of active conversations may be out of date."""
    cached = session.slot(_PageCache).pages
    if page.key not in cached:
        [found] = session.read(scans=[Scan(SPACE, page.key, page.key)]).documents
        if not found:
            checkpoint = session.checkpoint()
            if checkpoint and page in checkpoint.pages:
                session.activate_all()
            raise MissingPageError
        if len(cached) >= _MOST_CACHED:
            cached.clear()
        cached[page.key] = _entries_in(_decoded(found[0].value))
    return cached[page.key]


def entries_before(session: UserSession, pages: Sequence[Page], end: Rank | None) -> Iterator[Entry]:
    """Newest first. Each page is read when it is reached."""
    count = len(pages) if end is None else bisect_left(pages, end, key=lambda page: page.first)
    for page in reversed(pages[:count]):
        for entry in reversed(entries_of(session, page)):
            if end is None or entry.rank < end:
                yield entry


def rewrite(
    transaction: Transaction, pages: Sequence[Page], changes: Mapping[str, Entry | None]
) -> tuple[Page, ...]:
    """Store anew the pages that lose or gain an entry, and return all. None takes a conversation out."""
    [documents] = transaction.session.read(scans=[Scan(SPACE)]).documents
    stored = {key: _decoded(value) for key, value, _ in documents}
    if any(page.key not in stored for page in pages):
        raise MissingPageError
    firsts = [page.first for page in pages]
    arriving: dict[int, list[Entry]] = defaultdict(list)  # by the number of the page
    for entry in changes.values():
        if entry:
            arriving[max(bisect_right(firsts, entry.rank) - 1, 0)].append(entry)
    if not pages:
        return tuple(_store(transaction, arriving[0]))

    rewritten = []
    for number, page in enumerate(pages):
        if number not in arriving and changes.keys().isdisjoint(stored[page.key].ids):
            rewritten.append(page)
            continue
        old = _entries_in(stored[page.key])
        new = [entry for entry in old if entry.id not in changes] + arriving[number]
        new.sort(key=lambda entry: entry.rank)
        if new == old:
            rewritten.append(page)
        else:
            transaction.documents[SPACE, page.key] = None
            rewritten += _store(transaction, new)
    return tuple(rewritten)


def _store(transaction: Transaction, entries: list[Entry]) -> Iterator[Page]:
    """In as many pages as they fill. The last one takes the remainder, so that no page is tiny."""
    entries.sort(key=lambda entry: entry.rank)
    start = 0
    while start < len(entries):
        is_last = len(entries) - start < 2 * PAGE_ENTRIES
        part = entries[start:] if is_last else entries[start : start + PAGE_ENTRIES]
        key = os.urandom(8).hex()
        stored = _StoredPage([entry.id for entry in part], Raw(msgspec.msgpack.encode(part)))
        transaction.documents[SPACE, key] = msgspec.msgpack.encode(stored)
        yield Page(key, part[0].rank, _soonest(part))
        start += len(part)


def _soonest(entries: list[Entry]) -> list[ConversationRecord]:
    by_retention: dict[Retention | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_retention[entry.retention].append(entry)
    return [
        ConversationRecord(
            exists=True,
            retention=retention,
            turns=max(entry.turns for entry in group),
            written=min(entry.written for entry in group),
            oldest=min((entry.oldest for entry in group if entry.oldest), default=None),
        )
        for retention, group in by_retention.items()
    ]


def _decoded(value: bytes) -> _StoredPage:
    return msgspec.msgpack.decode(value, type=_StoredPage)


def _entries_in(page: _StoredPage) -> list[Entry]:
    return msgspec.msgpack.decode(page.entries, type=list[Entry])
