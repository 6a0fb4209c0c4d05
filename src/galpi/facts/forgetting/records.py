"""What is stored of requests to forget. A change here is a change of the stored format."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from galpi.facts.forgetting.echoes import Clue
from galpi.facts.records import FactRecord
from galpi.session.records import Perishable, Record

# "asked": not yet worked out. "sweeping": some conversations may still have to be muted.
# "lifting": the request is gone, and some may still have to be restored.
State = Literal["asked", "sweeping", "done", "lifting"]


class ForgetTarget(Struct, frozen=True, omit_defaults=True):
    """What is to be forgotten, in a form that any message can be checked against."""

    speaker: str | None = None  # whose turns it reaches; None for anyone's
    everything: bool = False
    messages: frozenset[str] = frozenset()  # the ids of those that said it, which their forks' copies share
    words: tuple[str, ...] = ()  # a message of the speaker's that has all of these said it too
    clues: tuple[Clue, ...] = ()
    until: datetime | None = None  # for a request from the past: what was said later stays


class Hiding(Record):
    """A message's request to forget. It stands for as long as that message does."""

    KIND = "hiding"

    state: State = "asked"
    conversation: str = ""
    position: int = 0  # 0 once the message has expired or was erased, after which nothing lifts it
    message: str = ""
    facts: tuple[str, ...] = ()  # the ids of those that it hides
    remainders: tuple[str, ...] = ()  # the ids of the facts that keep what else those said
    target: ForgetTarget | None = None  # only while sweeping, since it has the words


class HiddenFact(Perishable):
    """A fact that is out of the profile, under its own id, until all that hide it are lifted."""

    KIND = "hidden"

    fact: FactRecord = field(default_factory=FactRecord)
    hidings: tuple[str, ...] = ()

    def origin(self) -> tuple[str, datetime]:
        return self.fact.origin()
