"""One quick search that finds the few lines of a text that a detector needs to read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import re2

K = TypeVar("K")

WORD_START = r"(?:\b|[_\d])"  # for a sign: no letter comes before. It is quicker than a negated class.

_REACH = 256  # characters; no detector reads further from its sign, for a label or for a value
# RE2 keeps the search states that it has met. Source code needs about 7 MB, and under the default limit
# it kept dropping them and working them out again.
_MOST_BYTES = 32 * 2**20


class Prefilter:
    """The signs of a detector: it finds nothing in a text that has none, unless the text has a topic.

    A sign is an RE2 expression in which case does not count. RE2 reads hundreds of megabytes a second
    however many signs there are, but it has no look-around, so a sign matches more than its detector does.
    """

    def __init__(self, *signs: str, in_json: Iterable[str] | None = None) -> None:
        self._signs = signs
        self.in_json = signs if in_json is None else tuple(in_json)  # the signs to look for in JSON text

    @classmethod
    def any_of(cls, prefilters: Iterable["Prefilter"]) -> Self:
        return cls(*dict.fromkeys(sign for prefilter in prefilters for sign in prefilter._signs))

    @cached_property
    def _pattern(self) -> Any:
        return re2.compile(self.source, _options())

    @property
    def source(self) -> bytes:
        return "|".join(self._signs).encode()

    def is_in(self, data: bytes) -> bool:
        return self.find(data) < len(data)

    def find(self, data: bytes, start: int = 0) -> int:
        """Where the next sign starts, or the end if there is none."""
        sign = self._pattern.search(data, start)
        return sign.start() if sign else len(data)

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


class Signs(Generic[K]):
    """Tells in one pass over a text which of several prefilters have a sign in it."""

    def __init__(self, prefilters: Mapping[K, Prefilter]) -> None:
        self._keys = list(prefilters)
        self._set = re2.Set.SearchSet(_options())
        for prefilter in prefilters.values():
            self._set.Add(prefilter.source)
        self._set.Add(b"^")  # RE2 reports a failed search as no match, so one pattern always matches
        self._set.Compile()

    def found_in(self, text: bytes) -> list[K]:
        """Their keys, in order. All of them if the search failed."""
        numbers = self._set.Match(text)
        if not numbers:
            return self._keys
        return [self._keys[number] for number in sorted(numbers)[:-1]]


def sign_of_words(words: str) -> str:
    """A sign for all that a regular expression matches, also where a name joins the words otherwise."""
    without_look_around = re.sub(r"\(\?<?![^()]*\)", "", words).replace("(?=", "(?:")
    return re.sub(r" \??", r"[-_.\\s]*", without_look_around)


def _options() -> Any:
    options = re2.Options()
    options.longest_match = True  # a sign may take in the whole table or key that follows it
    options.case_sensitive = False
    options.never_capture = True
    options.max_mem = _MOST_BYTES
    options.log_errors = False
    return options
