"""Text as search terms, in any script and with no dictionary."""

import re
import sys
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, partial
from operator import add
from typing import NamedTuple
from zlib import crc32

from galpi.text.words import COMMON_PAIRS, COMMON_WORDS, IRREGULAR_FORMS, ascii_words, is_hangul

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

# Compiled on first use. "[x][x]*" lets a search skip ahead, and "[x]+" does not.
_KOREAN_WORD = f"[{_HANGUL}][{_HANGUL}]*"
_UNUSUAL_RUN = rf"[^\0-\x7f{_HANGUL}][^\0-\x7f{_HANGUL}]*"
_OTHER_SCRIPT = rf"[^\0-\x7f{_HANGUL}\u2010-\u206f\U0001f300-\U0001faff]"  # and not punctuation or emoji
_UNSPACED_RUN = f"[{_HAN}{_UNSPACED}]+"
_HAN_CHARACTER = f"[{_HAN}]"
_WORD = rf"\d+|(?:[^\W\d_{_HANGUL}{_HAN}{_UNSPACED}]|[{_SIGNS}])+"

_CAMEL_CASE = re.compile(r"[A-Z](?<=[a-z].)")
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_GROUPED_DIGITS = re.compile(r",(?<=[0-9],)(?=[0-9]{3}(?![0-9]))")
_PROGRAM = re.compile(r"[a-z]_[a-z]|agent|bot\b|assistant|gpt", re.IGNORECASE)
_ACCENTS = re.compile("[\u0300-\u036f]")

_local = threading.local()


class Words(NamedTuple):
    """A text's words by script, with repeats. Those too common to tell passages apart are left out."""

    korean: list[str]
    unspaced: list[str]  # whole runs of characters
    stems: list[str]  # of all others


def terms_of(text: str) -> list[str]:
    """The terms that a text is indexed under, with repeats."""
    korean, unspaced, stems = words_of(plain(text))
    return [*first_syllables(korean), *pairs(korean), *unspaced_terms(unspaced), *stems]


def words_of(text: str) -> Words:
    """The words of a text that is `plain` already."""
    if "," in text:
        text = _GROUPED_DIGITS.sub("", text)
    if _CAMEL_CASE.search(text):
        text += " " + " ".join(_camel_parts(text))
    if text.isascii():
        return Words([], [], _stems(ascii_words(text)))
    korean = _pattern(_KOREAN_WORD).findall(text)
    if not _pattern(_OTHER_SCRIPT).search(text):
        return Words(korean, [], _stems(ascii_words(text)))
    unspaced = _pattern(_UNSPACED_RUN).findall(text)
    words = _pattern(_WORD).findall(text.casefold())
    return Words(korean, unspaced, _stems(words))


def first_syllables(korean: list[str]) -> list[str]:
    """They match a one-syllable stem under any particle or ending: 집에, 집은."""
    return [word[0] for word in korean]


def pairs(runs: list[str]) -> list[str]:
    """Each two adjacent characters within a run, except the commonest."""
    text = " ".join(runs)
    return [pair for pair in map(add, text, text[1:]) if " " not in pair and pair not in COMMON_PAIRS]


def unspaced_terms(runs: list[str]) -> list[str]:
    """The terms of scripts without spaces: each Han character, and pairs of characters."""
    return [*_pattern(_HAN_CHARACTER).findall("".join(runs)), *pairs(runs)] if runs else []


def term_key(term: str) -> int:
    """The number that stands for a term in the index."""
    return crc32(term.encode())


def term_keys(terms: Iterable[str]) -> Iterator[int]:
    return map(crc32, map(str.encode, terms))


def name_key(name: str) -> int:
    """The key of the term that a question would call this speaker by: "Mary" or "지민" of "김지민".

    0 for the name of a program, such as "order_agent".
    """
    terms = terms_of(name)
    if not terms or _PROGRAM.search(name):
        return 0
    if is_hangul(terms[0]) and len(name) <= 3:
        return term_key(terms[-1])  # the given name follows the family name
    return term_key(max(terms[:2], key=_is_long))  # skips an initial


def _is_long(term: str) -> bool:
    return len(term) > 1


def plain(text: str) -> str:
    """Composed, with full-width forms narrowed and accents dropped."""
    if text.isascii():
        return text
    simple, runs = _pattern(_UNUSUAL_RUN).subn(_decomposed, text)
    return unicodedata.normalize("NFC", simple) if runs else text


def _decomposed(run: re.Match[str]) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", run[0]))


def _camel_parts(text: str) -> list[str]:
    """The parts of words in camel case: "user" and "Id" of "userId"."""
    words = [word for word in text.split() if _CAMEL_CASE.search(word)]
    return _CAMEL_PART.findall(" ".join(words))


def _stems(words: list[str]) -> list[str]:
    """The English stem of each word, except the commonest words."""
    if not hasattr(_local, "stem"):
        # A stemmer serves one thread. Its cache is off, so that it keeps no deleted word.
        _local.stem = EnglishStemmer().stemWords
    stems: list[str] = _local.stem([IRREGULAR_FORMS.get(w, w) for w in words if w not in COMMON_WORDS])
    return stems


_pattern = cache(re.compile)
