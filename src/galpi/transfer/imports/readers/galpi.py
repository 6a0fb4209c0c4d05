"""galpi's own export."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import msgspec

from galpi.errors import InputError
from galpi.facts import format1
from galpi.facts.records import FactRecord
from galpi.messages.limits import checked_time
from galpi.transfer.exports.document import VERSION, Export, ExportedConversation, message_of
from galpi.transfer.imports.transcript import Transcript
from galpi.transfer.imports.values import with_floats


def parts(
    document: Any, conversations: Iterable[Any]
) -> Iterator[tuple[str, Callable[[], Transcript | Export]]]:
    """Each conversation, and then the rest, with the statements that none of them took."""
    export = _without_conversations(document)
    facts_by_conversation: dict[str, dict[str, FactRecord]] = defaultdict(dict)
    for id, fact in export.statements.items():
        facts_by_conversation[fact.conversation][id] = fact
    for entry in conversations:
        id = str(entry.get("id") if isinstance(entry, dict) else None)
        yield (
            f"conversation {id!r:.60}",
            partial(_transcript, entry, facts_by_conversation.pop(id, {}), export),
        )
    export.statements = {id: fact for rest in facts_by_conversation.values() for id, fact in rest.items()}
    yield "", lambda: export


def _without_conversations(document: Any) -> Export:
    if not (isinstance(document, dict) and isinstance(document.get("conversations"), list)):
        raise InputError("it is no export of galpi's: it has no list of 'conversations'")
    if document.get("version", VERSION) not in (1, VERSION):
        raise InputError(
            f"it is an export of version {document['version']!r:.20}. This galpi reads 1 and {VERSION}"
        )
    try:
        export = msgspec.convert(with_floats(document | {"conversations": []}), Export, str_keys=True)
        if export.version == 1:
            old = msgspec.convert(document.get("statements", {}), dict[str, format1.OldFact])
            export.statements = format1.converted_facts(old)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
    for at in (
        export.exported_at,
        *export.erased.values(),
        *(event.at for event in export.audit),
        *(fact.at for fact in export.statements.values()),
    ):
        checked_time(at, "Each time")
    return export


def _transcript(entry: object, statements: dict[str, FactRecord], export: Export) -> Transcript:
    exported = msgspec.convert(with_floats(entry), ExportedConversation, str_keys=True)
    if export.version == 1 and (read := exported.read_for_facts):
        exported.read_for_facts = format1.converted_cursor(format1.OldCursor(read.by_rules, read.by_model))
    messages = list(map(message_of, exported.messages))
    if any(first.position >= second.position for first, second in pairwise(messages)):
        raise InputError("its messages are not in the order of their ids")
    checked_time(exported.updated_at, "updated_at")
    return Transcript(
        messages,
        id=exported.id,
        title=exported.title if exported.titled else "",
        created=checked_time(exported.created_at, "created_at"),
        metadata=exported.metadata,
        isolated=exported.isolated,
        unique_ids=True,
        exported=exported,
        exported_at=export.exported_at,
        statements=statements,
    )
