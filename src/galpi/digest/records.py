"""What is stored of facts and summaries. A change here is a change of the stored format."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from galpi.facts.rules.statement import Effect
from galpi.session.records import NEVER, Perishable, Record

Origin = Literal["rules", "model", "application"]


class FactRecord(Perishable):
    """A statement and its source. It never changes: what is current follows from the times said."""

    KIND = "fact"

    text: str = ""
    slot: str = ""
    value: str = ""
    effect: Effect = "add"
    asked: bool = False
    by: Origin = "rules"
    at: datetime = NEVER
    conversation: str = ""  # "" if the application set it
    position: int = 0
    order: int = 0  # among the statements of its message
    message: str = ""
    speaker: str = ""  # where several people write as the user
    quotes: int = 0  # the position of the message that its words come from, after a lone "remember that"

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.quotes, self.position) if self.quotes else (self.position,)

    def origin(self) -> tuple[str, datetime]:
        return self.conversation, self.at


class Progress(Record):
    """How far a conversation has been read for facts."""

    KIND = "read"

    by_rules: int = 0
    by_model: int = 0
    edited: tuple[int, ...] = ()  # positions to read again
    scenes: tuple[tuple[int, int], ...] = ()  # the latest spans of role-play, by position
    forgetting: bool = False  # the last turn read is forgotten, so the rest of it will be

    def in_scene(self, position: int) -> bool:
        return any(first < position < last for first, last in self.scenes)


class Line(Struct, frozen=True, array_like=True):
    text: str
    first: int  # the positions that it may draw on
    last: int
    weight: float = 0.0  # where not all lines fit, the heaviest stay


class Part(Struct, frozen=True, omit_defaults=True):
    lines: tuple[Line, ...] = ()
    first: int = 0
    last: int = 0


class Summaries(Record):
    """A model's summary, and an extractive one of the turns that the model has not reached."""

    KIND = "summary"

    written: Part = Part()
    extracted: Part = Part()


class ModelCallQuota(Record):
    """A user's turns, and the model calls spent on them."""

    KIND = "ration"

    turns: int = 0
    summary_calls: int = 0
    fact_calls: int = 0
