"""A user's statements in the order said, and which of them still hold."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from galpi.facts.records import FactRecord, Origin
from galpi.privacy.masking.kinds import is_anonymous

# Within a conversation, a smaller step back in time is a clock's error.
_LEAST_STEP_BACK = timedelta(hours=1)

# Whether a newer fact is known where an older one is sent.
Visibility = Callable[[FactRecord, FactRecord], bool]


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


class Endings(Struct):
    """What a `Profile` has worked out."""

    ended_by: dict[str, str] = {}
    repeated: set[str] = set()  # those that ended only because they were said again
    held: dict[str, list[str]] = {}  # by speaker and label; some may have ended since


class Profile:
    """Facts in the order said, and which ended which.

    A fact ends only for a sure reason: it is said again, its key gets a new value, the user announces a plain
    change of its topic, or a model cites the words that end it. In every other case both hold.
    """

    def __init__(self, endings: Endings | None = None) -> None:
        self.records: dict[str, FactRecord] = {}  # in the order said
        self.endings = endings or Endings()
        self.ended_by = self.endings.ended_by

    def add(self, id: str, record: FactRecord, reaches: Visibility | None = None) -> list[str]:
        """Take a statement that is later than all others. Returns the ids of those that it ends."""
        wording = wording_of(record)
        own = [f"words {wording}"]
        if record.key and not is_anonymous(record.key):
            own.append(f"key {record.key}")
        candidates = [old for old in record.ends if old in self.records]
        for label in [*own, *(f"topic {topic}" for topic in record.ends_topics)]:
            held = self._held(record.speaker, label)
            held[:] = [old for old in held if old not in self.ended_by]
            candidates += held
        holding = (old for old in candidates if old not in self.ended_by)
        ended = [old for old in holding if _may_end(record, self.records[old], reaches)]
        for old in ended:
            self.ended_by[old] = id
            if wording_of(self.records[old]) == wording:
                self.endings.repeated.add(old)

        self.records[id] = record
        if record.topic:
            own.append(f"topic {record.topic}")
        for label in own:
            self._held(record.speaker, label).append(id)
        return ended

    def current(self) -> dict[str, FactRecord]:
        return {
            id: fact for id, fact in self.records.items() if id not in self.ended_by and not fact.only_ends
        }

    def is_repeated(self, id: str) -> bool:
        """Whether it ended only because it was said again."""
        return id in self.endings.repeated

    def with_history(self, ids: Iterable[str]) -> set[str]:
        """These, and all that they ended, however long ago."""
        found = set(ids)
        for id in reversed(self.records):
            if self.ended_by.get(id) in found:
                found.add(id)
        return found

    def facts(self, *, history: bool) -> list[Fact]:
        shown = (self.records if history else self.current()).items()
        return self.facts_for(id for id, record in shown if not record.only_ends)

    def facts_for(self, ids: Iterable[str]) -> list[Fact]:
        replaced: dict[str, list[str]] = {id: [] for id in ids}
        for old, new in self.ended_by.items():
            if new in replaced:
                replaced[new].append(old)
        return [self._fact(id, tuple(replaces)) for id, replaces in replaced.items()]

    def _fact(self, id: str, replaces: tuple[str, ...]) -> Fact:
        record = self.records[id]
        return Fact(
            id=id,
            text=worded(record),
            at=record.at,
            conversation=record.conversation or None,
            message_id=record.message or None,
            key=record.key or None,
            instruction=record.instruction,
            by=record.by,
            replaces=replaces,
            ended_at=self.records[self.ended_by[id]].at if id in self.ended_by else None,
        )

    def _held(self, speaker: str, label: str) -> list[str]:
        return self.endings.held.setdefault(f"{speaker!r} {label}", [])


def _may_end(newer: FactRecord, older: FactRecord, reaches: Visibility | None) -> bool:
    if newer.conversation and not older.conversation:  # what the application set is the application's
        return False
    return reaches is None or reaches(newer, older) or wording_of(newer) == wording_of(older)


def plain(text: str) -> str:
    """The text's words in lower case, for comparing."""
    return " ".join(re.findall(r"\w[\w+#]*", text.casefold()))


def wording_of(record: FactRecord) -> str:
    """What two facts have in common if one repeats the other."""
    return plain(f"{record.question} {record.text}") or record.text


def worded(record: FactRecord) -> str:
    """Its text, after its speaker's name and the question that it answers, if it has those."""
    text = f"{record.question} → {record.text}" if record.question else record.text
    return f"{record.speaker}: {text}" if record.speaker else text


def when_said(record: FactRecord) -> tuple[datetime, str, int, int]:
    return record.at, record.conversation, record.position, record.order


def in_order(statements: Iterable[tuple[str, FactRecord]]) -> list[tuple[str, FactRecord]]:
    """By the time said, so that the order of arrival cannot matter. A clock that ran ahead does not count."""
    by_place = sorted(statements, key=lambda item: (item[1].conversation, item[1].position, item[1].order))
    timed = []
    before: FactRecord | None = None
    at = None
    for id, record in by_place:
        follows = before is not None and record.position and before.conversation == record.conversation
        if not (at and follows and timedelta(0) < at - record.at < _LEAST_STEP_BACK):
            at = record.at
        timed.append(((at, *when_said(record)[1:], id), record))
        before = record
    timed.sort(key=lambda item: item[0])
    return [(place[-1], record) for place, record in timed]


def merged(statements: Iterable[tuple[str, FactRecord]], reaches: Visibility | None = None) -> Profile:
    profile = Profile()
    for id, record in in_order(statements):
        profile.add(id, record, reaches)
    return profile
