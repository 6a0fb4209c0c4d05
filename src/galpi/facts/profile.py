"""Statements merged into what holds now. The time said decides, so the order of arrival cannot matter."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from galpi.facts.records import FactRecord, Origin
from galpi.facts.rules.statement import INSTRUCTION
from galpi.text.words import mentions

KEYED = "key."  # before the key, in the slot of a fact that the application set


class Fact(Struct, frozen=True):
    """Something known about a user, or a standing instruction of theirs."""

    id: str
    text: str
    at: datetime  # when it was said
    conversation: str | None  # where; None if the application set it
    message_id: str | None
    key: str | None
    instruction: bool
    by: Origin  # "rules", "model" or "application"
    replaces: tuple[str, ...] = ()  # the ids of the facts that it ended
    ended_at: datetime | None = None  # None while it holds


class Profile:
    """A user's facts in the order said, and which of them ended which."""

    def __init__(self) -> None:
        self.records: dict[str, FactRecord] = {}  # in the order said
        self.ended_by: dict[str, str] = {}
        self._held: dict[tuple[str, str], dict[tuple[str, str], str]] = defaultdict(dict)

    def add(self, id: str, record: FactRecord) -> list[str]:
        """Take a statement that is later than all others. Returns the ids of those that it ends."""
        self.records[id] = record
        family = self._held[record.speaker, family_of(record)]
        ended = [family.pop(place) for place in _ended(record, family)]
        for old in ended:
            self.ended_by[old] = id
        if record.effect != "retract":
            family[record.slot, record.value] = id
        return ended

    def current(self) -> dict[str, FactRecord]:
        return {id: s for id, s in self.records.items() if id not in self.ended_by and s.effect != "retract"}

    def with_history(self, ids: Iterable[str]) -> set[str]:
        """These, and all that they ended, however long ago."""
        found = set(ids)
        for id in reversed(self.records):
            if self.ended_by.get(id) in found:
                found.add(id)
        return found

    def facts(self, *, history: bool) -> list[Fact]:
        ended = defaultdict(list)
        for old, new in self.ended_by.items():
            ended[new].append(old)
        return [
            Fact(
                id=id,
                text=worded(record),
                at=record.at,
                conversation=record.conversation or None,
                message_id=record.message or None,
                key=key_of(record),
                instruction=record.slot.startswith(INSTRUCTION),
                by=record.by,
                replaces=tuple(ended[id]),
                ended_at=self.records[self.ended_by[id]].at if id in self.ended_by else None,
            )
            for id, record in (self.records if history else self.current()).items()
            if record.effect != "retract"
        ]


def worded(record: FactRecord) -> str:
    """Its text, after its speaker's name if it has one."""
    return f"{record.speaker}: {record.text}" if record.speaker else record.text


def key_of(record: FactRecord) -> str | None:
    return record.slot.removeprefix(KEYED) if record.slot.startswith(KEYED) else None


def family_of(record: FactRecord) -> str:
    """A statement can end only those of its own family."""
    return record.slot.partition(".")[0]


def when_said(record: FactRecord) -> tuple[datetime, str, int, int]:
    return record.at, record.conversation, record.position, record.order


def merged(statements: Iterable[tuple[str, FactRecord]]) -> Profile:
    profile = Profile()
    for id, record in sorted(statements, key=lambda statement: when_said(statement[1])):
        profile.add(id, record)
    return profile


def _ended(record: FactRecord, family: dict[tuple[str, str], str]) -> list[tuple[str, str]]:
    """The (slot, value) pairs of its family that a new statement ends."""
    if record.effect == "add":
        return [(record.slot, record.value)] if (record.slot, record.value) in family else []
    if record.effect == "retract" and record.value:
        return [place for place in family if _is_denied(place[1], record)]
    return [place for place in family if place[0] == record.slot]


def _is_denied(value: str, denial: FactRecord) -> bool:
    """More words before a value name the same thing ("Google Chrome"); after it, another ("Docker Hub")."""
    same_head = mentions(denial.value.rpartition(" ")[2], value.rpartition(" ")[2])
    return mentions(value, denial.value) or (
        mentions(denial.value, value) and (same_head or denial.slot == "home")
    )
