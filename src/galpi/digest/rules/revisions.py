"""Words that no rule understood, but that bear on a standing fact.

Where they plainly end it, it ends. Otherwise they are quoted beside it, for the model to weigh: that needs
no understanding, and cannot lose a true fact.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from galpi.digest.rules import signs
from galpi.digest.rules.english.words import NOT_NAMES, OCCUPATIONS
from galpi.digest.rules.korean.nouns import is_job
from galpi.digest.rules.korean.words import FILLERS, ME, NOT_SOMEONE, PLACES, SOMEONE
from galpi.digest.rules.sentences import own_sentences, sentences, unquoted
from galpi.digest.rules.statement import INSTRUCTION, Statement, retracted, stated, word_set
from galpi.digest.rules.topics import LANGUAGES, instruction_topic, tool_kind
from galpi.digest.words import content_words, head_stems, stem

LONGEST_READ, LONGEST_SENTENCE = 1_600, 200
_WORD = re.compile(r"\w[\w+#]*")
_NAME = r"(?!\w+day\b|\w+uary|March|April|May\b|Ju[nl][ey]|August|\w+[mo]ber\b)([A-Z]\w+(?: [A-Z]\w+)?)"
_NAMED = {
    "home": re.compile(rf"\b(?:in|to) {_NAME}|{_NAME} feels like home"),
    "employer": re.compile(rf"new (?:company|employer|job)(?:,| at| is) {_NAME}"),
}
_KOREAN_ENDING = re.compile(r"(?:[도시]민|인데|으?로|에서?|[만야])$")
_LANGUAGES = frozenset(map(stem, word_set(LANGUAGES)))
# Their words come up all the time, and each doubt changes the context's prefix.
_EVERYDAY = ("uses.language", "uses.framework", "uses.database", "uses.other")
_LOOSE = ("taste", "does", "trait", "family", "household")
_TOPICAL = (*signs.TOPICS, "uses", "trait", INSTRUCTION)

Verdict = Literal["ended", "doubted"] | None


class Held(NamedTuple):
    slot: str
    value: str
    names: tuple[str, ...]  # the stems by which a sentence may name it

    @classmethod
    def of(cls, slot: str, value: str) -> "Held":
        if slot.startswith(INSTRUCTION) and not slot.endswith(".other"):
            stems = map(stem, content_words(value))
            return cls(slot, value, tuple(s for s in stems if s in _LANGUAGES or instruction_topic(s)))
        return cls(slot, value, tuple(head_stems(value)))


def revisions(text: str, standing: Sequence[Held], latest: Sequence[Held]) -> list[Statement]:
    """`latest` are those of the standing facts that the user's previous message stated."""
    if not (standing := _touched(text[:LONGEST_READ].lower(), standing)) and not latest:
        return []
    found = _in_sentences(said := sentences(unquoted(text)), standing, latest)
    if found and (own := own_sentences(text)) != said:  # looked for last, as most messages touch nothing
        return _in_sentences(own, standing, latest)
    return found


def _in_sentences(own: list[str], standing: Sequence[Held], latest: Sequence[Held]) -> list[Statement]:
    found: dict[tuple[str, str], Statement] = {}
    for whole in own:
        sentence = whole.rpartition(",")[0] if "?" in whole else whole
        said = sentence.lower().rstrip(".!~… ")
        if not 0 < len(said) <= LONGEST_SENTENCE or "∅" in said:
            continue
        if len(latest) == 1 and signs.THAT_IS_OVER.match(said):
            return [retracted(latest[0].slot, latest[0].value)]
        touched = _touched(said, standing)
        revised = [revision for fact in touched if (revision := _revised(fact, sentence, said))]
        for revision in revised if revised and not signs.UNSETTLED.search(said) else ():
            if revision.effect != "doubt" or (revision.slot, revision.value) not in found:
                found[revision.slot, revision.value] = revision
    return list(found.values())


def _touched(said: str, standing: Sequence[Held]) -> list[Held]:
    """Those that the words may bear on, at a glance."""
    touched = [fact for fact in standing for name in fact.names if name in said]
    if signs.MAY_TOUCH(said):
        touched += [fact for fact in standing if fact.slot.startswith(_TOPICAL)]
    return list(dict.fromkeys(touched))


def _revised(fact: Held, sentence: str, said: str) -> Statement | None:
    family, _, kind = fact.slot.partition(".")
    name, marked = _marked(said, fact)
    if family == INSTRUCTION:
        touched = name or (kind != "other" and instruction_topic(said) == kind)
        verdict, name = _on_instruction(marked) if touched else None, name if kind == "other" else ""
    elif name:
        verdict = _on_value(fact, family, marked, whole=fact.value in said)
    else:
        verdict, rival = _on_topic(fact, family, sentence, said)
        if rival:
            return stated(sentence, fact.slot, rival, "replace")
    if verdict == "ended":
        return retracted(fact.slot, name)
    return Statement(sentence, fact.slot, name, "doubt") if verdict else None


def _on_instruction(said: str) -> Verdict:
    if signs.FOR_A_WHILE.search(said):
        return None
    if signs.LIFTED.search(said) and not _has_a_korean_subject(said):
        return "ended"
    return "doubted" if signs.RETHOUGHT.search(said) else None  # a request for once must not look lasting


def _on_value(fact: Held, family: str, said: str, *, whole: bool) -> Verdict:
    ending = signs.CURED if family in ("allergy", "health") else signs.ENDED
    if ending.search(said) and not (_is_of_others(said) or signs.FOR_A_WHILE.search(said)):
        return "ended"
    in_passing = family in _LOOSE and not (whole and len(said) <= 60)
    return None if in_passing or fact.slot in _EVERYDAY else "doubted"


def _on_topic(fact: Held, family: str, sentence: str, said: str) -> tuple[Verdict, str]:
    """For words that do not name the fact's value. With the new value, if they plainly give one."""
    topic = signs.TOPICS.get(family)
    graduated = signs.STUDENT.search(fact.value) and signs.GRADUATED.search(said)
    if not (graduated or (topic and topic.touched.search(said))):
        rivalled = family in ("home", "job", "uses") and signs.NOW.search(said) and _rival(fact, sentence)
        return "doubted" if rivalled and not _is_of_others(said) else None, ""
    if _is_of_others(said):
        return None, ""
    if signs.LONG_AGO.search(said) or (family == "home" and signs.FOR_A_WHILE.search(said)):
        return "doubted", ""
    return "ended" if graduated or (topic and topic.ended.search(said)) else "doubted", _rival(fact, sentence)


def _is_of_others(said: str) -> bool:
    return bool(signs.OF_OTHERS.search(said)) or _has_a_korean_subject(said)


def _has_a_korean_subject(said: str) -> bool:
    """One that is neither the user nor the fact's value."""
    words = (word for word in said.split() if not (word.isascii() or word in ME or word in FILLERS))
    return any(
        word not in NOT_SOMEONE and (SOMEONE.fullmatch(word) or re.fullmatch("[가-힣]{2,}[이가]", word))
        for word in list(words)[:2]
    )


def _marked(said: str, fact: Held) -> tuple[str, str]:
    """The stem by which the words name the value, if they do, and the words with § in its place."""
    for name in fact.names:
        for word in _WORD.finditer(said) if name in said else ():
            if stem(word[0]) == name or (not name.isascii() and len(name) > 1 and word[0].startswith(name)):
                end = word.end() if name.isascii() else word.start() + len(name)
                before = said[: word.start()].removesuffix(fact.value[: fact.value.rfind(" ") + 1])
                return name, f"{before}§{said[end:]}"
    return "", said


def _rival(fact: Held, sentence: str) -> str:
    """Another value for the fact's slot that the sentence names."""
    family, _, kind = fact.slot.partition(".")
    words = [_KOREAN_ENDING.sub("", word) or word for word in content_words(sentence)]
    if family == "job":
        rivals = [word for word in words if word.lower() in OCCUPATIONS or is_job(word)]
    elif family == "uses":
        rivals = [word for word in words if fact.slot not in _EVERYDAY and tool_kind(word) == kind]
    else:
        names = (
            (name[name.lastindex or 0] for name in _NAMED[family].finditer(sentence))
            if family in _NAMED
            else ()
        )
        rivals = [name for name in names if name.lower() not in NOT_NAMES and not tool_kind(name)]
        rivals += [word for word in words if family == "home" and word in PLACES]
    return rivals[-1] if rivals else ""
