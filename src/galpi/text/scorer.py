"""How likely a sentence is to state a lasting fact, and a change: two logistic regressions on n-grams.

training/facts/ makes the weights. Any change to `features` needs them trained again.
"""

import gzip
import math
import re
import unicodedata
from collections.abc import Container
from functools import cache
from itertools import pairwise, repeat
from pathlib import Path
from typing import NamedTuple

import msgspec

from galpi.text.memo import remembered
from galpi.text.words import word_set

WEIGHTS_FILE = "scorer_weights.json.gz"
WEIGHT_UNIT = 0.01  # weights are stored as whole multiples of this
_LONGEST = 400  # characters that are read of a sentence

_TOKEN = re.compile(r"[가-힣]+|[a-z]+|[0-9]+|[?!]")
_MANY_RARE_WORDS = 4
_FIRST_PERSON = word_set("""
    i im ive id me my myself mine we our weve
    나 난 나는 나도 내 내가 나의 나한테 저 전 저는 저도 제 제가 저의 저희 울
""")
_SECOND_PERSON = word_set("""
    you your youre youve yours yourself u ur
    너 넌 너는 너도 너의 네가 니가 너가 너를 당신 당신은 당신의 당신이
""")


class Scores(NamedTuple):
    """The probabilities that a text states a lasting fact about the user, and that it announces a change."""

    fact: float
    change: float


class Weights(msgspec.Struct):
    """Each regression's weight for each feature. The feature "" is the intercept."""

    fact: dict[str, int]
    change: dict[str, int]
    common_words: set[str]


def score_sentence(text: str, question: str | None = None) -> Scores:
    """Score a sentence by itself, or as the answer to `question`."""
    return _scores(text, question)


@remembered
def _scores(text: str, question: str | None) -> Scores:
    """The profile, the index, the summary and the note all score the same sentences."""
    weights = load_weights()
    found = features(text, question, weights.common_words)
    return Scores(_probability(weights.fact, found), _probability(weights.change, found))


@cache
def load_weights() -> Weights:
    """The weights that ship with the package, read on first use."""
    packed = Path(__file__).with_name(WEIGHTS_FILE).read_bytes()
    return msgspec.json.decode(gzip.decompress(packed), type=Weights)


def feature_value(count: int) -> float:
    """What each of a text's `count` features counts for, so that length alone adds no certainty."""
    return 1 / math.sqrt(count + 10)


def _probability(weights: dict[str, int], found: set[str]) -> float:
    total = sum(map(weights.get, found, repeat(0)))
    logit = (weights[""] + total * feature_value(len(found))) * WEIGHT_UNIT
    return 1 / (1 + math.exp(-logit))


def features(text: str, question: str | None, common_words: Container[str]) -> set[str]:
    """The text's words, their parts and their patterns, and the words of the question that it answers."""
    words = words_of(text)
    speaks_of_self = not _FIRST_PERSON.isdisjoint(words)
    found = {*words, f"<length>{len(words).bit_length()}"}
    found.update(map(" ".join, pairwise(["^", *words, "$"])))

    # A rare word becomes a blank, so that "I love _" is learned whatever is loved.
    pattern = ["^"]
    rare = 0
    korean = False
    for word in words:
        is_korean = word >= "가"
        if is_korean:
            korean = True
            found.update(_korean_parts(word, speaks_of_self))
        elif len(word) > 4:
            found.add(word[:4] + "-")
            found.add("-" + word[-3:])
        if word in common_words:
            pattern.append(word)
        else:
            pattern.append("_" + word[-1] if is_korean else "_")
            rare += 1
    pattern.append("$")
    found.update(map(" ".join, pairwise(pattern)))
    if not korean:
        found.update(map(" ".join, zip(pattern, pattern[1:], pattern[2:], strict=False)))

    voice = ("<ko" if korean else "<en") + (" me>" if speaks_of_self else ">")
    found.add(voice)
    found.add(f"{voice}{min(rare, _MANY_RARE_WORDS)}")
    if not _SECOND_PERSON.isdisjoint(words):
        found.add(voice + "you")
    if question:
        found.add("<answer>")
        found.update("<answer>" + word for word in words[:3])
        found.update("<asked>" + (word[:2] if word >= "가" else word) for word in words_of(question))
    return found


def words_of(text: str) -> list[str]:
    """The Korean and English words in lower case, "0" for each number, and the marks "?" and "!"."""
    folded = unicodedata.normalize("NFC", text[:_LONGEST]).lower().replace("'", "").replace("’", "")
    return ["0" if word.isdigit() else word for word in _TOKEN.findall(folded)]


def _korean_parts(word: str, speaks_of_self: bool) -> list[str]:
    """Its syllables and their pairs, and its edges: a stem leads, and the grammar trails."""
    edges = [word[0] + "-", word[:2] + "-", "-" + word[-1], "-" + word[-2:]]
    if speaks_of_self:
        edges += ["<me>" + edge for edge in edges]
    pairs = ["~" + first + second for first, second in pairwise(word)]
    return edges + pairs + ["~" + syllable for syllable in word]
