"""What only galpi's own export brings: message ids, pins, traces, tombstones, summaries, facts, consent."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from galpi.context.trace import encode_trace
from galpi.engine import Engine
from galpi.facts.forgetting.records import HiddenFact, Hiding
from galpi.facts.format1 import was_ever_stored
from galpi.facts.records import FactRecord
from galpi.masking import Masking
from galpi.messages.message import Message
from galpi.session import records
from galpi.session.appending import count_message
from galpi.session.muting import TITLE
from galpi.session.positions import Positions
from galpi.session.records import Account, ConversationRecord
from galpi.session.rewriting import add_tombstone, choose_opening
from galpi.session.rows import row_of
from galpi.session.session import Transaction
from galpi.summaries.records import Summaries, SummaryPart
from galpi.summaries.references import keep_written
from galpi.transfer.exports.document import Export, ExportedConversation
from galpi.transfer.imports.preparing import PreparedConversation


class _DerivedMasking(NamedTuple):
    """Masks what was derived from an export's messages, and so may repeat their secrets bare."""

    masking: Masking
    user: str
    secrets: Mapping[str, str]

    def text(self, text: str) -> str:
        return self.masking.text(text, user=self.user, known=self.secrets)

    def fact(self, fact: FactRecord) -> FactRecord:
        """Its text is read as the answer to its question."""
        said = [Message("assistant", fact.question), Message("user", fact.text)]
        question, answer = self.masking.messages(said, user=self.user, known=self.secrets)
        # Without its sentence, a secret in the quote may not be recognised.
        quote = answer.text if fact.quote and answer.text != fact.text else self.text(fact.quote)
        return replace(
            fact,
            text=answer.text,
            quote=quote,
            question=question.text,
            key=self.text(fact.key),
            speaker=self.text(fact.speaker),
        )


def conversation(
    engine: Engine,
    transaction: Transaction,
    id: str,
    incoming: PreparedConversation,
    kept: list[Message],
    prefix: str,
) -> int:
    """Restore a conversation under an unused id, each message in its old position. Returns its fact count."""
    exported = incoming.source.exported
    record = transaction.conversation(id)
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
    pins_and_muted(transaction, id, exported, kept, kept)
    masking = _DerivedMasking(engine.masking, transaction.session.user, incoming.secrets)
    record.hidden_title = masking.text(exported.hidden_title)
    record.retention = exported.retention
    record.budget = exported.budget
    record.updated = exported.updated_at
    record.ancestors = tuple(prefix + ancestor for ancestor in exported.forked_from)
    if len(kept) < len(incoming.messages):
        return 0  # what was derived may draw on expired messages, so it is made again
    _summaries_and_progress(masking, transaction, id, exported)
    return _facts(masking, transaction, incoming.source.statements, id)


def pins_and_muted(
    transaction: Transaction, id: str, exported: ExportedConversation, old: list[Message], new: list[Message]
) -> None:
    """Carry pins and muted positions over from the exported messages (`old`) to the stored ones (`new`)."""
    record = transaction.conversation(id)
    moved = {was.position: now.position for was, now in zip(old, new, strict=True)}
    record.pins += tuple(moved[n] for n in sorted(moved.keys() & exported.pinned))
    record.muted = Positions.of([*record.muted, *(moved[n] for n in moved.keys() & exported.muted)])
    moved[TITLE] = TITLE
    for hiding, positions in exported.hidden.items():
        held = Positions.of([*record.hidden.get(hiding, ()), *(moved[n] for n in moved.keys() & positions)])
        record.hidden = {**record.hidden, hiding: held}
    if record.opening_at in record.muted:
        choose_opening(record, new)


def account(engine: Engine, transaction: Transaction, export: Export, prefix: str) -> tuple[int, bool]:
    """Restore what belongs to no conversation. Returns the number of facts, and whether consent was set."""
    for id, at in export.erased.items():
        if (record := transaction.get(ConversationRecord, prefix + id)) is None:
            transaction.put(prefix + id, ConversationRecord(next=2, start=2, floor=2, rewrites=1, erased=at))
        elif record.erased is None and record.created > at:  # it was begun again afterwards
            transaction.conversation(prefix + id).erased = at
    masking = _DerivedMasking(engine.masking, transaction.session.user, {})
    facts = 0
    for id, fact in export.statements.items():
        conversation_id = fact.conversation and prefix + fact.conversation
        erased = transaction.session.conversation(conversation_id).erased if conversation_id else None
        if not (erased and fact.at <= erased):
            facts += _facts(masking, transaction, {id: fact}, conversation_id)
    _hidings(masking, transaction, export, prefix)
    sets_consent = export.consent is not None and (transaction.get(Account, "") or Account()).consent is None
    if sets_consent:
        transaction.edit(Account, "").consent = export.consent
    return facts, sets_consent


def _summaries_and_progress(
    masking: _DerivedMasking, transaction: Transaction, id: str, exported: ExportedConversation
) -> None:
    """Restore the summaries, masked, and how far the conversation was read for facts."""

    def masked(part: SummaryPart) -> SummaryPart:
        lines = tuple(replace(line, text=masking.text(line.text)) for line in part.lines)
        return part if lines == part.lines else replace(part, lines=lines)

    transaction.exclusive()
    if summaries := exported.summaries:
        restored = transaction.put(id, Summaries(masked(summaries.written), masked(summaries.extracted)))
        if restored.written.lines:
            keep_written(transaction, Summaries, id, restored.written)
    if progress := exported.read_for_facts:
        transaction.put(id, progress)
        record = transaction.conversation(id)
        read_to = max(progress.by_rules, progress.by_model, progress.obeyed)
        record.next = max(record.next, read_to + 1)  # its end may be deleted


def _facts(
    masking: _DerivedMasking,
    transaction: Transaction,
    statements: Mapping[str, FactRecord],
    conversation: str,
) -> int:
    """Restore the facts that were never stored here, and count them. A forgotten fact does not come back."""
    new = {id: fact for id, fact in statements.items() if not was_ever_stored(transaction.session, id)}
    for id, fact in new.items():
        transaction.exclusive()
        transaction.put(id, replace(masking.fact(fact), conversation=conversation))
    return len(new)


def _hidings(masking: _DerivedMasking, transaction: Transaction, export: Export, prefix: str) -> None:
    """Restore the requests to forget, and the facts that they hide, so that they can still be taken back."""
    session = transaction.session
    for id, hiding in export.hidings.items():
        if not session.ever_stored(Hiding, id):
            conversation = prefix + hiding.conversation
            stored = session.log.pick([(conversation, hiding.position)]).values()
            position = hiding.position if any(message.id == hiding.message for message in stored) else 0
            transaction.put(
                id, Hiding("done", conversation, position, hiding.message, hiding.facts, hiding.remainders)
            )
    for id, hidden in export.hidden_facts.items():
        conversation = prefix + hidden.fact.conversation
        if session.conversation(conversation).exists and not was_ever_stored(session, id):
            transaction.exclusive()
            transaction.remove(FactRecord, id)  # so that it counts as having been stored
            fact = replace(masking.fact(hidden.fact), conversation=conversation)
            transaction.put(id, HiddenFact(fact, hidden.hidings))
