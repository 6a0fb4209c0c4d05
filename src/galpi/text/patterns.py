"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, cast


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but it compiles on first use. Call its methods: `re`'s functions do not take it."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


class _LazyPattern:
    """Stands in for a compiled pattern, and keeps each of its methods once that is asked for."""

    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, attribute)
        return attribute


class Cues:
    """The words for one thing in English and in Korean. ASCII text is searched for the English alone.

    That is about twice as fast, and a process that sees no Korean never compiles the rest.
    """

    def __init__(self, *, english: str, korean: str, flags: int = 0) -> None:
        self._english = lazy_pattern(english, flags)
        self._both = lazy_pattern(f"{english}|{korean}", flags)

    def search(self, text: str) -> re.Match[str] | None:
        return (self._english if text.isascii() else self._both).search(text)

    def findall(self, text: str) -> list[str]:
        return (self._english if text.isascii() else self._both).findall(text)
