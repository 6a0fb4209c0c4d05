"""Which facts a context gets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from galpi.context.material import Quote
from galpi.digest.facts.profile import KEYED, Profile, merged, worded
from galpi.digest.records import Said
from galpi.digest.rules.statement import INSTRUCTION
from galpi.digest.words import keys
from galpi.ledger.ledger import Ledger
from galpi.messages.quoting import defused
from galpi.messages.tokenizer import Tokenizer

MOST_VIEWS = 16
MOST_HOLDERS = 25  # a word in more facts than this is not looked up
_BYTES_PER_ENTRY, _BYTES_PER_VIEWED = 800, 400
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


class _Entry:
    """A fact as a line of the profile."""

    def __init__(self, said: Said, tokenizer: Tokenizer) -> None:
        self.said, self.rank = said, _rank(said)
        self.line = f"- {defused(' '.join(worded(said).split()))}"
        self.cost = tokenizer.count(self.line) + 1

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(keys(f"{self.said.text} {_ASKED_AS.get(self.said.slot.partition('.')[0], '')}"))


class View:
    """The facts that one conversation may see, in the order said."""

    def __init__(self, entries: Mapping[str, _Entry]) -> None:
        self.entries = entries
        self._order = {id: n for n, id in enumerate(entries)}
        self._total = sum([entry.cost for entry in entries.values()])
        self._room, self._usual, self._quote = -1, dict[str, None](), Quote("")

    def quote(self, question: str, room: int) -> Quote:
        """The same from turn to turn, for the prefix cache, unless a fact that was left out is relevant."""
        if (room := min(room, self._total)) != self._room:
            ranked = sorted(self.entries, key=lambda id: (self.entries[id].rank, -self._order[id]))
            self._room, self._usual = room, self._fitting(ranked, room)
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
        for key in sorted(self._holders.keys() & keys(question[:1000])):
            for id in (holders := self._holders[key]):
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

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        holders = defaultdict(list)
        for id, entry in self.entries.items():
            for key in entry.keys:
                holders[key].append(id)
        return {key: ids for key, ids in holders.items() if len(ids) <= MOST_HOLDERS}


class Views:
    """A user's views, kept until a fact changes. Each fact is worded and counted once."""

    def __init__(self) -> None:
        self.nbytes = self._tick = 0
        self._entries: dict[str, _Entry] = {}
        self._by_audience: dict[tuple[str, bool, bool | None], View] = {}

    def for_conversation(self, ledger: Ledger, conversation: str, crosses: bool) -> View:
        self._follow(ledger)
        if (
            view := self._by_audience.get(audience := (conversation, crosses, ledger.account.consent))
        ) is None:
            if len(self._by_audience) >= MOST_VIEWS:
                self._by_audience.clear()
            profile = _visible(ledger, conversation, crosses)
            view = self._by_audience[audience] = self.of(ledger, profile, profile.current())
            shown = sum(len(view.entries) for view in self._by_audience.values())
            self.nbytes = _BYTES_PER_ENTRY * len(self._entries) + _BYTES_PER_VIEWED * shown
        return view

    def of(self, ledger: Ledger, profile: Profile, ids: Iterable[str]) -> View:
        entries = {}
        for id in ids:
            if id not in self._entries:
                self._entries[id] = _Entry(profile.said[id], ledger.common.tokenizer)
            entries[id] = self._entries[id]
        return View(entries)

    def _follow(self, ledger: Ledger) -> None:
        for id in ledger.state.changed_since(self._tick, Said):
            self._entries.pop(id, None)
            self._by_audience.clear()
        self._tick = ledger.state.tick


def _visible(ledger: Ledger, conversation: str, crosses: bool) -> Profile:
    shareable = {
        id: said
        for id, said in ledger.table(Said).items()
        if said.conversation == conversation or not ledger.head(said.conversation).isolated
    }
    profile = merged(shareable.items())
    if crosses:
        return profile
    # Saying a thing again does not undo the request to remember it; replacing it does.
    holding = {(said.slot, said.value) for said in profile.current().values()}
    asked = {id for id, said in shareable.items() if said.asked and (said.slot, said.value) in holding}
    asked = set() if ledger.account.consent is False else asked
    return merged(s for s in shareable.items() if s[0] in asked or s[1].conversation == conversation)


def _rank(said: Said) -> int:
    if said.slot.startswith(INSTRUCTION):
        return 0
    return 1 if said.slot.startswith(_CORE) else 2 if said.asked else 3
