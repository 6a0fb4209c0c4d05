"""What is stored of summaries. A change here is a change of the stored format."""

from msgspec import Struct

from galpi.session.records import Record


class SummaryLine(Struct, frozen=True, array_like=True):
    """One sentence of a summary."""

    text: str
    first: int  # the positions that it may draw on
    last: int
    weight: float = 0.0  # where not all lines fit, the heaviest stay


class SummaryPart(Struct, frozen=True, omit_defaults=True):
    """The lines that summarise the messages `first` to `last`."""

    lines: tuple[SummaryLine, ...] = ()
    first: int = 0
    last: int = 0


class Summaries(Record):
    """A model's summary, and an extractive one of the turns that the model has not reached."""

    KIND = "summary"

    written: SummaryPart = SummaryPart()
    extracted: SummaryPart = SummaryPart()
