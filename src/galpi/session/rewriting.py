"""Editing and deleting stored messages. Every removal of content, expiry too, goes through here."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

import msgspec

from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.session import attempts, erasures, records
from galpi.session.appending import note_opening, note_request
from galpi.session.lookup import forks_of
from galpi.session.positions import Positions
from galpi.session.records import ConversationRecord
from galpi.session.rows import row_of
from galpi.session.session import Cause, Removal, Transaction

REMEMBERED_REWRITES = 256  # a process that is further behind reads the conversation again


def restate(transaction: Transaction, conversation: str, message: Message) -> None:
    """Store a message again with the same content, but other flags or metadata."""
    _note_rewrite(transaction, conversation, ())
    transaction.entries[records.messages_log(conversation), message.position] = row_of(message)


def edit(transaction: Transaction, conversation: str, old: Message, new: Message) -> Message:
    new = counted(new, transaction.session.tokenizer)
    record = _note_rewrite(transaction, conversation, [old.position])
    transaction.entries[records.messages_log(conversation), new.position] = row_of(new)
    if new.role != "system":
        record.tokens += new.tokens - old.tokens
        record.turns += new.opens_turn - old.opens_turn
    if record.opening_at == new.position:
        note_opening(record, new)
    transaction.announce(Removal(conversation, "edited", frozenset([old.position])))
    return new


def remove(
    transaction: Transaction, conversation: str, messages: Sequence[Message], cause: Cause = "deleted"
) -> None:
    gone = frozenset(message.position for message in messages)
    if not gone:
        return
    record = _note_rewrite(transaction, conversation, gone)
    for message in messages:
        transaction.entries[records.messages_log(conversation), message.position] = None
        transaction.entries[records.traces_log(conversation), message.position] = None
        if cause == "deleted" and message.role in ("user", "tool"):  # its id may be a generated request_id
            answered = records.Committed(message.position, message.position, True)
            note_request(transaction, conversation, message.id, answered)
        if message.role != "system":
            record.messages -= 1
            record.turns -= message.opens_turn
            record.tokens = max(0, record.tokens - message.tokens)
    if record.system and gone.issuperset(record.system):
        record.system = _system_before(transaction, conversation, record.system[0], gone)
    record.system, record.pins = (
        tuple(n for n in kept if n not in gone) for kept in (record.system, record.pins)
    )
    if any(position in record.muted for position in gone):
        record.muted = Positions.of(n for n in record.muted if n not in gone)
    if record.opening_at in gone:
        record.opening, record.opening_at = "", 0
        for message in transaction.session.log.stream(conversation):
            if message.opens_turn and message.text and message.position not in gone:
                note_opening(record, message)
                break
    transaction.announce(Removal(conversation, cause, gone))


def add_tombstone(transaction: Transaction, conversation: str, id: str, position: int) -> None:
    """Leave a tombstone, so that a message with this id is not stored again."""
    transaction.conversation(conversation).tombstones = True
    transaction.documents[records.tombstones_space(conversation), id] = b"%d" % position


def delete(
    transaction: Transaction,
    conversation: str,
    messages: Sequence[Message],
    only_in_forks: Collection[Message] = (),
) -> None:
    """Remove messages for good: here, and wherever a fork copied them."""
    for holder, copies in _with_forks(transaction, conversation, [*messages, *only_in_forks]):
        remove(transaction, holder, messages if holder == conversation else copies)
        for message in copies:
            for id in {message.id, message.source_id or message.id}:
                add_tombstone(transaction, holder, id, message.position)


def mute(transaction: Transaction, conversation: str, positions: Collection[int]) -> None:
    """Keep messages stored, but out of recall, summaries and facts: here, and in forks."""
    found = transaction.session.log.pick((conversation, position) for position in positions)
    for holder, copies in _with_forks(transaction, conversation, list(found.values())):
        muted = transaction.conversation(holder).muted
        if new := {message.position for message in copies if message.position not in muted}:
            record = _note_rewrite(transaction, holder, new)
            record.muted = Positions.of([*muted, *new])
            transaction.announce(Removal(holder, "muted", frozenset(new)))


def erase(transaction: Transaction, conversation: str, cause: Cause = "erased") -> None:
    attempts.drop(transaction, conversation)
    erasures.note(transaction, conversation)
    old = transaction.conversation(conversation)
    erased = datetime.now(UTC) if cause == "erased" else old.erased
    record = ConversationRecord(
        next=old.next,
        start=old.next,
        floor=old.next,
        rewrites=old.rewrites + 1,
        erased=erased,
        tombstones=old.tombstones,
    )
    record.retention = old.retention if cause == "expired" else None  # its facts may outlive it
    transaction.put(conversation, record)
    transaction.drop_logs += [
        log(conversation) for log in (records.messages_log, records.traces_log, records.rewrites_log)
    ]
    transaction.drop_spaces.append(records.requests_space(conversation))
    transaction.announce(Removal(conversation, cause))


def _note_rewrite(
    transaction: Transaction, conversation: str, positions: Collection[int]
) -> ConversationRecord:
    record, log = transaction.conversation(conversation), records.rewrites_log(conversation)
    attempts.drop(transaction, conversation)
    record.rewrites += 1
    transaction.entries[log, record.rewrites] = msgspec.json.encode(sorted(positions))
    if record.rewrites > REMEMBERED_REWRITES:
        transaction.entries[log, record.rewrites - REMEMBERED_REWRITES] = None
    return record


def _system_before(
    transaction: Transaction, conversation: str, end: int, gone: frozenset[int]
) -> tuple[int, ...]:
    """The positions of the latest run of system messages that stays."""
    earlier = transaction.session.log.stream(conversation, last=end - 1, backward=True)
    runs = groupby((m for m in earlier if m.position not in gone), lambda m: m.role == "system")
    return next((tuple(sorted(m.position for m in run)) for is_system, run in runs if is_system), ())


def _with_forks(
    transaction: Transaction, conversation: str, messages: Sequence[Message]
) -> Iterator[tuple[str, Sequence[Message]]]:
    yield conversation, messages
    session, ids = transaction.session, {message.id for message in messages}
    for fork in forks_of(session, conversation):
        copies = session.log.pick((fork, message.position) for message in messages).values()
        yield fork, [copy for copy in copies if copy.id in ids]
