"""What only galpi's own export brings: message ids, pins, traces, tombstones, summaries, facts, consent."""

from collections.abc import Mapping

from msgspec.structs import replace

from galpi.context.sheets import packed
from galpi.digest.records import Part, Said, Summaries
from galpi.digest.rules.statement import plain
from galpi.exports.document import Export, ExportedConversation
from galpi.imports.preparing import Prepared
from galpi.ledger import records
from galpi.ledger.appending import enter
from galpi.ledger.change import Change
from galpi.ledger.positions import Positions
from galpi.ledger.records import Account, Head
from galpi.ledger.rewriting import bury
from galpi.ledger.rows import row_of
from galpi.messages.message import Message
from galpi.runtime.engine import Engine


def conversation(
    engine: Engine, change: Change, id: str, entry: Prepared, kept: list[Message], prefix: str
) -> int:
    """Into an unused id, with each message in its old position. Returns the number of facts."""
    exported, head = entry.source.exported, change.head(id)
    assert exported
    for message in kept:
        head.next = message.position
        message = replace(message, offset=head.offset)
        enter(head, message)
        change.entries[records.messages_log(id), message.position] = row_of(message)
        if trace := exported.traces.get(message.position):
            change.entries[records.traces_log(id), message.position] = packed(trace)
    for deleted, position in exported.deleted.items():
        bury(change, id, deleted, position)
    marks(change, id, exported, kept, kept)
    head.retention, head.budget, head.updated = exported.retention, exported.budget, exported.updated_at
    head.ancestors = tuple(prefix + ancestor for ancestor in exported.forked_from)
    if len(kept) < len(entry.messages):
        return 0  # what was derived may draw on expired messages, so it is made again
    _derived(engine, change, id, exported)
    return _statements(engine, change, entry.source.statements, id)


def marks(
    change: Change, id: str, exported: ExportedConversation, old: list[Message], new: list[Message]
) -> None:
    """Pins, and what was forgotten, for messages as they were exported and as they are stored."""
    head, moved = change.head(id), {was.position: now.position for was, now in zip(old, new, strict=True)}
    head.pins += tuple(moved[n] for n in sorted(moved.keys() & exported.pinned))
    head.muted = Positions.of([*head.muted, *(moved[n] for n in moved.keys() & exported.muted)])


def account(engine: Engine, change: Change, export: Export, prefix: str) -> tuple[int, bool]:
    """What belongs to no conversation. Returns the number of facts, and whether consent was set."""
    for id, at in export.erased.items():
        if (head := change.get(Head, prefix + id)) is None:
            change.put(prefix + id, Head(next=2, start=2, floor=2, rewrites=1, erased=at))
        elif head.erased is None and head.created > at:  # it was begun again afterwards
            change.head(prefix + id).erased = at
    facts = 0
    for id, said in export.statements.items():
        home = said.conversation and prefix + said.conversation
        if not (home and (erased := change.ledger.head(home).erased) and said.at <= erased):
            facts += _statements(engine, change, {id: said}, home)
    consents = export.consent is not None and (change.get(Account, "") or Account()).consent is None
    if consents:
        change.edit(Account, "").consent = export.consent
    return facts, consents


def _derived(engine: Engine, change: Change, id: str, exported: ExportedConversation) -> None:
    def masked(part: Part) -> Part:
        lines = tuple(replace(line, text=engine.masked_text(line.text)) for line in part.lines)
        return part if lines == part.lines else replace(part, lines=lines)

    change.exclusive()
    if summaries := exported.summaries:
        change.put(id, Summaries(masked(summaries.written), masked(summaries.extracted)))
    if progress := exported.read_for_facts:
        change.put(id, progress)
        head = change.head(id)
        head.next = max(head.next, progress.by_rules + 1, progress.by_model + 1)  # its end may be deleted


def _statements(engine: Engine, change: Change, statements: Mapping[str, Said], conversation: str) -> int:
    """A removed record keeps its key, so a forgotten fact does not come back."""
    new = {
        id: said for id, said in statements.items() if not change.ledger.state.tick_of(f"{Said.KIND}/{id}")
    }
    for id, said in new.items():
        change.exclusive()
        text, value = engine.masked_text(said.text), engine.masked_text(said.value)
        if text != said.text and value == said.value:
            value = plain(text)  # without its sentence, a secret may not be recognised
        change.put(id, replace(said, text=text, value=value, conversation=conversation))
    return len(new)
