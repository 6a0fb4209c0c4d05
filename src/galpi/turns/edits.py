"""The transactions behind a conversation's `add`, `update`, `edit`, `pin`, `delete` and `undo`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from galpi.engine import Engine
from galpi.errors import ConflictError, InputError
from galpi.messages import limits
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message, Text, content_of
from galpi.privacy.retention import Retention
from galpi.session import repairing, rewriting
from galpi.session.appending import append, note_request, written_record
from galpi.session.lookup import (
    left_in_forks,
    messages_by_id,
    past_request,
    request_scan,
    with_tombstones,
    with_units,
)
from galpi.session.records import Committed, ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Document
from galpi.turns import branches
from galpi.turns.matching import matches_stored
from galpi.turns.running import note_running_secrets

DELETED_PER_COMMIT = 5_000  # MongoDB stalls on a transaction of some tens of thousands of documents


def add(
    engine: Engine, transaction: Transaction, conversation: str, messages: list[Message], at: datetime | None
) -> list[Message]:
    """Mask and append messages. One that was deleted under the same id is not stored again."""
    session = transaction.session
    session.log.ensure_cached(conversation)
    transaction.get(ConversationRecord, conversation)
    ids = {id for message in messages for id in (message.id, message.source_id) if id}
    if deleted := with_tombstones(session, conversation, ids):
        messages = [m for m in messages if m.id not in deleted and m.source_id not in deleted]
    previous = next(session.log.newest_first(conversation), None) if engine.masking.mask else None
    return append(transaction, conversation, _masked(engine, session, messages, previous), at)


def _masked(
    engine: Engine, session: UserSession, messages: list[Message], previous: Message | None = None
) -> list[Message]:
    note_running_secrets(engine, session)
    return engine.masking.messages(messages, previous, user=session.user)


def add_once(
    engine: Engine,
    transaction: Transaction,
    conversation: str,
    messages: list[Message],
    at: datetime | None,
    request_id: str | None,
) -> list[Message]:
    """Like `add`, but a retry under the same request id returns what the first call stored."""
    if request_id is None:
        return add(engine, transaction, conversation, messages, at)
    key = "add/" + limits.checked_id(request_id, "request_id")
    recorded = _request_record(transaction, conversation, key)
    if not recorded:
        stored = add(engine, transaction, conversation, messages, at)
        _record_request(transaction, conversation, key, stored)
        return stored
    earlier = past_request(transaction.session, conversation, request_id, recorded)
    if not (earlier and matches_stored(earlier.messages, messages)):
        raise ConflictError(f"The request_id {request_id!r} was used for other messages. Use a new one.")
    return earlier.messages


def plan_update(
    engine: Engine,
    conversation: str,
    title: str | None,
    metadata: Mapping[str, Any] | None,
    retention: Retention | None,
) -> Callable[[Transaction], None]:
    """Check a conversation's new settings, and return the plan that stores those that are given."""
    if title is not None:
        title = limits.checked_text(title, "The title")
        if len(title) > limits.MAX_TITLE_CHARACTERS:
            raise InputError(
                f"The title has {len(title):,} characters; the limit is {limits.MAX_TITLE_CHARACTERS:,}."
            )
    if not isinstance(retention, Retention | None):
        raise InputError("retention must be a Retention, such as Retention(ttl=timedelta(days=30)).")
    checked_metadata = None if metadata is None else limits.checked_metadata(metadata)

    def plan(transaction: Transaction) -> None:
        given = Message("user", title or "", metadata=checked_metadata or {})
        [masked] = _masked(engine, transaction.session, [given])  # as one, since either may repeat the other
        record = written_record(transaction, conversation)
        if title is not None:
            transaction.purge |= bool(record.title)
            record.title = masked.text
        if checked_metadata is not None:
            transaction.purge |= bool(record.metadata)
            record.metadata = masked.metadata
        if retention is not None:
            record.retention = retention

    return plan


def edit(
    engine: Engine,
    transaction: Transaction,
    conversation: str,
    id: str,
    text: str | None,
    metadata: Mapping[str, Any] | None,
) -> Message:
    """Replace a message's text or metadata, and return it as stored."""
    [old] = messages_by_id(transaction.session, conversation, [id])
    new = old if metadata is None else replace(old, metadata=limits.checked_metadata(metadata))
    if text is not None:
        new = _with_text(new, limits.checked_text(text, "The text"))
    before = transaction.session.log.stream(conversation, last=old.position - 1, backward=True)
    [new] = _masked(engine, transaction.session, [new], next(before, None))
    written_record(transaction, conversation)
    if new.content != old.content:
        return rewriting.edit(transaction, conversation, old, replace(new, edited_at=datetime.now(UTC)))
    rewriting.restate(transaction, conversation, new)
    transaction.purge = bool(old.metadata)
    return new


def pin(transaction: Transaction, conversation: str, id: str, pinned: bool) -> None:
    [message] = messages_by_id(transaction.session, conversation, [id])
    record = written_record(transaction, conversation)
    pins = set(record.pins)
    if pinned:
        pins.add(message.position)
    else:
        pins.discard(message.position)
    record.pins = tuple(sorted(pins))


def deletion_batches(session: UserSession, conversation: str, ids: list[str]) -> list[list[str]]:
    """The ids for each commit. If one is unknown, it raises before any is deleted."""
    if len(ids) > DELETED_PER_COMMIT:
        session.refresh()
        damaged = repairing.damaged_among(session, conversation, ids)
        _find_for_deletion(session, conversation, [id for id in ids if id not in damaged])
    return [ids[start : start + DELETED_PER_COMMIT] for start in range(0, len(ids), DELETED_PER_COMMIT)]


def delete(transaction: Transaction, conversation: str, ids: Sequence[str]) -> int:
    """Delete messages here and in forks, each with the rest of its tool calls. Returns how many."""
    session = transaction.session
    transaction.get(ConversationRecord, conversation)
    damaged = repairing.damaged_among(session, conversation, ids)
    found, by_fork = _find_for_deletion(session, conversation, [id for id in ids if id not in damaged])
    messages = with_units(session, conversation, found)
    copies = {copy.id: copy for fork, held in by_fork.items() for copy in with_units(session, fork, held)}
    rewriting.delete(transaction, conversation, messages, copies.values())
    branches.delete_earlier_copies(transaction, conversation, messages)
    repairing.delete_damaged(transaction, conversation, set(ids), damaged)
    only_in_forks = {copy.id for held in by_fork.values() for copy in held}
    return len(messages) + len(only_in_forks) + len(damaged)


def undo(transaction: Transaction, conversation: str, request_id: str | None) -> list[Message]:
    """Remove the last turn and return it. A retry under the same request id returns nothing."""
    key = None if request_id is None else "undo/" + limits.checked_id(request_id, "request_id")
    if key and _request_record(transaction, conversation, key):
        return []
    transaction.get(ConversationRecord, conversation)
    turn = transaction.session.log.last_turn(conversation)
    rewriting.remove(transaction, conversation, turn)
    for message in turn:
        if message.source_id:
            rewriting.add_tombstone(transaction, conversation, message.source_id, message.position)
    if key:
        _record_request(transaction, conversation, key, turn)
    return turn


def _with_text(message: Message, text: str) -> Message:
    """Reasoning and citations go with the old text, since they may repeat it."""
    limits.check_size(len(text.encode()))
    others = [part for part in message.parts if not isinstance(part, Text | Block)]
    content = content_of([Text(text), *others] if text else others)
    return replace(with_content(message, content), extra={})


def _find_for_deletion(
    session: UserSession, conversation: str, ids: Sequence[str]
) -> tuple[list[Message], dict[str, list[Message]]]:
    """The messages, and by fork those that only forks still hold, as after an undo or an erasure."""
    deleted = with_tombstones(session, conversation, set(ids))  # deleting twice is no error
    by_fork = left_in_forks(session, conversation, set(ids))
    only_in_forks = {id for held in by_fork.values() for copy in held for id in (copy.id, copy.source_id)}
    here = [id for id in ids if id not in deleted and id not in only_in_forks]
    return messages_by_id(session, conversation, here), by_fork


def _request_record(transaction: Transaction, conversation: str, key: str) -> list[Document]:
    """What is recorded of a request: one document, or none if it is new."""
    transaction.get(ConversationRecord, conversation)  # so that of two at once, the later is planned again
    return transaction.session.read(scans=[request_scan(conversation, key)]).documents[0]


def _record_request(transaction: Transaction, conversation: str, key: str, messages: list[Message]) -> None:
    if messages:
        committed = Committed(messages[0].position, messages[-1].position, done=True)
        note_request(transaction, conversation, key, committed)
