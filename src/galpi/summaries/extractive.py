"""A summary made of the conversation's own most telling passages. It needs no model."""

from collections.abc import Sequence
from heapq import nlargest

from msgspec.structs import replace

from galpi.messages.tokenizer import Tokenizer
from galpi.summaries.lines import within
from galpi.summaries.records import SummaryLine
from galpi.summaries.weights import NUMBER
from galpi.text.words import word_keys

FADE_PER_MESSAGE = 0.9995  # so that a long conversation's summary does not stay at its first days


def merged(
    previous: Sequence[SummaryLine],
    new: Sequence[SummaryLine],
    messages: int,
    room: int,
    tokenizer: Tokenizer,
) -> list[SummaryLine]:
    """The heaviest of a summary's lines and of the `new` ones, which come from so many more messages."""
    fade = FADE_PER_MESSAGE**messages
    lines = [replace(line, weight=round(line.weight * fade, 3)) for line in previous]
    best = nlargest(room // 4, range(len(new)), key=lambda index: new[index].weight)
    lines += [new[index] for index in sorted(best)]
    return within(lines, room, tokenizer, Novelty())


class Novelty:
    """A test of whether a line adds something to those that have passed it."""

    def __init__(self) -> None:
        self._passed: list[frozenset[str]] = []

    def __call__(self, line: SummaryLine) -> bool:
        words = line.text.partition(": ")[2] if line.spans else line.text
        terms = word_keys(words).union(NUMBER.findall(words)) or frozenset([words])
        if any(map(terms.issubset, self._passed)):
            return False
        self._passed.append(terms)
        return True
