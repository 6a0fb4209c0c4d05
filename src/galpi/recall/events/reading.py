"""Events in text: what points to a day to come, what changes a plan, and what asks what is due.

An event is indexed under a term for each of its days, so it is stored, hidden and deleted with the rest
of the index.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta, timezone
from functools import cache

from galpi.messages.message import Message
from galpi.recall.text.terms import plain, words_of
from galpi.text.dates import NamedTime, mentions_time, times_in
from galpi.text.periods import Period, days_from
from galpi.text.tense import Tense
from galpi.text.words import COMMON_PAIRS, ascii_words, word_set

CHANGE_TERM = "@change"  # no word gives a term with "@"
LONGEST_EVENT = 31  # days
_UPCOMING_DAYS = 31
_LONGEST_CONFIRMATION = 300  # characters; a longer answer is advice, whose dates nobody has agreed to
_LONGEST_QUESTION = 400
# The index does not know the time zone, so it holds an event's days as each zone would read them.
_ZONES = [timezone(timedelta(hours=hours)) for hours in (-12, 0, 14)]

_ARRANGES = r"remind|book|schedul|reserv|confirm|deliver|예약|예정|도착|방문|배송|잡아"
_CHANGE_WORDS = word_set("""
    cancel cancels cancelled canceled cancelling canceling reschedule rescheduled rescheduling postpone
    postponed postponing moved pushed bumped delayed changed switched swapped scrapped instead bailed
""")
_ENGLISH_CHANGES = rf"(?<![a-z])(?:{'|'.join(sorted(_CHANGE_WORDS))})(?![a-z])"
_CHANGE_PHRASES = (
    *("called off", "called it off", "is off", "'s off", "is now", "'s now", "fell through", "no longer"),
    *("not going", "not happening", "not coming", "n't make it", "brought forward", "move it", "move the"),
)
_KOREAN_CHANGES = (
    r"취소|캔슬|미[뤄뤘룸루뤼]|밀[렸림려]|연기|옮[겼김겨기]|바[뀌꼈뀜꿨꿔꿈꾸]|변경|당[겨겼김]"
    r"|파[토투]|무산|엎어|없어[졌짐]|[안못] ?[가간감갈]|안 ?하기로|말고|로 (?:됐|됨|잡)"
)
_PLANS = "(?:schedule|agenda|calendar|diary|plans|deadlines?|appointments?|events|reminders)"
_KOREAN_PLANS = "(?:일정|스케줄|약속|마감|기한|예약|할 ?일|챙길|챙겨야|예정된|잡힌|까먹은|잊은)"
_ASKS_WHAT_IS_DUE = "|".join(
    [
        r"\b(?:coming up|upcoming|what (?:do|did) i have|what have i got|am i (?:free|busy|forgetting))\b",
        rf"\b(?:any|what|what's|when's|what is|when is|check|show|on) (?:my |the )?(?:\w+ )?{_PLANS}\b",
        r"\b(?:anything|what's|what is) (?:due|planned|next for me|i should remember)|\bmy (?:week|day) look",
        rf"{_KOREAN_PLANS}(?:.{{0,12}}(?:뭐|있[나었던더지습]|있어\?|없[나었지]|알려|어떻게)|[은는]?\?)",
        rf"(?:무슨|어떤|곧 있는|다가오는) {_KOREAN_PLANS}|조만간|뭐 ?있(?:지|더라|었)|시간 (?:돼\?|되나)",
    ]
)
_REPLY_OPENING = r"\W*(?:ㅇㅇ|ㅇㅋ|응|웅|어|네|넵|예|그[거건게]|yes|yeah|yep|ok|okay|sure|it|that|moved it)\b"
# Words that any two plans may share.
_NO_SUBJECT = word_set("""
    am pm morn afternoon even night week day month time book appoint plan got go need move next actual
    오전 오후 아침 저녁 시에 예약 약속 일정 하기 가기 했어 있어
    근데 그리 그래 나는 내가 진짜 그냥 이번 다음 아니
""")


def events_in(passage: str, message: Message, said_on: date) -> list[NamedTime]:
    """The times ahead that a passage of this message names."""
    if not _may_hold_events(passage, message):
        return []
    return [time for time in times_in(passage, said_on) if _is_event(time, passage, message, said_on)]


def event_terms(passage: str, message: Message) -> Iterator[str]:
    """The terms that the passage is indexed under, beside its words."""
    if message.role == "user" and _may_change_a_plan(passage):
        yield CHANGE_TERM
    if message.at and _may_hold_events(passage, message) and mentions_time(passage):
        days = sorted(_possible_days(message.at))
        # A result's dates are absolute, so the earliest day has all the events of the others.
        for said_on in days[:1] if message.role == "tool" else days:
            for event in events_in(passage, message, said_on):
                yield from day_terms(event.period)


def day_terms(period: Period) -> list[str]:
    return [f"@{day}" for day in range(period.first.toordinal(), period.last.toordinal() + 1)]


def periods_asked(question: str, today: date) -> list[Period]:
    """The days whose events bear on a question: those that it names, or the coming month if it asks."""
    question = question[-_LONGEST_QUESTION:]
    asks = _pattern(_ASKS_WHAT_IS_DUE).search(question.lower())
    named = [time.period for time in times_in(question, today, ahead=True)]
    periods = [
        period for period in named if period.length <= LONGEST_EVENT and (asks or period.last >= today)
    ]
    if asks and not periods:
        return [days_from(today, _UPCOMING_DAYS)]
    return periods


def has_own_subject(question: str, today: date) -> bool:
    """Whether a question is about more than the calendar, as "what shall I cook on Sunday?" is."""
    rest = _pattern(_ASKS_WHAT_IS_DUE).sub(" ", question[-_LONGEST_QUESTION:].lower())
    return len(subject_of(rest, today)) > 1


def subject_of(passage: str, said_on: date) -> set[str]:
    """The words by which two passages can be told to speak of the same plan."""
    for time in times_in(passage, said_on):
        passage = passage.replace(time.words, " ")
    passage = _pattern(_ENGLISH_CHANGES).sub("", passage.lower())
    if not passage.isascii():
        passage = _pattern(_KOREAN_CHANGES).sub(" ", passage)
    words = words_of(plain(passage))
    korean = {word[:2] for word in words.korean if len(word) > 1}.difference(COMMON_PAIRS)
    others = {stem for stem in words.stems if len(stem) > 1 and not stem.isdigit()}
    return (korean | others) - _NO_SUBJECT


def is_reply(passage: str, subject: set[str]) -> bool:
    """Whether the passage leaves its subject to the messages before it: "Yes, it's on Friday"."""
    return bool(_pattern(_REPLY_OPENING).match(passage.lower())) or not subject


def _may_hold_events(passage: str, message: Message) -> bool:
    if message.role == "tool" and message.at:
        # Results are full of past dates, and only a full date ahead counts.
        earliest = min(_possible_days(message.at), default=date.max).year
        return any(int(year) >= earliest for year in _pattern(r"2(?<!\d2)\d{3}(?!\d)").findall(passage))
    return message.role != "assistant" or bool(message.name) or len(message.text) <= _LONGEST_CONFIRMATION


def _may_change_a_plan(passage: str) -> bool:
    text = passage.lower().replace("’", "'")
    if not _CHANGE_WORDS.isdisjoint(ascii_words(text)) or any(phrase in text for phrase in _CHANGE_PHRASES):
        return True
    return not text.isascii() and _pattern(_KOREAN_CHANGES).search(text) is not None


def _is_event(time: NamedTime, passage: str, message: Message, said_on: date) -> bool:
    period = time.period
    if period.last < said_on or period.length > LONGEST_EVENT or time.tense is Tense.HABIT:
        return False
    if period.first <= said_on and time.tense is Tense.PAST:
        return False
    if message.role == "tool":
        return time.is_absolute and period.first > said_on
    sentence = _sentence_at(passage, time.start).lower()
    arranges = _pattern(_ARRANGES).search(sentence) is not None
    if message.role == "assistant" and not message.name:
        return arranges and period.length == 1 and not sentence.endswith("?")
    if _pattern(_ASKS_WHAT_IS_DUE).search(sentence):
        return "?" not in sentence and sentence.isascii() and not sentence.startswith(("what", "any", "am "))
    return arranges or not sentence.endswith("?")


def _sentence_at(text: str, index: int) -> str:
    sentences = _pattern(r"(?s).+?(?:[.!?]+(?=\s)|\n|$)").finditer(text)
    return next(sentence[0].strip() for sentence in sentences if sentence.end() > index)


def _possible_days(moment: datetime) -> set[date]:
    try:
        return {moment.astimezone(zone).date() for zone in _ZONES}
    except OverflowError:  # the first or the last day that a date can hold
        return set()


_pattern: Callable[[str], re.Pattern[str]] = cache(re.compile)
