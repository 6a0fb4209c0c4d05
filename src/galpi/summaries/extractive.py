"""A summary made of the conversation's own most telling passages. It needs no model."""

from collections.abc import Mapping, Sequence
from heapq import nlargest

from msgspec.structs import replace

from galpi.messages.tokenizer import Tokenizer
from galpi.summaries.lines import within
from galpi.summaries.records import SummaryLine
from galpi.summaries.weights import NUMBER
from galpi.text.words import word_keys

FADE_PER_MESSAGE = 0.9995  # so that a long conversation's summary does not stay at its first days
_BYTES_PER_LINE = 1_600


class LineTerms:
    """A session cache of the terms of the latest summary's lines, which each fold compares again."""

    def __init__(self) -> None:
        self.by_line: dict[str, frozenset[str]] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_LINE * len(self.by_line)


def merged(
    previous: Sequence[SummaryLine],
    new: Sequence[SummaryLine],
    messages: int,
    room: int,
    tokenizer: Tokenizer,
    terms: LineTerms | None = None,
) -> list[SummaryLine]:
    """The heaviest of a summary's lines and of the `new` ones, which come from so many more messages."""
    fade = FADE_PER_MESSAGE**messages
    lines = [replace(line, weight=round(line.weight * fade, 3)) for line in previous]
    best = nlargest(room // 4, range(len(new)), key=lambda index: new[index].weight)
    lines += [new[index] for index in sorted(best)]
    terms = terms or LineTerms()
    is_new = Novelty(terms.by_line)
    kept = within(lines, room, tokenizer, is_new)
    terms.by_line = is_new.passed
    return kept


class Novelty:
    """A test of whether a line adds something to those that have passed it."""

    def __init__(self, known_terms: Mapping[str, frozenset[str]] | None = None) -> None:
        self._known_terms = known_terms or {}
        self.passed: dict[str, frozenset[str]] = {}  # each line's terms, by its text

    def __call__(self, line: SummaryLine) -> bool:
        terms = self._known_terms.get(line.text) or _terms_of(line)
        if any(map(terms.issubset, self.passed.values())):
            return False
        self.passed[line.text] = terms
        return True


def _terms_of(line: SummaryLine) -> frozenset[str]:
    words = line.text.partition(": ")[2] if line.spans else line.text
    return word_keys(words).union(NUMBER.findall(words)) or frozenset([words])
