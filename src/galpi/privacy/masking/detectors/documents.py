"""Numbers with letters in them: passports, driving licences and IBANs. Also a card's security code."""

from collections.abc import Iterator
from string import ascii_lowercase

from galpi.privacy.masking.detectors.cues import OTHER, cue_for
from galpi.privacy.masking.detectors.formats import is_iban
from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.prefilter import WORD_START, Prefilter

_IBAN = pattern(r"\b[a-z]{2}\d\d(?:[a-z\d]{11,30}\b|(?:[ -][a-z\d]{4}\b){2,7}(?:[ -][a-z\d]{1,3}\b)?)")
_SERIAL = pattern(
    r"(?<![\w-])(?:[a-z]{5}\d{6}[a-z9]{2}\d[a-z]{2}(?: ?\d\d)?|[a-z9]{5} \d{6} [a-z9]{2}\d[a-z]{2}"
    r"|(?=[a-z]{0,7}\d)(?=\d{0,9}[a-z])[a-z\d]{2,18}+(?:-\d{1,7}+){0,4}(?: \d{3,4}\b){0,3}"
    r"|[a-z]-\d{3}(?:-\d{2,4}){2,4})(?![\w-]|\.\w|@)"
)
_MIXED = pattern(r"\d(?:(?<=[a-z]\d)|(?<=[a-z]-\d)|[a-z]|\d{5} [a-z])")
_KOREAN_PASSPORT = pattern(r"m\d{8}|[msrgdo]\d{3}[a-z]\d{4}")
_BRITISH_LICENCE = pattern(r"[a-z][a-z9]{4} ?\d[0156]\d[0-3]\d\d ?[a-z][a-z9]\d[a-z]{2}(?: ?\d\d)?")
_DOCUMENT_WORDS = ("passport", "licen", "dl ", "dl#", "여권", "면허")
_CODE_WORDS = ("cvv", "cvc", "security code", "보안코드", "보안 코드")
_SECURITY_CODE = pattern(
    r"(?:cv[vc]2?|security code|보안 ?코드)"
    r"(?:[\s:=#'\"()]|is|code|number|번호|코드|[은는이가]){0,8}+(\d{3,4})"
    r"(?![\w자]|[-.,]\d)"
)
PREFILTER = Prefilter(
    rf"passport|licen[cs]e|{WORD_START}dln?(?:[^a-z]|$)|여권|면허",
    r"\b[a-z]{2}\d\d[ -]?[a-z\d]{4}",  # an IBAN
    r"\b[msrgdo]\d{3}[a-z\d]\d{4}|\d{6} ?[a-z][a-z9]\d[a-z]",  # a Korean passport, a British licence
)
CODE_PREFILTER = Prefilter(r"cv[vc]|security code|보안 ?코드")


def find_documents(passage: Passage) -> Iterator[Finding]:
    if passage.has_digits(4) and _MIXED.search(passage.lower):
        yield from _ibans(passage)
        yield from _serials(passage)
    elif passage.topic in ("passport", "licence") or passage.mentions(_DOCUMENT_WORDS):
        yield from _serials(passage)


def find_security_codes(passage: Passage) -> Iterator[Finding]:
    if passage.mentions(_CODE_WORDS):
        for match in _SECURITY_CODE.finditer(passage.lower):
            yield Finding(*match.span(1), "card")


def _ibans(passage: Passage) -> Iterator[Finding]:
    for match in _IBAN.finditer(passage.lower):
        groups = match[0].replace("-", " ").split()
        # The last groups may be short words that follow the number.
        for count in range(len(groups), 0, -1):
            end = match.start() + len(" ".join(groups[:count]))
            if is_iban("".join(groups[:count])) and not _is_hex("".join(groups)):
                yield Finding(match.start(), end, "account")
                break
        else:
            if cue_for(passage, *match.span()) == ("account", True):
                yield Finding(
                    match.start(), match.start() + len(match[0].rstrip(ascii_lowercase + " ")), "account"
                )


def _is_hex(characters: str) -> bool:
    return len(characters) >= 24 and not characters.strip("0123456789abcdef")


def _serials(passage: Passage) -> Iterator[Finding]:
    for match in _SERIAL.finditer(passage.lower):
        serial = match[0]
        digits = sum(map(str.isdigit, serial))
        if len(serial) < 7 or digits < 3:
            continue
        kind, is_label = cue_for(passage, *match.span())
        if _BRITISH_LICENCE.fullmatch(serial):
            yield Finding(*match.span(), "licence")
        elif kind == "licence" or (kind == "passport" and len(serial) <= 11):
            if is_label or digits >= 6:
                yield Finding(*match.span(), kind)
        elif kind != OTHER and _KOREAN_PASSPORT.fullmatch(serial) and passage.text[match.start()].isupper():
            yield Finding(*match.span(), "passport")
