"""Tells a password from the words, measures and code that also follow the word "password"."""

from typing import NamedTuple

from galpi.privacy.masking.detectors.passage import pattern
from galpi.privacy.masking.detectors.stand_ins import is_stand_in

_VALUE = pattern(
    r"(?P<quote>\\?[\"'`]|\*\*)(?P<quoted>(?![\s,)])[^\n]{1,128}?)(?P=quote)(?!\w)"
    r"|「(?P<bracketed>[^\n」]{1,64})」"
    r"|\(?(?P<bare>(?:(?!&\w{1,30}=|;\w[\w ]{0,30}=|</|\\n|,\w{1,30}[=:]|\([가-힣])[!#-_a-~]){1,128}+)"
)
_CODE = pattern(
    r"[A-Za-z_$@][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*+)*+(?:[(\[<].*)"  # a call or a subscript
    r"|[A-Za-z_$]++(?:(?:\??\.|->|::)[A-Za-z_][A-Za-z_]++\d?)++!?"  # an attribute
    r"|[A-Za-z]++(?:[-_/'][A-Za-z]++)++|(?i:(?:new_?|old_?)?password[12])"
    r"|_\w+|--?[a-z-]+|[{\[<].*|\$\{.*|\w+=.*"
    r"|\w+://.*|[~.]?/[\w./-]*|[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}|\$2[aby]\$.*|\$argon2.*"
)
_TERM = pattern(
    r"(?i)\$[\d,.]+(?:/[a-z]+)?|(?:pbkdf2|scrypt)[:_].*"
    r"|(?:sha|md|aes|rsa|base|utf|argon|pbkdf|wpa|oauth|fido|hs|rs"
    r"|ipv|tls|win(?:dows)?|ios|office|python|auth"
    r"|iphone|galaxy|ora|iso|nist|fips|err|http|rfc|cve|x|v)-?\d[\d.-]*(?:id|i|d|-\w+)?|0x[a-f\d]+"
    r"|1password|[2m]fa|\d+(?:\.\d+)+"
    r"|\d+(?:[-~+]\d*)?-?(?:char\w*|digits?|bits?|bytes?|days?|times|letters?|st|nd|rd|th|x|[ap]m|ms|mins?|%)"
    r"|\d\d?[-~/]\d\d?|\d{4}-\d\d-\d\d|\d\d?:\d\d|\d+\+|1[568]\d\d-\d{4}|0\d\d?-\d{3,4}-\d{4}|[a-z]-[a-z]|0-9"
)
_MIXED = pattern(r"(?=.*[A-Za-z]{2})(?=.*\d)(?=.*[!@#$^&*])[A-Za-z\d][\w!@#$%^&*?~-]{6,39}")
_REFERENCE = pattern(
    r"(?i)(?:issue|pr|bug|patch|task|item|ticket|order|case|error|build|ref|no|room|apt)#.*"
    r"|[a-z-]+@v?\d\d?|(?:root|admin|ubuntu|user|git)@[a-z].*"
)
_MEASURE = pattern(
    r"[자글회개년월원분초명]|번(?!호)|일(?![걸거껄])"
    r"| (?:char|digit|bit|byte|time|day|iteration|round|user|attempt)"
)
_EVERYDAY = pattern(
    r"[a-z]{3,}(?:ed|ing|ly|able|ible|less|ful|ive|ous|tion|ment|ity|ness)"
    r"|a|an|the|too|not|no|yes|so|very|my|your"
    r"|his|her|our|their|its|mine|yours|this|that|these|those|it|in|on|at|to|of"
    r"|for|by|with|from|as|or|and|but|if|is|are|was|be"
    r"|what|which|where|when|how|why|who|you|they|we|i|can|must|should"
    r"|will|has|have|do|does|than|like|just|still"
    r"|also|now|then|here|there|out|up|off|over|about|only|again|always|never|ever|same|different|wrong|right"
    r"|(?:in)?correct|(?:in)?valid|weak(?:er)?|strong(?:er)?|(?:in)?secure"
    r"|(?:un)?safe|short(?:er)?|long(?:er)?|simple|complex"
    r"|easy|hard|good|bad|fine|ok|okay|great|better|best|old|new|empty"
    r"|blank|gone|lost|stolen|broken|forgotten"
    r"|hidden|shown|known|unknown|given|sent|set|reset|used|kept|written|unique|random|common|private|public"
    r"|important|necessary|mandatory|temporary|default|ready|enough"
    r"|below|above|plain(?:text)?|text|hash|bcrypt"
    r"|scrypt|argon|varchar|char|bytes|int|number|any|bool(?:ean)?"
    r"|secretstr|field|input|value|type|key|change"
    r"|use|make|create|choose|ensure|check|click|please|minimum|maximum|length|one|some|more|something"
    r"|crucial|essential|critical|vital|sufficient|accurate|present"
    r"|due|done|clear|numeric|alphanumeric|thanks"
    r"|sure|sorry|hello|hi|nope|cancel|stop|help|wait|skip|idk|forgot"
    r"|unsure|later|email|sms|otp|sso|db|api|url"
)
_MESSAGE = pattern(
    r"\b(?:password|must|should|required|invalid|incorrect|characters|at least|too (?:short|long|weak|common)"
    r"|(?:can't|cannot|(?:may|do|does) not|doesn't|don't) (?:be|match|contain))\b"
    r"|비밀 ?번호|패스워드|(?:니다|세요)\.?\Z"
)


class Value(NamedTuple):
    """A piece of text that may be a password, and where it stands."""

    text: str
    start: int
    end: int
    is_quoted: bool

    @property
    def is_keypad(self) -> bool:
        return self.text.strip("#*").isdigit()


def value_at(text: str, at: int) -> Value | None:
    """The quoted string or the token that starts here, unless it is a stand-in or a measure."""
    match = _VALUE.match(text, at)
    if not match:
        return None
    group = match.lastgroup or ""
    value = match[group]
    start = match.start(group)
    if is_stand_in(value):
        return None
    if group == "bare":
        value = value.rstrip(".,:").removesuffix("**")  # the end of bold text
        value = value.rstrip(".,;:?'~" if "(" in value else ".,;:?'~)}]")
        if is_stand_in(value):
            return None
        is_count = value[-1].isdigit() and not value[0].isalpha()
        if is_count and _MEASURE.match(text, start + len(value)):
            return None
    return Value(value, start, start + len(value), group != "bare")


def is_strong(value: Value) -> bool:
    """Whether it has the digits or symbols that no word has."""
    text = value.text
    if len(text) < 4 or " " in text or not any(map(str.isalnum, text)):
        return False
    if (word := text.rstrip("!*")).isalpha():
        return len(text) >= 7 and text.endswith("!") and not _EVERYDAY.fullmatch(word.lower())
    return not (_TERM.fullmatch(text) or _CODE.fullmatch(text))


def is_unmistakable(value: Value) -> bool:
    """Whether it mixes letters, digits and symbols as no name, version or reference does."""
    if not _MIXED.fullmatch(value.text) or _REFERENCE.fullmatch(value.text):
        return False
    return is_strong(value)


def is_about_a_password(text: str) -> bool:
    """Whether a field's value is a label or an error message, such as "Must be at least 8 characters"."""
    return " " in text and bool(_MESSAGE.search(text.lower()))


def is_plain_password(word: str) -> bool:
    """Whether a word without digits could be a password, and not the rest of "my password is ..."."""
    word = word.rstrip("!")
    pieces = word.lower().split("-")
    if not all(piece.isalpha() for piece in pieces) or len(word) < 3:
        return False
    return len(pieces) >= 4 or not any(map(_EVERYDAY.fullmatch, pieces))
