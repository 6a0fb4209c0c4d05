"""A user's statements in the order said, and which of them still hold."""

import re
from collections import defaultdict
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


class Profile:
    """Facts in the order said, and which ended which.

    A fact ends only for a sure reason: it is said again, its key gets a new value, the user announces a plain
    change of its topic, or a model cites the words that end it. In every other case both hold.
    """

    def __init__(self, reaches: Visibility | None = None) -> None:
        self.records: dict[str, FactRecord] = {}  # in the order said
        self.ended_by: dict[str, str] = {}
        self._reaches = reaches
        self._wordings: dict[str, str] = {}
        self._held: dict[tuple[str, str, str], list[str]] = defaultdict(list)  # by speaker and label

    def add(self, id: str, record: FactRecord) -> None:
        """Take a statement that is later than all others."""
        self._wordings[id] = wording_of(record)
        own = [("words", self._wordings[id])]
        if record.key and not is_anonymous(record.key):
            own.append(("key", record.key))
        candidates = [old for old in record.ends if old in self.records]
        for label in [*own, *(("topic", topic) for topic in record.ends_topics)]:
            held = self._held[record.speaker, *label]
            held[:] = [old for old in held if old not in self.ended_by]
            candidates += held
        for old in candidates:
            if self._may_end(record, self.records[old]):
                self.ended_by.setdefault(old, id)

        self.records[id] = record
        if record.topic:
            own.append(("topic", record.topic))
        for label in own:
            self._held[record.speaker, *label].append(id)

    def current(self) -> dict[str, FactRecord]:
        return {
            id: fact for id, fact in self.records.items() if id not in self.ended_by and not fact.only_ends
        }

    def is_repeated(self, id: str) -> bool:
        """Whether it ended only because it was said again."""
        newer = self.ended_by.get(id)
        return newer is not None and self._wordings[newer] == self._wordings[id]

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
                key=record.key or None,
                instruction=record.instruction,
                by=record.by,
                replaces=tuple(ended[id]),
                ended_at=self.records[self.ended_by[id]].at if id in self.ended_by else None,
            )
            for id, record in (self.records if history else self.current()).items()
            if not record.only_ends
        ]

    def _may_end(self, newer: FactRecord, older: FactRecord) -> bool:
        if newer.conversation and not older.conversation:  # what the application set is the application's
            return False
        return self._reaches is None or self._reaches(newer, older) or wording_of(newer) == wording_of(older)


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
    profile = Profile(reaches)
    for id, record in in_order(statements):
        profile.add(id, record)
    return profile
