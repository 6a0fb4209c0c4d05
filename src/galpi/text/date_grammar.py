"""The ways to name a time, in English and Korean: the words, what reads them, and the table of rules.

A reader raises `ValueError` for what is ambiguous or is no date, such as 31 February.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from galpi.text.periods import Period, calendar_unit, days_from, months_from, weekday_in
from galpi.text.tense import Tense


class Viewpoint(NamedTuple):
    """From where a time is read."""

    today: date
    tense: Tense
    searching: bool = False  # a search of the past, which would rather guess than miss


Parts = dict[str, str]  # the named groups that a rule matched


class Rule(NamedTuple):
    """One way to name a time. Text that one rule has matched is hidden from the later ones."""

    hints: Iterable[str]  # it is tried only on a text with one of these words, or Korean parts of words
    pattern: str
    read: Callable[[Parts, Viewpoint], Period]
    relative: bool = False  # to today


# The words


def _numbered(lines: str, first: int) -> dict[str, int]:
    """The words of each comma-separated group, with the group's number."""
    return {word: n for n, group in enumerate(lines.split(","), first) for word in group.split()}


_MONTHS = _numbered(
    "january jan, february feb, march mar, april apr, may, june jun, july jul, august aug,"
    "september sept sep, october oct, november nov, december dec",
    first=1,
)
_WEEKDAYS = _numbered(
    "monday mon 월, tuesday tues tue 화, wednesday weds wed 수, thursday thurs thur thu 목,"
    "friday fri 금, saturday sat 토, sunday sun 일",
    first=0,
)
_COUNTS = _numbered(
    "a an one 한 일 하루, two couple 두 이 이틀, three few 세 석 삼 몇 사흘, four 네 넉 사 나흘 며칠,"
    "five 다섯 닷새, six 여섯, seven 일곱, eight 여덟, nine 아홉, ten 열 열흘, eleven, twelve",
    first=1,
) | {"보름": 15}
_VAGUE_COUNTS = ("couple", "few", "몇", "며칠")
_ORDINALS = _numbered("first 1st 첫 첫째 1, second 2nd 둘째 2, third 3rd 셋째 3, fourth 4th 넷째 4", first=0)
_ORDINALS |= {"last": -1, "마지막": -1}
_STEPS = _numbered(
    "지지난 저저번, last past previous 지난 저번, this coming 이번 요번 올 이 금 오는 돌아오는,"
    "next 다음 담 차 내, 다다음 다담",
    first=-2,
)
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"봄": 3, "여름": 6, "가을": 9, "겨울": 12}
_UNITS = {"일": "day", "주": "week", "주일": "week", "주말": "weekend", "wk": "week", "wknd": "weekend"}
_UNITS |= {"달": "month", "개월": "month", "년": "year", "해": "year"}
# Words that name a whole period: its unit, and how many of them it lies after today's.
_NAMED = {
    word: (unit, steps)
    for unit, steps, words in [
        ("day", -3, "그끄저께"),
        ("day", -2, "the day before yesterday,day before yesterday,그저께,그제,엊그제,엊그저께,一昨日,前天"),
        ("day", -1, "yesterday,last night,어제,어저께,어젯밤,엊저녁,昨日,昨天"),
        ("day", 0, "today,tonight,this morning,this afternoon,this evening,오늘,아까,今日,今天"),
        ("day", 1, "tomorrow,tomorow,tommorow,tommorrow,tmrw,tmr,tmw,내일,낼,明日,明天"),
        ("day", 2, "the day after tomorrow,day after tomorrow,모레,내일모레,내일 모레,낼모레,낼 모레"),
        ("day", 3, "글피"),
        ("week", -1, "先週,上周"),
        ("week", 2, "the week after next"),
        ("month", -1, "先月,上个月"),
        ("year", -2, "재작년"),
        ("year", -1, "last year,작년,지난해,지난 해,去年,昨年"),
        ("year", 0, "this year,올해,올 해,금년,今年"),
        ("year", 1, "next year,내년"),
        ("year", 2, "내후년"),
    ]
    for word in words.split(",")
}
_NEAR_DAYS = 45  # a date this near is meant, whatever the tense seems to be
_LIKELY_DAYS = 120  # and one this near, if the tense says nothing


# The readers


def _by_tense(candidates: Iterable[Period], view: Viewpoint) -> Period:
    """Of periods in order, the latest that has begun or the first that has not ended."""
    if view.tense is Tense.PAST:
        return max(period for period in candidates if period.first <= view.today)
    if view.tense in (Tense.FUTURE, Tense.PRESENT):
        return min(period for period in candidates if period.last >= view.today)
    raise ValueError("It may be past or future.")


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("It names no one time.")


def _in_some_year(parts: Parts, view: Viewpoint, period_in: Callable[[int], Period]) -> Period:
    """The period in the year that was named, or else in the one that is meant."""
    today = view.today
    if year := parts.get("year"):
        return period_in(today.year + _NAMED[year][1] if year in _NAMED else int(year[:4]))
    candidates = []
    for steps in (-1, 0, 1):
        with suppress(ValueError):  # 29 February
            candidates.append(period_in(today.year + steps))
    nearest = min(candidates, key=lambda period: period.distance_from(today))
    reach = _LIKELY_DAYS if view.tense is Tense.UNKNOWN else _NEAR_DAYS
    if not view.searching and view.tense is not Tense.HABIT and nearest.distance_from(today) <= reach:
        return nearest
    return _by_tense(candidates, view)


def _within(month: Period, parts: Parts) -> Period:
    """The part of a month that is named: a day, the nth of some weekday, the nth week, or all of it."""
    if "day" in parts:
        return days_from(month.first.replace(day=int(parts["day"])))
    if "nth" not in parts:
        return month
    days = [month.first + timedelta(n) for n in range(month.length)]
    # A week belongs to the month that holds its Thursday.
    weekday = _WEEKDAYS[parts.get("weekday", "thursday")]
    day = [day for day in days if day.weekday() == weekday][_ORDINALS[parts["nth"]]]
    return days_from(day) if "weekday" in parts else calendar_unit("week", 0, day)


def _read_date(parts: Parts, view: Viewpoint) -> Period:
    """A month by name, or a part of it: "3 May 2024", "in May", "12월 첫째주 토욜"."""
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    _require(1 <= month <= 12)
    if parts.keys().isdisjoint(("year", "day", "nth")):
        _require(view.tense in (Tense.PAST, Tense.FUTURE))  # "It is hot in August"
    if parts.get("step") in ("last", "next") and "year" not in parts:
        others = [months_from(view.today.year + steps, month) for steps in (-1, 0, 1)]
        tense = Tense.PAST if parts["step"] == "last" else Tense.FUTURE
        return _by_tense([p for p in others if p.distance_from(view.today)], view._replace(tense=tense))
    return _in_some_year(parts, view, lambda year: _within(months_from(year, month), parts))


def _read_in_month(parts: Parts, view: Viewpoint) -> Period:
    """A part of a month near this one: "담달 10일", "the 3rd of next month"."""
    return _within(calendar_unit("month", _STEPS[parts["step"]], view.today), parts)


def _read_day_of_month(parts: Parts, view: Viewpoint) -> Period:
    """A day with no month: "on the 14th", "14일에"."""
    candidates = []
    for steps in range(-2, 3):
        with suppress(ValueError):  # a short month
            candidates.append(_within(calendar_unit("month", steps, view.today), parts))
    if "weekday" in parts:
        candidates = [day for day in candidates if day.first.weekday() == _WEEKDAYS[parts["weekday"]]]
        return min(candidates, key=lambda day: day.distance_from(view.today))
    return _by_tense(candidates, view)


def _read_season(parts: Parts, view: Viewpoint) -> Period:
    """A season: "last summer", "작년 겨울". Its months vary by place, so only a search reads it."""
    _require(view.searching)
    month = _SEASONS[parts["season"]]
    season = _in_some_year(parts, view, lambda year: months_from(year, month, 3))
    if season.last >= view.today and parts.get("step") in ("last", "지난"):
        return months_from(season.first.year - 1, month, 3)
    return season


def _count_and_unit(parts: Parts, view: Viewpoint) -> tuple[int, str]:
    count = parts.get("count", "one")
    _require(view.searching or count not in _VAGUE_COUNTS)
    unit = parts.get("unit", "day")
    return _COUNTS.get(count) or int(count), _UNITS.get(unit, unit)


def _read_ago(parts: Parts, view: Viewpoint) -> Period:
    """A unit counted back: "3 days ago", "두 달 전". A search gives a week three days on each side."""
    _require(view.tense is not Tense.FUTURE or parts.get("unit", "일").isascii())  # "3일 전에 알려 주세요"
    count, unit = _count_and_unit(parts, view)
    if unit != "week":
        return calendar_unit(unit, -count, view.today)
    day = view.today - timedelta(weeks=count)
    return days_from(day - timedelta(3), 7) if view.searching else days_from(day)


def _read_ahead(parts: Parts, view: Viewpoint) -> Period:
    """A unit counted on: "in two weeks", "a week from Friday", "3주 뒤 오늘"."""
    if "named" not in parts:  # "I wrote it in two weeks" is how long it took
        _require(view.tense in (Tense.FUTURE, Tense.PRESENT))
    count, unit = _count_and_unit(parts, view)
    start = view.today + timedelta(_NAMED.get(parts.get("named", ""), ("day", 0))[1])
    if "weekday" in parts:
        _require(unit == "week")
        start = weekday_in(_WEEKDAYS[parts["weekday"]], 0, start).first
        if parts["weekday"].isascii() and start < view.today:
            start += timedelta(7)
    if unit == "week":
        return days_from(start + timedelta(weeks=count))
    period = calendar_unit(unit, count, start)
    if unit == "month" and "named" in parts:
        return days_from(period.first.replace(day=start.day))
    return period


def _read_last_few(parts: Parts, view: Viewpoint) -> Period:
    """The time up to today: "the past two weeks", "최근 3일"."""
    _require(view.searching)
    count, unit = _count_and_unit(parts, view)
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[unit]
    return Period(view.today - timedelta(count * days), view.today)


def _read_unit(parts: Parts, view: Viewpoint) -> Period:
    """A calendar unit: "last week", "이번 달"."""
    unit = _UNITS.get(parts["unit"], parts["unit"])
    steps = _STEPS[parts["step"]]
    if unit == "weekend" and steps == 0 and view.tense is Tense.PAST and not view.searching:
        return _read_weekend(parts, view)
    return calendar_unit(unit, steps, view.today)


def _read_weekend(parts: Parts, view: Viewpoint) -> Period:
    """The weekend just past or to come: "over the weekend", "주말에"."""
    _require(view.tense is not Tense.PRESENT)  # "I work on the weekend"
    return _by_tense([calendar_unit("weekend", steps, view.today) for steps in (-1, 0)], view)


def _read_weekday(parts: Parts, view: Viewpoint) -> Period:
    """A weekday: "on Monday", "next Tues", "지난주 금요일"."""
    today = view.today
    weekday = _WEEKDAYS[parts["weekday"]]
    steps = _STEPS.get(parts.get("step", ""))
    if steps and (steps != -1 or "week" in parts):
        return weekday_in(weekday, steps, today)
    days = [weekday_in(weekday, week, today) for week in (-1, 0, 1)]
    if steps == -1 or (view.searching and "week" not in parts):
        return max(day for day in days if day.first < today)
    if steps is None:
        _require(weekday != today.weekday())  # today, or a week from it
        return _by_tense(days, view)
    # "This week" often means the one that is about to begin.
    is_settled = view.tense is Tense.UNKNOWN or ("week" in parts and today.weekday() < 5)
    return days[1] if is_settled or view.searching else _by_tense(days, view)


def _read_named(parts: Parts, view: Viewpoint) -> Period:
    """A period with a word of its own: "yesterday", "작년"."""
    return calendar_unit(*_NAMED[parts["named"]], view.today)


def _read_year(parts: Parts, view: Viewpoint) -> Period:
    return months_from(int(parts["year"]), 1, 12)


# The rules, longest first


def _one_of(name: str, words: Iterable[str]) -> str:
    return f"(?P<{name}>{'|'.join(sorted(words, key=len, reverse=True))})"


def _english(words: Iterable[str]) -> list[str]:
    return [word for word in words if word.isascii()]


def _korean(words: Iterable[str]) -> list[str]:
    return [word for word in words if not word.isascii()]


def _not_after(*words: str) -> str:
    return "".join(rf"(?<!\b{word} )" for word in words)


def _after(*words: str) -> str:
    return "(?:" + "|".join(rf"(?<=\b{word} )" for word in words) + ")"


def english_rules() -> Iterator[Rule]:
    """With ISO dates, which every language uses."""
    years = [str(year) for year in range(1900, 2100)]
    weekdays = _english(_WEEKDAYS)
    sure_weekdays = [name for name in weekdays if name not in ("mon", "wed", "thu", "sat", "sun")]
    units = [
        "day",
        "days",
        "week",
        "weeks",
        "wk",
        "wks",
        "weekend",
        "wknd",
        "month",
        "months",
        "year",
        "years",
    ]
    suffixes = ["st", "nd", "rd", "th"]
    seasons = _english(_SEASONS)
    names = _english(_NAMED)

    iso = r"(?<!\d)(?P<year>\d{4})[-./] ?(?P<month>\d\d?)[-./] ?(?P<day>\d\d?)(?!\d)"
    slashed = r"(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)\b(?!/)"  # 3/4 is March in one country only
    year = r"(?:\.?,? ?(?:of )?(?P<year>(?:19|20)\d\d|(?:last|this|next) year)\b)"
    month = rf"(?!may (?:be|have|not|help)\b){_one_of('month', _MONTHS)}\b"
    day = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:\d)"
    range_end = r"(?: ?(?:-|–|to) ?(?:[a-z]+ )?\d\d?(?=,? \d{4}))"  # its year is the start's too
    nth_day = r"the (?P<day>\d\d?)(?:st|nd|rd|th)\b"
    weekday = rf"{_one_of('weekday', weekdays)}\b"
    its_weekday = rf"\b(?:(?:(?:this|next|last) )?(?:{'|'.join(weekdays)})\.?,? (?:the )?)?"
    nth = rf"{_one_of('nth', _english(_ORDINALS))} (?:{weekday}|week) (?:of|in)"
    step = rf"{_not_after('the', 'my')}\b(?:this (?=past|coming))?{_one_of('step', _english(_STEPS))}"
    during = r"\b(?P<step>in|of|during|last|this|next|early|late|mid|around|from)"  # "march" is a verb too
    count = rf"(?<![\w.-]){_one_of('count', ['[0-9]{1,3}', *_english(_COUNTS)])}"
    unit = r"(?P<unit>day|week|wk|month|year)s?\b"
    span = rf"{count} (?:of )?{unit}"
    season = _one_of("season", seasons)
    named = rf"{_not_after('the')}\b{_one_of('named', names)}\b(?! of)"
    no_noun = r"(?= *(?:$|[^\w ]|(?:at|and|but|so|in|for|to|i|we|from|is|if|or|with|then|instead|now)\b))"
    no_range = r"(?! ?(?:-|to|through|thru) ?(?:mon|tue|wed|thu|fri|sat|sun))(?<!day to friday)"
    preposition = _after("on", "by", "to", "for", "until", "till", "due", "is", "was")
    preposition = rf"(?:{preposition}|(?<=['’]s ))"
    no_name = _not_after("black", "good", "cyber", "a", "first", "last", "next")
    sure_weekday = rf"{no_name}\b{_one_of('weekday', sure_weekdays)}\b"

    yield Rule(years, iso, _read_date)
    yield Rule(_MONTHS, rf"\b{nth} {month}{year}?", _read_date)
    yield Rule(_MONTHS, rf"{its_weekday}{month}\.? (?:the )?{day}{range_end}?{year}?", _read_date)
    yield Rule(_MONTHS, rf"{its_weekday}{day} (?:of )?{month}{year}?", _read_date)
    yield Rule(_MONTHS, rf"\b{month}{year}", _read_date)
    yield Rule(_MONTHS, rf"{during}[ -]{month}", _read_date)
    yield Rule(["/"], _after("on", "by") + slashed, _read_date)
    yield Rule(["month"], rf"\b(?:{nth_day}(?: of)?|{nth}) {step} month\b", _read_in_month, relative=True)
    yield Rule(suffixes, rf"\b{weekday},? {nth_day}", _read_day_of_month)
    yield Rule(suffixes, rf"{preposition}{nth_day}{no_noun}", _read_day_of_month)
    yield Rule(seasons, rf"\b(?P<step>last|this|in|during) (?:the )?{season}\b{year}?", _read_season)
    yield Rule(["ago"], rf"{span} ago", _read_ago, relative=True)
    yield Rule(["from"], rf"{span} from (?:(?P<named>now|today|tomorrow)\b|{weekday})", _read_ahead)
    yield Rule(units, rf"\bin (?:about |exactly )?{span}(?! (?:of|or)\b)", _read_ahead)
    yield Rule(units, rf"\bthe (?:last|past) (?:{count} )?{unit}(?! of)", _read_last_few, relative=True)
    yield Rule(weekdays, rf"{step} (?P<week>week),? (?:on )?{weekday}", _read_weekday, relative=True)
    yield Rule(weekdays, rf"\b{weekday},? (?:of )?{step} (?P<week>week)\b", _read_weekday, relative=True)
    yield Rule(weekdays, rf"{step} {weekday}(?! (?:of|down)\b)", _read_weekday)
    yield Rule(weekdays, rf"\bon {weekday}{no_range}", _read_weekday)
    yield Rule(sure_weekdays, sure_weekday + no_range, _read_weekday)
    yield Rule([name.split()[-1] for name in names], named, _read_named, relative=True)
    yield Rule(
        units, rf"{step} (?P<unit>weekend|wknd|week|wk|month|year)\b(?! of)", _read_unit, relative=True
    )
    yield Rule(["weekend"], r"\b(?:over|on|at|for) the weekend\b", _read_weekend)
    yield Rule(years, r"\b(?:in|during|of) (?P<year>(?:19|20)\d\d)\b", _read_year)


def korean_rules() -> Iterator[Rule]:
    """With the commonest Japanese and Chinese forms."""
    weekdays = ["요일", "욜"]
    afters = ["뒤", "후", "있다가", "있으면"]
    seasons = _korean(_SEASONS)
    names = _korean(_NAMED)
    counts = ["[0-9]{1,3}", *_korean(_COUNTS)]
    steps = [word for word in _korean(_STEPS) if word not in ("이", "내", "금", "차")]
    steps += ["이(?=달)", "내(?=달)", "금(?=주 .요일)", "차(?=주 .요일)"]

    start = r"(?<![가-힣\d.~-])"
    year = r"(?:(?P<year>\d{4} ?[년年]|올해|재작년|작년|지난해|내년) ?)?"
    month = r"(?<!\d)(?P<month>\d\d?)[월月]"
    day = r"(?P<day>\d\d?)[일日号]"
    weekday = r"(?P<weekday>[월화수목금토일])(?:요일|욜)(?!마다|만)"
    its_weekday = r"(?: ?\([월화수목금토일](?:요일)?\)| [월화수목금토일](?:요일|욜))"
    slashed = r"(?![123]/[234]\D)(?P<month>\d\d?)/(?P<day>\d\d?)"  # but no common fraction
    ordinal = _one_of("nth", [*_korean(_ORDINALS), "[1-4]"])
    nth = rf"{ordinal}(?:번?째)? ?(?:주차?|(?=.요일|.욜))(?: ?{weekday})?"
    in_month = rf"(?:{day}{its_weekday}?|{nth})"
    step = rf"{start}(?<!그 ){_one_of('step', steps)}"
    # Words such as 이틀 hold their own unit.
    span = rf"{start}{_one_of('count', counts)}(?: ?(?P<unit>주일|일|주|달|개월|년)|(?<=[루틀흘칠새름]))"
    about = " ?(?:쯤|정도)? ?"
    later = rf"{about}(?:{'|'.join(afters)})(?![기반회보])"
    season = _one_of("season", seasons)
    clock = r" ?(?:오전|오후|아침|저녁|\d+시(?!간))"
    as_a_date = rf"(?=날|까지|부터|이야|이에요|입니다|로 |에(?! ?(?:한|두|\d+ ?[번회]|걸))|{clock})"
    unit = r"(?:주 ?(?=주말))?(?P<unit>주말|주|달)(?![문소제결식사인차의변리라러려])"  # but not 주문
    # 낼 is also a form of the verb 내다; 그제야, 아까워 and 오늘날 are other words.
    paying = r"[름게래까](?!지)| ?(?:거|꺼|수|때|돈|것|생각|예정|줄|필요|만)(?![가-힣]{2}|[업술나남])"
    other_word = rf"(?<=낼)(?:{paying})|(?<=그제)[야서]|(?<=아까)[우운울움워웠]|(?<=오늘)날"
    named = rf"(?<![가-힣]){_one_of('named', names)}(?!{other_word})"

    yield Rule(["월", "月"], rf"{year}{month}(?: ?{in_month})?", _read_date)
    yield Rule(["/"], rf"{start}{slashed}(?:{its_weekday}|(?=에|까지|날))", _read_date)
    yield Rule(["달"], rf"{step} ?달 ?{in_month}", _read_in_month, relative=True)
    yield Rule(seasons, rf"(?<!\w){year}(?:(?P<step>지난|이번|올) ?)?{season}", _read_season)
    yield Rule(["전"], rf"{span}{about}전(?![화체부날])", _read_ago, relative=True)
    yield Rule(afters, rf"{span}{later}(?: ?(?:(?P<named>오늘)|{weekday}))?", _read_ahead)
    yield Rule(["최근", "지난"], rf"(?:최근|지난) {span}(?!에)", _read_last_few, relative=True)
    yield Rule(weekdays, rf"{start}{day} ?{weekday}", _read_day_of_month)
    yield Rule(weekdays, rf"{step} ?(?P<week>주)?(?:에|는)? ?{weekday}", _read_weekday)
    yield Rule(["주"], rf"{step} ?(?P<week>주) (?P<weekday>[월화수목금토])(?=에?\b)", _read_weekday)
    yield Rule(weekdays, rf"{start}{weekday}", _read_weekday)
    yield Rule(["일"], rf"{start}{day}{as_a_date}", _read_day_of_month)
    yield Rule(["주", "달"], rf"{step} ?{unit}", _read_unit, relative=True)
    yield Rule(["주말"], rf"{start}주말(?=에(?![는만도])| )", _read_weekend)
    yield Rule(names, named, _read_named, relative=True)
    yield Rule(["년", "年"], r"(?P<year>\d{4})[년年]", _read_year)
