"""One conversation's part of a commit."""

from msgspec import Struct
from msgspec.structs import replace

from galpi.engine import Engine
from galpi.messages.message import Message
from galpi.session import rewriting
from galpi.session.appending import append, written_record
from galpi.session.expiry import retention_of
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction
from galpi.transfer.imports import restoring
from galpi.transfer.imports.held import Held, Mark, set_alias, set_mark
from galpi.transfer.imports.openings import Opening
from galpi.transfer.imports.preparing import Prepared
from galpi.transfer.imports.sifting import NewMessages, new_messages

SUPERSEDED = "stored messages that were removed, since the file has another branch active"


class Outcome(Struct):
    place: str
    id: str
    sifted: NewMessages
    existed: bool
    exists: bool
    facts: int = 0


def store(engine: Engine, transaction: Transaction, entry: Prepared, held: Held, prefix: str) -> Outcome:
    exported = entry.source.exported
    transaction.get(ConversationRecord, held.id)
    own_rule = exported.retention if exported and not held.record.exists else None
    sifted = new_messages(
        held, entry, retention_of(transaction.session, held.id) if own_rule is None else own_rule
    )
    outcome = Outcome(
        entry.place, held.id, sifted, held.record.exists, held.record.exists or bool(sifted.new)
    )
    unused = held.record.next == 1 and not held.record.erased
    if exported and unused and (sifted.new or not (entry.messages or held.record.exists)):
        _describe(transaction, held, entry)
        outcome.exists = True
        outcome.facts = restoring.conversation(engine, transaction, held.id, entry, sifted.new, prefix)
    elif sifted.new:
        _describe(transaction, held, entry)
        _extend(transaction, held, entry, sifted)
    if sifted.new:
        set_mark(transaction, held.id, _mark(entry, has_its_id=held.id == prefix + entry.source.id))
    if held.new_alias:
        set_alias(transaction, held.new_alias, held.id)
    if entry.source.isolated and outcome.exists and not held.record.isolated:
        transaction.conversation(held.id).isolated = True
    return outcome


def _mark(entry: Prepared, *, has_its_id: bool) -> Mark:
    last, source = entry.messages[-1], entry.source
    opening = Opening() if has_its_id or source.needs_speaker else Opening.of(entry)
    return Mark(last.source_id or last.id, last.at, opening, source.exported_at)


def _extend(transaction: Transaction, held: Held, entry: Prepared, sifted: NewMessages) -> None:
    superseded = held.among(entry.source.abandoned)
    if superseded and not _was_built_on(held, superseded, entry):
        rewriting.remove(transaction, held.id, superseded)
        sifted.skipped[SUPERSEDED] += len(superseded)
    stored = append(
        transaction, held.id, [m if m.source_id else replace(m, source_id=m.id) for m in sifted.new]
    )
    if entry.source.exported:
        restoring.marks(transaction, held.id, entry.source.exported, sifted.new, stored)


def _was_built_on(held: Held, branch: list[Message], entry: Prepared) -> bool:
    """Whether it was pinned, edited or continued here. Removing it would then undo the user's own work."""
    first, in_file = min(m.position for m in branch), {m.source_id for m in (*branch, *entry.messages)}
    continued = any(m.position > first and m.source_id not in in_file for m in held.stored.values())
    return continued or any(m.edited_at or m.position in held.record.pins for m in branch)


def _describe(transaction: Transaction, held: Held, entry: Prepared) -> None:
    """What was set here stands. A title may repeat what was erased, so then it stays out too."""
    source = entry.source
    record = written_record(
        transaction, held.id, source.created or next((m.at for m in entry.messages), None)
    )
    if not held.record.erased:
        record.title, record.metadata = record.title or source.title, record.metadata or source.metadata
