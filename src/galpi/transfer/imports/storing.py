"""Storing one imported conversation: choose the messages that are new, then write them."""

from collections import Counter
from datetime import UTC, datetime

from msgspec import Struct, field
from msgspec.structs import replace

from galpi.engine import Engine
from galpi.messages.message import Message
from galpi.privacy.retention import Retention
from galpi.session import rewriting
from galpi.session.appending import append, written_record
from galpi.session.expiry import retention_of
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction
from galpi.transfer.imports import restoring
from galpi.transfer.imports.preparing import PreparedConversation
from galpi.transfer.imports.target import (
    LastImport,
    Opening,
    Target,
    set_alias,
    set_last_import,
    source_message_id,
)

DELETED = "messages that were deleted here, and stay deleted"
ERASED = "messages of a conversation that was erased here, and stays erased unless it gets a prefix"
PAST = "messages that have expired or been replaced here, or belong before those stored"
EXPIRED = "messages that the store's retention does not keep"
SUPERSEDED = "stored messages that were removed, since the file has another branch active"


class MessageSelection(Struct):
    """Which incoming messages are new, and why the others stay out."""

    new: list[Message] = field(default_factory=list)
    known: int = 0  # how many are stored already
    skipped: Counter[str] = field(default_factory=Counter)  # how many stay out, by reason


def _select_messages(
    target: Target, incoming: PreparedConversation, retention: Retention
) -> MessageSelection:
    """Sort the incoming messages into new, already stored, and skipped."""
    selection = MessageSelection()
    erased = target.record.erased
    start = _first_unseen_index(target, incoming)
    for number, message in enumerate(incoming.messages):
        if target.copy_of(message):
            selection.known += 1
        elif target.was_deleted(message):
            selection.skipped[DELETED] += 1
        elif erased and (message.at is None or message.at <= erased):
            selection.skipped[ERASED] += 1
        elif number < start:
            selection.skipped[PAST] += 1
        else:
            selection.new.append(message)
    kept = _retained(selection.new, retention)
    selection.skipped[EXPIRED] += len(selection.new) - len(kept)
    selection.new = kept
    return selection


def _first_unseen_index(target: Target, incoming: PreparedConversation) -> int:
    """The index just after the last incoming message that the store has seen.

    Messages can only be appended, so nothing before that index can be added.
    """
    if target.record.next == 1:
        return 0
    last = target.last_import
    source = incoming.source
    messages = incoming.messages
    if last and last.exported_at and source.exported_at and source.exported_at < last.exported_at:
        return len(messages)  # what only the older export has was undone or replaced since
    # A file that lacks the last import's last message is older than that import, or starts later.
    by_time = last and source_message_id(last.id) not in source.abandoned and target.imported_beyond(messages)

    def was_seen(message: Message) -> bool:
        if target.copy_of(message) or target.was_deleted(message):
            return True
        if last is None:
            return 0 < message.position < target.record.next  # it was exported from here
        if by_time:
            return not (message.at and last.at and message.at > last.at)
        return last.ended_with(message)

    for index in reversed(range(len(messages))):
        if was_seen(messages[index]):
            return index + 1
    return 0


def _retained(messages: list[Message], retention: Retention) -> list[Message]:
    """The messages that the retention keeps. Whole turns go; system messages stay while any turn does."""
    if not (retention.max_age or retention.max_turns):
        return messages
    now = datetime.now(UTC)
    kept = []
    keep_turn = None
    turns_left = sum(message.opens_turn for message in messages)
    for message in messages:
        if message.role != "system" and (message.opens_turn or keep_turn is None):
            too_old = retention.max_age and message.at and now - message.at >= retention.max_age
            keep_turn = not too_old and turns_left <= (retention.max_turns or turns_left)
            if message.opens_turn:
                turns_left -= 1
        if keep_turn or message.role == "system":
            kept.append(message)
    return kept if any(message.role != "system" for message in kept) else []


class ImportOutcome(Struct):
    """What importing one conversation did, for the report."""

    place: str
    id: str
    selection: MessageSelection
    existed: bool
    exists: bool
    facts: int = 0


def store(
    engine: Engine, transaction: Transaction, incoming: PreparedConversation, target: Target, prefix: str
) -> ImportOutcome:
    """Add the conversation's new messages to the transaction, with a note of where this import ended."""
    exported = incoming.source.exported
    existed = target.record.exists
    transaction.get(ConversationRecord, target.id)  # read, so that the commit checks it is unchanged
    retention = exported.retention if exported and not existed else None
    if retention is None:
        retention = retention_of(transaction.session, target.id)
    selection = _select_messages(target, incoming, retention)
    outcome = ImportOutcome(
        place=incoming.place,
        id=target.id,
        selection=selection,
        existed=existed,
        exists=existed or bool(selection.new),
    )
    unused = target.record.next == 1 and not target.record.erased
    new_and_empty = not (incoming.messages or existed)
    if exported and unused and (selection.new or new_and_empty):
        _set_title_and_metadata(transaction, target, incoming)
        outcome.exists = True
        outcome.facts = restoring.conversation(
            engine, transaction, target.id, incoming, selection.new, prefix
        )
    elif selection.new:
        _set_title_and_metadata(transaction, target, incoming)
        _extend(transaction, target, incoming, selection)
    if selection.new:
        has_its_id = target.id == prefix + incoming.source.id
        set_last_import(transaction, target.id, _last_import_of(incoming, has_its_id=has_its_id))
    if target.new_alias and (selection.new or existed):
        set_alias(transaction, target.new_alias, target.id)
    if incoming.source.isolated and outcome.exists and not target.record.isolated:
        transaction.conversation(target.id).isolated = True
    return outcome


def _last_import_of(incoming: PreparedConversation, *, has_its_id: bool) -> LastImport:
    last = incoming.messages[-1]
    source = incoming.source
    opening = Opening() if has_its_id or source.needs_speaker else Opening.of(incoming)
    return LastImport(last.source_id or last.id, last.at, opening, source.exported_at)


def _extend(
    transaction: Transaction, target: Target, incoming: PreparedConversation, selection: MessageSelection
) -> None:
    """Append the new messages, first removing a stored branch that the file has since abandoned."""
    superseded = target.stored_from(incoming.source.abandoned)
    if superseded and not _was_built_on(target, superseded, incoming):
        rewriting.remove(transaction, target.id, superseded)
        selection.skipped[SUPERSEDED] += len(superseded)
    stored = append(
        transaction, target.id, [m if m.source_id else replace(m, source_id=m.id) for m in selection.new]
    )
    if incoming.source.exported:
        restoring.pins_and_muted(transaction, target.id, incoming.source.exported, selection.new, stored)


def _was_built_on(target: Target, branch: list[Message], incoming: PreparedConversation) -> bool:
    """Whether the branch was pinned, edited or continued here, so that removing it would undo work."""
    first = min(m.position for m in branch)
    in_file = {m.source_id for m in (*branch, *incoming.messages)}
    continued = any(m.position > first and m.source_id not in in_file for m in target.stored.values())
    return continued or any(m.edited_at or m.position in target.record.pins for m in branch)


def _set_title_and_metadata(transaction: Transaction, target: Target, incoming: PreparedConversation) -> None:
    """Fill in those that are not set. An erased conversation gets none: they may repeat erased text."""
    source = incoming.source
    record = written_record(
        transaction, target.id, source.created or next((m.at for m in incoming.messages), None)
    )
    if not target.record.erased:
        record.title = record.title or source.title
        record.metadata = record.metadata or source.metadata
