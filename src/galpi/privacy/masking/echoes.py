"""Finds a value again where it is repeated without the words that gave it away."""

from collections import defaultdict
from collections.abc import Iterator

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern

_WORD = pattern(r"[A-Za-z\d]+")
_GOES_ON = pattern(r"\w|[-.,:/]\d|[원년개명]")
_CONTINUES = pattern(r"(?:[A-Za-z\d$]|\d[-.,:/])\Z")
_LONGEST_ECHO = 200
_FEW_VALUES = 32  # so many searches of a text are quicker than splitting it into words


def is_distinctive(value: str) -> bool:
    """False for a PIN or a plain word, which far from its source is likely to mean something else."""
    return len(value) >= (9 if value.isdigit() else 7) and not value.isalpha()


def is_worth_holding(value: str) -> bool:
    """False for a few words too, such as "welcome!", which a later turn may well say in earnest."""
    is_unlike_words = len(value) >= 24 or any(map(str.isdigit, value))
    return is_distinctive(value) and is_unlike_words and len(value) <= _LONGEST_ECHO


class Echoes:
    """Values indexed by their first word, so that a search costs the same however many there are."""

    def __init__(self, kinds_by_value: dict[str, str]) -> None:
        self._kinds = dict(kinds_by_value)
        for value, kind in kinds_by_value.items():
            digits = value.replace("-", "").replace(" ", "")
            if digits.isdigit():
                self._kinds.setdefault(digits, kind)
        self._places: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for value in self._kinds:
            if 4 <= len(value) <= _LONGEST_ECHO and (word := _WORD.search(value)):
                self._places[word[0]].add((word.start(), len(value)))

    def __call__(self, passage: Passage) -> Iterator[Finding]:
        text = passage.text
        if not self.may_be_in(text):
            return
        for start, end in self._candidates(text):
            kind = self._kinds.get(text[start:end]) if start >= 0 and end <= len(text) else None
            if kind and not (_GOES_ON.match(text, end) or _CONTINUES.search(passage.before(start, 2))):
                yield Finding(start, end, kind)

    def _candidates(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans that hold a value's first word in its place."""
        for word, at in self._first_words_in(text):
            for offset, length in self._places.get(word, ()):
                yield at - offset, at - offset + length

    def _first_words_in(self, text: str) -> Iterator[tuple[str, int]]:
        if len(self._kinds) > _FEW_VALUES:
            yield from ((word[0], word.start()) for word in _WORD.finditer(text))
            return
        for word in self._places:
            at = text.find(word)
            while at >= 0:
                yield word, at
                at = text.find(word, at + len(word))

    def may_be_in(self, text: str) -> bool:
        if len(self._kinds) <= _FEW_VALUES:
            return any(value in text for value in self._kinds)
        return not self._places.keys().isdisjoint(_WORD.findall(text))
