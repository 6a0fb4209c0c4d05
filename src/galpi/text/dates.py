"""Times named in words: "in May", "지난달", "3 days ago".

`periods_in` finds the periods a question asks about. `dated` adds the date to a statement that needs one.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from typing import NamedTuple

from galpi.text.words import ascii_words


class Period(NamedTuple):
    """A run of days."""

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
_COUNT_WORDS = {
    1: "a an one 한 일",
    2: "two couple 두 이",
    3: "three few 세 석 삼 몇",
    4: "four 네 넉 사",
    5: "five 다섯",
    6: "six 여섯",
    7: "seven 일곱",
    8: "eight 여덟",
    9: "nine 아홉",
    10: "ten 열",
}
_COUNTS = {word: count for count, words in _COUNT_WORDS.items() for word in words.split()}
_STEPS_BACK = {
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
# The usual words for a day near today.
_DAYS_FROM_TODAY = {"yesterday": -1, "last night": -1, "today": 0, "tomorrow": 1}
_DAYS_FROM_TODAY |= {"그저께": -2, "어제": -1, "오늘": 0, "내일": 1, "모레": 2}
# Words that name a whole period: its unit, and how many of them it lies before today's.
_NAMED = {
    word: (unit, back)
    for unit, back, words in [
        ("day", 0, "tonight 아까 今日 今天"),
        ("day", 1, "어젯밤 엊저녁 昨日 昨天"),
        ("day", 2, "그제 엊그제 一昨日 前天"),
        ("week", 1, "先週 上周"),
        ("month", 1, "先月 上个月"),
        ("year", 0, "금년 今年"),
        ("year", 1, "작년 去年 昨年"),
        ("year", 2, "재작년"),
    ]
    for word in words.split()
}
_NAMED["day before yesterday"] = ("day", 2)
# Nothing was said on a day to come, so a question is not searched by one.
_NAMED |= {word: ("day", -days) for word, days in _DAYS_FROM_TODAY.items() if days <= 0}
_DAYS_AGO = {"하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "며칠": 4, "닷새": 5, "열흘": 10, "보름": 15}
_YEARS_BACK = {"올해": 0, "this year": 0, "작년": 1, "지난해": 1, "last year": 1, "재작년": 2}
_COUNT = rf"(?<!\w)(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_NEEDS_DATE = re.compile(
    rf"\b(?P<day>{'|'.join(_DAYS_FROM_TODAY)})|\b(?:last|next|this) (?:week|month|year|\w+day)|\bago\b"
    r"|(?:지난|저번|이번|다음) ?(?:주|달)|작년|올해|내년",
    re.I,
)

_Reader = Callable[[re.Match[str], date], Period]


class _Rule(NamedTuple):
    """One way to name a time. Text that one rule has matched is hidden from the later ones."""

    hints: Iterable[str]  # it is tried only on a text with one of these words, or Korean parts of words
    pattern: str
    read: _Reader
    relative: bool = False  # to today


def periods_in(question: str, today: date) -> tuple[list[Period], str]:
    """The periods named, and the question without those that are relative to today.

    "Yesterday" in an old message is another day, so it must not match as a word.
    """
    text = question.lower()
    rules, by_hint, korean_hint = _rule_index()
    words = ascii_words(text)
    if not text.isascii():
        words += korean_hint.findall(text)
    # Lowering a few letters, such as İ, changes the length, and matches would be blanked at the wrong place.
    rest = question if len(question) == len(text) else text
    numbers = {number for hint in by_hint.keys() & words for number in by_hint[hint]}
    periods = []
    for number in sorted(numbers):
        rule = rules[number]
        for match in list(_compiled(rule.pattern).finditer(text)):
            with suppress(ValueError, OverflowError):  # such as 31 February
                periods.append(rule.read(match, today))
            text = _blanked(text, match)
            if rule.relative:
                rest = _blanked(rest, match)
    return periods, rest


def _blanked(text: str, match: re.Match[str]) -> str:
    return text[: match.start()] + " " * len(match[0]) + text[match.end() :]


def _calendar_unit(unit: str, back: int, today: date) -> Period:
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
    """`count` months from this one on. A month below 1 or above 12 counts into the years around."""

    def start(month: int) -> date:
        return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)

    return Period(start(month), start(month + count) - timedelta(1))


def _year_of(match: re.Match[str], month: int, today: date) -> int:
    """The year given, or else the latest in which that month has begun."""
    if year := match["year"]:
        return today.year - _YEARS_BACK[year] if year in _YEARS_BACK else int(year[:4])
    return today.year - 1 if month > today.month else today.year


def _read_date(match: re.Match[str], today: date) -> Period:
    """A day or a month: "3 May 2024", "in May", "5월 3일"."""
    name = match["month"]
    day = match.groupdict().get("day")
    month = int(name) if name.isdigit() else _MONTH_NUMBERS[name]
    first = date(_year_of(match, month, today), month, int(day or 1))
    return _days(first, 1) if day else _months(first.year, month, 1)


def _read_season(match: re.Match[str], today: date) -> Period:
    """A season: "last summer", "작년 겨울"."""
    month = _SEASONS[match["season"]]
    season = _months(_year_of(match, month, today), month, 3)
    if season.last >= today and match["step"] in ("last", "지난"):
        return _months(season.first.year - 1, month, 3)
    return season


def _read_ago(match: re.Match[str], today: date) -> Period:
    """A unit counted back: "3 days ago", "두 달 전". A week gets three days on each side."""
    count = _COUNTS.get(match["count"]) or int(match["count"])
    unit = _UNITS.get(match["unit"], match["unit"])
    if unit == "week":
        return _days(today - timedelta(7 * count + 3), 7)
    return _calendar_unit(unit, count, today)


def _read_last_few(match: re.Match[str], today: date) -> Period:
    """The time up to today: "the past two weeks", "최근 3일"."""
    count = _COUNTS.get(match["count"] or "one") or int(match["count"])
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[_UNITS.get(match["unit"], match["unit"])]
    return Period(today - timedelta(count * days), today)


def _read_this_or_last(match: re.Match[str], today: date) -> Period:
    """A calendar unit: "last week", "이번 달"."""
    unit = "weekend" if match["unit"] == "주말" else _UNITS.get(match["unit"], match["unit"])
    return _calendar_unit(unit, _STEPS_BACK[match["step"]], today)


def _read_weekday(match: re.Match[str], today: date) -> Period:
    """The last such day, or the one of a named week: "on Monday", "지난주 금요일"."""
    name = match["weekday"]
    weekday = _WEEKDAYS.index(name) if name in _WEEKDAYS else _KOREAN_WEEKDAYS.index(name)
    if match.groupdict().get("week"):
        return _days(_calendar_unit("week", _STEPS_BACK[match["step"]], today).first + timedelta(weekday), 1)
    days_back = (today.weekday() - weekday) % 7 or 7
    return _days(today - timedelta(days_back), 1)


def _read_named(match: re.Match[str], today: date) -> Period:
    """A period with a word of its own: "yesterday", "작년"."""
    return _calendar_unit(*_NAMED[match[1]], today)


def _read_days_ago(match: re.Match[str], today: date) -> Period:
    """Korean words for a number of days: "이틀 전"."""
    return _calendar_unit("day", _DAYS_AGO[match[1]], today)


def _read_year(match: re.Match[str], today: date) -> Period:
    return _months(int(match[1]), 1, 12)


def _english_rules() -> Iterator[_Rule]:
    months = list(_MONTH_NUMBERS)
    years = [str(year) for year in range(1900, 2100)]
    names = list(filter(str.isascii, _NAMED))
    month = rf"(?P<month>{'|'.join(months)})\b"
    day = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
    year = r"(?:\.?,? ?(?:of )?(?P<year>(?:19|20)\d\d|(?:last|this) year)\b)"
    season = "(?P<season>spring|summer|autumn|fall|winter)"
    unit = "(?P<unit>day|week|month|year)s?"
    step = "(?P<step>this|last|past|previous)"
    units = ["weekend", "week", "month", "year"]
    yield _Rule(
        years, r"(?<!\d)(?P<year>\d{4})[-./] ?(?P<month>\d\d?)[-./] ?(?P<day>\d\d?)(?!\d)", _read_date
    )
    yield _Rule(months, rf"\b{day} (?:of )?{month}{year}?", _read_date)
    yield _Rule(months, rf"\b{month}\.? {day}{year}?", _read_date)
    yield _Rule(months, rf"\b{month}{year}", _read_date)
    # "May" and "march" are verbs too.
    yield _Rule(
        months, rf"\b(?:in|of|during|last|this|early|late|mid|around|from)[ -]{month}{year}?", _read_date
    )
    yield _Rule(
        filter(str.isascii, _SEASONS),
        rf"\b(?P<step>last|this|in|during) (?:the )?{season}\b{year}?",
        _read_season,
    )
    yield _Rule(["ago"], rf"{_COUNT} (?:of )?{unit} ago", _read_ago, relative=True)
    yield _Rule(
        ["last", "past"], rf"\bthe (?:last|past) (?:{_COUNT} )?{unit}\b(?! of)", _read_last_few, relative=True
    )
    yield _Rule(_WEEKDAYS, rf"\b(?:last|on|this) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _read_weekday)
    yield _Rule(units, rf"\b{step} (?P<unit>{'|'.join(units)})\b(?! of)", _read_this_or_last, relative=True)
    yield _Rule([name.split()[-1] for name in names], rf"\b({'|'.join(names)})\b", _read_named, relative=True)
    yield _Rule(years, r"\b(?:in|during|of) ((?:19|20)\d\d)\b", _read_year)


def _korean_rules() -> Iterator[_Rule]:
    """With the commonest Japanese and Chinese forms."""
    year = r"(?:(?P<year>\d{4} ?[년年]|올해|재작년|작년|지난해) ?)?"
    unit = "(?P<unit>일|주일|주|달|개월|년)"
    seasons = [word for word in _SEASONS if not word.isascii()]
    steps = [word for word in _STEPS_BACK if not word.isascii()]
    names = [word for word in _NAMED if not word.isascii()]
    step = f"(?P<step>{'|'.join(steps)})"
    yield _Rule(
        ["월", "月"], rf"{year}(?<!\d)(?P<month>\d\d?)[월月](?: ?(?P<day>\d\d?)[일日号])?", _read_date
    )
    yield _Rule(seasons, rf"(?<!\w){year}{step}? ?(?P<season>{'|'.join(seasons)})", _read_season)
    yield _Rule(["전"], rf"{_COUNT} ?{unit} ?(?:쯤|정도)? ?전", _read_ago, relative=True)
    yield _Rule(["최근", "지난"], rf"(?:최근|지난) {_COUNT} ?{unit}", _read_last_few, relative=True)
    yield _Rule(_DAYS_AGO, rf"({'|'.join(_DAYS_AGO)}) ?전", _read_days_ago, relative=True)
    yield _Rule(["요일"], rf"{step} ?(?P<week>주)? ?(?P<weekday>[{_KOREAN_WEEKDAYS}])요일", _read_weekday)
    yield _Rule(steps, rf"{step} ?(?P<unit>주말|주|달|해)(?![문소제결])", _read_this_or_last, relative=True)
    yield _Rule(names, rf"(?<![가-힣])({'|'.join(names)})(?![야서])", _read_named, relative=True)
    yield _Rule(["년", "年"], r"(\d{4})[년年]", _read_year)


@cache
def _rule_index() -> tuple[list[_Rule], dict[str, list[int]], re.Pattern[str]]:
    """The rules, their numbers by hint, and what finds the hints that are not English."""
    rules = [*_korean_rules(), *_english_rules()]
    by_hint: dict[str, list[int]] = {}
    for number, rule in enumerate(rules):
        for hint in rule.hints:
            by_hint.setdefault(hint, []).append(number)
    return rules, by_hint, re.compile("|".join(hint for hint in by_hint if not hint.isascii()))


_compiled = cache(re.compile)


def dated(text: str, said_at: datetime) -> str:
    """The text with a date after it, if it has a word such as "yesterday" that means nothing without one.

    `said_at` is in the user's time zone.
    """
    match = _NEEDS_DATE.search(text)
    if not match:
        return text
    if word := match["day"]:
        day = said_at.date() + timedelta(_DAYS_FROM_TODAY.get(word.lower(), 0))
        return f"{text} ({word} = {day})"
    return f"{text} (said {said_at.date()})"
