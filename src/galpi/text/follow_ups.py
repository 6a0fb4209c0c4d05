"""Follow-ups: questions that need the turns before them to be understood."""

import re
from functools import cache

_POINTERS = (
    r"^(?:and|or|but|so|also|then|what about|how about)\b",
    r"\b(?:it|its|they|them|their|those|these|he|she|him|his|her)\b",
    r"\b(?:same|too|instead|else|ones?|former|latter)\b",
    r"\b(?:that|this|there|then)\W*$",
    r"\b(?:is|does|was|about|for|of|do|did|will) (?:that|this)\b",
    r"(?<![가-힣])(?:[그이저][거건게걸것때중쪽분곳]|그[날럼렇 ]|그러면|거기|걔)",
    r"(?<![가-힣])(?:같[아은나]|똑같|마찬가지|아까|방금|나머지|[첫두세] ?번째)",
    r"[은는도]요?\?*$",  # a topic with nothing said of it: "가격은?"
    r"それ|その|那个|它",
)
# These have other uses ("is there", "a bag that fits"), so they count only beside few other words.
_WEAK_POINTERS = (r"\b(?:that|there|then)\b",)
FEW_WORDS = 3


def is_follow_up(question: str, own_words: int, *, most_words: int = FEW_WORDS) -> bool:
    """Whether a question with `own_words` words of substance leans on what was said before.

    With none it does, and with more than `most_words` it does not. In between, it does if it points back.
    """
    if own_words == 0:
        return True
    if own_words > most_words:
        return False
    pointers = _POINTERS + _WEAK_POINTERS if own_words <= FEW_WORDS else _POINTERS
    return bool(_any_of(pointers).search(question.lower().strip()))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))
