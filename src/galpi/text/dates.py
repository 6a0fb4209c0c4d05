"""Times named in words: "in May", "담주 목요일", "3 days ago".

`times_in` resolves those of a statement, `dated` shows them beside it, and `periods_in` finds the periods
that a question about the past asks for.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from galpi.text.date_grammar import Rule, Viewpoint, english_rules, korean_rules
from galpi.text.memo import remembered
from galpi.text.periods import Period
from galpi.text.tense import Tense, tense_at
from galpi.text.words import ascii_words

__all__ = ["NamedTime", "Period", "dated", "mentions_time", "periods_in", "times_in"]

_MOST_SHOWN = 4  # dates beside one text
_YEAR = re.compile(r"\d{4}")


class NamedTime(NamedTuple):
    """A time that a text names, and the days that it points to."""

    start: int  # in the text
    words: str
    period: Period
    tense: Tense

    @property
    def is_absolute(self) -> bool:
        """Whether its words say the year, and so mean the same whenever they are read."""
        return _YEAR.search(self.words) is not None


def times_in(text: str, said_on: date, *, ahead: bool = False) -> list[NamedTime]:
    """The times that a text names, in its order. What is ambiguous is left out.

    With `ahead`, a time is taken to lie ahead unless its clause is in the past tense.
    """
    return [
        NamedTime(start, text[start:end].strip(), period, tense)
        for start, end, period, tense in _spans_of_times(text, said_on, ahead)
    ]


@remembered
def _spans_of_times(text: str, said_on: date, ahead: bool) -> list[tuple[int, int, Period, Tense]]:
    lowered = _lowered(text)

    def viewpoint(match: re.Match[str]) -> Viewpoint:
        tense = tense_at(lowered, *match.span())
        return Viewpoint(said_on, Tense.FUTURE if ahead and tense is not Tense.PAST else tense)

    found = [(*match.span(), period, view.tense) for _, match, view, period in _read(lowered, viewpoint)]
    return sorted(found, key=lambda span: span[0])


def dated(text: str, said_at: datetime) -> str:
    """The text, followed by the days that its times point to: "Dentist tomorrow (tomorrow = 2026-03-11)".

    `said_at` is in the user's time zone. A text that names no such time comes back as it is.
    """
    times = [time for time in times_in(text, said_at.date()) if not time.is_absolute]
    if not times:
        return text
    meanings = list(dict.fromkeys(f"{time.words} = {time.period}" for time in times))
    return f"{text} ({'; '.join(meanings[:_MOST_SHOWN])})"


def periods_in(question: str, today: date) -> tuple[list[Period], str]:
    """The periods named, and the question without those that are relative to today.

    "Yesterday" in an old message is another day, so it must not match as a word. Nothing was said on a day
    to come, so those are left out.
    """
    view = Viewpoint(today, Tense.PAST, searching=True)
    periods = []
    for rule, match, _, period in _read(_lowered(question), lambda _: view):
        if period.first <= today:
            periods.append(period)
            if rule.relative:
                question = _blanked(question, match)
    return periods, question


def mentions_time(text: str) -> bool:
    """Whether any words have the form of a time. If not, `times_in` finds none on any day."""
    return bool(_matching_rules(_lowered(text)))


def _read(
    text: str, viewpoint: Callable[[re.Match[str]], Viewpoint]
) -> Iterator[tuple[Rule, re.Match[str], Viewpoint, Period]]:
    for rule, match in _matches(text):
        parts = {name: value for name, value in match.groupdict().items() if value}
        view = viewpoint(match)
        try:
            period = rule.read(parts, view)
        except (ValueError, OverflowError):
            continue  # ambiguous, or no date
        yield rule, match, view, period


def _matches(text: str) -> Iterator[tuple[Rule, re.Match[str]]]:
    rules, _, _ = _rule_index()
    return ((rules[number], match) for number, match in _try_rules(_matching_rules(text), text))


@remembered
def _matching_rules(text: str) -> list[int]:
    """Their numbers. Only the rules that the text has a hint of are tried, and few of those match."""
    _, by_hint, korean_hints = _rule_index()
    words = ascii_words(text)
    words += [hint for hint in (["/"] if text.isascii() else korean_hints) if hint in text]
    hinted = sorted({number for hint in by_hint.keys() & words for number in by_hint[hint]})
    return sorted({number for number, _ in _try_rules(hinted, text)})


def _try_rules(numbers: list[int], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """The matches of these rules, in their order. What one has matched, no later one sees."""
    rules, _, _ = _rule_index()
    for number in numbers:
        for match in list(_compiled(rules[number].pattern).finditer(text)):
            text = _blanked(text, match)
            yield number, match


def _lowered(text: str) -> str:
    """In lower case, with every character in its place: İ alone would become two."""
    return text.replace("İ", "i").lower()


def _blanked(text: str, match: re.Match[str]) -> str:
    return text[: match.start()] + " " * len(match[0]) + text[match.end() :]


@cache
def _rule_index() -> tuple[list[Rule], dict[str, list[int]], list[str]]:
    """The rules, their numbers by hint, and the hints that are no English words."""
    rules = [*korean_rules(), *english_rules()]
    by_hint: dict[str, list[int]] = {}
    for number, rule in enumerate(rules):
        for hint in rule.hints:
            by_hint.setdefault(hint, []).append(number)
    return rules, by_hint, [hint for hint in by_hint if not (hint.isascii() and hint.isalnum())]


_compiled = cache(re.compile)
