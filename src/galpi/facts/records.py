"""What is stored of facts. A change here is a change of the stored format."""

from datetime import datetime
from typing import Literal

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


class FactCursor(Record):
    """How far a conversation has been read for facts."""

    KIND = "read"

    by_rules: int = 0
    by_model: int = 0
    edited: tuple[int, ...] = ()  # positions to read again
    scenes: tuple[tuple[int, int], ...] = ()  # the latest spans of role-play, by position
    forgetting: bool = False  # the last turn read is forgotten, so the rest of it will be

    def in_scene(self, position: int) -> bool:
        return any(first < position < last for first, last in self.scenes)
