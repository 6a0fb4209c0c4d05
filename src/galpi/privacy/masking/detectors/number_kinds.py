"""Tells what a number is, by its shape and by the words around it."""

import re
from collections.abc import Callable
from functools import cached_property

from galpi.privacy.masking.detectors import formats
from galpi.privacy.masking.detectors.cues import OTHER, Cue, cue_for, is_on_its_way, speaks_of_paying
from galpi.privacy.masking.detectors.passage import Passage, pattern

_KOREAN_PHONE = pattern(r"0(?:1[016-9]|2|[3-6][1-5]|70|50\d)\d{7,8}")
_TOLL_FREE = pattern(r"1?8(?:00|33|44|55|66|77|88)\d{7}|080\d{7}|080[08]\d{7}(?<!\d{12})")
_YEAR = r"(?:19|20)\d\d"
_DATE = pattern(  # alone, or before a time or a second date
    rf"(?:{_YEAR}[-. ](?:0?[1-9]|1[0-2])[-. ](?:0?[1-9]|[12]\d|3[01])|[0-3]?\d[-. ][0-3]?\d[-. ]{_YEAR}"
    rf"|{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(?: |\Z)"
)
_KOREAN_ACCOUNT = pattern(
    r"(?:3333|3355|7979)-\d\d-\d{7}"  # KakaoBank
    r"|1[0-4]0-\d{3}-\d{6}|100[0-6]-\d{3}-\d{6}"  # Shinhan and K bank, Woori
    r"|\d{6}-\d\d-\d{6}|\d{3}-\d\d-\d{4}-\d{3}"  # Kookmin
    r"|3[0-5]\d-\d{4}-\d{4}-\d\d|900\d-\d{4}-\d{4}-\d"  # Nonghyup, Saemaul
    r"|\d{3}-\d{6}-\d\d-?\d{3}"  # Hana, IBK
)
# How many digits a number of each kind has: right after its label, and with the label only close by.
_LABELLED_DIGITS = {
    "account": range(7, 21),
    "phone": range(7, 13),
    "licence": range(7, 16),
    "passport": (8, 9),
    "rrn": (13,),
    "ssn": (9,),
}
_NEARBY_DIGITS = {
    "account": range(8, 18),
    "phone": range(10, 13),
    "licence": range(8, 16),
    "passport": (9,),
    "rrn": (13,),
    "ssn": (9,),
}
_LICENCE_REGION = pattern(
    r"(?:서울|부산|경기|강원|충[북남]|전[북남]|경[북남]|제주|대구|인천|광주|대전|울산)[ -]?\Z"
)


class Number:
    """A number in a passage whose kind is to be told."""

    def __init__(self, passage: Passage, start: int, end: int, is_among_groups: bool) -> None:
        self.passage = passage
        self.start = start
        self.end = end
        self.is_among_groups = is_among_groups
        self.text = passage.text[start:end]
        self.digits = "".join(filter(str.isdigit, self.text))
        self.is_unbroken = self.text == self.digits

    @cached_property
    def cue(self) -> Cue:
        return cue_for(self.passage, self.start, self.end)

    @cached_property
    def could_be_id(self) -> bool:
        """Whether it is written as an id is, and nothing around it speaks of paying."""
        return self.is_unbroken and not speaks_of_paying(self.passage, self.start, self.end)

    def is_near(self, kind: str) -> bool:
        return self.cue.kind == kind

    def is_labelled(self, *kinds: str) -> bool:
        return self.cue.is_label and self.cue.kind in kinds

    @property
    def stands_alone(self) -> bool:
        """False for a few groups out of a longer spaced number."""
        return not self.is_among_groups or " " not in self.text.replace(" - ", "-").replace(") ", ")")


def _is_rrn(number: Number) -> bool:
    year = formats.birth_year(number.digits)
    if not year or number.is_labelled(OTHER, "account"):
        return number.is_near("rrn")
    if not number.is_unbroken or number.is_near("rrn"):
        return True
    could_be_milliseconds = number.digits[0] == "1"
    if could_be_milliseconds or formats.is_korean_barcode(number.digits):
        return False
    return 1920 <= year <= 2040 and not number.is_near(OTHER)


def _is_card(number: Number) -> bool:
    if formats.is_card(number.digits) and len(number.digits) > 13:
        if number.could_be_id and (
            is_on_its_way(number.passage, number.start, number.end)
            or not formats.is_common_card(number.digits)
        ):
            return False
        in_parcel_number = number.digits[0] == "9" and number.is_among_groups
        return not (in_parcel_number or number.is_labelled(OTHER, "account"))
    if not number.is_near("card"):
        return False
    if len(number.digits) == 12:  # Maestro's shortest, which only a label tells from an id
        return number.cue.is_label
    if formats.passes_luhn(number.digits):
        return number.cue.is_label or number.digits[0] != "1"
    # A mistyped card is nearly a card.
    return len(number.digits) in (14, 15, 16) and (number.cue.is_label or not number.is_unbroken)


def _is_ssn(number: Number) -> bool:
    return formats.is_ssn(number.digits) and number.stands_alone and not number.is_labelled(OTHER, "phone")


def _is_korean_licence(number: Number) -> bool:
    if len(number.digits) == 12:
        return "11" <= number.digits[:2] <= "28" and not number.is_labelled(OTHER, "account")
    return bool(_LICENCE_REGION.search(number.passage.before(number.start, 3)))


def _is_phone(number: Number) -> bool:
    if _TOLL_FREE.fullmatch(number.digits) or not 9 <= len(number.digits) <= 12:
        return False
    if number.digits.startswith("010") and len(number.digits) == 11 and not number.is_labelled("account"):
        return not (number.is_unbroken and number.is_labelled(OTHER))
    return not number.is_labelled(OTHER, "account", "licence", "ssn", "passport")


def _is_whole_phone(number: Number) -> bool:
    return number.stands_alone and _is_phone(number) and not number.is_near("account")


def _is_international_phone(number: Number) -> bool:
    digits = number.digits.removeprefix("00")
    return not _TOLL_FREE.fullmatch(digits) and formats.is_international_phone(digits)


def announced_kind(number: Number) -> str:
    """The kind of a number that only its context, or a bank's way of grouping it, gives away."""
    kind = number.cue.kind
    if _DATE.match(number.text) and not (number.is_unbroken and number.cue.is_label):
        return ""
    if _could_be(kind, number):
        return kind
    return "account" if kind != OTHER and _KOREAN_ACCOUNT.fullmatch(number.text) else ""


def _could_be(kind: str, number: Number) -> bool:
    digits = number.digits
    is_label = number.cue.is_label
    if len(digits) not in (_LABELLED_DIGITS if is_label else _NEARBY_DIGITS).get(kind, ()):
        is_sort_code = kind == "account" and is_label and len(digits) == 6
        is_end_of_rrn = kind == "rrn" and len(digits) == 7 and number.is_unbroken
        return is_sort_code or is_end_of_rrn
    if kind == "account" and not is_label:
        is_round_sum = number.is_unbroken and digits.endswith("0000")
        return not is_round_sum and not _KOREAN_PHONE.fullmatch(digits)
    return kind != "phone" or not _TOLL_FREE.fullmatch(digits)


def _shape(source: str) -> re.Pattern[str]:
    return pattern(rf"(?<![\d+])(?<!\d[-.])(?:{source})(?![-.]?\d)")


_GAP = r"(?: ?[-.] ?|[ \t]{1,2})"
_FOUR_GROUPS = rf"\d{{4}}(?:(?:{_GAP}|/)\d{{4}}){{2}}(?:{_GAP}|/)\d{{3,4}}"
_LONG_CARD = _shape(rf"{_FOUR_GROUPS}[- ]\d{{3}}\Z")
_CARD = _shape(rf"{_FOUR_GROUPS}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{12,19}}|\d{{8}}[- ]\d{{8}}")
_SHORT_CARD = _shape(rf"\d{{4}}(?:{_GAP}\d{{4}}){{2}}(?!{_GAP}\d{{3}})")
_RRN = _shape(rf"\d{{6}}{_GAP}?\d{{7}}")
_KOREAN_LICENCE = _shape(r"(?:\d\d[- ])?\d\d[- ]\d{6}[- ]\d\d")
_SSN = _shape(r"\d{3}(?: ?- ?\d\d ?- ?| \d\d |\.\d\d\.)\d{4}")
_INTERNATIONAL_PHONE = _shape(
    r"\(?\+\(?\d{1,15}+(?:[-. ()]{1,3}\d{1,10}+){0,6}|00[1-9]\d?[- ]\d[-\d ]{6,13}\d"
)
_KOREAN_MOBILE = _shape(
    rf"(?:82{_GAP}?0?|0|\(0)1[016-9]\)?{_GAP}?\d{{3,4}}{_GAP}?\d{{4}}|010/\d{{4}}/\d{{4}}"
)
_AMERICAN_PHONE = _shape(rf"(?:1[-. ]?)?(?:\([2-9]\d\d\)[- ]?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}}")
_PHONE_WITH_AREA_CODE = _shape(
    rf"(?:\(?0[1-9]\d{{0,3}}\)[- ]?|0[1-9]\d{{0,3}}{_GAP})(?:\d{{3,4}}{_GAP}\d{{3,4}}|\d{{6,8}})"
    r"|0[1-9](?:[ .]\d\d){4}|07\d{9}"  # French, British mobile
)
# In order of precedence.
RULES: tuple[tuple[str, re.Pattern[str], Callable[[Number], bool]], ...] = (
    ("phone", _INTERNATIONAL_PHONE, _is_international_phone),
    ("card", _LONG_CARD, lambda number: formats.is_card(number.digits)),
    ("card", _CARD, _is_card),
    ("card", _SHORT_CARD, _is_card),
    ("rrn", _RRN, _is_rrn),
    ("licence", _KOREAN_LICENCE, _is_korean_licence),
    ("ssn", _SSN, _is_ssn),
    ("phone", _KOREAN_MOBILE, _is_phone),
    ("phone", _AMERICAN_PHONE, _is_whole_phone),
    ("phone", _PHONE_WITH_AREA_CODE, _is_whole_phone),
)
# Any one number: groups that are joined by hyphens or dots, or else by spaces.
ANY_NUMBER = _shape(
    r"\d{1,20}+(?:(?: ?- ?|\.)\d{1,12}+){1,5}|\d{9,20}+|\d{1,8}+(?: \d{2,8}+(?![-./]\d)){0,5}"
)
