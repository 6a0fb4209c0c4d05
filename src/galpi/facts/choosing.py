"""Which of the facts that it may see a context gets."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from galpi.context.inputs import Quote
from galpi.facts.profile import KEYED, family_of, worded
from galpi.facts.records import FactRecord
from galpi.facts.rules.statement import INSTRUCTION
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer
from galpi.text.words import word_keys

MOST_HOLDERS = 25  # a word in more facts than this is not looked up
_CORE = (KEYED, "name", "allergy", "health", "diet", "home", "job", "employer", "age")
# What a question may call a fact without sharing a word with it.
_ASKED_AS = {
    "home": "live city home where weather 사는 살아 동네 날씨",
    "job": "job work living career 직업 회사",
    "employer": "work company 회사 직장",
    "uses": "use tool editor 도구 에디터",
    "taste": "like favourite favorite recommend 좋아 취향 추천",
    "avoids": "eat food recipe dinner lunch 음식 메뉴 요리 저녁 점심",
    "pet": "pet dog cat 반려 강아지 고양이",
}


class ProfileLine:
    """A fact as a line of the profile."""

    def __init__(self, fact: FactRecord, tokenizer: Tokenizer) -> None:
        self.fact = fact
        self.rank = _rank(fact)
        self.line = f"- {escape_tags(' '.join(worded(fact).split()))}"
        self.cost = tokenizer.count(self.line) + 1

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(word_keys(f"{self.fact.text} {_ASKED_AS.get(family_of(self.fact), '')}"))


class View:
    """The facts that one conversation may see, in the order said."""

    def __init__(self, entries: dict[str, ProfileLine]) -> None:
        self.entries = entries
        self._order = {id: n for n, id in enumerate(entries)}
        self._total = sum([entry.cost for entry in entries.values()])
        self._room = -1  # that `_usual` and `_quote` were made for
        self._usual: dict[str, None] = {}  # the ids sent when the question calls for no others
        self._quote = Quote("")
        self._holders: dict[str, list[str]] | None = None

    def add(self, id: str, entry: ProfileLine) -> None:
        """A fact that was said after all others."""
        self.entries[id] = entry
        self._order[id] = len(self._order)
        self._total += entry.cost
        self._room = -1
        if self._holders is not None:
            for key in entry.keys:
                self._holders[key].append(id)

    def remove(self, id: str) -> None:
        entry = self.entries.pop(id)
        self._total -= entry.cost
        self._room = -1
        if self._holders is not None:
            for key in entry.keys:
                self._holders[key].remove(id)

    def quote(self, question: str, room: int) -> Quote:
        """The same from turn to turn, for the prefix cache, unless a fact that was left out is relevant."""
        room = min(room, self._total)
        if room != self._room:
            newest_first = reversed(self.entries)
            ranked = sorted(newest_first, key=lambda id: self.entries[id].rank)
            self._room = room
            self._usual = self._fitting(ranked, room)
            self._quote = self._quoted(self._usual)
        relevant = self.relevant(question) if room < self._total else []
        if all(map(self._usual.__contains__, relevant)):
            return self._quote
        reserved = sum(self.entries[id].cost for id in self._fitting(relevant, room // 3))
        instructions = self._fitting([id for id in self._usual if not self.entries[id].rank], room - reserved)
        return self._quoted(self._fitting([*instructions, *relevant, *self._usual], room))

    def relevant(self, question: str) -> list[str]:
        """The best few. A word that many facts share says little."""
        scores: dict[str, float] = {}
        by_key = self._by_key()
        for key in sorted(by_key.keys() & word_keys(question[:1000])):
            if len(holders := by_key[key]) <= MOST_HOLDERS:
                for id in holders:
                    scores[id] = scores.get(id, 0) + 1 / len(holders)
        return sorted([id for id in scores if scores[id] >= 0.2], key=lambda id: -scores[id])[:5]

    def _fitting(self, ids: list[str], room: int) -> dict[str, None]:
        chosen: dict[str, None] = {}
        for id in ids:
            if (cost := self.entries[id].cost) <= room and id not in chosen:
                chosen[id] = None
                room -= cost
        return chosen

    def _quoted(self, chosen: Iterable[str]) -> Quote:
        ids = sorted(chosen, key=self._order.__getitem__)
        return Quote("\n".join([self.entries[id].line for id in ids]), ids)

    def _by_key(self) -> dict[str, list[str]]:
        """For each word, the ids of the facts that hold it."""
        if self._holders is None:
            self._holders = defaultdict(list)
            for id, entry in self.entries.items():
                for key in entry.keys:
                    self._holders[key].append(id)
        return self._holders


def _rank(fact: FactRecord) -> int:
    """Lower goes first: instructions, core facts, what the user asked to have remembered, the rest."""
    if fact.slot.startswith(INSTRUCTION):
        return 0
    if fact.slot.startswith(_CORE):
        return 1
    return 2 if fact.asked else 3
