"""The many ways in which a clause is about its speaker, each brought to the form that follows "I"."""

import re

from galpi.facts.rules.english import words
from galpi.facts.rules.english.phrases import is_occupation, name_in, split_phrase
from galpi.facts.rules.english.predicates import predicate_facts
from galpi.facts.rules.statement import any_of
from galpi.facts.rules.topics import tool_kind

_ADVERBS = any_of("""just since recently currently also mostly mainly primarily actually now still
    really usually finally originally always only generally typically absolutely totally kinda both
    officially already normally""")
_ADVERB = re.compile(rf"^((?:am |have |do not )?)(?:{_ADVERBS} )+", re.I)
_LABEL = any_of("name job age location home occupation editor stack birthday hobbies pronouns")
_SHARED = any_of("live moved relocated have use adopted switched migrated replaced dropped ditched")
_FORMS = [
    (re.compile(pattern, re.I), predicate)
    for pattern, predicate in (
        (r"i (.+)", r"\1"),
        (rf"we ((?:\w+ )?{_SHARED} .+)", r"\1"),
        (r"we are (?:based|living|a (?:family|couple)[\w ]*?) (in .+)", r"live \1"),
        (r"we are ((?:in|on) .+ now)$", r"am \1"),
        (r"they (?:just )?(?:made|hired) me (?:as )?(an? .+ (?:last|this) (?:week|month|year))$", r"am \1"),
        (r"(?:\w+day )?(?:was|is) my first day (at .+)", r"work \1"),
        (r"(?:\w+ ){1,2}(?:know|knows) me as (.+)", r"go by \1"),
        (r"(?:our|my) (?:team|company|shop|lab) (?:mostly |mainly )?(use|run)s (.+)", r"\1 \2"),
        (rf"(?:my |our |the (?=name is)|(?={_LABEL}[: ]))(.+)", r"my \1"),
        (r"as (?:someone|somebody|a person) (?:who is|(?=\w+ing )) ?(.+)", r"am \1"),
        (r"as (?:someone|somebody|a person) (?:who has|with) (.+)", r"have \1"),
        (r"as (?:someone|somebody|a person) who (\w+)s (.+)", r"\1 \2"),
        (r"(?:as|being|speaking as) (an? .+?)(?: i .*)?$", r"am \1"),
        (
            r"(?:(?:you can|you may|friends|my friends|people|everyone) )?(?:just )?calls? me (.+)",
            r"go by \1",
        ),
    )
]
_SPEAKING = re.compile(r"(.+) (?:here|speaking|by trade|by profession)", re.I)
# Predicates that are about the speaker even with no subject, because they cannot be commands.
_SUBJECTLESS = re.compile(
    r"(?!\w+ing [^,]*\b(?:is|was|sounds|seems|feels|looks|must|would|can|has|costs|means|makes)\b)"
    r"(?P<be>(?:living|based|located) (?:in|out of) |allergic to |working (?:at|as|for) |from (?=\w+$)"
    r"|\d\d (?:years old|yo)|(?:vegan|vegetarian|left-handed|colou?rblind)(?: now)?$"
    r"|(?:using|on) (?=.* now$)|not (?=\w+ing .* any ?more$))"
    r"|live in |work (?:at|as) |(?:moved|relocated|switched|migrated|upgraded) |(?:got|started) a "
    r"(?:new )?job|got an? (?:new )?(?:macbook|iphone|pixel|thinkpad)"
    r"|started (?:at|as|working) |no longer |stopped using |quit my job"
    r"|got promoted|turned \d|changed jobs",
    re.I,
)
ASKS = re.compile(
    r"(?:what|how|why|where|which|who|can|could|would|should|do you|any|is|are|does|got)\b", re.I
)
_VERB = re.compile(
    r".*?(?: allergic to|fan of|\bmy [\w ]+ (?:is|are))|(?:do|can) not \w+|(?:am|have) (?:\w+ing|got|into)"
    r"|\w+(?: in)?",
    re.I,
)
_ONE_OBJECT = re.compile(r"am an? |live|work|moved|go by|my name|am from|am \S+$|switched|drive", re.I)
_NO_OBJECT = re.compile(r"(?:need|want|would|have|am|will|can|not|like|thanks?|give|tell|help)\b", re.I)


def own_predicate(clause: str, *, greeted: bool) -> str:
    """For a clause that names the speaker; otherwise ""."""
    for pattern, form in _FORMS:
        if match := pattern.match(clause):
            predicate = _ADVERB.sub(r"\1", match[1] if form == r"\1" else match.expand(form))
            return _as_name(predicate) if greeted else predicate
    if greeted and (it := re.match(r"(?i)(?:it|this) is (.+?)(?: here| again)?$", clause)):
        return _as_name(f"am {it[1]}") if clause.islower() and clause.startswith("it") else f"am {it[1]}"
    if greeted and (again := re.fullmatch(r"([A-Z]\w+) again", clause)):
        return f"am {again[1]}"
    if clause.endswith(("user", "user here")) and (user := re.fullmatch(r"(?:\w+ )??(\S+) user.*", clause)):
        return f"use {user[1]}" if tool_kind(user[1]) else ""
    if (speaking := _SPEAKING.fullmatch(clause)) and split_phrase(who := speaking[1])[0] == who:
        return (
            f"am a {who}" if is_occupation(who) or who.lower() in words.DIETS | words.TRAITS else f"am {who}"
        )
    return ""


def _as_name(predicate: str) -> str:
    """After a greeting, "im dexter" gives a name although it has no capital."""
    name = predicate.removeprefix("am ")
    is_name = name != predicate and " " not in name and name_in(name, capitalised=False)
    return f"go by {name}" if is_name and not predicate_facts(predicate) else predicate


def opening_readings(clause: str, *, prefaced: bool, alone: bool) -> list[str]:
    """For a clause with no subject before it. `prefaced`: "currently" or "just" came first."""
    clause = _ADVERB.sub(r"\1", clause)
    if lone := _SUBJECTLESS.match(clause):
        return [f"am {clause}" if lone["be"] else clause]
    if prefaced and clause.count(" ") > 1 and clause.startswith(("a ", "an ")):
        return [f"am {clause}"]
    return [f"am a {clause}"] if not alone and _is_bare_job(clause) else []  # "ICU nurse, based in York"


def _is_bare_job(clause: str) -> bool:
    first, *others = clause.lower().split()
    if not (0 < len(others) < 3 and others[-1] in words.OCCUPATIONS) or first in ("the", "a", "an", "dear"):
        return False
    return first not in words.REPLY_VERBS.split() and split_phrase(clause)[0] == clause


def leaning_readings(clause: str, last: str, link: str) -> list[str]:
    """For a clause after one about the speaker: a list's next item, a second predicate or an apposition."""
    clause = _ADVERB.sub(r"\1", clause)
    phrase, readings = split_phrase(clause)[0], []
    introduced = last.lower().startswith(("am", "my name", "go"))
    if last and link in (",", "and", "&") and _is_next_item(last, phrase) and (verb := _VERB.match(last)):
        readings.append(f"{verb[0]} {clause}")
    if (last or link == "and") and not ASKS.match(clause) and not (link == "," and clause.startswith("like")):
        readings.append(clause)
    if re.match(r"(?i)\d\d$|married|single" + r"|an? |\w+ing " * introduced, clause):
        readings.append(f"am {clause}")
    if introduced and phrase and phrase.count(" ") < 4 and is_occupation(phrase):
        readings.append(f"am a {clause}")
    if re.match(r"(?i)(?:have )?(?:changed|switched) jobs", last) and re.match(r"(?:at|with) [A-Z]", clause):
        readings.append(f"work at {clause.partition(' ')[2]}")
    tool = re.sub(r"(?i)^(?:in|with|on)(?: an?)? ", "", clause)
    if last and tool_kind(tool) and (tool != clause or "use" in last or is_occupation(last)):
        readings.append(f"use {tool}")
    return readings


def _is_next_item(last: str, phrase: str) -> bool:
    if not phrase or phrase.count(" ") > 2 or _NO_OBJECT.match(phrase) or predicate_facts(phrase):
        return False
    if last.startswith("am") and phrase.lower() in words.CONDITIONS | words.DIETS:
        return True
    accumulates = (fact.effect == "add" or fact.slot.startswith("uses") for fact in predicate_facts(last))
    return not _ONE_OBJECT.match(last) and all(accumulates)
