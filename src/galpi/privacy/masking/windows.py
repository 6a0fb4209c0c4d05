"""Reads a long text a window at a time.

No other thread runs during a regular expression, and the detectors make several copies of what they read.
"""

from collections.abc import Callable, Iterable, Iterator

from galpi.privacy.masking.detectors.passage import Finding

WINDOW = 131_072  # characters
_MARGIN = 8_192  # that are read on either side, for a value's label and for its end
_BETWEEN_WORDS = ' \n,"'


def found_in_windows(text: str, detect: Callable[[str], Iterable[Finding]]) -> Iterator[Finding]:
    """What `detect` finds. No window ends inside a finding, so a long key or table is read whole."""
    start = 0
    size = WINDOW
    while start < len(text):
        end = _word_boundary(text, start, start + size)
        offset = max(0, start - _MARGIN)
        findings = [
            found._replace(start=offset + found.start, end=offset + found.end)
            for found in detect(text[offset : end + _MARGIN])
            if offset + found.start >= start
        ]
        for found in sorted(findings, reverse=True):
            if found.start < end < found.end:
                end = found.start
        yield from (found for found in findings if found.start < end)
        size = 2 * size if end == start else WINDOW
        start = end


def _word_boundary(text: str, start: int, end: int) -> int:
    """`end`, moved back to the start of its word: a token longer than the margin is found only whole."""
    if end >= len(text):
        return end
    last = max(text.rfind(character, start, end) for character in _BETWEEN_WORDS)
    return end if last < 0 else last + 1
