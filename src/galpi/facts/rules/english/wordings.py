"""Other ways to tell of a change, brought to the wording that the rules read."""

import re

from galpi.facts.rules.english.phrases import MONTH

_SPAN = r"(?:days?|weeks?|weekend|months?|years?|spring|summer|fall|autumn|winter)"
_I = r"i (?:have )?(?:just |recently |finally )?"
_NAME = r"(?-i:[A-Z])\w+"
_WORDINGS = [
    (re.compile(pattern, re.I), plainer)
    for pattern, plainer in (
        (
            rf"^(?:(?:earlier )?(?:last|this|over the) {_SPAN}|(?:\w+ ){{1,3}}{_SPAN} ago|in {MONTH}"
            r"|as of (?:today|now|yesterday)|after (?:the|my|our) \w+|turns out"
            r"|i (?:should|forgot to) (?:mention|say)(?: that)?) (?=(?:i|we) )",
            "",
        ),
        (r"^(?=(?:joined|ditched|landed|retrained) )", "I "),
        (r"^using (?=.+ now$)", "I use "),
        (
            rf"^(?:{_I}(?:(?:ended up|finished) moving|(?:got|was|been) transferred|emigrated|immigrated)"
            rf"|my family (?:and i )?moved) to (?={_NAME})",
            "I moved to ",
        ),
        (rf"^i am an? ({_NAME}) resident now$", r"I live in \1"),
        (rf"^i call ({_NAME}) home\b", r"I live in \1"),
        (rf"^{_I}(?:switched to being|ended up becoming|retrained as) (?=an? )", "I am "),
        (rf"^{_I}started working (?=as |at )", "I work "),
        (rf"^{_I}(?:moved|transitioned|stepped) (?:in)?to (an? .+?) (?:role|position)\b.*", r"I work as \1"),
        (rf"^{_I}(?:(?:switched|changed) jobs to|(?:got|was) hired by) (?={_NAME})", "I work at "),
        (rf"^{_I}resigned$", "I quit my job"),
        (
            rf"^{_I}(?:made the (?:switch|jump)|moved on|jumped ship"
            r"|(?:changed|switched) (?:editors|browsers|phones)) to ",
            "I switched to ",
        ),
        (rf"^({_NAME}) is my (\w+) now$", r"my \2 is \1"),
        (
            r"^(?:(?:refer to|address) me as|start calling me|i am going by|i would prefer to be called"
            r"|i would (?:rather|prefer|like)(?: that| if)? you (?:to )?call(?:ed)? me) ",
            "I go by ",
        ),
        (r"^my name is now ", "my name is "),
    )
]
_ANY = re.compile("|".join(pattern.pattern for pattern, _ in _WORDINGS), re.I)


def plainly(clause: str) -> str:
    for pattern, plainer in _WORDINGS if _ANY.match(clause) else ():
        if pattern.match(clause):
            clause = pattern.sub(plainer, clause)
    return clause
