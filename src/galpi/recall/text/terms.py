"""Text as search terms, in any script. Stored indexes depend on these rules: see `INDEX_VERSION`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from operator import add
from typing import NamedTuple
from zlib import crc32

from galpi.recall.text import vocabulary
from galpi.recall.text.stems import stems_of
from galpi.recall.text.typos import skeleton
from galpi.text.words import COMMON_PAIRS, ascii_words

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
_ACCENTS = re.compile("(?<!и)[\u0300-\u036f]")  # й is a letter of its own

_BEGINNING_LETTERS = 4
CLIPPED_MARK = "~"
# Korean letters that are typed for one another, by their numbers within a syllable.
_SAME_VOWELS = {1: 5, 3: 7, 10: 15, 11: 15}  # ㅐ as ㅔ, ㅒ as ㅖ, ㅙ and ㅚ as ㅞ
_SAME_FINALS = {20: 19, 24: 0}  # ㅆ as ㅅ; a last ㅋ is laughter, as in 봤엌ㅋㅋ


class Words(NamedTuple):
    """A text's words by script, with repeats. Those too common to tell passages apart are left out."""

    korean: list[str]
    unspaced: list[str]  # whole runs of characters
    stems: list[str]  # of all others


def terms_of(text: str) -> list[str]:
    """The terms that a text is indexed under, with repeats."""
    return terms_in(words_of(plain(text)))


def terms_in(words: Words) -> list[str]:
    """The terms of these words. Those that hold a word as it was typed come last."""
    known = vocabulary.table()
    unknown = [stem for stem in words.stems if stem not in known.forms and has_beginning(stem)]
    terms = [*map(beginning, unknown), *filter(None, map(skeleton, unknown))]
    if words.korean:
        numbers = map(vocabulary.korean_number, words.korean)
        terms += [known.terms[number] for number in numbers if number is not None]
        korean = as_heard(" ".join(words.korean)).split()
        terms += [CLIPPED_MARK + clipped(word) for word in korean if len(word) > 3]
        terms += [word[0] for word in korean]  # a one-syllable stem under any particle: 집에, 집은
        terms += pairs(korean)
    return [*terms, *unspaced_terms(words.unspaced), *words.stems]


def words_of(text: str) -> Words:
    """The words of a text that is `plain` already."""
    if "," in text:
        text = _GROUPED_DIGITS.sub("", text)
    if _CAMEL_CASE.search(text):
        text += " " + " ".join(_camel_parts(text))
    if text.isascii():
        return Words([], [], stems_of(ascii_words(text)))
    korean = _pattern(_KOREAN_WORD).findall(text)
    if not _pattern(_OTHER_SCRIPT).search(text):
        return Words(korean, [], stems_of(ascii_words(text)))
    unspaced = _pattern(_UNSPACED_RUN).findall(text)
    words = _pattern(_WORD).findall(text.casefold())
    return Words(korean, unspaced, stems_of(words))


def as_heard(korean: str) -> str:
    """One spelling for syllables that sound alike, so that 베트맨 meets 배트맨 and 됬어 meets 됐어."""
    return korean.translate(_spellings())


def clipped(word: str) -> str:
    """A long Korean word as chat would shorten it: 남친 for 남자친구, 비번 for 비밀번호."""
    return word[0] + word[2]


def has_beginning(stem: str) -> bool:
    return len(stem) > _BEGINNING_LETTERS and stem.isalpha()


def beginning(stem: str) -> str:
    """A second term for a word that the vocabulary lacks: it may be misspelt, or of another language."""
    return stem[:_BEGINNING_LETTERS] + "-"


def pairs(runs: list[str]) -> list[str]:
    """Each two adjacent characters within a run, except the commonest."""
    text = " ".join(runs)
    common = _common_pairs()
    return [pair for pair in map(add, text, text[1:]) if " " not in pair and pair not in common]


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
    korean, unspaced, stems = words_of(plain(name))
    if _PROGRAM.search(name):
        return 0
    if korean:
        given_name = korean[0][-2:] if len(name) <= 3 else korean[0][:2]  # it follows the family name
        return term_key(as_heard(given_name))
    terms = [*unspaced_terms(unspaced), *stems]
    return term_key(max(terms[:2], key=_is_long)) if terms else 0  # skips an initial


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


@cache
def _spellings() -> dict[int, int]:
    """A table for `str.translate`. A syllable's number is made of 19 initials, 21 vowels and 28 finals."""
    first = ord("가")
    table = {}
    for number, (initial, vowel, final) in enumerate(product(range(19), range(21), range(28))):
        same = (initial * 21 + _SAME_VOWELS.get(vowel, vowel)) * 28 + _SAME_FINALS.get(final, final)
        table[first + number] = first + same
    return table


@cache
def _common_pairs() -> frozenset[str]:
    return frozenset(map(as_heard, COMMON_PAIRS))


_pattern = cache(re.compile)
