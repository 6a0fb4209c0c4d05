"""Passwords and PINs that a sentence states or a setting assigns."""

import re
from collections.abc import Iterator
from itertools import islice

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.password_shapes import (
    Value,
    is_plain_password,
    is_strong,
    is_unmistakable,
    value_at,
)
from galpi.privacy.masking.detectors.prefilter import WORD_START, Prefilter

PASSWORD_WORDS = (
    r"pass(?:word|wd|code|phrase| word| code| phrase)s?(?![a-z])|(?<![a-z])(?:pwd?|p/w|wi-?fi key)(?![a-z])"
    r"|(?<![a-z])(?P<pin>pin(?:[ _]?(?:code|number))?"
    r"|(?:door|gate|lock|garage|alarm|unlock|entry|keypad|lockbox) code)"
    r"(?![a-z])|비밀 ?번호|비번|패스워드|암호(?![화문학])|(?<![가-힣])핀 ?(?:번호|코드)"
    r"|(?:도어락|현관) ?번호|(?:도어락|현관)(?=[은는]? ?[#*\d]{4})"
)
_CUE = pattern(
    r"(?=[p가-힣]|(?<![a-z])[a-z])"  # rejects most places before any word is tried
    rf"(?:{PASSWORD_WORDS}|(?<![a-z])(?P<short>pass)(?=[\"']? ?[:=]))"
)
_ASSIGNS = pattern(r"(?:\\?[\"']\]?|\*\*)?[ \t]{0,8}(?::=|=>|=(?!=)|:|->|>)(?:\*\*)?[ \t]{0,8}")
_STATES = pattern(
    r"(?: (?:for|to|on|of|at)(?: [\w'.@-]{1,30}){1,4}?)?(?:(?:'s| has) been|'s| is| was| will be"
    r"| should be| would be)(?: (?:now|still|just|actually|literally|currently|set to|simply))?:?\s{1,3}"
    r"|(?:은|는|이|가|을|를|도)? {0,2}(?=[!-~])(?<![!-~] )(?<![!-~])"
)
_WORD = pattern(r"[!-~]+|[^\x00-\x7f]+|\n")
_LEADS_TO_DIGITS = pattern(r"to|is|was|from|it's")
_LEADS_TO_VALUE = pattern(
    r"to|is|was|from|it's|its|be|are|as|like|us(?:e|ed|ing)|try|tried|typ(?:ed|ing)|entered|with|now"
    r"|chose|picked|new|old|one|or|[-=/]|[-=]>|.*:"
)
_OTHER_SUBJECT = pattern(
    r"아이디|계정|이메일|메일|에러|오류|코드|버전|주문|모델|고객|전화|연락|인증|예약"
    r"|(?:id|user(?:name)?|error|code"
    r"|version|order|ticket|e-?mail|account|model|policy|hash(?:ed|ing)?|algorithm|manager|field|column)\b"
)
_NEXT = pattern(
    r"[\"'`]?(?:,? (?:to|or|and|not|->|→|now it's)|에서|이?랑|[와과]|이?나|(?:이었|였)는데(?: 지금은)?|,) "
)
_NAMED_AFTER = pattern(
    r"(?<![!-~])([!-~]{4,64}?)(?: (?:is|was|as) (?:my|the|our|his|her|a) (?:[\w-]{1,12} ){0,2}"
    r"|(?:이|가|으로|로| ?이게| ?이거|인데 이거) (?:[가-힣]{1,5} ){0,2})\Z"
)
_LOGIN_WORD = pattern(
    r"(?<![a-z])(?:(?:pass(?:words?|code)?|pwd?|creds|credentials|log ?in|wi-?fi)(?![\w(.\[]))"
    r"|비밀 ?번호|비번|패스워드|로그인|와이파이"
)
_BEYOND_WORDS = pattern(r"[!#-&*+/-9<-@^_~]")
_TOKEN = pattern(r"(?<![!-~])(?=[!-~]*?\d)[!-~]{7,}+")
_ENDS_CLAUSE = pattern(
    r"[ \t]{0,2}(?:\Z|[\r\n,;&)/]|[.!?](?!\w))| (?:and|but|so|if|btw|lol|all|which|ok|right|though|now)\b"
    r"| ?(?:이?[야고에예요라]|입니|인데|임|으?로)"
)
_PHRASE = pattern(r"[a-z]{2,12}(?: (?!and\b|but\b|so\b)[a-z]{2,12}){2,23}")
_IN_HANGUL = pattern(
    r"(?:[은는이가:] ?| )([가-힣]{1,8}\d{2,8}+[!@#$*]{0,3}+)(?=이?[야고에예요라]|입니|인데|임|으?로|\Z)"
)
_NAME_START = pattern(r"[A-Za-z]\w*_\Z")
_DECLARATION = pattern(r"(?:#define|\b(?:u?int\w*|byte|gpio|digital|analog|input|output)) \Z")
_PIN_OWNER = pattern(
    r"(?<![a-z])(?:card|atm|bank|debit|credit|upi|sim|user|admin|account|login|auth|secret|security|access"
    r"|wallet|(?:un)?lock|door|alarm|voicemail|device|master|app|new|old|current|default|my(?![ _]pin ?code))"
    r"(?![a-z])(?=[ _]pin|_\Z|_\w*\Z)"
)
_POSTCODE = pattern(r"[1-8]\d{5}")
_PLACE_AFTER = pattern(r"(?:, ?| ?[-(] ?)[A-Z][a-z]{2,}(?: [A-Z][a-z]+)?(?:[,.)\n]|\Z)")
_PLACE_BEFORE = pattern(r", ?[A-Z][a-z]{2,}(?: [A-Z][a-z]+)?[,\s-]{1,3}\Z")
_ADDRESS_WORD = pattern(r"\b(?:address|deliver|ship|postal|road|street|nagar|district|city|state|india)")
_REACH = 90  # characters
_MOST_WORDS = 9
_MOST_IN_A_ROW = 4
_KOREAN_WORDS = r"비밀 ?번호|비번|패스워드"
PREFILTER = Prefilter(
    rf"pass ?(?:word|wd|code|phrase)|{WORD_START}pass[\"']? ?[:=]",
    rf"{WORD_START}(?:pwd?|p/w|pin(?:code|number)?|wi-?fi key)(?:[^a-z]|$)",
    r"(?:door|gate|lock|garage|alarm|entry|keypad|lockbox) code",
    rf"{_KOREAN_WORDS}|암호|핀 ?(?:번호|코드)|도어락|현관",
)
LOGIN_PREFILTER = Prefilter(
    # "pass", unless it is alone on its line, as Python's statement is.
    rf"{WORD_START}pass[^a-z\n]|(?:[^a-z\s]|\S[^\S\n]+)pass(?:\n|$)",
    rf"pass(?:word|code)|creds|credentials|{WORD_START}(?:pwd?|wi-?fi|log ?in)(?:[^a-z]|$)",
    rf"{_KOREAN_WORDS}|로그인|와이파이",
)
_DIGIT_BESIDE_SYMBOL = Prefilter(r"\d[\w%?~-]*[!@#$^&*]|[!@#$^&*][\w%?~-]*\d")


def find_passwords(passage: Passage) -> Iterator[Finding]:
    for cue in _CUE.finditer(passage.lower):
        if cue["pin"] and is_hardware_pin(passage.text[max(0, cue.start() - _REACH) : cue.start()]):
            continue
        first = _stated(passage, cue) or _nearby(passage, cue)
        if not (first and cue["pin"] and _is_postcode(passage, cue, first)):
            yield from map(_finding, _with_those_that_follow(passage, first))


def is_hardware_pin(before: str) -> bool:
    """Whether the text just before "pin" makes it a name in code, such as `LED_PIN`, of no secret."""
    name = _NAME_START.search(before)
    if name and _PIN_OWNER.search(name[0].lower()):
        return False
    return bool(name or _DECLARATION.search(before.lower()))


def _is_postcode(passage: Passage, cue: re.Match[str], value: Value) -> bool:
    """India calls a postcode a PIN: six digits, among the other parts of an address."""
    if not (cue[0].startswith("pin") and _POSTCODE.fullmatch(value.text)):
        return False
    start = max(0, cue.start() - _REACH)
    around = passage.lower[start : value.end + _REACH]
    if _PIN_OWNER.search(around):
        return False
    beside_place = _PLACE_AFTER.match(passage.text, value.end) or _PLACE_BEFORE.search(
        passage.text, start, cue.start()
    )
    return bool(beside_place or _ADDRESS_WORD.search(around))


def _finding(value: Value) -> Finding:
    return Finding(value.start, value.end, "password")


def _with_those_that_follow(passage: Passage, value: Value | None) -> Iterator[Value]:
    """As in "from this to that"."""
    for _ in range(_MOST_IN_A_ROW):
        if not value:
            return
        yield value
        link = _NEXT.match(passage.lower, value.end)
        following = value_at(passage.text, link.end()) if link else None
        is_alike = following and following.text.isdigit() == value.text.isdigit() and is_strong(following)
        value = following if is_alike else None


def _stated(passage: Passage, cue: re.Match[str]) -> Value | None:
    """The value that follows the cue at once."""
    if not cue[0].isascii() and (hangul := _IN_HANGUL.match(passage.text, cue.end())):
        return Value(hangul[1], *hangul.span(1), is_quoted=False)
    link = _ASSIGNS.match(passage.lower, cue.end()) or _STATES.match(passage.lower, cue.end())
    start = link.end() if link else cue.end()
    # After a mere space or on the next line, any word could stand.
    is_loose = not link or passage.text.startswith("\n", start)
    if is_loose and not passage.text.startswith("\n" if link else " ", start):
        return None
    value = value_at(passage.text, start + is_loose)
    if not value or (cue["pin"] and not value.is_keypad):
        return None
    if is_strong(value):
        return value
    if value.is_quoted:
        return value if _is_quoted_password(value.text, cue, is_loose) else None
    if not link or is_loose or cue["short"]:
        return None
    return _passphrase(passage, cue, start) or _plain_word(passage, cue, link[0], value)


def _is_quoted_password(quoted: str, cue: re.Match[str], is_loose: bool) -> bool:
    """False for a label or an error message, as in `password: "Password is too short"`."""
    if len(quoted) < 3 or quoted == cue[0]:
        return False
    if is_loose:
        return all(map(is_plain_password, quoted.split()))
    is_sentence = cue[0] in quoted.lower() or quoted.endswith((".", ":")) or not quoted.isascii()
    return not (" " in quoted and is_sentence)


def _plain_word(passage: Passage, cue: re.Match[str], link: str, value: Value) -> Value | None:
    """A word without digits counts in a setting, in a query string, or where it ends the statement."""
    if not is_plain_password(value.text):
        return None
    if link == "=" and passage.text[cue.start() : cue.end()].isupper():
        return value
    is_parameter = passage.before(cue.start(), 1) in ("?", "&", ";", "-")
    if "=" in link and not is_parameter:
        return None  # a variable in code
    return value if _ENDS_CLAUSE.match(passage.lower, value.end) else None


def _passphrase(passage: Passage, cue: re.Match[str], start: int) -> Value | None:
    phrase = _PHRASE.match(passage.lower, start)
    if not phrase:
        return None
    words = phrase[0].split()
    everyday = sum(not is_plain_password(word) for word in words)
    if "phrase" in cue[0]:
        allowed = 1 if len(words) >= 4 else 0  # "correct" opens the best-known passphrase
        fits = everyday <= allowed
    else:
        fits = len(words) == 4 and not everyday
    return Value(passage.text[start : phrase.end()], *phrase.span(), is_quoted=False) if fits else None


def _nearby(passage: Passage, cue: re.Match[str]) -> Value | None:
    if not _BEYOND_WORDS.search(passage.lower, max(0, cue.start() - _REACH), cue.end() + 2 * _REACH):
        return None
    return _further_on(passage, cue) or _stated_before(passage, cue)


def _further_on(passage: Passage, cue: re.Match[str]) -> Value | None:
    """A strong value later in the sentence: "I set the password on the router to ..."."""
    is_identifier = passage.text.startswith(tuple("_(.[\"'="), cue.end())
    if cue["short"] or is_identifier:
        return None
    for count, (previous, word) in enumerate(_rest_of_clause(passage, cue.end())):
        # Korean has no word that leads to the value, so only nearness tells.
        is_led_to = _LEADS_TO_VALUE.fullmatch(previous) if previous.isascii() else count <= 4
        value = value_at(passage.text, word.start()) if is_led_to else None
        if value and is_strong(value) and _suits(value, cue, previous):
            return value
    return None


def _rest_of_clause(passage: Passage, start: int) -> Iterator[tuple[str, re.Match[str]]]:
    """Each word with the one before it, until the sentence ends or turns to something else."""
    previous = ""
    for word in islice(_WORD.finditer(passage.lower, start, start + _REACH), _MOST_WORDS):
        names_owner = previous in ("my", "the", "for") and word[0] != "version"  # "for my account"
        if word[0] in ("\n", "|") or (_OTHER_SUBJECT.match(word[0]) and not names_owner):
            return
        yield previous, word
        if word[0].endswith("."):
            return
        previous = word[0]


def _suits(value: Value, cue: re.Match[str], previous: str) -> bool:
    if not value.is_keypad:
        return not cue["pin"] and len(value.text) >= 6
    return len(value.text) <= 8 and (not previous.isascii() or bool(_LEADS_TO_DIGITS.fullmatch(previous)))


def _stated_before(passage: Passage, cue: re.Match[str]) -> Value | None:
    """As in "... is my password"."""
    match = _NAMED_AFTER.search(passage.lower, max(0, cue.start() - _REACH), cue.start())
    value = value_at(passage.text, match.start()) if match else None
    if not value or not is_strong(value) or (cue["pin"] and not value.is_keypad):
        return None
    return None if _OTHER_SUBJECT.search(passage.before(value.start, 8)) else value


def find_unmistakable(passage: Passage) -> Iterator[Finding]:
    """What looks like nothing but a password, however the line that speaks of logging in is worded."""
    if not _DIGIT_BESIDE_SYMBOL.is_in(passage.data):
        return
    done = 0
    for word in _LOGIN_WORD.finditer(passage.lower):
        line_start = word.start() - len(passage.before(word.start(), _REACH).rpartition("\n")[2])
        line_end = word.end() + len(passage.lower[word.end() : word.end() + _REACH].partition("\n")[0])
        for token in _TOKEN.finditer(passage.text, max(done, line_start), line_end + _REACH):
            if token.start() >= line_end:
                break
            done = token.end()
            if (value := value_at(passage.text, token.start())) and is_unmistakable(value):
                yield _finding(value)
