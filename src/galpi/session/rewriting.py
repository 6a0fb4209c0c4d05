"""Editing and deleting stored messages. Every removal of content, expiry too, goes through here."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

import msgspec

from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.session import attempts, erasures, records
from galpi.session.appending import note_opening, note_request, write_message
from galpi.session.lookup import BRANCH_MARK, branches_of, forks_of
from galpi.session.records import ConversationRecord
from galpi.session.session import Cause, Removal, Transaction

REMEMBERED_REWRITES = 256  # a process that is further behind reads the conversation again


def restate(transaction: Transaction, conversation: str, message: Message) -> None:
    """Store a message again with the same content, but other flags or metadata."""
    note_rewrite(transaction, conversation, ())
    write_message(transaction, conversation, message)


def edit(transaction: Transaction, conversation: str, old: Message, new: Message) -> Message:
    """Store `new` in the place of `old`. Returns it as it will be stored."""
    new = counted(new, transaction.session.tokenizer)
    record = note_rewrite(transaction, conversation, [old.position])
    _remove_media(transaction, conversation, old.position)
    write_message(transaction, conversation, new)
    if new.role != "system":
        record.tokens += new.tokens - old.tokens
        if new.opens_turn != old.opens_turn:
            record.turns += 1 if new.opens_turn else -1
    _unmute(record, {new.position})  # what was forgotten is the old text
    if record.opening_at == new.position:
        note_opening(record, new)
    transaction.announce(Removal(conversation, "edited", frozenset([old.position])))
    return new


def remove(
    transaction: Transaction, conversation: str, messages: Sequence[Message], cause: Cause = "deleted"
) -> None:
    """Remove messages and their traces from this conversation alone, leaving no tombstones."""
    gone = frozenset(message.position for message in messages)
    if not gone:
        return
    record = note_rewrite(transaction, conversation, gone)
    for message in messages:
        transaction.entries[records.messages_log(conversation), message.position] = None
        transaction.entries[records.traces_log(conversation), message.position] = None
        _remove_media(transaction, conversation, message.position)
        if cause == "deleted" and message.role in ("user", "tool"):  # its id may be a generated request_id
            answered = records.Committed(message.position, message.position, done=True)
            note_request(transaction, conversation, message.id, answered)
        if message.role != "system":
            record.messages -= 1
            record.tokens = max(0, record.tokens - message.tokens)
        if message.opens_turn:
            record.turns -= 1
    _drop_references(transaction, conversation, gone)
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


def erase(transaction: Transaction, conversation: str, cause: Cause = "erased") -> None:
    """Remove a whole conversation. An empty record stays, so that no position is used twice."""
    attempts.drop(transaction, conversation)
    if cause == "erased":
        erasures.drop_import_notes(transaction, {conversation})
    old = transaction.conversation(conversation)
    if cause == "erased" or old.moved.runs:
        for branch in branches_of(transaction.session, conversation):
            transaction.conversation(branch).ancestors = ()
            erase(transaction, branch, cause)
    is_branch = BRANCH_MARK in conversation and bool(old.ancestors)
    if is_branch:  # its origin stays, and a client may send these messages there again
        for message in transaction.session.log.without_media.stream(conversation):
            add_tombstone(transaction, conversation, message.id, message.position)
    erased = datetime.now(UTC) if cause == "erased" else old.erased
    record = ConversationRecord(
        next=old.next,
        start=old.next,
        floor=old.next,
        rewrites=old.rewrites + 1,
        erased=erased,
        tombstones=old.tombstones,
        ancestors=old.ancestors if is_branch else (),
    )
    record.retention = old.retention if cause == "expired" else None  # its facts may outlive it
    transaction.put(conversation, record)
    transaction.drop_logs += [
        log(conversation)
        for log in (records.messages_log, records.media_log, records.traces_log, records.rewrites_log)
    ]
    transaction.drop_spaces.append(records.requests_space(conversation))
    transaction.announce(Removal(conversation, cause))


def choose_opening(record: ConversationRecord, messages: Iterable[Message]) -> None:
    """Name the conversation after the first of these questions that is not muted."""
    record.opening = ""
    record.opening_at = 0
    for message in messages:
        if message.opens_turn and message.text and message.position not in record.muted:
            note_opening(record, message)
            return


def note_rewrite(
    transaction: Transaction, conversation: str, positions: Collection[int]
) -> ConversationRecord:
    """Count a rewrite and log whose content it changed, for caches and derived data to notice."""
    record = transaction.conversation(conversation)
    log = records.rewrites_log(conversation)
    attempts.drop(transaction, conversation)
    record.rewrites += 1
    transaction.entries[log, record.rewrites] = msgspec.json.encode(sorted(positions))
    if record.rewrites > REMEMBERED_REWRITES:
        transaction.entries[log, record.rewrites - REMEMBERED_REWRITES] = None
    return record


def _remove_media(transaction: Transaction, conversation: str, position: int) -> None:
    if transaction.conversation(conversation).media:
        transaction.entries[records.media_log(conversation), position] = None


def _drop_references(transaction: Transaction, conversation: str, gone: frozenset[int]) -> None:
    """Take removed positions out of the conversation's record, finding successors where it needs them."""
    record = transaction.conversation(conversation)
    if record.system and gone.issuperset(record.system):
        record.system = _system_before(transaction, conversation, record.system[0], gone)
    record.system = tuple(position for position in record.system if position not in gone)
    record.pins = tuple(position for position in record.pins if position not in gone)
    _unmute(record, gone)
    if record.opening_at in gone:
        stored = transaction.session.log.without_media.stream(conversation)
        choose_opening(record, (message for message in stored if message.position not in gone))


def _unmute(record: ConversationRecord, positions: Collection[int]) -> None:
    if any(position in record.muted for position in positions):
        record.muted = record.muted.without(positions)
        record.hidden = {id: hidden.without(positions) for id, hidden in record.hidden.items()}


def _system_before(
    transaction: Transaction, conversation: str, end: int, gone: frozenset[int]
) -> tuple[int, ...]:
    """The positions of the latest run of system messages that stays."""
    earlier = transaction.session.log.without_media.stream(conversation, last=end - 1, backward=True)
    staying = (message for message in earlier if message.position not in gone)
    for is_system, run in groupby(staying, lambda message: message.role == "system"):
        if is_system:
            return tuple(sorted(message.position for message in run))
    return ()


def _with_forks(
    transaction: Transaction, conversation: str, messages: Sequence[Message]
) -> Iterator[tuple[str, Sequence[Message]]]:
    """The conversation with the messages, then each of its forks with its copies of them."""
    yield conversation, messages
    session = transaction.session
    ids = {message.id for message in messages}
    for fork in forks_of(session, conversation):
        copies = session.log.without_media.pick((fork, message.position) for message in messages).values()
        yield fork, [copy for copy in copies if copy.id in ids]
