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
    def __init__(self) -> None:
        self.said: dict[str, FactRecord] = {}  # in the order said
        self.ended_by: dict[str, str] = {}
        self._held: dict[tuple[str, str], dict[tuple[str, str], str]] = defaultdict(dict)

    def add(self, id: str, said: FactRecord) -> list[str]:
        """Take a statement that is later than all others. Returns the ids of those that it ends."""
        self.said[id] = said
        family = self._held[said.speaker, family_of(said)]
        ended = [family.pop(place) for place in _ended(said, family)]
        for old in ended:
            self.ended_by[old] = id
        if said.effect != "retract":
            family[said.slot, said.value] = id
        return ended

    def current(self) -> dict[str, FactRecord]:
        return {id: s for id, s in self.said.items() if id not in self.ended_by and s.effect != "retract"}

    def with_history(self, ids: Iterable[str]) -> set[str]:
        """These, and all that they ended, however long ago."""
        found = set(ids)
        for id in reversed(self.said):
            if self.ended_by.get(id) in found:
                found.add(id)
        return found

    def facts(self, *, history: bool) -> list[Fact]:
        ended = defaultdict(list)
        for old, new in self.ended_by.items():
            ended[new].append(old)
        return [
            Fact(
                id,
                worded(said),
                said.at,
                said.conversation or None,
                said.message or None,
                key_of(said),
                said.slot.startswith(INSTRUCTION),
                said.by,
                tuple(ended[id]),
                self.said[self.ended_by[id]].at if id in self.ended_by else None,
            )
            for id, said in (self.said if history else self.current()).items()
            if said.effect != "retract"
        ]


def worded(said: FactRecord) -> str:
    return f"{said.speaker}: {said.text}" if said.speaker else said.text


def key_of(said: FactRecord) -> str | None:
    return said.slot.removeprefix(KEYED) if said.slot.startswith(KEYED) else None


def family_of(said: FactRecord) -> str:
    """A statement can end only those of its own family."""
    return said.slot.partition(".")[0]


def when_said(said: FactRecord) -> tuple[datetime, str, int, int]:
    return said.at, said.conversation, said.position, said.order


def merged(statements: Iterable[tuple[str, FactRecord]]) -> Profile:
    profile = Profile()
    for id, said in sorted(statements, key=lambda statement: when_said(statement[1])):
        profile.add(id, said)
    return profile


def _ended(said: FactRecord, family: dict[tuple[str, str], str]) -> list[tuple[str, str]]:
    if said.effect == "add":
        return [(said.slot, said.value)] if (said.slot, said.value) in family else []
    if said.effect == "retract" and said.value:
        return [place for place in family if _is_denied(place[1], said)]
    return [place for place in family if place[0] == said.slot]


def _is_denied(value: str, denial: FactRecord) -> bool:
    """More words before a value name the same thing ("Google Chrome"); after it, another ("Docker Hub")."""
    same_head = mentions(denial.value.rpartition(" ")[2], value.rpartition(" ")[2])
    return mentions(value, denial.value) or (
        mentions(denial.value, value) and (same_head or denial.slot == "home")
    )
