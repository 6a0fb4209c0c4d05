"""What the rules find in a message."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Effect = Literal["add", "replace", "retract"]
Subject = Literal["me", "unsaid", "other"]  # whom a clause is about
INSTRUCTION = "instruction"


class Statement(Struct, frozen=True):
    """One thing that the user said about themselves, or asked for from now on.

    `slot` is its subject ("home", "uses.editor") and `value` what fills it. "replace" ends all that
    the slot held, "add" only the same value, and "retract" ends the value and states nothing.
    """

    text: str
    slot: str
    value: str
    effect: Effect = "add"
    asked: bool = False  # the user said to remember it


Found = Iterator[Statement]


class Forget(Struct, frozen=True):
    """A request to forget its own message, the one before, a named thing, the conversation or everything."""

    scope: Literal["this", "last", "named", "conversation", "everything"]
    slots: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    # "Forget it" may be only a figure of speech, so it takes back a fact and hides nothing else.
    tentative: bool = False
    after: str = ""  # what the message goes on to say


def stated(text: str, slot: str, value: str, effect: Effect = "add") -> Statement:
    return Statement(text, slot, plain(value), effect)


def retracted(slot: str, value: str = "") -> Statement:
    return Statement("", slot, plain(value), "retract")


def plain(text: str) -> str:
    """The text's words in lower case, for comparing."""
    return " ".join(re.findall(r"\w[\w+#]*", text.casefold()))


def word_set(words: str) -> frozenset[str]:
    """Words that are separated by white space; an underscore stands for a space within one."""
    return frozenset(word.replace("_", " ") for word in words.split())


def any_of(words: str) -> str:
    """A pattern for one of the words, the longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(word_set(words), key=lambda w: (-len(w), w))))})"
