"""What goes when a message does: the facts and the summary lines that came from it."""

from msgspec.structs import replace

from galpi.digest.records import Part, Progress, Said, Summaries
from galpi.ledger.change import Change, Removal
from galpi.ledger.expiry import retention_of


def remove_derived(change: Change, removal: Removal) -> None:
    _remove_facts(change, removal)
    conversation, gone = removal.conversation, removal.positions
    held, progress = change.get(Summaries, conversation), change.get(Progress, conversation)
    if gone is None:
        for kind, record in ((Summaries, held), (Progress, progress)):
            if record:
                change.remove(kind, conversation)
        return
    if progress and removal.cause == "edited" and (read := [n for n in gone if n <= progress.by_rules]):
        change.edit(Progress, conversation).edited = tuple(sorted({*progress.edited, *read}))
    if held and _touches(held.written, gone):
        change.remove(Summaries, conversation)  # any of a model's lines may draw on any message
    elif held and _touches(held.extracted, gone):
        lines = tuple(line for line in held.extracted.lines if line.first not in gone)
        kept = Part() if removal.cause == "edited" else replace(held.extracted, lines=lines)
        change.put(conversation, replace(held, extracted=kept))


def _remove_facts(change: Change, removal: Removal) -> None:
    if removal.cause == "expired" and retention_of(change.ledger, removal.conversation).facts:
        return
    for id, said in change.ledger.table(Said).items():
        # Of "I'm a nurse and live in York", one half may be forgotten and the other stand.
        stands = removal.cause == "muted" and said.by != "model"
        if (
            said.conversation == removal.conversation
            and any(map(removal.covers, said.sources))
            and not stands
        ):
            change.remove(Said, id)


def _touches(part: Part, positions: frozenset[int]) -> bool:
    return any(part.first <= position <= part.last for position in positions)
