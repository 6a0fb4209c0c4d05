"""One user message, read into statements."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from galpi.facts.rules.changes import changes
from galpi.facts.rules.corrections import corrected, correction_in
from galpi.facts.rules.endings import endings
from galpi.facts.rules.english import facts as english_facts
from galpi.facts.rules.english import instructions as english
from galpi.facts.rules.english import remembering as english_notes
from galpi.facts.rules.korean import facts as korean_facts
from galpi.facts.rules.korean import instructions as korean
from galpi.facts.rules.korean import remembering as korean_notes
from galpi.facts.rules.sentences import own_sentences, sentences, unquoted
from galpi.facts.rules.statement import Statement, Subject, stated

HANGUL = re.compile("[가-힣]")
_CHANGE = re.compile(r"(?i)no longer|any ?more|이[제젠]|더 ?이상")
_LONGEST_NOTE = 300
_ONE_VALUE = ("name", "home", "age", "origin")


def statements(text: str, previous: Callable[[], str] = str) -> list[Statement]:
    """What the message states. A lone "remember that" refers to `previous`, the user's message before it."""
    if (correction := correction_in(text)) and (found := corrected(statements(previous()), correction)):
        return found
    said = sentences(unquoted(text))
    found = _read(said, previous)
    if found and (own := own_sentences(text)) != said:  # looked for last, as most messages state nothing
        return _read(own, previous)
    return found


def _read(said: list[str], previous: Callable[[], str]) -> list[Statement]:
    found: list[Statement] = []
    subject: Subject = "unsaid"
    for index, sentence in enumerate(said):
        found += endings(sentence)
        is_korean = bool(HANGUL.search(sentence))
        note = (korean_notes if is_korean else english_notes).to_remember(sentence)
        if note is not None:
            notes = (
                [note]
                if note
                else said[:index][-2:] or said[index + 1 :][:2] or own_sentences(previous())[-2:]
            )
            found += [fact for each in notes for fact in _remembered(each)]
        elif is_korean:
            greeting = "안녕 " if index == 1 and re.fullmatch(r"(?:안녕|반가|반갑|하이)\S*", said[0]) else ""
            facts, subject = korean_facts.facts(greeting + sentence, subject)
            found += _with_instructions(facts, korean.instructions(sentence))
        else:
            found += _with_instructions(english_facts.facts(sentence), english.instructions(sentence))
    found += changes(said, found)
    return _reconciled(found) if len(found) > 1 else found


def _with_instructions(facts: list[Statement], instructions: list[Statement]) -> list[Statement]:
    """Of one sentence: "Call me Kim from now on" is a name; "I prefer short answers" is no taste."""
    if not instructions:
        return facts
    kept = [fact for fact in facts if fact.slot != "taste"]
    return kept if any(fact.slot == "name" for fact in kept) else kept + instructions


def _remembered(note: str) -> list[Statement]:
    """The note's facts, so that later ones can replace them; and its own words, if those say more."""
    if note.endswith("?") or "∅" in note:
        return []
    note = note.rstrip(".!~ ")
    if HANGUL.search(note):
        facts = _with_instructions(korean_facts.facts(note, "me", nominal=True)[0], korean.instructions(note))
    else:
        facts = _with_instructions(english_facts.facts(note), english.instructions(note))
    # "I don't own a car" ends a fact if there is one, and is worth keeping if there is none.
    telling = facts if _CHANGE.search(note) else [fact for fact in facts if fact.effect != "retract"]
    covered = sum(len(fact.value.split()) + 4 for fact in telling)
    if len(note.split()) > covered:
        facts.append(stated(note[:_LONGEST_NOTE], "note", note))
    return [replace(fact, asked=True) for fact in facts]


def _reconciled(found: list[Statement]) -> list[Statement]:
    """Each statement once. Two values in one breath ("a nurse and a writer") both hold."""
    unique = {(fact.slot, fact.value, fact.effect == "retract"): fact for fact in found}
    filled: set[str] = set()
    reconciled = []
    for fact in unique.values():
        second = fact.effect == "replace" and fact.slot in filled and fact.slot not in _ONE_VALUE
        reconciled.append(replace(fact, effect="add") if second else fact)
        filled |= {fact.slot} if fact.effect != "retract" else set()
    return reconciled
