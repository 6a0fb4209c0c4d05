"""One quick search that finds the few lines of a text that a detector needs to read."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import re2

_REACH = 256  # characters; no detector reads further from its sign, for a label or for a value


class Prefilter:
    """The signs of a detector: it finds nothing in a text that has none, unless the text has a topic.

    A sign is an RE2 expression in which case does not count. RE2 reads hundreds of megabytes a second
    however many signs there are, but it has no look-around, so a sign matches more than its detector does.
    """

    def __init__(self, *signs: str) -> None:
        self._signs = signs

    @classmethod
    def any_of(cls, prefilters: Iterable["Prefilter"]) -> Self:
        return cls(*dict.fromkeys(sign for prefilter in prefilters for sign in prefilter._signs))

    @cached_property
    def _pattern(self) -> Any:
        options = re2.Options()
        options.longest_match = True  # a sign may take in the whole table or key that follows it
        options.case_sensitive = False
        options.never_capture = True
        options.log_errors = False
        return re2.compile("|".join(self._signs).encode(), options)

    def matches(self, text: bytes) -> bool:
        return bool(self._signs and self._pattern.search(text))

    def regions(self, text: str) -> Iterator[tuple[int, str]]:
        """The runs of whole lines around the signs, each with the offset at which it starts."""
        data = text.encode()
        offset = 0
        done = 0
        for start, end in self._byte_ranges(data):
            offset += len(data[done:start].decode())
            region = data[start:end].decode()
            yield offset, region
            offset += len(region)
            done = end

    def _byte_ranges(self, data: bytes) -> list[tuple[int, int]]:
        reach = _REACH if data.isascii() else 3 * _REACH
        ranges: list[tuple[int, int]] = []
        end = 0
        for sign in self._pattern.finditer(data) if self._signs else ():
            first, last = sign.span()
            if last + reach <= end:
                continue
            if ranges and first - reach <= end:
                start = ranges.pop()[0]
            else:
                start = max(end, data.rfind(b"\n", end, max(0, first - reach)) + 1)
            line_end = data.find(b"\n", last + reach)
            end = len(data) if line_end < 0 else line_end
            ranges.append((start, end))
            if end == len(data):
                break
        return ranges
