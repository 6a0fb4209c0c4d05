"""Who and what the user is."""

import re

from galpi.facts.rules.english import words
from galpi.facts.rules.english.phrases import bare, head, is_occupation, listed, name_in, split_phrase
from galpi.facts.rules.english.places import details, job
from galpi.facts.rules.english.rule import Match, rule
from galpi.facts.rules.statement import Found, Statement, any_of, retracted, stated

_FIGURATIVE = re.compile(
    r" (?:today|tonight|this|when|if|in (?:this|that|a way|disguise)|at heart|about)", re.I
)
_NO_ALLERGENS = ("mondays", "mornings", "meetings", "work", "people", "bad", "drama")
_CONDITIONS = tuple(words.CONDITIONS)


def _name(name: str) -> Statement:
    return stated(f"Name: {name}", "name", name, "replace")


def _age(years: str) -> Statement:
    return stated(f"Is {years} years old", "age", years, "replace")


@rule(
    r"(?:go by|am called|(?:prefer|like|want) to be called|(?:have )?(?:legally )?changed my name to",
    r"|my (?:first |full |real |nick)?name(?: is|:)(?: actually)?) (.+)",
)
def is_called(match: Match) -> Found:
    if name := name_in(match[1], capitalised=False):
        yield _name(name)


@rule(
    r"(?:am|turned) (\d\d?)(?: ?(?:years? old|yo|y/o|yrs?)\b",
    r"|(?: now| actually| today| yesterday| last \w+)?$)",
)
def is_aged(match: Match) -> Found:
    yield _age(match[1])


@rule(
    r"am (?:\w+ly )?allergic to (.+)|have an? (?:\w+ )?allergy to (.+)",
    r"|have (?:got )?(?:an? )?(.{1,40}?) allerg(?:y|ies)\b",
)
def is_allergic(match: Match) -> Found:
    for thing in listed(split_phrase(match[match.lastindex or 0])[0]):
        if thing.lower() not in _NO_ALLERGENS:
            yield stated(f"Is allergic to {thing}", "allergy", thing)


@rule(
    r"(?:am|went|became|have gone|have been|eat|keep) (?:an? )?(?:strict )?",
    rf"({any_of(' '.join(words.DIETS))})\b",
)
def keeps_a_diet(match: Match) -> Found:
    yield stated(f"Diet: {match[1]}", "diet", match[1], "replace")


@rule(r"(?:eat|am eating|started eating) meat (?:again|now)")
def eats_meat(match: Match) -> Found:
    yield retracted("diet")


@rule(r"(?:am|got) ((married|single|divorced|engaged|widowed|retired|unemployed)(?: now| with .+| to \w+)?)$")
def has_a_status(match: Match) -> Found:
    slot = "job" if match[2].lower() in ("retired", "unemployed") else "relationship"
    yield stated(f"Is {match[1]}", slot, match[2], "replace")


@rule(r"(?:am|have been|have become|became) (?:(an?|the) )?(?:(\d\d?)[- ](?:years?[- ]old|yo) )?(.+)")
def is_someone(match: Match) -> Found:
    article, (phrase, rest) = (match[1] or "").lower(), split_phrase(match[3])
    if match[2]:
        yield _age(match[2])
    if _FIGURATIVE.match(rest):
        return
    for item in map(bare, listed(phrase)):
        if item.lower().endswith(_CONDITIONS) and item.count(" ") < 3:
            yield stated(f"Is {item}", "trait", item)
        elif article and is_occupation(item) and (article != "the" or rest or " of " in item):
            yield job(item)
            yield from details(rest, at_work=True)
        elif article in ("a", "an") and head(item) in words.TRAITS:
            field = rest if re.fullmatch(r"(?i) (?:at|in|with|to) \S+(?: \S+)?", rest) else ""
            yield stated(f"Is {article} {item}{field}", "trait", item)
    if not article and match[0].startswith("am") and (name := name_in(phrase, capitalised=True)):
        yield _name(name)
        yield from details(rest, at_work=True)


@rule(
    r"(?:have )?((?:changed|switched) (?:jobs|careers)|(?:got|started) a new job|graduated|retired",
    r"|got (?:married|engaged|divorced|promoted)|had a baby|bought a (?:house|flat|car))\b(.{0,40})$",
)
def lived_through(match: Match) -> Found:
    if match[1].lower() == "retired" and not re.match(r" (?:the|my|an?|our|to|early t)\b", match[2]):
        yield from (retracted("job"), retracted("employer"))
    yield stated(match[1].capitalize() + match[2], "event", match[1])
