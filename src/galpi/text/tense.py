"""Whether the words around a time place it in the past or the future: "on Friday" can be either."""

import re
from enum import Enum, auto
from functools import cache


class Tense(Enum):
    """What a clause says of when it happens."""

    PAST = auto()
    FUTURE = auto()  # a plan or an intention
    PRESENT = auto()  # also a clause with no verb: "Dentist on Friday"
    HABIT = auto()
    UNKNOWN = auto()  # its verb fits past and future alike


_REACH = 90  # characters on each side of the time
_SENTENCE_END = r"[.!?](?:\s|$)|\n"

_ENGLISH_CLAUSE_END = rf"{_SENTENCE_END}|;|\b(?:but|because|so|although|though|while|which)\b"
_ENGLISH_HABIT = r"\b(?:every|each|usually|always|often|normally|typically|weekly|monthly|born)\b"
_ENGLISH_AIM = r"\b(?:for|to|until|till?|by|due(?: on)?|starting|coming) (?:the )?$"
# Between a past verb and the time, these may begin something else: "I got tickets for the gig on Friday".
_ENGLISH_DETOUR = r"\b(?:and|that|about|(?:tickets?|seats?|invit\w+|room|table) (?:for|to))\b|,"
_ENGLISH_VERBS = {
    Tense.FUTURE: r"will|won'?t|\w+'ll|gonna|(?:going|need|needs|want|have|has|got|supposed|about) to"
    r"|plan(?:s|ning)?|let'?s|remind|due|(?:am|is|are|\w+'m|im|\w+'re|\w+'s) (?:\w+ly )?\w+ing(?: \w+ed)?"
    r"|(?:get|gets|getting|be|being) \w+ed"
    r"|(?:is|are|\w+'s) (?:scheduled|booked|planned|set|expected)",
    Tense.PRESENT: r"(?:am|is|are|\w+'m|it's|\w+'re)(?: \w+ed)?"
    r"|(?:have|has|\w+'ve|got)(?: got)? (?:an?|my|the)",
    Tense.UNKNOWN: r"(?:re)?(?:booked|scheduled)|can|could|would|how to|said|told",
    Tense.PAST: r"(?:was|were|had|did|been|haven|hasn)(?:n?'?t)?|since|first time|\w{2,}[^e\W]ed"
    r"|went|got|saw|met|came|took|made|left|bought|sold|ate|ran|gave|began|lost|won|found|paid|sent|spent"
    r"|flew|drove|broke|fell|wrote|spoke|felt|threw|caught|slept|woke|quit|heard|brought|taught|swam|drank",
}

# Syllables that end in ㅆ, which marks the past; but 있 and 겠 do not.
_SSANG_SIOT = "".join(chr(code) for code in range(0xAC00 + 20, 0xD7A4, 28) if chr(code) not in "있겠")
# Syllables that end in ㄹ, which comes before 거, 게 and 래 in the future; and in ㄴ, before 다 and 대.
_RIEUL = "".join(map(chr, range(0xAC00 + 8, 0xD7A4, 28)))
_KOREAN_HABIT = r"매주|매달|매월|매년|매일|마다|보통|주로|항상|맨날|태어[났난]"
_KOREAN_AIM = r" ?(?:오전|오후|아침|저녁|밤)? ?(?:\d+시 ?반?)?(?:으?로|까지)(?![가-힣])"
_KOREAN_VERBS = {
    Tense.FUTURE: rf"기로|예약|예정|계획|잡[았혔아혀힘음]|[{_RIEUL}] ?(?:거|꺼|게|께|래|까|듯|생각)"
    r"|려고|려는|겠|야 ?(?:[돼되됨해함지하한할합]|됩)|주세요|주십|[가하보]자|[간온한난본된][다대]",
    Tense.PAST: rf"[{_SSANG_SIOT}]|[갔갈다] ?[옴온]|뻔|던 ",
    Tense.PRESENT: r"있|[인는한은]데|이야|이다|이에요|예요|입니다|이래|이라|이거든|임\b|[니]다\b|요\b",
    Tense.UNKNOWN: r"[함옴감봄됨음남줌림김삼짐침]\b",
}


def tense_at(text: str, start: int, end: int) -> Tense:
    """The tense of the clause that holds `text[start:end]`. The text is in lower case."""
    before = text[max(0, start - _REACH) : start].replace("’", "'")
    after = text[end : end + _REACH].replace("’", "'")
    if text[start : end + 1].isascii():
        return _english_tense(before, after)
    return _korean_tense(before, after)


def _english_tense(before: str, after: str) -> Tense:
    """The nearest verb before the time decides, or else the first after it."""
    before = _compiled(_ENGLISH_CLAUSE_END).split(before)[-1]
    after = _compiled(_ENGLISH_CLAUSE_END).split(after)[0]
    if _compiled(_ENGLISH_HABIT).search(before):
        return Tense.HABIT
    verbs = _english_verbs()
    earlier = list(verbs.finditer(before))
    verb = earlier[-1] if earlier else verbs.search(after.partition(",")[0] if before.strip() else after)
    was_so = verb is not None and verb[0].startswith(("was", "were", "had"))
    if _compiled(_ENGLISH_AIM).search(before) and not was_so:  # "I moved it to Friday"
        return Tense.FUTURE
    tense = _tense_of(verb)
    if tense is Tense.PAST and earlier and _compiled(_ENGLISH_DETOUR).search(before, earlier[-1].end()):
        return Tense.UNKNOWN
    return tense


def _korean_tense(before: str, after: str) -> Tense:
    """The verb comes last, so the first one after the time decides."""
    before = _compiled(_SENTENCE_END).split(before)[-1]
    after = _compiled(_SENTENCE_END).split(after)[0]
    verb = _korean_verbs().search(after)
    clause = before[-8:] + after[: verb.end() + 1 if verb else None]
    if _compiled(_KOREAN_HABIT).search(clause):
        return Tense.HABIT
    aim = _compiled(_KOREAN_AIM).match(after)
    if aim and (aim[0].endswith("로") or _tense_of(verb) is not Tense.PAST):  # "금요일로 미뤘어"
        return Tense.FUTURE
    if after.startswith(("은 ", "엔 ", "에는 ")) and _tense_of(verb) is Tense.PRESENT:
        return Tense.UNKNOWN  # "토요일은 바빠요" may be this one, or all
    return _tense_of(verb)


def _tense_of(verb: re.Match[str] | None) -> Tense:
    return Tense[verb.lastgroup] if verb and verb.lastgroup else Tense.PRESENT


@cache
def _english_verbs() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{_groups(_ENGLISH_VERBS)})\b")


@cache
def _korean_verbs() -> re.Pattern[str]:
    return re.compile(_groups(_KOREAN_VERBS))


def _groups(verbs: dict[Tense, str]) -> str:
    return "|".join(f"(?P<{tense.name}>{pattern})" for tense, pattern in verbs.items())


_compiled = cache(re.compile)
