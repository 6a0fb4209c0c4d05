"""What is stored of summaries and notes. A change here is a change of the stored format."""

from msgspec import Struct

from galpi.session.records import Record

Span = tuple[int, int, int]  # a message's position, and a start and an end in its text


class SummaryLine(Struct, frozen=True, array_like=True):
    """One line of a summary or a note."""

    text: str
    first: int  # the positions that it may draw on
    last: int
    weight: float = 0.0  # where not all lines fit, the heaviest stay
    day: str = ""  # when it was said, in ISO form
    spans: tuple[Span, ...] = ()  # what it quotes; none if a model wrote it
    open: bool = False  # whether it leaves something to be done or decided


class SummaryPart(Struct, frozen=True, omit_defaults=True):
    """The lines that stand for the messages `first` to `last`."""

    lines: tuple[SummaryLine, ...] = ()
    first: int = 0
    last: int = 0

    def covers_any(self, positions: frozenset[int]) -> bool:
        return any(self.first <= position <= self.last for position in positions)


class Summaries(Record):
    """A model's summary, and an extractive one of the turns that the model has not reached."""

    KIND = "summary"

    written: SummaryPart = SummaryPart()
    extracted: SummaryPart = SummaryPart()

    @property
    def last(self) -> int:
        """The last position that they cover, or 0."""
        return self.extracted.last or self.written.last


class Note(Record):
    """A few lines on a whole conversation: a model's, and picked ones."""

    KIND = "note"

    written: SummaryPart = SummaryPart()
    extracted: SummaryPart = SummaryPart()
    rewrites: int = 0  # the conversation's, when `extracted` was picked


def written_log(kind: type[Summaries | Note], conversation: str) -> str:
    """Each `SummaryPart` that a model wrote, at its last position, so that old traces can show it."""
    return f"written-{kind.KIND}/{conversation}"
