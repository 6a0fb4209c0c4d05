"""What only galpi's own export brings: message ids, pins, traces, tombstones, summaries, facts, consent."""

from collections.abc import Mapping

from msgspec.structs import replace

from galpi.context.trace import encode_trace
from galpi.engine import Engine
from galpi.facts.records import FactRecord
from galpi.facts.rules.statement import plain
from galpi.messages.message import Message
from galpi.session import records
from galpi.session.appending import count_message
from galpi.session.positions import Positions
from galpi.session.records import Account, ConversationRecord
from galpi.session.rewriting import add_tombstone
from galpi.session.rows import row_of
from galpi.session.session import Transaction
from galpi.summaries.records import Summaries, SummaryPart
from galpi.transfer.exports.document import Export, ExportedConversation
from galpi.transfer.imports.preparing import Prepared


def conversation(
    engine: Engine, transaction: Transaction, id: str, entry: Prepared, kept: list[Message], prefix: str
) -> int:
    """Into an unused id, with each message in its old position. Returns the number of facts."""
    exported, record = entry.source.exported, transaction.conversation(id)
    assert exported
    for message in kept:
        record.next = message.position
        message = replace(message, offset=record.offset)
        count_message(record, message)
        transaction.entries[records.messages_log(id), message.position] = row_of(message)
        if trace := exported.traces.get(message.position):
            transaction.entries[records.traces_log(id), message.position] = encode_trace(trace)
    for deleted, position in exported.deleted.items():
        add_tombstone(transaction, id, deleted, position)
    marks(transaction, id, exported, kept, kept)
    record.retention, record.budget, record.updated = exported.retention, exported.budget, exported.updated_at
    record.ancestors = tuple(prefix + ancestor for ancestor in exported.forked_from)
    if len(kept) < len(entry.messages):
        return 0  # what was derived may draw on expired messages, so it is made again
    _derived(engine, transaction, id, exported)
    return _statements(engine, transaction, entry.source.statements, id)


def marks(
    transaction: Transaction, id: str, exported: ExportedConversation, old: list[Message], new: list[Message]
) -> None:
    """Pins, and what was forgotten, for messages as they were exported and as they are stored."""
    record, moved = (
        transaction.conversation(id),
        {was.position: now.position for was, now in zip(old, new, strict=True)},
    )
    record.pins += tuple(moved[n] for n in sorted(moved.keys() & exported.pinned))
    record.muted = Positions.of([*record.muted, *(moved[n] for n in moved.keys() & exported.muted)])


def account(engine: Engine, transaction: Transaction, export: Export, prefix: str) -> tuple[int, bool]:
    """What belongs to no conversation. Returns the number of facts, and whether consent was set."""
    for id, at in export.erased.items():
        if (record := transaction.get(ConversationRecord, prefix + id)) is None:
            transaction.put(prefix + id, ConversationRecord(next=2, start=2, floor=2, rewrites=1, erased=at))
        elif record.erased is None and record.created > at:  # it was begun again afterwards
            transaction.conversation(prefix + id).erased = at
    facts = 0
    for id, said in export.statements.items():
        home = said.conversation and prefix + said.conversation
        if not (home and (erased := transaction.session.conversation(home).erased) and said.at <= erased):
            facts += _statements(engine, transaction, {id: said}, home)
    consents = export.consent is not None and (transaction.get(Account, "") or Account()).consent is None
    if consents:
        transaction.edit(Account, "").consent = export.consent
    return facts, consents


def _derived(engine: Engine, transaction: Transaction, id: str, exported: ExportedConversation) -> None:
    def masked(part: SummaryPart) -> SummaryPart:
        lines = tuple(replace(line, text=engine.masked_text(line.text)) for line in part.lines)
        return part if lines == part.lines else replace(part, lines=lines)

    transaction.exclusive()
    if summaries := exported.summaries:
        transaction.put(id, Summaries(masked(summaries.written), masked(summaries.extracted)))
    if progress := exported.read_for_facts:
        transaction.put(id, progress)
        record = transaction.conversation(id)
        record.next = max(record.next, progress.by_rules + 1, progress.by_model + 1)  # its end may be deleted


def _statements(
    engine: Engine, transaction: Transaction, statements: Mapping[str, FactRecord], conversation: str
) -> int:
    """A removed record keeps its key, so a forgotten fact does not come back."""
    new = {id: said for id, said in statements.items() if not transaction.session.ever_stored(FactRecord, id)}
    for id, said in new.items():
        transaction.exclusive()
        text, value = engine.masked_text(said.text), engine.masked_text(said.value)
        if text != said.text and value == said.value:
            value = plain(text)  # without its sentence, a secret may not be recognised
        transaction.put(id, replace(said, text=text, value=value, conversation=conversation))
    return len(new)
