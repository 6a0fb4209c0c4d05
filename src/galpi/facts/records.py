"""What is stored of facts. A change here is a change of the stored format."""

import secrets
from datetime import datetime
from typing import Literal

from galpi.session.records import NEVER, Perishable, Record

Origin = Literal["rules", "model", "application"]


class FactRecord(Perishable):
    """A statement and its source. What is current follows from all of a user's records: see `Profile`."""

    KIND = "statement"

    text: str = ""  # the user's own words, unless a model or the application wrote it
    question: str = ""  # the bot's, if `text` is an answer that needs it
    quote: str = ""  # the user's words that a model cited for `text`
    by: Origin = "rules"
    key: str = ""  # the name of a field
    instruction: bool = False
    asked: bool = False  # to be remembered, so it crosses conversations unless consent is refused

    score: float = 1.0  # the probability that it is worth keeping
    change: float = 0.0  # the probability that it changes something said earlier
    topic: str = ""  # such as "home" or "language", if a rule knows that it is about nothing else
    ends_topics: tuple[str, ...] = ()  # a plain change ends the earlier facts of these topics
    ends: tuple[str, ...] = ()  # the ids of the facts that a model said it ends
    rewrites: bool = False  # whether `text` may repeat what those said
    only_ends: bool = False  # it states nothing of its own

    at: datetime = NEVER
    conversation: str = ""  # "" if the application set it
    position: int = 0  # of the message that mainly states it
    order: int = 0  # among the statements of that message
    message: str = ""  # that message's id
    speaker: str = ""  # where several people write as the user
    also_quotes: tuple[int, ...] = ()  # the positions of the user's other messages that it has words from
    question_at: int = 0  # the position of `question`

    @property
    def sources(self) -> tuple[int, ...]:
        """The positions of the user's messages that it has words from, in order."""
        if not self.position:
            return ()
        return tuple(sorted({self.position, *self.also_quotes})) if self.also_quotes else (self.position,)

    @property
    def is_passing(self) -> bool:
        """Whether it is only something that the user said in passing, which recall finds as well."""
        return (
            self.by == "rules"
            and bool(self.conversation)
            and not (self.instruction or self.key or self.asked)
        )

    def origin(self) -> tuple[str, datetime]:
        return self.conversation, self.at


class FactCursor(Record):
    """How far a conversation has been read for facts."""

    KIND = "cursor"

    by_rules: int = 0
    by_model: int = 0
    burst: int = 0  # where the burst began that the last message read belongs to, if more may follow
    obeyed: int = 0  # up to here it was read in format 1, and its requests to forget were carried out
    edited: tuple[int, ...] = ()  # positions to read again
    scenes: tuple[tuple[int, int], ...] = ()  # the latest spans of role-play, by position

    def in_scene(self, position: int) -> bool:
        return any(first < position < last for first, last in self.scenes)


def new_id() -> str:
    """A fact's id. It says nothing of the content."""
    return secrets.token_hex(6)
