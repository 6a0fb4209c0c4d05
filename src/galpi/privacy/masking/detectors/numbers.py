"""Finds the numbers in a text, and leaves out dates, amounts, tables and pieces of identifiers."""

import re
from collections.abc import Iterator

from galpi.privacy.masking.detectors.cues import OTHER, cue_for
from galpi.privacy.masking.detectors.formats import is_card, is_common_card
from galpi.privacy.masking.detectors.number_kinds import ANY_NUMBER, RULES, Number, announced_kind
from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.prefilter import Prefilter

_RUN = pattern(r"(?=[(+\d][\d \t.()/+-]{6})\(?\+?\(?\d++(?:[ \t\-.()/]{1,3}+\d++)*+")
_DATE = r"(?:19|20)\d\d[-./]? ?(?:0?[1-9]|1[0-2])[-./]? ?(?:0?[1-9]|[12]\d|3[01])"
_ORDINARY = pattern(
    rf"\(?(?:(?=\d{{4}}\D|\d{{8}}(?!\d)){_DATE}(?: ?- ?{_DATE}| \d\d?)?|\d\d?[-./]\d\d?[-./](?:19|20)\d\d"
    r"|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|1[568]\d\d[- ]\d{4}"
    r"|[0-2]\d[03]0-[0-2]\d[03]0)"  # opening hours
)
_UNIT = pattern(
    r" ?(?:원(?![래장본])|[만억천] ?원|달러|%|(?:won|krw|usd|eur|dollars|ms|bytes|points|miles|rows|times)\b"
    r"(?!'))"
    r"|[명개건초회]"
)
_GLUED_LABEL = pattern(r"(?:\b(?:ssn|tel|phone|card|acct|account|rrn|no|hp|ph|visa|kb|nh|ibk)-?|\\[nrt])\Z")
_INSIDE = pattern(r"(?:\w|\w-|\d\.|[$€£₩])\Z")
_CONTINUES = pattern(r"(?!x\d|ext)-?[a-z_]")
_TABLE = pattern(r"(?!01\d )\d{1,4}+(?:[ \t]{1,3}+\d{1,4}+){16,}+")
_WRAPPED_CARD = pattern(
    r"\d(?<![\w.-]\d)(?<!\d{4}\s\d)\d{3}(?:(?:[ -]{0,2}\r?\n {0,8}|[ -])\d{4}){3}(?!\w|[-.]\d|\s{1,2}\d{4})"
)
_SHORTEST = 7
_SHORTEST_GLUED = 9  # "KB5034441" is an update for Windows, not an account
# JSON is full of dates, ids and fractions. A secret number has one of these shapes, or a word announces it.
_TELLING_SHAPES = (
    r"(?:[^\d.]|\D\.)\d{3}(?:[\s./-]{0,3}\d){9}",  # a card, a resident number, a Korean account
    r"\d{3}[ .-]{1,3}\d\d[ .-]{1,3}\d{4}",  # a social security number
    r"\d\d[- ]\d{6}[- ]\d\d",  # a Korean licence
)
PREFILTER = Prefilter(r"\d(?:[\s.()/-]{0,3}\d){5}", in_json=_TELLING_SHAPES)
WRAPPED_PREFILTER = Prefilter(r"\d{4}[ -]*\r?\n *\d{4}")


def find_numbers(passage: Passage) -> Iterator[Finding]:
    for run in _RUN.finditer(passage.text):
        if len(run[0]) < _SHORTEST:
            continue
        is_unbroken = run[0].isdigit()
        could_be_id = is_unbroken and 13 <= len(run[0]) <= 19
        if is_unbroken and not could_be_id and not _is_free(passage, *run.span()):
            continue
        if not _is_ordinary(passage, run):
            yield from _DigitRun(passage, *run.span()).findings()
        elif could_be_id:
            yield Finding(*run.span(), OTHER)


def find_wrapped_cards(passage: Passage) -> Iterator[Finding]:
    for match in _WRAPPED_CARD.finditer(passage.text):
        digits = "".join(filter(str.isdigit, match[0]))
        if (breaks := match[0].count("\n")) and is_card(digits):
            kind = cue_for(passage, *match.span()).kind
            if kind == "card" or (not kind and breaks == 1 and is_common_card(digits)):
                yield Finding(*match.span(), "card")


def _is_ordinary(passage: Passage, run: re.Match[str]) -> bool:
    text = run[0]
    if text.isdigit():
        cue = cue_for(passage, *run.span())
        if cue.is_label:  # eight digits that read as a date may still be an account
            return cue.kind == OTHER
        return len(text) == 8 and bool(_ORDINARY.fullmatch(text))
    if _TABLE.fullmatch(text):  # some four groups of a table pass for a card by chance
        opens_with_card = is_card("".join(text[:40].split()[:4]))
        return not opens_with_card and cue_for(passage, *run.span()).kind in ("", OTHER)
    is_dotted_rrn = len(text) == 14 and text[6] == "."
    return not is_dotted_rrn and bool(_ORDINARY.fullmatch(text))


class _DigitRun:
    """Digits and separators with no word between them, which may hold several numbers."""

    def __init__(self, passage: Passage, start: int, end: int) -> None:
        self._passage = passage
        self._start = start
        self._end = end
        self._taken = bytearray(end - start)

    def findings(self) -> Iterator[Finding]:
        for kind, shape, accepts in RULES:
            for number in filter(accepts, self._candidates(shape)):
                self._taken[number.start - self._start : number.end - self._start] = b"\1" * len(number.text)
                yield Finding(number.start, number.end, kind, kind == "card" and number.could_be_id)
        for number in self._candidates(ANY_NUMBER):
            if kind := announced_kind(number):
                yield Finding(number.start, number.end, kind)

    def _candidates(self, shape: re.Pattern[str]) -> Iterator[Number]:
        for match in shape.finditer(self._passage.text, self._start, self._end):
            start, end = match.span()
            if end - start < _SHORTEST or 1 in self._taken[start - self._start : end - self._start]:
                continue
            if _is_free(self._passage, start, end):
                if match[0].startswith("(") and ")" not in match[0]:
                    start += 1
                yield Number(self._passage, start, end, self._is_among_groups(start, end))

    def _is_among_groups(self, start: int, end: int) -> bool:
        left = self._passage.text[max(self._start, start - 5) : start]
        right = self._passage.text[end : min(self._end, end + 5)]
        follows_group = left[:4].isdigit() and left[4:] == " "
        precedes_group = len(right) > 2 and right[0] == " " and right[1:].isdigit()
        return follows_group or precedes_group


def _is_free(passage: Passage, start: int, end: int) -> bool:
    """False for an amount, and for a piece of an identifier such as a UUID."""
    is_amount = _UNIT.match(passage.lower, end) and passage.text.count("-", start, end) < 2
    if is_amount or _CONTINUES.match(passage.lower, end):
        return False
    if passage.text[start] in "(+" or not _INSIDE.search(passage.before(start, 2)):
        return True
    return end - start >= _SHORTEST_GLUED and bool(_GLUED_LABEL.search(passage.before(start, 10)))
