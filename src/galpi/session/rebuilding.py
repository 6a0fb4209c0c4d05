"""What stands in for a record that is damaged or lost. Where it cannot be known, the more private wins."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from datetime import UTC, datetime

from galpi.messages.message import Message
from galpi.privacy.retention import Retention
from galpi.session import records
from galpi.session.appending import count_message
from galpi.session.buckets import Bucket, contents_name
from galpi.session.positions import Positions
from galpi.session.record_cache import decoded_or_none
from galpi.session.records import NEVER, Account, ConversationRecord, Record
from galpi.session.replica import Replica
from galpi.session.rewriting import REMEMBERED_REWRITES, choose_opening
from galpi.session.rows import message_or_none
from galpi.stores.contract import Scan, Slice


def stand_in(replica: Replica, kind: type[Record], id: str) -> Record | None:
    """The record to go on with. None for what is derived, which is then as if it had never been stored."""
    if kind is Account:
        return Account(consent=False)
    if kind is ConversationRecord:
        return _conversation(replica, id)
    if kind is Bucket:
        [entries] = replica.peek([Slice(contents_name(id), limit=1, newest=True)]).entries
        return Bucket(datetime.now(UTC), stamp="rebuilt", next=entries[0][0] + 1 if entries else 0)
    return None


def recounted(record: ConversationRecord, messages: Iterable[Message]) -> ConversationRecord:
    """A copy of the record that counts exactly these messages, and refers to no others."""
    counts = ConversationRecord()
    positions = set()
    for message in messages:
        counts.next = message.position
        counts.offset = message.offset
        count_message(counts, message)
        positions.add(message.position)
    new = copy(record)
    new.next = max(record.next, counts.next)
    new.offset = max(record.offset, counts.offset)
    new.updated = max(record.updated, counts.updated)
    new.messages = counts.messages
    new.turns = counts.turns
    new.tokens = counts.tokens
    new.oldest = counts.oldest
    new.unordered = counts.unordered
    new.system = counts.system
    new.pins = tuple(position for position in record.pins if position in positions)
    return new


def _conversation(replica: Replica, conversation: str) -> ConversationRecord:
    """The record, as far as the conversation's logs tell it."""
    snapshot = replica.peek(
        [Slice(records.messages_log(conversation)), Slice(records.rewrites_log(conversation))],
        [Scan(records.attempts_space(conversation), limit=1)],
    )
    entries, rewrites = snapshot.entries
    messages = [message for _, value in entries if (message := message_or_none(value))]
    rewritten = [decoded_or_none(value, list[int]) for _, value in rewrites]
    used = [position for position, _ in entries]
    used += [position for positions in rewritten for position in positions or ()]
    now = datetime.now(UTC)

    record = recounted(ConversationRecord(next=max(used, default=0) + 1), messages)
    record.exists = bool(entries)
    record.created = record.oldest or NEVER
    record.written = now
    record.rewrites = rewrites[-1][0] if rewrites else 0
    record.muted = _maybe_muted(messages, rewritten)
    record.isolated = record.exists
    if record.exists:
        record.retention = Retention()  # it may have had a rule of its own, and a guess must delete nothing
    record.tombstones = True  # these two only make readers look
    record.media = True
    record.attempts = now if snapshot.documents[0] else None
    choose_opening(record, messages)
    return record


def _maybe_muted(messages: list[Message], rewritten: list[list[int] | None]) -> Positions:
    """A message that was rewritten and is still there was either edited or muted."""
    if len(rewritten) >= REMEMBERED_REWRITES or None in rewritten:
        return Positions.of(message.position for message in messages)
    times = Counter(position for positions in rewritten for position in positions or ())
    times.subtract(message.position for message in messages if message.edited_at)
    return Positions.of(message.position for message in messages if times[message.position] > 0)
