"""Street addresses: Korean road and lot addresses, and those of the US, the UK and their like."""

import re
from collections.abc import Iterator

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.prefilter import Prefilter

_PROVINCE = (
    r"(?:서울|부산|대구|인천|광주|대전|울산|세종|경기|강원|충청?[북남]|전라?[북남]|경상?[북남]|제주)"
    r"(?:특별자치[시도]|특별시|광역시|[시도])?"
)
_LOT_AREA = r"[가-힣]{1,5}\d?(?:[동리]|[동로]\d가)"
_NEIGHBOURHOOD = rf"(?:(?<=[시군구읍면] ){_LOT_AREA} (?=[가-힣]))"  # people write it before a road too
_AREA = rf"(?P<area>(?:{_PROVINCE} ?)?(?:[가-힣]{{1,5}}[시군구읍면] ){{0,3}}{_NEIGHBOURHOOD}?)"
_BUILDING = r"[가-힣A-Za-z][가-힣A-Za-z\d]{1,14}"
_HOME = r"(?:제?[\dA-Z가나다]{1,4}동 ?)?(?:(?:지하 ?)?\d{1,3}층 ?)?B?\d{1,4}호(?![선차점])"
_DETAIL = (
    rf"(?P<detail>,? (?:{_BUILDING} ){{0,2}}?(?:{_HOME}|\d{{3}}-\d{{3,4}}(?![\d-])|(?:지하 ?)?\d{{1,3}}층))?"
)
_NO_MEASURE = (
    r"(?![\d:%~A-Za-z]|[.,-]\d|[개명원만천억년월일시분초번회살세배장권건점위등주달차호층대곳잔평퍼박칸편단종병인](?<!인)|인[분승용실]"
    r"|가지|킬로|미터|정거장)"
)
_KOREAN = pattern(
    rf"(?<![가-힣]){_AREA}(?:(?P<road>[가-힣][가-힣\d]{{0,9}}(?:로 ?\d{{1,4}}(?:번|[가-힣])?길|[로길]))"
    rf"|(?P<lot>{_LOT_AREA}))"
    rf" ?(?:산 ?|지하 ?)?\d{{1,4}}(?P<sub>-\d{{1,4}})?(?:(?P<numbered>번지)|{_NO_MEASURE}){_DETAIL}"
    r"(?: ?\([가-힣\d]{1,6}[동가](?:, ?[가-힣\w ]{1,20})?\))?"
)
_KOREAN_HINT = pattern(r"[로길동리가] ?(?:산 ?|지하 ?)?\d")
_KOREAN_FLAT = pattern(
    r"(?:(?<![가-힣])[가-힣\w]{1,14} ?(?:아파트|빌라|오피스텔|맨션|타운|단지) ?"
    r"|(?<![\w]))\d{1,4}동 ?\d{3,4}호"
)
_ADDRESS_WORDS = pattern(r"주소|배송지|거주|살아|살고|삽니|사는|이사|우리 ?집|저희 ?집|집은|배달|배송|택배")
_NO_DISTRICT = ("친구 ", "가구 ", "도구 ", "연구 ", "입구 ", "출구 ", "축구 ", "야구 ", "농구 ", "누구 ")
# "로" is also the commonest particle: "카드로 3", "기본값으로 10".
_PARTICLE = pattern(r".*으로|.{0,1}로|(?:그|이|저|제|마음|맘|순서|차례|예정|계획)대로")

_NAME = r"(?:[A-Z][A-Za-z'.-]{0,20}|\d{1,3}(?:st|nd|rd|th))"
_STREET_TYPES = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Pl|Terrace|Ter|Way|Circle|Cir"
    "|Parkway|Pkwy|Highway|Hwy|Square|Sq|Close|Crescent|Gardens|Grove|Mews|Row|Trail|Plaza|Alley|Walk|Loop|Broadway"
    "|Parade|Quay|Wharf|Pike|Turnpike|Expressway|Esplanade"
)
_UNIT = r"(?:(?i:apt|apartment|suite|ste|unit|flat|floor|room)\.? ?#?|#)(?:\d{1,5}[A-Za-z]?|[A-Z]\d{0,4})\b"
_POSTCODE = (
    r"(?:[A-Z]{2},? \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}"
    r"|(?:[A-Z]{2} )?[A-Z]\d[A-Z] ?\d[A-Z]\d|[A-Z]{2,3} \d{4}|\d{5})\b"
)
_TOWN = rf"(?:(?:,\s?|\s)(?:[A-Z][A-Za-z.'-]{{1,20}},? ){{0,4}}?{_POSTCODE})"
_NUMBER = rf"(?:{_UNIT},? )?(?<![\w$.,:/-])\d{{1,5}}[A-Za-z]?(?:[-/]\d{{1,4}})?,? "
_WESTERN = pattern(
    rf"{_NUMBER}(?:{_NAME} ){{1,4}}(?:{_STREET_TYPES}|{_STREET_TYPES.upper()})\b(?:\.?,? [NS][EW]\b)?"
    rf"(?P<unit>\.?,? {_UNIT})?(?P<town>\.?{_TOWN})?"
    rf"|(?:{_NUMBER}(?:{_NAME} ){{0,3}}{_NAME}(?:,? {_UNIT})?,\s"
    rf"(?:[A-Z][A-Za-z.'-]{{1,20}},? ){{1,3}}(?!\d){_POSTCODE}"
    rf"|(?i:p\.? ?o\.? box) \d{{1,6}}{_TOWN}?"
    rf"|{_NUMBER}[A-Z][a-z]{{1,20}}-(?:ro|daero|gil)\b(?: \d{{1,3}}(?:beon)?-gil)?"
    rf"(?:, [A-Z][a-z]{{1,20}}-(?:gu|si|dong|do))*)(?P<certain>)"
)
_FOREIGN = pattern(
    rf"{_NUMBER}(?:[Rr]ue|Avenue|Boulevard|Via|Calle)(?: (?:de|du|des|la|del|di)){{0,2}}"
    rf"(?: [A-Z][a-zà-ÿ'-]{{2,20}}){{1,3}}"
    r"|\b(?:[A-ZÄÖÜ][a-zäöü]{2,20}(?:stra(?:ss|ß)e|str\.|gasse|platz|straat|gatan)"
    r"|(?:Via|Calle|Rua|Avenida)(?: [A-Z][a-zà-ÿ]{2,20}){1,3},?) \d{1,3}[a-z]?\b(?![.,]\d)"
)
_FOREIGN_HINTS = (
    "rue ",
    "avenue ",
    "boulevard ",
    "via ",
    "calle ",
    "rua ",
    "avenida ",
    "str",
    "gasse",
    "platz",
    "gatan",
)
_INTRODUCTION = (
    r"(?i:address(?: is|:)?|(?:home|house|place|office) is(?: at)?|(?:live|living|lives|staying) (?:at|on)"
    r"|(?:ship|deliver|send|mail|moved?|moving)(?: it| them| this)? to) "
)
_LOWER_NAME = r"(?:(?!the |wall |of |on |in |a |this |that |[ap]m )[a-z\d']{1,20} ){1,3}"
# Once it is introduced, an address needs either capitals or a street's type, not both.
_INTRODUCED = pattern(
    rf"{_INTRODUCTION}(\d{{1,5}}[A-Za-z]? (?:(?i:{_LOWER_NAME}(?:{_STREET_TYPES}))"
    rf"|[A-Z][a-z]{{2,20}}(?: [A-Z][a-z]{{2,20}}){{1,2}})\b(?:,? {_UNIT})?)"
)
_CASUAL = pattern(rf" (?:at|from|to) (\d{{1,5}}[a-z]? {_LOWER_NAME}(?:street|st|road|rd|avenue|ave|blvd)\b)")
_NUMBER_AND_NAME = pattern(r"\d(?:[A-Za-z]?,? (?:[A-Z]|\d{1,3}[snrt])|(?<=[Oo][Xx] \d))")
_NUMBER_AND_WORD = pattern(r"\d[A-Za-z]? \d{0,3}[A-Za-z]")
_NO_STREET = pattern(
    r"\b(?:Google|Hard|Flash|USB|Disk|Test|Supreme|Wall|Milky|Best|Easy|Wheel|The|Day|Minutes?|For|Event|Star)\b"
)
PREFILTER = Prefilter(r"\d")


def find_addresses(passage: Passage) -> Iterator[Finding]:
    if not passage.text.isascii() and _KOREAN_HINT.search(passage.text):
        yield from _korean_addresses(passage)
    if _NUMBER_AND_NAME.search(passage.text):
        yield from _western_addresses(passage)
    if _NUMBER_AND_WORD.search(passage.text):
        yield from _introduced_addresses(passage)
    if passage.mentions(_FOREIGN_HINTS):
        for match in _FOREIGN.finditer(passage.text):
            yield Finding(*match.span(), "address")


def _western_addresses(passage: Passage) -> Iterator[Finding]:
    for match in _WESTERN.finditer(passage.text):
        is_certain = match.lastgroup is not None  # it has a unit, a town or a postcode
        if is_certain or not _NO_STREET.search(match[0]):
            yield Finding(*match.span(), "address")


def _introduced_addresses(passage: Passage) -> Iterator[Finding]:
    for match in (*_INTRODUCED.finditer(passage.text), *_CASUAL.finditer(passage.lower)):
        yield Finding(*match.span(1), "address")


def _korean_addresses(passage: Passage) -> Iterator[Finding]:
    for match in _KOREAN.finditer(passage.text):
        if _is_korean_address(passage, match):
            yield Finding(*match.span(), "address")
    for match in _KOREAN_FLAT.finditer(passage.text):
        yield Finding(*match.span(), "address")


def _is_korean_address(passage: Passage, match: re.Match[str]) -> bool:
    """A name and a number alone are not enough: it takes one sure sign or two weak ones."""
    road = match["road"] or ""
    area = match["area"]
    if _PARTICLE.fullmatch(road) and road != "종로":
        return False
    is_side_road = "로" in road[1:] and road.endswith("길")
    is_labelled_road = road and "주소" in passage.before(match.start(), 8)
    if is_side_road or is_labelled_road or match["numbered"] or area.count(" ") >= 2:
        return True
    around = passage.text[max(0, match.start() - 12) : match.end() + 10]
    weak_signs = (
        area,
        area.endswith(("구 ", "읍 ")) and match["lot"] and not area.endswith(_NO_DISTRICT),
        match["detail"],
        match["sub"],
        passage.topic == "address" or _ADDRESS_WORDS.search(around),
        road and (area or match["detail"] or road.endswith(("대로", "길"))),
    )
    return sum(map(bool, weak_signs)) >= 2
