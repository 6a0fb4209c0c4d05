"""Where a search's words stand in a message. Links carry these places, so that no address holds the words."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from galpi.recall.text.terms import terms_of

MOST_MARKS = 20
_WORD = re.compile(r"\w+")
_WRITTEN_SPAN = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")

Span = tuple[int, int]


def matching_spans(query: str, text: str, passage: str) -> list[Span]:
    """The words of `passage` that the query finds, as places in `text`. All of it, if found by meaning."""
    wanted = set(terms_of(query))

    @cache
    def matches(word: str) -> bool:
        return not wanted.isdisjoint(terms_of(word))

    start = text.find(passage)
    is_verbatim = start >= 0  # a tool's JSON is searched without its quotes
    whole = (start, start + len(passage)) if is_verbatim else (0, len(text))
    words = (word.span() for word in _WORD.finditer(text, *whole) if matches(word[0]))
    spans = list(islice(words, MOST_MARKS))
    return [whole] if is_verbatim and not spans else spans


def write_spans(spans: Sequence[Span]) -> str:
    return ".".join(f"{start}-{end}" for start, end in spans)


def read_spans(written: str) -> list[Span]:
    return [(int(start), int(end)) for start, end in _WRITTEN_SPAN.findall(written)]


def pieces(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, bool]]:
    """The whole text in order, and whether each piece is marked. Spans that do not fit it are passed over."""
    done = 0
    for start, end in spans:
        if done <= start < end <= len(text):
            yield text[done:start], False
            yield text[start:end], True
            done = end
    yield text[done:], False
