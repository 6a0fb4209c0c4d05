"""Where the user lives and works."""

import re

from galpi.facts.rules.english import words
from galpi.facts.rules.english.phrases import LONG_SINCE, MONTH, bare, head, is_place, listed, split_phrase
from galpi.facts.rules.english.rule import Match, rule
from galpi.facts.rules.statement import Found, Statement, retracted, stated
from galpi.facts.rules.topics import tool_kind, tool_used

_DETAIL = re.compile(
    r" (at|for|(?:based |living |here )?in|from|with|using|(?:who )?work(?:s|ing) (?:at|for|in|with)"
    r"|working (?:mostly|mainly) (?:with|in)|who lives in|who uses"
    r"|(?:writing|coding in)(?: mostly| mainly)?) ",
    re.I,
)
_NO_EMPLOYER = re.compile(
    r"\d ?(?:[ap]m)?$|\b(?:night|home|moment|heart|pace|hour|year|desk|living)s?$", re.I
)


def job(phrase: str) -> Statement:
    return stated(f"Job: {bare(phrase)}", "job", bare(phrase), "replace")


def details(rest: str, *, at_work: bool) -> Found:
    """Facts in the phrases after a noun: "(a nurse) at Mercy in Leeds"."""
    while detail := _DETAIL.match(rest):
        link = detail[1].lower().split()[-1]
        phrase, rest = split_phrase(rest[detail.end() :])
        if not phrase:
            return
        named = phrase[0].isupper()
        if link not in ("at", "for", "from") and tool_kind(phrase):
            yield from _tools(phrase)
        elif link == "in" and is_place(phrase) and (named or " in" in detail[1]):
            yield stated(f"Is based in {phrase}", "home", phrase, "replace")
        elif at_work and link == "from" and named:
            yield stated(f"Is from {phrase}", "origin", phrase, "replace")
        elif at_work and (link == "at" or (link == "for" and named)):
            yield from _employer(phrase)
        elif not at_work and link == "with":
            yield stated(f"Lives with {bare(phrase)}", "household", phrase, "replace")


def _tools(phrase: str) -> Found:
    return (tool_used(f"Uses {tool}", tool) for tool in listed(phrase))


def _employer(phrase: str) -> Found:
    if phrase and not _NO_EMPLOYER.search(phrase):
        yield stated(f"Works at {phrase}", "employer", bare(phrase), "replace")


def _home(link: str, said: str) -> Found:
    place, rest = split_phrase(said)
    if within := re.match(rf" in (?!(?i:{MONTH})\b)([A-Z].*)", rest):
        region, rest = split_phrase(within[1])
        place = f"{place} in {region}"
    if is_place(place):
        yield stated(f"Lives {link} {place}", "home", bare(place), "replace")
        yield from (fact for fact in details(rest, at_work=False) if fact.slot != "home")


@rule(
    r"(?:live|reside|am (?:living|based|located|settled)|have (?:lived|been living)|settled)",
    r"(?: alone| \w+ly)? (in|near|outside(?: of)?|out of) (.+)",
)
def lives(match: Match) -> Found:
    return _home(match[1].lower().replace("out of", "in"), match[2])


@rule(
    r"(?:have )?(?:moved|relocated)(?: back| over| house| here| out)?(?: from [^,]{1,40}?)?",
    r" to (?!(?:an?|the) (?-i:[a-z]))(.+)",
)
def moved(match: Match) -> Found:
    return _home("in", match[1])


@rule(r"am (in|at|with) ((?-i:[A-Z])[\w ]+?)(?<! right) (?:now|these days)$")
def is_now_in(match: Match) -> Found:
    return _home("in", match[2]) if match[1] == "in" else _employer(match[2])


@rule(r"(?:am from|come from|grew up in|was (?:born and )?raised in) (.+)")
def comes_from(match: Match) -> Found:
    if is_place(place := split_phrase(match[1])[0]):
        yield stated(f"Is from {place}", "origin", place, "replace")


@rule(
    r"(?:work|freelance|serve|intern|am (?:working|employed)|have (?:worked|been working)"
    r"|started(?: working| work)?",
    r"|(?:have )?(?:got|started|took|landed|have|accepted) a (?:new )?(?:job|role|position)",
    r"|(?:got|was|have been) (?:hired|promoted))",
    r"(?: remotely| full[- ]time| part[- ]time| nights| freelance)? (as|at|for|in|(?<=promoted )to) (.+)",
)
def works(match: Match) -> Found:
    link, (phrase, rest) = match[1].lower(), split_phrase(match[2])
    if not phrase or (re.match(r"(?i)started (?:at|for|in)", match[0]) and phrase.islower()):
        return
    if link in ("as", "to"):
        yield job(phrase)
    elif link != "in":
        yield from _employer(phrase)
    elif tool_kind(phrase):
        yield from _tools(phrase)
    elif head(phrase) not in words.NOT_PLACES:
        yield stated(f"Works in {phrase}", "field", phrase, "replace")
    if rest.startswith(" as "):
        role, rest = split_phrase(rest.removeprefix(" as "))
        yield from [job(role)] if role else ()
    yield from details(rest, at_work=True)


@rule(r"(?!am )(?:do )?(.{3,40}) (?:for a living|professionally|by trade)$")
def earns_a_living(match: Match) -> Found:
    if split_phrase(match[1])[0]:
        yield job(match[1])


@rule(
    r"(?:have )?(?:quit|left|lost|resigned from) (?:my job|(?-i:([A-Z].*)))",
    r"|(?:got|was) (?:laid off|fired)\b(?! up)",
)
def left(match: Match) -> Found:
    if not match[1]:
        yield from (retracted("job"), retracted("employer"))
        return
    name, rest = split_phrase(match[1])
    lasts = re.match(LONG_SINCE, rest, re.I)  # "I left Leeds at six" is a journey
    if name and (lasts or not re.match(r"(?i) (?:at|around|by|before|after|for (?-i:[a-z])|to )", rest)):
        yield retracted("employer", name)
    if name and lasts:
        yield retracted("home", name)
