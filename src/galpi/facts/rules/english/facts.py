"""English sentences cut into clauses, keeping track of whom each clause is about."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from galpi.facts.rules.english.predicates import predicate_facts
from galpi.facts.rules.english.subjects import ASKS, leaning_readings, opening_readings, own_predicate
from galpi.facts.rules.english.wordings import plainly
from galpi.facts.rules.english.words import OCCUPATIONS
from galpi.facts.rules.statement import Statement, Subject, any_of, word_set

_SHORT_FORMS = {
    "i'm": "I am", "im": "I am", "iam": "I am", "i've": "I have", "ive": "I have", "we're": "we are",
    "we've": "we have", "don't": "do not", "dont": "do not", "can't": "can not", "cant": "can not",
    "name's": "name is", "names": "name is", "it's": "it is", "its": "it is", "i'd": "I would",
}  # fmt: skip
_GREETINGS = "hi hello sup hey heya hiya yo howdy greetings good_morning good_evening morning"
_FILLERS = any_of(f"""{_GREETINGS} there oh ok okay so well also and but btw fwiw by_the_way fyi anyway
    actually yes yeah yep no nope um uh hmm lol haha sorry thanks please just plus now currently
    nowadays these_days honestly personally for_context for_reference for_the_record just_so_you_know
    so_you_know heads_up update correction career_change change_of_plan change_of_plans good_news
    big_news fun_fact ps since because as_you_know given_that considering at_work for_work
    professionally wait recently last_week last_month last_year yesterday this_year finally then still
    mostly mainly usually originally about_me quick_background bit_of_background some_context new_job
    background context quick_intro long_story_short guess_what lately unfortunately sadly""")
_FILLER = re.compile(rf"(?:(?!no longer|(?:just )?(?:so )?you know for){_FILLERS}(?:[ ,:!-]+|$))*", re.I)
_GREETING = re.compile(rf"{any_of(_GREETINGS)}\b", re.I)
_BREAK = re.compile(
    r"(,(?!\d)|;| [-–—]+ |—|[()]| and | but | so | because | since (?=i )|: (?=i |from now|always |never )"
    r"| though | & "
    r"|(?<=\w) (?=i am |my name is ))",
    re.I,
)
_UNREAL = re.compile(
    r"(?:if|unless|when|whenever|once|maybe|perhaps|someday|one day|back (?:in|when|then)"
    r"|i (?:wish|hope|dream\w*|thought)|\w+ (?:whether|if|thinks?|assumes?)$)\b"
    r"|.*\b(?:said|says|say|saying|wrote|writes|asked|told \w+|claims?|thinks|goes|was like|reads)"
    r"(?: that)?(?: i .*)?$",
    re.I,
)
_PASSING = re.compile(
    r"\b(?:for (?:now|today|the (?:day|week|weekend))|this (?:once|time)|(?:in|for) this (?:one|chat)"
    r"|today only|just today)\b",
    re.I,
)
_PREFACE = re.compile(r"\b(?:just|now|nowadays|these days|currently)\b", re.I)
_A_PARTY = re.compile(r"(?-i:[A-Z])\S*$|he|she|they|you", re.I)
# A sentence with none of these words has no clause that a rule would read.
_CUES = OCCUPATIONS | word_set(f"""{_GREETINGS} i i'm im iam i've ive my our we we're we've me as being
    here speaking user trade profession name name's names job age location home occupation editor stack
    birthday hobbies pronouns living based located allergic working from old yo vegan vegetarian
    left-handed colorblind colourblind now currently live work moved relocated switched migrated
    upgraded anymore started longer promoted turned changed just evening joined ditched landed retrained
    stopped they""")
_WORD = re.compile(r"[a-z][a-z'-]*")


class _Clause(NamedTuple):
    link: str  # what joins it to the one before
    filler: str
    text: str


def expanded(sentence: str) -> str:
    return " ".join([_SHORT_FORMS.get(word.lower(), word) for word in sentence.split(" ")])


def without_filler(text: str) -> str:
    filler = _FILLER.match(text)
    return text[filler.end() :] if filler else text


def facts(sentence: str) -> list[Statement]:
    if _CUES.isdisjoint(_WORD.findall(sentence.lower())):
        return []
    found: list[Statement] = []
    subject: Subject = "unsaid"
    last, clauses = "", list(_asserted(sentence))
    greeted = bool(_GREETING.match(sentence))
    for index, clause in enumerate(clauses):
        if index and not clause.link and not last and subject != "unsaid":  # "People think I am a doctor"
            break
        own = own_predicate(clause.text, greeted=greeted or (not clause.link and ", I " in sentence))
        readings = [own] if own else _readings(clause, subject, last, alone=len(clauses) == 1)
        if own.startswith("use ") and re.match(
            r"(?i)(?:i|we) now |now|these days", clause.filler + clause.text
        ):
            readings = [own + " now"]
        elif own.startswith("am in ") and re.search(r"(?i)\b(?:live|living|moved|left)\b", sentence):
            readings = [f"live{own[2:]}"]
        predicate, new = next(((r, new) for r in readings if (new := predicate_facts(r))), ("", []))
        found += new
        if new or not (subject == "me" and clause.text[0].isdigit()):  # "a nurse, 10 years, based in York"
            last, subject = predicate, "me" if new else _subject_after(clause.text, own, subject)
    return [] if found and _PASSING.search(sentence) else found


def _asserted(sentence: str) -> Iterator[_Clause]:
    """The clauses before the first that asks, supposes or reports."""
    pieces = _BREAK.split(expanded(sentence.rstrip(".!?~… ")))
    said, links = [piece.strip() for piece in pieces[::2]], ["", *pieces[1::2]]
    if "?" in sentence[-3:]:
        said = said[: next((n for n, clause in enumerate(said) if ASKS.match(clause)), -1)]
    for link, whole in zip(links, said, strict=False):
        if text := without_filler(whole):
            if _UNREAL.match(text):
                return
            yield _Clause(link.strip(), whole[: -len(text)], plainly(text))


def _readings(clause: _Clause, subject: Subject, last: str, *, alone: bool) -> list[str]:
    if subject == "other":
        return []
    readings = opening_readings(
        clause.text, prefaced=bool(_PREFACE.search(clause.filler)), alone=alone or subject == "me"
    )
    return readings + leaning_readings(clause.text, last, clause.link) if subject == "me" else readings


def _subject_after(clause: str, own: str, subject: Subject) -> Subject:
    """After a clause that stated nothing."""
    if own:
        return "other" if own.startswith("my ") else "me"
    exclaims = subject == "unsaid" and clause.count(" ") < 2 and not _A_PARTY.match(clause)
    return "unsaid" if exclaims else "other"
