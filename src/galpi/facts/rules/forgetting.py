"""Requests to forget. Only a whole clause that is such a command counts, since a false one destroys."""

import re

from msgspec.structs import replace

from galpi.facts.rules.english import forgetting as english
from galpi.facts.rules.korean import forgetting as korean
from galpi.facts.rules.reader import HANGUL, statements
from galpi.facts.rules.sentences import sentences, unquoted
from galpi.facts.rules.statement import Forget

_BREAK = re.compile(r"[,;]| - | and (?=\w+ (?:over|fresh|again|tell|give|help|call))| but ")


def forget_request(text: str) -> Forget | None:
    """The first request in the message, or a firmer one that follows it."""
    clauses: list[str] = []
    found: dict[int, Forget] = {}
    for sentence in sentences(unquoted(text)):
        for clause in _BREAK.split(sentence):
            if request := (korean if HANGUL.search(clause) else english).request_in(clause, sentence):
                found[len(clauses)] = request
            clauses.append(clause)
    if not found:
        return None
    request = min(found.values(), key=lambda request: (request.scope == "last", request.tentative))
    before, after = " ".join(clauses[: min(found)]), " ".join(clauses[max(found) + 1 :])
    holds_a_figure = len(before.split()) > 3 and re.search(r"\d", before) and not request.tentative
    if request.scope == "last" and (holds_a_figure or statements(before)):
        return Forget("this")  # "I live in York. Don't remember that."
    return replace(request, after=after)
