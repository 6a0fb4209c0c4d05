"""What goes when a message does: the facts and the summary lines that came from it."""

from msgspec.structs import replace

from galpi.digest.records import FactRecord, Part, Progress, Summaries
from galpi.session.expiry import retention_of
from galpi.session.session import Removal, Transaction


def remove_derived(transaction: Transaction, removal: Removal) -> None:
    _remove_facts(transaction, removal)
    conversation, gone = removal.conversation, removal.positions
    held, progress = transaction.get(Summaries, conversation), transaction.get(Progress, conversation)
    if gone is None:
        for kind, record in ((Summaries, held), (Progress, progress)):
            if record:
                transaction.remove(kind, conversation)
        return
    if progress and removal.cause == "edited" and (read := [n for n in gone if n <= progress.by_rules]):
        transaction.edit(Progress, conversation).edited = tuple(sorted({*progress.edited, *read}))
    if held and _touches(held.written, gone):
        transaction.remove(Summaries, conversation)  # any of a model's lines may draw on any message
    elif held and _touches(held.extracted, gone):
        lines = tuple(line for line in held.extracted.lines if line.first not in gone)
        kept = Part() if removal.cause == "edited" else replace(held.extracted, lines=lines)
        transaction.put(conversation, replace(held, extracted=kept))


def _remove_facts(transaction: Transaction, removal: Removal) -> None:
    if removal.cause == "expired" and retention_of(transaction.session, removal.conversation).facts:
        return
    for id, said in transaction.session.table(FactRecord).items():
        # Of "I'm a nurse and live in York", one half may be forgotten and the other stand.
        stands = removal.cause == "muted" and said.by != "model"
        if (
            said.conversation == removal.conversation
            and any(map(removal.covers, said.sources))
            and not stands
        ):
            transaction.remove(FactRecord, id)


def _touches(part: Part, positions: frozenset[int]) -> bool:
    return any(part.first <= position <= part.last for position in positions)
