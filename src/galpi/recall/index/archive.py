"""Sealed segments in the store, so that a fresh process need not read a long history again."""

from functools import partial

import msgspec

from galpi.recall.index import encoding
from galpi.recall.index import segment as segments
from galpi.recall.index.backlog import Batch, next_batch, settled
from galpi.recall.index.catalog import CATALOG, SPACE, Catalog, Entry, read_catalog, read_value
from galpi.recall.index.segment import Segment
from galpi.session.record_cache import decoded
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Scan

_BATCH_CHARACTERS = 1_400_000


def load(session: UserSession) -> tuple[Catalog, list[Segment]]:
    """All that is sealed, as of the moment that the session's records then show."""
    values = {key: value for key, value, _ in session.read(scans=[Scan(SPACE)]).documents[0]}
    catalog = decoded(values[CATALOG], Catalog) if values else Catalog()
    return catalog, [encoding.decoded(values.pop(str(number), b"")) for number in catalog.segments]


def seal(session: UserSession) -> None:
    """Seal the messages that no segment has yet, a batch at a time."""
    with session:
        conversations = list(session.table(ConversationRecord))
    while conversations:
        with session:
            batch = next_batch(session, conversations, read_catalog(session).coverage, _BATCH_CHARACTERS)
        made = segments.segments_from(batch.messages)
        with session:
            session.update(partial(_add, batch, made))
        conversations = batch.unfinished


def remove(transaction: Transaction, removal: Removal) -> None:
    """Rewrite the segments that hold any of what is going."""
    conversation, catalog = removal.conversation, read_catalog(transaction.session, transaction.documents)
    coverage = catalog.covered.get(conversation)
    if coverage is None or (removal.positions and min(removal.positions) >= coverage.next):
        return
    positions = None if removal.positions is None else sorted(removal.positions)
    for number, entry in list(catalog.segments.items()):
        span = entry.spans.get(conversation)
        if span and (positions is None or any(span[0] <= position <= span[1] for position in positions)):
            _put(
                transaction,
                catalog,
                number,
                segments.without(_segment(transaction, number), {conversation: positions}),
            )
    catalog.covered[conversation] = coverage.after(removal)
    transaction.documents[SPACE, CATALOG] = msgspec.json.encode(catalog)


def _add(batch: Batch, made: list[Segment], transaction: Transaction) -> None:
    catalog = read_catalog(transaction.session)
    covered, gone = settled(transaction, batch, catalog.coverage)
    if not covered:
        return
    for whole in made:
        new, numbers = segments.without(whole, gone), list(catalog.segments)
        count = segments.due_for_merging([*(entry.size for entry in catalog.segments.values()), new.size])
        if absorbed := numbers[len(numbers) + 1 - count :]:
            new = segments.merged([*(_segment(transaction, number) for number in absorbed), new])
        for number in absorbed:
            _put(transaction, catalog, number, segments.empty())
        _put(transaction, catalog, max(catalog.segments, default=0) + 1, new)
    catalog.covered.update(covered)
    transaction.documents[SPACE, CATALOG] = msgspec.json.encode(catalog)


def _put(transaction: Transaction, catalog: Catalog, number: int, segment: Segment) -> None:
    transaction.documents[SPACE, str(number)] = encoding.encoded(segment) if segment.size else None
    if segment.size:
        catalog.segments[number] = Entry(segment.size, segment.spans())
    else:
        catalog.segments.pop(number, None)


def _segment(transaction: Transaction, number: int) -> Segment:
    value = read_value(transaction.session, str(number), transaction.documents)
    # It is missing only if another process has just merged it away, and then this change cannot commit.
    return encoding.decoded(value) if value else segments.empty()
