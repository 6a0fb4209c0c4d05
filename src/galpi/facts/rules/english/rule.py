"""A pattern for what follows "I" in a clause, with the function that reads its match."""

import re
from collections.abc import Callable
from typing import NamedTuple

from galpi.facts.rules.statement import Found

Match = re.Match[str]


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    read: Callable[[Match], Found]


def rule(*pieces: str) -> Callable[[Callable[[Match], Found]], Rule]:
    return lambda read: Rule(re.compile("".join(pieces), re.I), read)
