"""What a context is built from."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from galpi.context.compaction import ToolLoop
from galpi.context.dating import Calendar
from galpi.context.documents import Document
from galpi.context.trace import LineReference, TraceNote
from galpi.context.turns import PastTurn
from galpi.messages.formats.request import Target
from galpi.messages.message import Json, Message
from galpi.recall.events.due import Due
from galpi.recall.results import Offer, Recalled


class Quote(Struct, frozen=True):
    """Remembered text that fits the room it was asked for."""

    text: str
    ids: Sequence[str] = ()  # of the facts in it
    fields: str = ""  # what the application set, which is sent apart from `text`
    places: Sequence[tuple[str, int]] = ()  # the conversation and position of each message quoted

    @property
    def whole(self) -> str:
        return "\n".join(filter(None, [self.fields, self.text]))


class UserFacts(Protocol):
    """The facts that a context may hold. `ContextProfile` says what each method does."""

    def leave_to_recall(self, *, head_too: bool) -> None: ...

    def wanted(self, most: int, *, whole_history: bool) -> int: ...

    def head_and_tail(self, first: Message, head_room: int, room: int) -> tuple[Quote, Quote]: ...

    def more(self, room: int, recalled: Collection[tuple[str, int]] = ()) -> Quote: ...

    def changes_of(self, place: tuple[str, int]) -> list[tuple[str, int]]: ...


class Lines(Struct, frozen=True):
    """Some lines of one conversation's summary or note."""

    conversation: str
    text: str
    references: Sequence[LineReference]
    places: frozenset[tuple[str, int]] = frozenset()  # the conversation and position of each message quoted


# Takes the room, and the places of the messages that the context quotes already.
LastTime = Callable[[int, set[tuple[str, int]]], Sequence[Lines]]
# Takes the window's first message too.
LatestNotes = Callable[[int, set[tuple[str, int]], Message], Sequence[Lines]]


class Summary(Struct, frozen=True):
    """A conversation's summary, which can be cut to any size."""

    first: int  # the positions that it covers
    last: int
    within: Callable[[int, str], Lines]  # in at most so many tokens, less the lines that the text quotes


class ContextInputs(Struct, kw_only=True):
    """All that a context may hold. What is costly to make is a callable, which is told the room it has."""

    conversation: str = ""
    system: str = ""
    tools: Sequence[Json] = ()
    documents: Sequence[Document] = ()
    running: Sequence[Message] = ()  # the question, at the position it has or will have, then its calls
    loop: ToolLoop | None = None  # of the turn's previous prefix, so that its work on the calls is kept
    target: Target = Target()
    stretches: bool = False  # no budget was set, so what must be sent comes on top of it

    turns: Iterable[PastTurn] = ()  # newest first, and read only as far as needed
    history_messages: int = 0  # in all of `turns`
    history_tokens: int = 0
    offset_scale: float = 1.0  # stored offsets may be by another tokenizer: its tokens for each of ours
    rewritten: bool = False  # whether any of it was ever edited or deleted
    pins: Sequence[Message] = ()

    profile: UserFacts | None = None
    summary: Summary | None = None
    latest_notes: LatestNotes | None = None
    last_time: LastTime | None = None  # more of the conversation that the question asks about
    recall: Callable[[Offer], Recalled] | None = None
    calendar: Calendar | None = None  # None: the context shows no dates
    due: Callable[[Offer, bool], Due] | None = None  # is told whether to show only what is asked for
    asks: bool = False  # whether the question asks for something, unlike a remark or a greeting
    recall_crosses: bool = False  # whether recall reaches other conversations
    notes: Sequence[TraceNote] = ()  # for the trace
