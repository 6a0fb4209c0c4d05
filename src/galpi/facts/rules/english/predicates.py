"""What follows "I" or "my" in a clause, read into statements."""

import re

from galpi.facts.rules.english import habits, identity, places, words
from galpi.facts.rules.english.phrases import bare, is_occupation, is_tool, listed, split_phrase
from galpi.facts.rules.english.rule import Match, rule
from galpi.facts.rules.statement import Found, Statement, retracted, stated
from galpi.facts.rules.topics import KIND_OF_NOUN, tool_used

_PLACE_VERBS = {
    "home": "live in",
    "city": "live in",
    "location": "live in",
    "hometown": "am from",
    "employer": "work at",
}
_ALWAYS_A_FACT = re.compile(
    r"favou?rite .+|hobb(?:y|ies)|pronouns|major|(?:native|first) language|mother tongue"
)
_A_FACT_IF_SPECIFIC = re.compile(r"birthday|age|height|time ?zone|blood type|mbti|(?:\w+ )?size|car")


def predicate_facts(predicate: str) -> list[Statement]:
    """The statements of the first rule that makes any. "I" is left off, and "my" is not."""
    for pattern, read in _RULES:
        if (match := pattern.match(predicate)) and (found := list(read(match))):
            return found
    return []


@rule(
    r"(?!do not (?:like|enjoy|eat|drink)\b)",
    # A program is stopped and a phone is dropped every day, so these need "using", "being" or the like.
    r"(?:do not|no longer|am not|am no longer|(?:stopped|quit)(?= \w+ing\b)|gave up|ditched|used to",
    r"|dropped(?= (?-i:[A-Z])\w*$)) (.+)",
)
def _no_longer(match: Match) -> Found:
    said = re.sub(r"(?i)^(us|liv|lik)ing\b", r"\1e", match[1])
    said = re.sub(r"(?i)^(work|play|eat|drink|study)ing\b", r"\1", re.sub(r"(?i)^be(?:ing)? ", "am ", said))
    denied = predicate_facts(said) or predicate_facts(f"use {said}") or predicate_facts(f"am {said}")
    if denied and denied[0].effect != "retract":
        yield retracted(denied[0].slot, denied[0].value)


@rule(r"(?:have )?joined ((?-i:[A-Z])(?:\w+|.*(?: as .+| (?:last|this) (?:week|month|year)| ago)))$")
def _joined(match: Match) -> Found:
    yield from predicate_facts(f"work at {match[1]}")


@rule(
    r"my (?:main |primary |current |new |go-to |daily (?!driver)|preferred |usual )?([\w' -]{2,30}?)",
    r"(?: of choice)?(?: is| are|:) (?:now |actually |still |on )?(.+?)(?: btw| by the way)?$",
)
def _attribute(match: Match) -> Found:
    noun, value = match[1].lower(), match[2]
    phrase, rest = split_phrase(value)
    if noun in _PLACE_VERBS and (place := value.removeprefix("in "))[0].isupper():
        yield from predicate_facts(f"{_PLACE_VERBS[noun]} {place}")
    elif not phrase:
        return
    elif noun in KIND_OF_NOUN:
        for tool in filter(is_tool, listed(phrase)):
            yield tool_used(f"Uses {tool} ({noun})", bare(tool), KIND_OF_NOUN[noun], switched=True)
        if system := re.match(r"(?i) (?:running|with|on) (.+)", rest):
            yield from predicate_facts(f"am on {system[1]}")
    elif noun in ("day job", "profession", "occupation", "job title") or (
        noun in ("job", "title", "role") and is_occupation(bare(phrase))
    ):
        yield places.job(phrase)
    elif _is_attribute(noun, value) and len(value) < 80:
        yield stated(f"{match[1][0].upper()}{match[1][1:]}: {value}", f"about.{noun}", value, "replace")


def _is_attribute(noun: str, value: str) -> bool:
    if _A_FACT_IF_SPECIFIC.fullmatch(noun):  # not "my birthday is soon"
        return value != value.lower() or any(map(str.isdigit, value))
    return bool(_ALWAYS_A_FACT.fullmatch(noun)) or (noun.endswith("'s name") and noun[:-7] in words.PETS)


# The narrower come first: "am allergic to" before "am".
_RULES = (
    habits.swapped,
    _no_longer,
    places.left,
    places.lives,
    places.moved,
    places.is_now_in,
    places.comes_from,
    places.works,
    places.earns_a_living,
    _joined,
    identity.is_aged,
    identity.is_allergic,
    identity.keeps_a_diet,
    identity.eats_meat,
    identity.has_a_status,
    identity.is_someone,
    identity.is_called,
    habits.switched,
    habits.uses,
    habits.has,
    habits.likes,
    habits.avoids,
    habits.does,
    identity.lived_through,
    habits.works_with,
    _attribute,
)
