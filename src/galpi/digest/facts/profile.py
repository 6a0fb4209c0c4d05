"""Statements merged into what holds now. The time said decides, so the order of arrival cannot matter."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from galpi.digest.records import Origin, Said
from galpi.digest.rules.statement import INSTRUCTION
from galpi.digest.words import head_stems, mentions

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
    later: str | None = None  # the user's later words, if they may have outdated it


class Profile(Struct):
    said: dict[str, Said]  # in the order said
    ended_by: dict[str, str]
    doubts: dict[str, list[str]]  # by the id of the fact in doubt

    def current(self) -> dict[str, Said]:
        return {id: s for id, s in self.said.items() if id not in self.ended_by and s.states}

    def later(self, id: str) -> str | None:
        return (
            " … ".join(self.said[doubt].text for doubt in self.doubts[id][-2:]) if id in self.doubts else None
        )

    def with_history(self, ids: Iterable[str]) -> set[str]:
        """These, and all that they ended, however long ago, with what put them in doubt."""
        found = set(ids)
        for id in reversed(self.said):
            if self.ended_by.get(id) in found:
                found.add(id)
        return found.union(*(self.doubts.get(id, ()) for id in found))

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
                said.slot.removeprefix(KEYED) if said.slot.startswith(KEYED) else None,
                said.slot.startswith(INSTRUCTION),
                said.by,
                tuple(ended[id]),
                self.said[self.ended_by[id]].at if id in self.ended_by else None,
                self.later(id),
            )
            for id, said in (self.said if history else self.current()).items()
            if said.states
        ]


def worded(said: Said) -> str:
    return f"{said.speaker}: {said.text}" if said.speaker else said.text


def merged(statements: Iterable[tuple[str, Said]]) -> Profile:
    in_order = sorted(statements, key=lambda s: (s[1].at, s[1].conversation, s[1].position, s[1].order))
    profile = Profile(dict(in_order), {}, {})
    held: dict[tuple[str, str], dict[tuple[str, str], str]] = defaultdict(dict)
    for id, said in in_order:
        family = held[said.speaker, said.slot.partition(".")[0]]
        for place in _meant(said, family):
            if said.effect == "doubt":
                profile.doubts.setdefault(family[place], []).append(id)
            else:
                profile.ended_by[family.pop(place)] = id
        if said.states:
            family[said.slot, said.value] = id
    return profile


def _meant(said: Said, family: dict[tuple[str, str], str]) -> list[tuple[str, str]]:
    if said.effect == "add":
        return [(said.slot, said.value)] if (said.slot, said.value) in family else []
    if not said.states and said.value:
        return [place for place in family if _is_same(said.value, place[1])]
    return [place for place in family if place[0] == said.slot]


def _is_same(named: str, value: str) -> bool:
    return mentions(value, named) or mentions(named, value) or (named in value and named in head_stems(value))
