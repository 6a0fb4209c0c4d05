"""The plans behind a conversation's `add`, `update`, `edit`, `pin`, `delete` and `undo`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages import limits
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message, Text, content_of
from galpi.privacy.retention import Retention
from galpi.session import rewriting
from galpi.session.appending import append, written_record
from galpi.session.lookup import left_in_forks, messages_by_id, with_tombstones, with_units
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession

DELETED_PER_COMMIT = 5_000  # MongoDB stalls on a transaction of some tens of thousands of documents


def add(
    engine: Engine, transaction: Transaction, conversation: str, messages: list[Message], at: datetime | None
) -> list[Message]:
    session = transaction.session
    transaction.get(ConversationRecord, conversation)
    if deleted := with_tombstones(
        session, conversation, {id for m in messages for id in (m.id, m.source_id) if id}
    ):
        messages = [m for m in messages if m.id not in deleted and m.source_id not in deleted]
    previous = next(session.log.newest_first(conversation), None) if engine.mask else None
    return append(transaction, conversation, engine.masked_for(session.user, messages, previous), at)


def updating(
    engine: Engine,
    conversation: str,
    title: str | None,
    metadata: Mapping[str, Any] | None,
    retention: Retention | None,
) -> Callable[[Transaction], None]:
    if (
        title is not None
        and len(title := limits.checked_text(title, "The title")) > limits.MAX_TITLE_CHARACTERS
    ):
        raise InputError(
            f"The title has {len(title):,} characters; the limit is {limits.MAX_TITLE_CHARACTERS:,}."
        )
    if not isinstance(retention, Retention | None):
        raise InputError("retention must be a Retention, such as Retention(ttl=timedelta(days=30)).")
    checked = None if metadata is None else engine.masked_metadata(limits.checked_metadata(metadata))

    def plan(transaction: Transaction) -> None:
        record = written_record(transaction, conversation)
        transaction.purge = bool(
            (record.title and title is not None) or (record.metadata and checked is not None)
        )
        record.title = record.title if title is None else engine.masked_text(title)
        record.metadata = record.metadata if checked is None else checked
        record.retention = record.retention if retention is None else retention

    return plan


def edit(
    engine: Engine,
    transaction: Transaction,
    conversation: str,
    id: str,
    text: str | None,
    metadata: Mapping[str, Any] | None,
) -> Message:
    [old] = messages_by_id(transaction.session, conversation, [id])
    new = old if metadata is None else replace(old, metadata=limits.checked_metadata(metadata))
    if text is not None:
        limits.check_size(len((text := limits.checked_text(text, "The text")).encode()))
        # Reasoning and citations are about the old text, and may repeat it.
        others = [part for part in old.parts if not isinstance(part, Text | Block)]
        new = replace(with_content(new, content_of([Text(text), *others] if text else [*others])), extra={})
    before = transaction.session.log.stream(conversation, last=old.position - 1, backward=True)
    [new] = engine.masked([new], next(before, None))
    written_record(transaction, conversation)
    if new.content != old.content:
        return rewriting.edit(transaction, conversation, old, replace(new, edited_at=datetime.now(UTC)))
    rewriting.restate(transaction, conversation, new)
    transaction.purge = bool(old.metadata)
    return new


def pin(transaction: Transaction, conversation: str, id: str, pinned: bool) -> None:
    [message] = messages_by_id(transaction.session, conversation, [id])
    record, position = written_record(transaction, conversation), {message.position}
    record.pins = tuple(sorted(position.union(record.pins) if pinned else set(record.pins) - position))


def deletion_batches(session: UserSession, conversation: str, ids: list[str]) -> list[list[str]]:
    """The ids for each commit. If one is unknown, it raises before any is deleted."""
    if len(ids) > DELETED_PER_COMMIT:
        session.refresh()
        _to_delete(session, conversation, ids)
    return [ids[at : at + DELETED_PER_COMMIT] for at in range(0, len(ids), DELETED_PER_COMMIT)]


def delete(transaction: Transaction, conversation: str, ids: Sequence[str]) -> int:
    session = transaction.session
    transaction.get(ConversationRecord, conversation)
    found, left = _to_delete(session, conversation, ids)
    messages = with_units(session, conversation, found)
    copies = [copy for fork, held in left.items() for copy in with_units(session, fork, held)]
    rewriting.delete(transaction, conversation, messages, {copy.id: copy for copy in copies}.values())
    return len(messages) + len({copy.id for held in left.values() for copy in held})


def _to_delete(
    session: UserSession, conversation: str, ids: Sequence[str]
) -> tuple[list[Message], dict[str, list[Message]]]:
    """The messages, and by fork those that only forks still hold."""
    deleted = with_tombstones(session, conversation, set(ids))  # deleting twice is no error
    left = left_in_forks(session, conversation, set(ids))  # after an undo, a replacement or an erasure
    gone = {id for held in left.values() for copy in held for id in (copy.id, copy.source_id)}
    return messages_by_id(
        session, conversation, [id for id in ids if id not in deleted and id not in gone]
    ), left


def undo(transaction: Transaction, conversation: str) -> list[Message]:
    transaction.get(ConversationRecord, conversation)
    turn = transaction.session.log.last_turn(conversation)
    rewriting.remove(transaction, conversation, turn)
    for message in turn:
        if message.source_id:
            rewriting.add_tombstone(transaction, conversation, message.source_id, message.position)
    return turn
