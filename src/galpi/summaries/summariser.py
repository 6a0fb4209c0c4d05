"""The one type that summarisers have, and a summary's lines cut to a size."""

from collections.abc import Callable, Sequence

from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer
from galpi.summaries.records import SummaryLine

# Takes the summary so far, the messages that follow it, and the tokens that the new one may have.
Summariser = Callable[[Sequence[SummaryLine], Sequence[Message], int], list[SummaryLine]]


def within(
    lines: Sequence[SummaryLine],
    room: int,
    tokenizer: Tokenizer,
    wanted: Callable[[SummaryLine], bool] = bool,
) -> list[SummaryLine]:
    """The heaviest lines that fit and are `wanted`, in their own order."""
    kept = []
    for index in sorted(range(len(lines)), key=lambda index: -lines[index].weight):
        cost = tokenizer.count(escape_tags(lines[index].text)) + 1
        if cost > room:
            if room < 8:
                break
        elif wanted(lines[index]):
            kept.append(index)
            room -= cost
    return [lines[index] for index in sorted(kept)]


def text_of(lines: Sequence[SummaryLine]) -> str:
    return "\n".join(line.text for line in lines)
