"""A Korean clause about the user, and the wording of the facts that fill one slot."""

import re
from typing import NamedTuple

from galpi.facts.rules.statement import Statement, retracted, stated

_LABELS = {
    "name": "이름",
    "age": "나이",
    "home": "사는 곳",
    "origin": "고향",
    "job": "직업",
    "employer": "소속",
    "diet": "식단",
}


class Telling(NamedTuple):
    text: str  # what stands before the verb, without the subject and fillers
    verb: str
    form: str
    negated: bool
    explicit: bool  # "나는" was said, here or earlier in the message
    sentence: str

    def near(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.sentence))

    def fills(self, slot: str, value: str) -> Statement:
        return self.unless_negated(stated(f"{_LABELS[slot]}: {value}", slot, value, "replace"))

    def unless_negated(self, fact: Statement) -> Statement:
        return retracted(fact.slot, fact.value) if self.negated else fact
