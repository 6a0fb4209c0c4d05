"""What the words around a number say that it is."""

import re
from collections.abc import Container
from typing import NamedTuple

from galpi.privacy.masking.detectors.passage import Passage, pattern

OTHER = "other"  # an order, a parcel, a time: something that must stay

_ENGLISH = {
    OTHER: r"orders?|tracking|invoice|receipt|isbn|ean|upc|barcode|sku|serial|imei|reservation|booking"
    r"|confirmation|ticket|ref|reference|transaction|txn|case|claim|policy|coupon|voucher|promo|timestamp"
    r"|epoch|unix|created|updated|version|build|commit|hash|(?:account|request|trace|user|customer) ?id"
    r"|aws account|balance|amount|total|price|part(?= #?\d)"
    r"|(?:part|model|item|product|member(?:ship)?) (?:number|no|code)"
    r"|licen[cs]e (?:plate|key)|(?:library|loyalty|membership|sim|graphics) card|flight|parcel|package"
    r"|shipment|fedex|usps|dhl|ein|zip|seed|error|patent|doi|application|frequent flyer",
    "rrn": r"rrn|arc|jumin|(?:resident|alien|foreigner)(?: registration)? (?:number|no|card|id)"
    r"|(?:resident|alien|foreigner) registration|residence card",
    "ssn": r"ssns?|ss(?= ?#)|social(?: security)?(?! media)|itin",
    "card": r"cards?|visa|master ?card|amex|american express|discover|jcb|union ?pay|diners|debit|cc|pan",
    "account": r"accounts?|acct?|a/c|checking|chequing|savings|routing|aba|sort code|bsb|iban|bank|wire"
    r"|direct deposit|chase|wells fargo|citibank|barclays|hsbc|lloyds|natwest|monzo|santander|shinhan"
    r"|kookmin|woori|nonghyup|kakaobank|ibk|kb|nh",
    "passport": r"passports?",
    "licence": r"licen[cs]es?|dln?",
    "phone": r"(?:tele|cell)?phone|mobile|cell|tel|fax|landline|whatsapp|call|(?:text|reach|ring) (?:me|him"
    r"|her|us|them)|sms|(?:my|his|her|contact) number|contact",
}
_KOREAN = {
    OTHER: r"주문|송장|등기|택배|배송 ?(?:번호|조회)|바코드|타임스탬프|버전"
    r"|쿠폰|잔액|잔고|금액|이체액|사업자|법인 ?등록"
    r"|학번|사번|시리얼|품번"
    r"|(?:예약|예매|접수|승인|거래|결제|고객|회원|일련|상품|제품|모델|계약|증권|사건|관리|문서"
    r"|티켓|영수증|청구|납부|수험|차량|추적|참조|오류|에러|부품|특허|출원|멤버십) ?(?:번호|코드)"
    r"|상품권|고객 ?센터"
    r"|대표 ?(?:번호|전화)|콜센터",
    "rrn": r"주민(?! ?센터)|민번|민증|외국인 ?(?:등록|번호)|거소",
    "ssn": r"사회 ?보장|소셜 ?(?:번호|넘버|시큐리티)",
    "card": r"카드|비자|마스터|아멕스",
    "account": r"계좌|통장|은행|뱅크|(?:입금|송금|이체)(?!액)|예금주|농협|신협|수협"
    r"|축협|새마을|금고|신한|카뱅|케뱅|토스"
    r"|우체국|증권"
    r"|(?:국민|우리|하나|기업|씨티|제일|산업|카카오|부산|대구|경남|광주|전북)"
    r"(?=(?: |[:)/]){0,3}\d{3}|은행|뱅크)",
    "passport": r"여권",
    "licence": r"면허",
    "phone": r"전화|연락|휴대폰|핸드폰|폰|전번|팩스|문자|(?:제|내) ?번호",
}
_CUE = pattern(
    r"(?=[a-z가-힣])(?<![a-z](?=[a-z]))(?:"  # rejects most places before any word is tried
    + "|".join(
        rf"(?P<{kind}>(?:{_ENGLISH[kind]})(?![a-z])|(?=[가-힣])(?:{_KOREAN[kind]}))" for kind in _ENGLISH
    )
    + ")"
)
# All that may stand between a label and its value.
_LINK = pattern(
    r"(?:[\s:=#'\"*`(),.\-_/]|number|num|nos?|id|code|is|was|are|s|at|on|me"
    r"|번호|등록|넘버|뒷자리|[은는이가도요증]){0,14}+"
)
_TRAILING_LINK = pattern(
    r" ?(?:\(|at |(?:이게|이거|이건|이|가|은|는|으로|로)? ?(?:제|내|저희|집|회사|사무실)? ?"
    r"|,? ?(?:is|was|that's) (?:my|the|our|his|her) "
    r"(?:[a-z']{1,12} )??)"
)
_SENTENCE_END = pattern(r"[a-z가-힣]{4}[.!] |[다요][.!]|\n\n")
_PAYING = pattern(
    r"\b(?:pay|paid|charg|bill|declin|refund|exp(?:ir|\b)|cv[vc]|credit|buy|checkout|[01]\d ?/ ?\d\d)"
    r"|결제|청구|환불|유효 ?기간|할부|일시불|긁"
)
_PARCEL_BEFORE = pattern(
    r"\b(?:where(?:'s| is)|track|status (?:of|for)|shipped|delivered|return)[ #:]{1,3}\Z"
)
_PARCEL_AFTER = pattern(
    r"(?: (?:has|hasn't|have|is|isn't|was|wasn't|not|been|still|never|will|be|just)){0,4}"
    r" (?:ship|deliver|arriv|dispatch|on its way|in transit|out for)"
    r"|[은는이가건번 ]{0,4}(?:아직 |언제 )?(?:(?:배송|배달|도착)(?![지비료]| ?주소)|출고|반품|어디)"
)
_AS_MEANS = pattern(r"\b(?:us(?:ed?|ing)|with|on|via|try|enter|type)\W{1,3}\Z")
_REACH = 56
_SUBJECT_REACH = 200


class Cue(NamedTuple):
    """The kind of value that nearby words suggest. The kind is empty if none do."""

    kind: str = ""
    is_label: bool = False  # it names this very value, and is not just close by


def cue_for(passage: Passage, start: int, end: int) -> Cue:
    """What the words before or after the number at `start:end` say that it is."""
    before = passage.lower[max(0, start - _REACH) : start + 3]
    edge = min(start, _REACH)
    # A word that the window cuts in two is no cue.
    cues = [cue for cue in _CUE.finditer(before, start > _REACH) if cue.end() <= edge]
    if cues and _LINK.fullmatch(before, cues[-1].end(), edge):
        return Cue(_kind(cues[-1]), True)
    after = passage.lower[end : end + 40]
    following = _CUE.search(after)
    if following and not _TRAILING_LINK.fullmatch(after, 0, following.start()):
        following = None
    if following and not after[following.end() :].lstrip(" :번호는은")[:1].isdigit():
        kind = _kind(following)
        if kind != OTHER or not (cues or passage.topic):
            return Cue(kind, after.startswith((" is ", " was ", "이 ", "가 ")))
    if cues and not _SENTENCE_END.search(before, cues[-1].end(), edge):
        return Cue(_kind(cues[-1]))
    return Cue(passage.topic, bool(passage.topic) and start < 24)


def speaks_of_paying(passage: Passage, start: int, end: int) -> bool:
    """Whether anything in the sentences around a number suggests a card."""
    around = passage.lower[max(0, start - _SUBJECT_REACH) : end + _SUBJECT_REACH]
    is_means = _AS_MEANS.search(passage.before(start, 10)) or passage.text.startswith(("로", "으로"), end)
    return bool(is_means or _PAYING.search(around)) or "card" in (passage.topic, *kinds_named(around))


def is_on_its_way(passage: Passage, start: int, end: int) -> bool:
    """Whether the number is what is shipped or tracked."""
    return bool(_PARCEL_BEFORE.search(passage.before(start, 16)) or _PARCEL_AFTER.match(passage.lower, end))


def cue_words(kinds: Container[str]) -> tuple[list[str], list[str]]:
    """The English and the Korean words that suggest one of these kinds."""
    wanted = [kind for kind in _ENGLISH if kind in kinds and kind != OTHER]
    return [_ENGLISH[kind] for kind in wanted], [_KOREAN[kind] for kind in wanted]


def kinds_named(words: str) -> list[str]:
    """The kinds that lower-case `words` speak of, in order."""
    return [_kind(cue) for cue in _CUE.finditer(words)]


def _kind(cue: re.Match[str]) -> str:
    return cue.lastgroup or ""
