"""The kind of value that a JSON key, or the question before a message, announces."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from galpi.privacy.masking.detectors.cues import OTHER, cue_words, kinds_named
from galpi.privacy.masking.detectors.keys import looks_random
from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.password_shapes import (
    is_about_a_password,
    is_plain_password,
    is_strong,
    value_at,
)
from galpi.privacy.masking.detectors.passwords import PASSWORD_WORDS, is_hardware_pin
from galpi.privacy.masking.detectors.prefilter import sign_of_words
from galpi.privacy.masking.detectors.stand_ins import is_stand_in
from galpi.text.plain import PlainText


class Topic(NamedTuple):
    """The kind of value that a text is expected to be. The kind is empty if nothing announces one."""

    kind: str = ""
    is_field: bool = False  # the key names the value itself, so all of the value goes


NO_TOPIC = Topic()

_ENGLISH_FIELDS = {
    "password": r"pass ?(?:word|wd|code|phrase)s?(?: confirm(?:ation)?| ?\d)?|pwd?|(?:db|smtp|user) pass"
    r"|pin(?: code| number)?",
    "private_key": r"private ?key|mnemonic|seed phrase",
    "api_key": r"(?:api|secret|access|auth) ?key|(?:access|refresh|auth|api|bearer|session|bot|id) ?token"
    r"|secret|authorization|(?<! )token",
    "card": r"cv[vc] ?2?|security code",
    "address": r"(?<!ip )(?<!mac )(?<!mail )(?<!wallet )address(?: line)?(?: ?[12])?|street",
}
_KOREAN_FIELDS = {"password": r"비밀 ?번호|비번|패스워드|암호", "address": r"주소|배송지"}
_FIELD = pattern(
    "|".join(
        [rf"(?:^| )(?P<{kind}>{words})$" for kind, words in _ENGLISH_FIELDS.items()]
        + [rf"(?P<{kind}_>{words})$" for kind, words in _KOREAN_FIELDS.items()]
    )
)
# In `bank_fee` or `card_id` the last word says what the value is, and the others only what it belongs to.
_OTHER_FIELD = pattern(
    r"(?:^| )(?:[ug]?u?ids?|at|ts|date|time|expiry|expires|count|size|views|limit|fee|rate|nonce|gtin)$"
    r"|(?:bank|branch) code$|(?:액|일시|일자|일|시각|한도|수수료)$"
)
_ABOUT_A_SECRET = pattern(r"(?:has|is|show|hide|forgot|requires?|use) ")
_LOCATION = pattern(r"(?:/[\w.-]+){2,}/?|/[a-z]*|https?://[^\s@]+")
_WORD_BREAK = pattern(r"(?<=[a-z])(?=[A-Z])|[-_.\s]+")
_REQUEST = pattern(
    r"\b(?:what(?:'s| is| was| are)|enter|provide|tell me|give me|send"
    r"|share|type|confirm|need|(?:i|we) (?:have|get)"
    r"|choose|would you like)\b|알려|입력|말씀|말해|보내|적어|불러|남겨|뭐|무엇|어떻게 되|필요|주세요|주시"
)
_WARNING = pattern(r"\b(?:never|not|don't)\b|마세요|마십|않")
_ASKED = pattern(
    rf"(?P<password>{PASSWORD_WORDS})|(?P<api_key>api[ _]?(?:key|키)|access token)"
    rf"|(?P<card>cv[vc])|(?P<address>주소)"
)
_LEFT_OPEN = pattern(rf"(?:{PASSWORD_WORDS})(?:[은는]| is|'s| ?[:=])[\s:.]*\Z")
_SENTENCE = pattern(r"[^.?!\n]+")
_ANSWER = pattern(
    r"(?i)\s*(?:(?:sure|ok|okay|yes|yeah|네|넵|응|음)[,.!]? )?"
    r"(?:(?:it's|its|it is|that's|try|use|make it|그건) )?"
)
_ANSWER_END = pattern(
    r"[\"'`]?[.~]? ?(?:(?:이?요|입니다|이?에요|예요|이?야|임|으?로 해 ?(?:줘|주세요))[.!~]*"
    r"|,? ?(?i:thanks|please|i think)[.!]?)?\s*\Z"
)


def announcing_signs(kinds: Container[str]) -> list[str]:
    """The prefilter's signs for each word that announces one of these kinds, in a key or beside a number."""
    english, korean = cue_words(kinds)
    fields = [words for kind, words in [*_ENGLISH_FIELDS.items(), *_KOREAN_FIELDS.items()] if kind in kinds]
    return [
        *(rf"(?:{sign_of_words(words)})(?-i:[^a-z])" for words in english),  # as in `cardNumber`
        *(sign_of_words(words) for words in korean),
        *(rf'(?:{sign_of_words(words)})[^a-z"]*"' for words in fields),  # these end the key
    ]


def topic_of_key(key: str) -> Topic:
    return _topic_of_key(key) if len(key) <= 64 else NO_TOPIC


@lru_cache(maxsize=2048)
def _topic_of_key(key: str) -> Topic:
    words = _WORD_BREAK.sub(" ", PlainText(key).text).lower().strip()
    if _ABOUT_A_SECRET.match(words):
        return NO_TOPIC
    if words.endswith(" pin") and is_hardware_pin(words.removesuffix("pin").replace(" ", "_")):
        return NO_TOPIC
    if field := _FIELD.search(words):
        return Topic((field.lastgroup or "").rstrip("_"), True)
    kinds = kinds_named(words)
    if _OTHER_FIELD.search(words):
        is_document = words.endswith("id") and {"rrn", "passport", "licence"}.intersection(kinds)
        return Topic(kinds[-1] if is_document else OTHER)
    return Topic(kinds[-1]) if kinds else NO_TOPIC


def topic_of_question(question: str) -> Topic:
    """What the end of a message asks for, if that is one kind of value."""
    asked: set[str] = set()
    for sentence in _SENTENCE.findall(PlainText(question[-900:]).text[-300:].lower())[-3:]:
        if (
            _REQUEST.search(sentence) or sentence.rstrip().endswith(":") or len(sentence) < 20
        ) and not _WARNING.search(sentence):
            secret = _ASKED.search(sentence)
            kinds = [secret.lastgroup or ""] if secret else kinds_named(sentence)
            # "To refund the order, I need your account number": the thing asked for comes last.
            asked = {kinds[-1]} if kinds else asked
    return Topic(asked.pop()) if asked else NO_TOPIC


def topic_left_open(text: str) -> Topic:
    """What a text announces and then breaks off before giving, as "my password is" does."""
    return Topic("password") if _LEFT_OPEN.search(PlainText(text[-120:]).text.lower()) else NO_TOPIC


def whole_value(passage: Passage, topic: Topic) -> Finding | None:
    """The value, where a field holds it or a short answer consists of it."""
    text = passage.text
    if topic.is_field:
        return Finding(0, len(text), topic.kind) if _fills_field(text, topic.kind) else None
    if topic.kind not in ("password", "api_key", "card"):
        return None
    opening = _ANSWER.match(text)
    value = value_at(text, opening.end() if opening else 0)
    if not value or not _ANSWER_END.match(text, value.end):
        return None
    if topic.kind == "password":
        fits = is_strong(value) or (len(value.text) >= 6 and is_plain_password(value.text))
    elif topic.kind == "api_key":
        fits = len(value.text) >= 16 and looks_random(value.text)
    else:
        fits = len(value.text) == 3 and value.text.isdigit()
    return Finding(value.start, value.end, topic.kind) if fits else None


def _fills_field(text: str, kind: str) -> bool:
    if is_stand_in(text):
        return False
    if kind == "address":
        return " " in text and bool(re.search(r"\d", text))
    if kind == "api_key":
        candidates = re.findall(r"[\w+/=-]{8,}", text, re.ASCII) if " " in text else [text]  # in a sentence
        return len(text) >= 8 and (any(map(looks_random, candidates)) or bool(re.search(r"\d", text)))
    if kind == "password" and is_about_a_password(text):
        return False
    return not _LOCATION.fullmatch(text)  # "pwd" is also the working directory
