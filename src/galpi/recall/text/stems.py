"""Words without their inflections. The script of a word chooses the rules."""

import re
import sys
import threading
from collections.abc import Callable
from typing import Any

from galpi.recall.text import vocabulary
from galpi.text.words import COMMON_WORDS, IRREGULAR_FORMS

if sys.version_info >= (3, 15):  # PyStemmer has no wheel for it. These are the same rules, in Python.
    from snowballstemmer import stemmer as new_stemmer
else:
    from Stemmer import Stemmer

    def new_stemmer(language: str) -> Any:
        return Stemmer(language, 0)  # with no cache, so that it keeps no deleted word


_SCRIPTS = re.compile(
    "(?P<greek>[\u0370-\u03ff])|(?P<russian>[\u0400-\u04ff])|(?P<armenian>[\u0530-\u058f])"
    "|(?P<hebrew>[\u05d0-\u05ea])|(?P<arabic>[\u0600-\u06ff])|(?P<hindi>[\u0900-\u097f])"
    "|(?P<tamil>[\u0b80-\u0bff])"
)
# Arabic and Hebrew join conjunctions, prepositions, articles and owners to a word. Those are cut off.
_AFFIXES = {
    "arabic": re.compile(
        "^(?:[وف]?[بك]?ال|و?لل)(?=..)|^و(?=....)|(?<=...)(?:ا?ت?(?:ها|هم|كم|نا|ه|ك|ي)|ات|ان|ون|ين|ية|ة|ا)$"
    ),
    "hebrew": re.compile("^ו?[הבלמש]{0,2}(?=...)|(?<=...)(?:ים|ות|ה)$"),
}
_ARABIC_SPELLINGS = str.maketrans("أإآى", "اااي", "".join(map(chr, range(0x064B, 0x0660))) + "ـ")

_local = threading.local()  # a stemmer serves one thread


class _Stems(dict[str, str]):
    """Stems by word. Only ordinary words stay, so that no name or number outlives its deletion here."""

    def __missing__(self, word: str) -> str:
        stem = _stem_of(word)
        if stem in vocabulary.table().forms:
            self[word] = stem
        return stem


_stems = _Stems.fromkeys(COMMON_WORDS, "")


def stems_of(words: list[str]) -> list[str]:
    """The stem of each lower-case word, except the commonest English words."""
    return list(filter(None, map(_stems.__getitem__, words)))


def _stem_of(word: str) -> str:
    stem = _stemmer("english")(IRREGULAR_FORMS.get(word, word))
    return stem if stem.isascii() else _foreign_stem(stem)


def _foreign_stem(word: str) -> str:
    script = _SCRIPTS.match(word)
    if script is None or script.lastgroup is None:
        return word
    if script.lastgroup in _AFFIXES:
        return _AFFIXES[script.lastgroup].sub("", word.translate(_ARABIC_SPELLINGS)) or word
    return _stemmer(script.lastgroup)(word) or word


def _stemmer(language: str) -> Callable[[str], str]:
    if not hasattr(_local, language):
        setattr(_local, language, new_stemmer(language).stemWord)
    stem_word: Callable[[str], str] = getattr(_local, language)
    return stem_word
