"""Facts as format 1 stored and exported them, and their conversion.

Every fact is kept at first, so that no context goes without. The job then reads each conversation again, and
replaces what the old rules made. What was set, remembered or corrected stays, and so does a fact whose
message has expired. What was forgotten stays so, because its messages are muted.
"""

from collections.abc import Mapping
from datetime import datetime

from galpi.facts.records import FactCursor, FactRecord, Origin
from galpi.session.migrations import Migration
from galpi.session.records import NEVER, Record
from galpi.session.rewriting import choose_opening
from galpi.session.session import Transaction, UserSession
from galpi.text.words import mentions

_KEYED = "key."
_TOPICS = {"name", "home", "job", "employer", "language", "tone", "length", "units"}


class OldFact(Record):
    """A fact in a rule's words. `slot` is its subject, and `value` what fills it."""

    KIND = "fact"

    text: str = ""
    slot: str = ""
    value: str = ""
    effect: str = "add"  # or "replace", or "retract"
    asked: bool = False
    by: Origin = "rules"
    at: datetime = NEVER
    conversation: str = ""
    position: int = 0
    order: int = 0
    message: str = ""
    speaker: str = ""
    quotes: int = 0


class OldCursor(Record):
    """How far a conversation was read by the old rules."""

    KIND = "read"

    by_rules: int = 0
    by_model: int = 0


def was_ever_stored(session: UserSession, id: str) -> bool:
    """Whether a fact with this id exists or did, in either format."""
    return session.ever_stored(FactRecord, id) or session.ever_stored(OldFact, id)


def converted_facts(old: Mapping[str, OldFact]) -> dict[str, FactRecord]:
    """The same facts under the same ids, each with the ids of those that it ended."""
    converted = {}
    held: dict[tuple[str, str], dict[str, OldFact]] = {}  # by speaker and the first part of the slot
    for id, fact in sorted(old.items(), key=lambda item: (item[1].at, item[1].position, item[1].order)):
        family = held.setdefault((fact.speaker, fact.slot.partition(".")[0]), {})
        ended = tuple(earlier_id for earlier_id, earlier in family.items() if _ends(fact, earlier))
        for earlier_id in ended:
            del family[earlier_id]
        if fact.effect != "retract":
            family[id] = fact
        converted[id] = _converted(fact, ended)
    return converted


def converted_cursor(old: OldCursor) -> FactCursor:
    return FactCursor(by_model=old.by_model, obeyed=old.by_rules)


def _ends(fact: OldFact, earlier: OldFact) -> bool:
    if fact.effect == "retract" and fact.value:
        return mentions(earlier.value, fact.value) or mentions(fact.value, earlier.value)
    return fact.slot == earlier.slot and (fact.effect != "add" or fact.value == earlier.value)


def _converted(fact: OldFact, ended: tuple[str, ...]) -> FactRecord:
    topic = fact.slot.removeprefix("instruction.")
    return FactRecord(
        text=fact.text or f"No longer: {fact.value or fact.slot}",
        by=fact.by,
        key=fact.slot.removeprefix(_KEYED) if fact.slot.startswith(_KEYED) else "",
        instruction=fact.slot.startswith("instruction"),
        asked=fact.asked,
        topic=topic if topic in _TOPICS and fact.effect != "retract" else "",
        ends=ended,
        only_ends=fact.effect == "retract",
        at=fact.at,
        conversation=fact.conversation,
        position=fact.position,
        order=fact.order,
        message=fact.message,
        speaker=fact.speaker,
        also_quotes=(fact.quotes,) if fact.quotes else (),
    )


def _has_old_records(session: UserSession) -> bool:
    return bool(session.table(OldFact) or session.table(OldCursor))


def _convert(transaction: Transaction) -> None:
    session = transaction.session
    for id, fact in converted_facts(session.table(OldFact)).items():
        transaction.remove(OldFact, id)
        transaction.put(id, fact)
    for conversation, cursor in session.table(OldCursor).items():
        transaction.remove(OldCursor, conversation)
        transaction.put(conversation, converted_cursor(cursor))
        record = session.conversation(conversation)
        if record.opening_at in record.muted:  # format 1 named a conversation after forgotten words too
            choose_opening(
                transaction.conversation(conversation), session.log.without_media.stream(conversation)
            )


MIGRATION = Migration(_has_old_records, _convert)
