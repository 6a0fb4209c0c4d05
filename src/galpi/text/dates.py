"""The periods that a question names: "in May", "지난달", "3 days ago"."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from typing import NamedTuple

from galpi.text.words import ascii_words


class Period(NamedTuple):
    first: date
    last: date  # included


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name: n for n, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_KOREAN_WEEKDAYS = "월화수목금토일"
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"봄": 3, "여름": 6, "가을": 9, "겨울": 12}
_UNITS = {
    "일": "day",
    "주": "week",
    "주일": "week",
    "달": "month",
    "개월": "month",
    "년": "year",
    "해": "year",
}
_COUNTS = {
    word: count
    for count, words in enumerate(
        [
            *("a an one 한 일", "two couple 두 이", "three few 세 석 삼 몇", "four 네 넉 사", "five 다섯"),
            *("six 여섯", "seven 일곱", "eight 여덟", "nine 아홉", "ten 열"),
        ],
        start=1,
    )
    for word in words.split()
}
_STEPS = {
    "this": 0,
    "이번": 0,
    "올": 0,
    "last": 1,
    "past": 1,
    "previous": 1,
    "지난": 1,
    "저번": 1,
    "지지난": 2,
}
_NAMED = {
    word: (unit, back)
    for unit, back, words in [
        ("day", 0, "today tonight 오늘 아까 今日 今天"),
        ("day", 1, "yesterday 어제 어젯밤 엊저녁 昨日 昨天"),
        ("day", 2, "그저께 그제 엊그제 一昨日 前天"),
        ("week", 1, "先週 上周"),
        ("month", 1, "先月 上个月"),
        ("year", 0, "금년 今年"),
        ("year", 1, "작년 去年 昨年"),
        ("year", 2, "재작년"),
    ]
    for word in words.split()
}
_DAYS_AGO = {"하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "며칠": 4, "닷새": 5, "열흘": 10, "보름": 15}
_YEARS_BACK = {"올해": 0, "this year": 0, "작년": 1, "지난해": 1, "last year": 1, "재작년": 2}
_NAMED |= {"day before yesterday": ("day", 2), "last night": ("day", 1)}
_COUNT = rf"(?<!\w)(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"

Reader = Callable[[re.Match[str], date], Period]


class Rule(NamedTuple):
    """One way to name a time. A rule takes its text from the later ones."""

    hints: Iterable[str]  # it is tried only on a text with one of these words, or Korean parts of words
    pattern: str
    read: Reader
    relative: bool = False  # to today


def periods_in(question: str, today: date) -> tuple[list[Period], str]:
    """The periods named, and the question without those that are relative to today.

    "Yesterday" in an old message is another day, so it must not match as a word.
    """
    text = question.lower()
    rules, hinted, korean_hint = _hinted_rules()
    words = ascii_words(text) if text.isascii() else ascii_words(text) + korean_hint.findall(text)
    rest = question if len(question) == len(text) else text
    periods = []
    for number in sorted({number for word in hinted.keys() & words for number in hinted[word]}):
        _, pattern, read, relative = rules[number]
        for match in list(_compiled(pattern).finditer(text)):
            with suppress(ValueError, OverflowError):  # such as 31 February
                periods.append(read(match, today))
            text, rest = _blanked(text, match), _blanked(rest, match) if relative else rest
    return periods, rest


def _blanked(text: str, match: re.Match[str]) -> str:
    return text[: match.start()] + " " * len(match[0]) + text[match.end() :]


def _unit(unit: str, back: int, today: date) -> Period:
    """The calendar day, week, month or year that lies `back` of them before today's."""
    if unit == "day":
        return _days(today - timedelta(back), 1)
    if unit in ("week", "weekend"):
        monday = today - timedelta(today.weekday() + 7 * back)
        return _days(monday, 7) if unit == "week" else _days(monday + timedelta(5), 2)
    if unit == "month":
        return _months(today.year, today.month - back, 1)
    return _months(today.year - back, 1, 12)


def _days(first: date, count: int) -> Period:
    return Period(first, first + timedelta(count - 1))


def _months(year: int, month: int, count: int) -> Period:
    def start(month: int) -> date:
        return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)

    return Period(start(month), start(month + count) - timedelta(1))


def _year(match: re.Match[str], month: int, today: date) -> int:
    """The year given, or else the latest in which that month has begun."""
    if year := match["year"]:
        return today.year - _YEARS_BACK[year] if year in _YEARS_BACK else int(year[:4])
    return today.year - (month > today.month)


def _calendar(match: re.Match[str], today: date) -> Period:
    name, day = match["month"], match.groupdict().get("day")
    month = int(name) if name.isdigit() else _MONTH_NUMBERS[name]
    first = date(_year(match, month, today), month, int(day or 1))
    return _days(first, 1) if day else _months(first.year, month, 1)


def _season(match: re.Match[str], today: date) -> Period:
    month = _SEASONS[match["season"]]
    season = _months(_year(match, month, today), month, 3)
    if season.last >= today and match["step"] in ("last", "지난"):
        return _months(season.first.year - 1, month, 3)
    return season


def _ago(match: re.Match[str], today: date) -> Period:
    count = _COUNTS.get(match["count"]) or int(match["count"])
    unit = _UNITS.get(match["unit"], match["unit"])
    if unit == "week":
        return _days(today - timedelta(7 * count + 3), 7)
    return _unit(unit, count, today)


def _lately(match: re.Match[str], today: date) -> Period:
    count = _COUNTS.get(match["count"] or "one") or int(match["count"])
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[_UNITS.get(match["unit"], match["unit"])]
    return Period(today - timedelta(count * days), today)


def _stepped(match: re.Match[str], today: date) -> Period:
    unit = "weekend" if match["unit"] == "주말" else _UNITS.get(match["unit"], match["unit"])
    return _unit(unit, _STEPS[match["step"]], today)


def _weekday(match: re.Match[str], today: date) -> Period:
    name = match["weekday"]
    weekday = _WEEKDAYS.index(name) if name in _WEEKDAYS else _KOREAN_WEEKDAYS.index(name)
    if match.groupdict().get("week"):
        return _days(_unit("week", _STEPS[match["step"]], today).first + timedelta(weekday), 1)
    return _days(today - timedelta((today.weekday() - weekday - 1) % 7 + 1), 1)


def _named(match: re.Match[str], today: date) -> Period:
    return _unit(*_NAMED[match[1]], today)


def _days_ago(match: re.Match[str], today: date) -> Period:
    return _unit("day", _DAYS_AGO[match[1]], today)


def _whole_year(match: re.Match[str], today: date) -> Period:
    return _months(int(match[1]), 1, 12)


def _english_rules() -> Iterator[Rule]:
    months, years = list(_MONTH_NUMBERS), [str(year) for year in range(1900, 2100)]
    names = list(filter(str.isascii, _NAMED))
    month = rf"(?P<month>{'|'.join(months)})\b"
    day = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
    year = r"(?:\.?,? ?(?:of )?(?P<year>(?:19|20)\d\d|(?:last|this) year)\b)"
    season = "(?P<season>spring|summer|autumn|fall|winter)"
    unit = "(?P<unit>day|week|month|year)s?"
    step, units = "(?P<step>this|last|past|previous)", ["weekend", "week", "month", "year"]
    yield Rule(years, r"(?<!\d)(?P<year>\d{4})[-./] ?(?P<month>\d\d?)[-./] ?(?P<day>\d\d?)(?!\d)", _calendar)
    yield Rule(months, rf"\b{day} (?:of )?{month}{year}?", _calendar)
    yield Rule(months, rf"\b{month}\.? {day}{year}?", _calendar)
    yield Rule(months, rf"\b{month}{year}", _calendar)
    # "May" and "march" are verbs too.
    yield Rule(
        months, rf"\b(?:in|of|during|last|this|early|late|mid|around|from)[ -]{month}{year}?", _calendar
    )
    yield Rule(
        filter(str.isascii, _SEASONS), rf"\b(?P<step>last|this|in|during) (?:the )?{season}\b{year}?", _season
    )
    yield Rule(["ago"], rf"{_COUNT} (?:of )?{unit} ago", _ago, relative=True)
    yield Rule(
        ["last", "past"], rf"\bthe (?:last|past) (?:{_COUNT} )?{unit}\b(?! of)", _lately, relative=True
    )
    yield Rule(_WEEKDAYS, rf"\b(?:last|on|this) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _weekday)
    yield Rule(units, rf"\b{step} (?P<unit>{'|'.join(units)})\b(?! of)", _stepped, relative=True)
    yield Rule([name.split()[-1] for name in names], rf"\b({'|'.join(names)})\b", _named, relative=True)
    yield Rule(years, r"\b(?:in|during|of) ((?:19|20)\d\d)\b", _whole_year)


def _korean_rules() -> Iterator[Rule]:
    """With the commonest Japanese and Chinese forms."""
    year = r"(?:(?P<year>\d{4} ?[년年]|올해|재작년|작년|지난해) ?)?"
    unit = "(?P<unit>일|주일|주|달|개월|년)"
    seasons, steps, names = (
        [word for word in words if not word.isascii()] for words in (_SEASONS, _STEPS, _NAMED)
    )
    step = f"(?P<step>{'|'.join(steps)})"
    yield Rule(["월", "月"], rf"{year}(?<!\d)(?P<month>\d\d?)[월月](?: ?(?P<day>\d\d?)[일日号])?", _calendar)
    yield Rule(seasons, rf"(?<!\w){year}{step}? ?(?P<season>{'|'.join(seasons)})", _season)
    yield Rule(["전"], rf"{_COUNT} ?{unit} ?(?:쯤|정도)? ?전", _ago, relative=True)
    yield Rule(["최근", "지난"], rf"(?:최근|지난) {_COUNT} ?{unit}", _lately, relative=True)
    yield Rule(_DAYS_AGO, rf"({'|'.join(_DAYS_AGO)}) ?전", _days_ago, relative=True)
    yield Rule(["요일"], rf"{step} ?(?P<week>주)? ?(?P<weekday>[{_KOREAN_WEEKDAYS}])요일", _weekday)
    yield Rule(steps, rf"{step} ?(?P<unit>주말|주|달|해)(?![문소제결])", _stepped, relative=True)
    yield Rule(names, rf"(?<![가-힣])({'|'.join(names)})(?![야서])", _named, relative=True)
    yield Rule(["년", "年"], r"(\d{4})[년年]", _whole_year)


@cache
def _hinted_rules() -> tuple[list[Rule], dict[str, list[int]], re.Pattern[str]]:
    """The rules, their numbers by hint, and what finds the hints that are not English."""
    rules = [*_korean_rules(), *_english_rules()]
    hinted: dict[str, list[int]] = {}
    for number, rule in enumerate(rules):
        for hint in rule.hints:
            hinted.setdefault(hint, []).append(number)
    return rules, hinted, re.compile("|".join(hint for hint in hinted if not hint.isascii()))


_compiled = cache(re.compile)

_DAYS = {
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tomorrow": 1,
    "그저께": -2,
    "어제": -1,
    "오늘": 0,
    "내일": 1,
    "모레": 2,
}
_RELATIVE = re.compile(
    rf"\b(?P<day>{'|'.join(_DAYS)})|\b(?:last|next|this) (?:week|month|year|\w+day)|\bago\b"
    r"|(?:지난|저번|이번|다음) ?(?:주|달)|작년|올해|내년",
    re.I,
)


def dated(text: str, said: datetime) -> str:
    """`said` is in the user's time zone."""
    if not (found := _RELATIVE.search(text)):
        return text
    if found["day"]:
        return f"{text} ({found['day']} = {said.date() + timedelta(_DAYS.get(found['day'].lower(), 0))})"
    return f"{text} (said {said.date()})"
