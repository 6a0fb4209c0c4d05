"""The plans behind a conversation's `add`, `update`, `edit`, `pin`, `delete` and `undo`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.ledger import rewriting
from galpi.ledger.appending import append, written_head
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.lookup import buried, left_in_forks, messages_by_id, with_units
from galpi.ledger.records import Head
from galpi.messages import limits
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message, Text, content_of
from galpi.privacy.retention import Retention
from galpi.runtime.engine import Engine

DELETED_PER_COMMIT = 5_000  # MongoDB stalls on a transaction of some tens of thousands of documents


def add(
    engine: Engine, change: Change, conversation: str, messages: list[Message], at: datetime | None
) -> list[Message]:
    ledger = change.ledger
    change.get(Head, conversation)
    if deleted := buried(ledger, conversation, {id for m in messages for id in (m.id, m.source_id) if id}):
        messages = [m for m in messages if m.id not in deleted and m.source_id not in deleted]
    previous = next(ledger.log.newest_first(conversation), None) if engine.mask else None
    return append(change, conversation, engine.masked_for(ledger.user, messages, previous), at)


def updating(
    engine: Engine,
    conversation: str,
    title: str | None,
    metadata: Mapping[str, Any] | None,
    retention: Retention | None,
) -> Callable[[Change], None]:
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

    def plan(change: Change) -> None:
        head = written_head(change, conversation)
        change.purge = bool((head.title and title is not None) or (head.metadata and checked is not None))
        head.title = head.title if title is None else engine.masked_text(title)
        head.metadata = head.metadata if checked is None else checked
        head.retention = head.retention if retention is None else retention

    return plan


def edit(
    engine: Engine,
    change: Change,
    conversation: str,
    id: str,
    text: str | None,
    metadata: Mapping[str, Any] | None,
) -> Message:
    [old] = messages_by_id(change.ledger, conversation, [id])
    new = old if metadata is None else replace(old, metadata=limits.checked_metadata(metadata))
    if text is not None:
        limits.check_size(len((text := limits.checked_text(text, "The text")).encode()))
        # Reasoning and citations are about the old text, and may repeat it.
        others = [part for part in old.parts if not isinstance(part, Text | Block)]
        new = replace(with_content(new, content_of([Text(text), *others] if text else [*others])), extra={})
    before = change.ledger.log.stream(conversation, last=old.position - 1, backward=True)
    [new] = engine.masked([new], next(before, None))
    written_head(change, conversation)
    if new.content != old.content:
        return rewriting.edit(change, conversation, old, replace(new, edited_at=datetime.now(UTC)))
    rewriting.restate(change, conversation, new)
    change.purge = bool(old.metadata)
    return new


def pin(change: Change, conversation: str, id: str, pinned: bool) -> None:
    [message] = messages_by_id(change.ledger, conversation, [id])
    head, position = written_head(change, conversation), {message.position}
    head.pins = tuple(sorted(position.union(head.pins) if pinned else set(head.pins) - position))


def deletion_batches(ledger: Ledger, conversation: str, ids: list[str]) -> list[list[str]]:
    """The ids for each commit. If one is unknown, it raises before any is deleted."""
    if len(ids) > DELETED_PER_COMMIT:
        ledger.refresh()
        _to_delete(ledger, conversation, ids)
    return [ids[at : at + DELETED_PER_COMMIT] for at in range(0, len(ids), DELETED_PER_COMMIT)]


def delete(change: Change, conversation: str, ids: Sequence[str]) -> int:
    ledger = change.ledger
    change.get(Head, conversation)
    found, left = _to_delete(ledger, conversation, ids)
    messages = with_units(ledger, conversation, found)
    copies = [copy for fork, held in left.items() for copy in with_units(ledger, fork, held)]
    rewriting.delete(change, conversation, messages, {copy.id: copy for copy in copies}.values())
    return len(messages) + len({copy.id for held in left.values() for copy in held})


def _to_delete(
    ledger: Ledger, conversation: str, ids: Sequence[str]
) -> tuple[list[Message], dict[str, list[Message]]]:
    """The messages, and by fork those that only forks still hold."""
    deleted = buried(ledger, conversation, set(ids))  # deleting twice is no error
    left = left_in_forks(ledger, conversation, set(ids))  # after an undo, a replacement or an erasure
    gone = {id for held in left.values() for copy in held for id in (copy.id, copy.source_id)}
    return messages_by_id(
        ledger, conversation, [id for id in ids if id not in deleted and id not in gone]
    ), left


def undo(change: Change, conversation: str) -> list[Message]:
    change.get(Head, conversation)
    turn = change.ledger.log.last_turn(conversation)
    rewriting.remove(change, conversation, turn)
    for message in turn:
        if message.source_id:
            rewriting.bury(change, conversation, message.source_id, message.position)
    return turn
