"""What recall is asked, and what it hands back."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from galpi.messages.message import Message, Role


class Scope(Struct, frozen=True):
    conversation: str
    crosses: bool  # into the user's other conversations
    window_start: int  # this conversation's messages from here on are in the context already
    pins: tuple[int, ...] = ()  # and so are these
    closed: frozenset[str] = frozenset()  # conversations that keep their messages to themselves


class Hit(Struct, frozen=True):
    conversation: str
    message: Message
    text: str  # the passages of it that are shown
    tokens: int
    score: float


class Recalled(Struct, frozen=True):
    text: str = ""  # goes between the marks; defused already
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
