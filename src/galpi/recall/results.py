"""What recall is asked, and what it hands back."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from msgspec import Struct

from galpi.messages.message import Message, Role
from galpi.recall.wording import QuotedSpan


class Scope(Struct, frozen=True):
    """Which of the user's messages may be recalled for one context."""

    conversation: str
    crosses: bool  # whether it reaches into the user's other conversations
    window_start: int  # this conversation's messages from here on are in the context already
    pins: tuple[int, ...] = ()  # and so are these
    isolated: frozenset[str] = frozenset()  # conversations that others may not recall from
    since: datetime | None = None
    until: datetime | None = None  # itself excluded


class Offer(Struct, frozen=True):
    """What one context offers recall, and what it holds already."""

    room: int  # tokens
    spare: int = 0  # more of them, for a question about the past
    window_start: int = 0  # the position of the window's oldest message
    sent: str = ""  # the memory that other parts quote, which is not quoted again
    # The later messages that may change what a message stated. Each is a conversation and a position.
    changes_of: Callable[[tuple[str, int]], Iterable[tuple[str, int]]] | None = None


class Hit(Struct, frozen=True):
    """A message that was recalled."""

    conversation: str
    message: Message
    text: str  # the passages of it that are shown
    passages: Sequence[QuotedSpan]  # where those are; none if it is the whole message as it was said
    tokens: int
    score: float
    after_gap: bool = False  # whether the mark of a gap is above it


class Recalled(Struct, frozen=True):
    """All that was recalled for one context."""

    text: str = ""  # goes between the <recalled> tags, and is escaped already
    tokens: int = 0
    hits: Sequence[Hit] = ()
    notes: Sequence[str] = ()  # for the trace, so they hold no content


class Found(Struct, frozen=True):
    """One result of a search."""

    conversation: str
    id: str  # the message's
    role: Role
    at: datetime | None
    text: str  # the passage that matched
    score: float  # comparable only within one search
    message: Message
