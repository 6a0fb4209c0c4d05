"""Text as search terms, in any script and with no dictionary."""

import re
import sys
import threading
import unicodedata
from functools import cache, partial
from operator import add
from zlib import crc32

from galpi.recall.text.words import COMMON_PAIRS, COMMON_WORDS, IRREGULAR_FORMS

if sys.version_info >= (3, 15):  # PyStemmer has no wheel for it. These are the same rules, in Python.
    from snowballstemmer.english_stemmer import EnglishStemmer
else:
    from Stemmer import Stemmer

    EnglishStemmer = partial(Stemmer, "english", 0)

_HANGUL = "가-힣"
_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Kana, Thai, Lao, Myanmar and Khmer: like Han, written without spaces.
_UNSPACED = "\u3041-\u30fa\u30fc\u0e01-\u0edf\u1000-\u109f\u1780-\u17d3"
# Hebrew, Arabic and Indic vowel signs, which \w leaves out although they stand inside words.
_SIGNS = "\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+")
_CAMEL_CASE = re.compile(r"[a-z][A-Z]")
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_GROUPED_DIGITS = re.compile(r",(?<=[0-9],)(?=[0-9]{3}(?![0-9]))")
_PROGRAM = re.compile(r"[a-z]_[a-z]|agent|bot\b|assistant|gpt", re.IGNORECASE)
_ACCENTS = re.compile("[\u0300-\u036f]")

_local = threading.local()


def terms_of(text: str) -> list[str]:
    """The text's terms, with repeats. Words too common to tell passages apart are left out."""
    text = plain(text)
    if "," in text:
        text = _GROUPED_DIGITS.sub("", text)
    if _CAMEL_CASE.search(text):
        text += " " + " ".join(_camel_parts(text))
    text = text.casefold()
    if text.isascii():
        return _stems(_ASCII_WORD.findall(text))
    terms: list[str] = []
    words = []
    for hangul, unspaced, word in _runs().findall(text):
        if hangul:
            # A first syllable matches a one-syllable stem under any particle or ending: 집에, 집은.
            terms += (hangul[0], *_pairs(hangul))
        elif unspaced:
            terms += (*_han().findall(unspaced), *_pairs(unspaced))
        else:
            words.append(word)
    return terms + _stems(words)


def term_key(term: str) -> int:
    return crc32(term.encode())


def name_key(name: str) -> int:
    """The key of the term that a question would call this speaker by: "Mary" or "지민" of "김지민".

    0 for the name of a program, such as "order_agent".
    """
    terms = terms_of(name)
    if not terms or _PROGRAM.search(name):
        return 0
    return term_key(terms[-1] if is_hangul(terms[0]) and len(name) <= 3 else max(terms[:2], key=_is_long))


def is_hangul(word: str) -> bool:
    return "가" <= word[0] <= "힣"


def _is_long(term: str) -> bool:
    return len(term) > 1


def plain(text: str) -> str:
    """Composed, with full-width forms narrowed and accents dropped."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def _camel_parts(text: str) -> list[str]:
    words = [word for word in text.split() if _CAMEL_CASE.search(word)]
    return _CAMEL_PART.findall(" ".join(words))


def _pairs(run: str) -> list[str]:
    return [pair for pair in map(add, run, run[1:]) if pair not in COMMON_PAIRS]


def _stems(words: list[str]) -> list[str]:
    if not hasattr(_local, "stem"):
        # A stemmer serves one thread. Its cache is off, so that it keeps no deleted word.
        _local.stem = EnglishStemmer().stemWords
    stems: list[str] = _local.stem([IRREGULAR_FORMS.get(w, w) for w in words if w not in COMMON_WORDS])
    return stems


@cache
def _runs() -> re.Pattern[str]:
    letter = rf"[^\W\d_{_HANGUL}{_HAN}{_UNSPACED}]"
    return re.compile(rf"([{_HANGUL}]+)|([{_HAN}{_UNSPACED}]+)|(\d+|(?:{letter}|[{_SIGNS}])+)")


@cache
def _han() -> re.Pattern[str]:
    return re.compile(f"[{_HAN}]")
