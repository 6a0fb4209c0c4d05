"""Noun phrases: where one ends, and whether it names a person, a place, a job or a tool."""

import re

from galpi.facts.rules.english import words
from galpi.facts.rules.statement import any_of
from galpi.facts.rules.topics import tool_kind

_AFTER_PHRASE = any_of("""now nowadays these_days anymore any_more today yesterday tonight last this
    next every each since because for with without who which that where when while though although so
    but as at in on from to by about around near during after before until instead too also btw lol haha
    please thanks currently recently mostly mainly daily regularly again already actually here there
    right_now a_lot all_day all_the_time full-time full_time part-time very_much and_i if than over
    based living working running using named called is are was i we like usually occasionally sometimes
    often lately remotely professionally exclusively fyi tbh permanently""")
_END = re.compile(
    rf" (?:{_AFTER_PHRASE}(?![\w'-])|(?:a|a few|a couple of|\d+|two|three|six) \w+ (?:ago|back))|\s*[(:∅]",
    re.I,
)
_DOING = re.compile(r"(?<=\w) \w{2,}ing (?=(?:mostly|mainly|an?|the|my|our|[A-Z]\w*)\b)")
_ARTICLE = re.compile(r"(?:an?|the|my|our|both) ", re.I)
_LIST = re.compile(r",? (?:and|or|&|plus) |, ?| ?/ ?", re.I)
_LONGEST = 6
MONTH = any_of("january february march april may june july august september october november december")
# After a verb, these tell a change in someone's life from an event of their day.
LONG_SINCE = (
    r" (?:for good|permanently|recently"
    r"|(?:last|this|in the) (?:week|month|year|spring|summer|fall|autumn|winter)"
    rf"|in (?:{MONTH}|\d{{4}})|(?:\w+ ){{0,3}}(?:weeks?|months?|years?|while) ago)"
)


def split_phrase(text: str) -> tuple[str, str]:
    """The noun phrase that the text opens with, or "" if it is vague; and the rest."""
    end = _END.search(text)
    doing = _DOING.search(text)
    if (
        doing and not (end and end.start() < doing.start()) and is_occupation(text[: doing.start()] or "-")
    ):  # "a developer writing mostly C#"
        end = doing
    phrase, rest = (text[: end.start()], text[end.start() :]) if end else (text, "")
    parts = phrase.lower().split()
    if not parts or len(parts) > 2 * _LONGEST or parts[0] in words.VAGUE or "∅" in phrase:
        return "", rest
    return phrase, rest


def listed(phrase: str) -> list[str]:
    items = (item.strip() for item in _LIST.split(phrase))
    return [i for i in items if i and i.count(" ") < _LONGEST and i.split()[0].lower() not in words.VAGUE]


def bare(phrase: str) -> str:
    article = _ARTICLE.match(phrase)
    return phrase[article.end() :] if article else phrase


def head(phrase: str) -> str:
    return phrase.lower().partition(" of ")[0].rpartition(" ")[2]


def is_among(phrase: str, nouns: frozenset[str]) -> bool:
    noun = head(phrase)
    return noun in nouns or noun.removesuffix("s") in nouns


def is_occupation(phrase: str) -> bool:
    noun = head(phrase).rpartition("-")[2]
    if (
        phrase.lower().split()[0] in ("bit", "little", "tad", "lot", "former", "terrible", "bad", "aspiring")
        or "role model" in phrase
    ):
        return False
    if noun in words.TRAITS or noun in words.NOT_WHAT_ONE_IS or noun in words.DIETS:
        return False
    return noun in words.OCCUPATIONS or (len(noun) > 4 and noun.endswith(words.OCCUPATION_ENDINGS))


def is_place(phrase: str) -> bool:
    if not phrase or tool_kind(bare(phrase)) or head(phrase) in words.NOT_PLACES:
        return False
    name = bare(phrase)
    dwelling = head(phrase) in (
        "apartment",
        "flat",
        "house",
        "countryside",
        "suburbs",
        "town",
        "village",
        "dorm",
    )
    return name[0].isupper() or dwelling or (name == phrase and name.count(" ") < 3 and name[0].isalpha())


def is_tool(phrase: str) -> bool:
    name = bare(phrase)
    return bool(tool_kind(name)) or (
        name != name.lower() and name.count(" ") < 3 and not phrase.startswith("my ")
    )


def name_in(text: str, *, capitalised: bool) -> str:
    """The personal name that the text consists of, apart from words such as "instead"; or ""."""
    name = split_phrase(text)[0]
    parts = name.split()
    if not 0 < len(parts) <= 3 or any(part.lower() in words.NOT_NAMES | words.VAGUE for part in parts):
        return ""
    if not all(re.fullmatch(r"[^\W\d][\w.'-]*", part) for part in parts) or name.endswith("'s"):
        return ""
    if all(part[0].isupper() for part in parts) and not (capitalised and name.isupper() and len(name) > 2):
        return name
    return (
        "" if capitalised or len(parts) > 2 or re.search(r"(?:ing|[a-z]{3}ed|ous|ful|ble)\b", name) else name
    )
