"""A question as the ranker reads it."""

import re
from collections.abc import Container, Iterable
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.recall.question.related import related_terms
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.terms import (
    first_syllables,
    name_key,
    pairs,
    plain,
    term_keys,
    unspaced_terms,
    words_of,
)
from galpi.text.dates import Period, periods_in
from galpi.text.follow_ups import is_follow_up
from galpi.text.words import PARTICLES, ascii_words, word_set

_LONGEST = 1200  # characters read of a question
_LONGEST_RECENT = 400
_MOST_PERIODS = 4

_BORROWED_WEIGHT = {"user": 0.8, "assistant": 0.5}  # how much a borrowed term counts

# What a question asks for: by whole English words, and by any part of a word in other languages.
_CUES = {
    "time": (
        "when|first|how long|(?:what|which) (?:year|month|date|day|time)|how many (?:day|week|month|year)s",
        "언제|며칠|요일|いつ|什么时候",
    ),
    "amount": ("how (?:many|much|long|often|old)|number|price|cost|percentage", "얼마|몇|번호|いくら|多少"),
    "name": ("which|where|who|name|called", "어디|누구|이름"),
    "advice": (
        r"suggest\w*|recommend\w*|should i|can you|could you|help me|how (?:can|do) i|advice|tips|ideas",
        "추천|세요|줘|까요|할까|을까|될까",
    ),
    "past": ("did|was|were|have i|has|had", "[았었였했셨샀갔왔봤됐났졌렸겼웠줬던]"),
    "reply": (
        r"you(?: ve| had| have)? (?:earlier|told|gave|wrote|made|\w{3,}ed)|did you|remind me"
        r"|your (?:answer|advice|suggestion|recommendation)s?"
        r"|(?:previous|last|earlier) (?:chat|conversation)s?",
        "셨|라고 ?했|다고 ?했|해 ?[준줬]|려 ?[준줬]|추천[한했]",
    ),
}
# Korean words that only ask, point or request. English has its own among the common words.
_ASKING = word_set("""
    제 내 제가 내가 저 저는 저도 저희 나 나는 나도 우리 좀 왜 몇 그 이 거 것 수 때 혹시 줘 지금 현재 다시
""")
_ASKING_STARTS = word_set("""
    뭐 뭔 뭘 했 무엇 무슨 언제 어디 어딨 얼마 어떻 어떤 어느 누구 누가 며칠 기억나 기억하 기억해 알려 말해
    주세 주실 그건 그거 그게 그걸 그것 그때 그럼 거기 하셨 있었 있나 있어
""")
_ASKING_INITIALS = {word[0] for word in _ASKING | _ASKING_STARTS}
_NOUN_ENDINGS = {"", *PARTICLES}
_CAPITALISED = re.compile(r"\b([A-Z][a-z]+)(['’]s)?\b")


class Term(NamedTuple):
    """How one of a query's terms counts."""

    weight: float  # beside one of the question's own words
    telling: bool  # a match on this term alone makes a passage relevant


_WORD = Term(1.0, True)
_SYLLABLE = Term(0.6, False)
_RELATED_WORD = Term(0.5, True)
_RELATED_SYLLABLE = Term(0.5, False)


class Query(NamedTuple):
    """What to look for."""

    text: str  # what to embed
    terms: dict[int, Term]  # by key
    periods: list[tuple[float, float]]  # from and until, as timestamps
    cues: frozenset[str]  # what it asks for: names from `_CUES`


def query_for(question: str, recent: Iterable[Message], now: datetime, *, related: bool = True) -> Query:
    """Read the question; a follow-up borrows terms from the last turn of `recent`."""
    text = plain(_ends(question, _LONGEST))
    periods, undated = periods_in(text, now.date())
    terms, own_words = _terms(undated, related=related)
    cues = _cues(text)
    if not (periods and not own_words) and is_follow_up(text, own_words):
        last_two = [message for message in recent if recallable_text(message)][-2:]
        for message in reversed(last_two):
            earlier = plain(_ends(message.text, _LONGEST_RECENT))
            for key, term in _terms(earlier, related=False)[0].items():
                terms.setdefault(key, Term(term.weight * _BORROWED_WEIGHT[message.role], term.telling))
            text = f"{earlier} {text}"
    return Query(text, terms, [_timestamps(period, now) for period in periods[:_MOST_PERIODS]], cues)


def in_first_person(question: str, speakers: Container[int]) -> str:
    """The question with "I" and "my" in place of these speakers' names, for embedding.

    Speakers say "I" of themselves, and their names would draw the vector towards greetings.
    """

    def pronoun(word: re.Match[str]) -> str:
        name, possessive = word.groups()
        if name_key(name) not in speakers:
            return word[0]
        return "my" if possessive else "I"

    return _CAPITALISED.sub(pronoun, question) if speakers else question


def _cues(text: str) -> frozenset[str]:
    """The names of the `_CUES` that the text has."""
    english, others = _cue_patterns()
    words = f" {' '.join(ascii_words(text))} "
    cues = [name for name, cue in english if cue.search(words)]
    if not text.isascii():
        cues += [name for name, cue in others if cue.search(text)]
    return frozenset(cues)


def _terms(text: str, *, related: bool) -> tuple[dict[int, Term], int]:
    """The terms by key, and the number of words that they came from."""
    korean, unspaced, others = words_of(text)
    others += unspaced_terms(unspaced)
    terms = dict.fromkeys(term_keys(others), _WORD)
    korean = [word for word in korean if not _only_asks(word)]
    count = len(terms) + len(korean)
    nouns = []
    if korean:
        nouns = [word[0] for word in korean if word[1:] in _NOUN_ENDINGS]
        terms |= dict.fromkeys(term_keys(first_syllables(korean)), _SYLLABLE)
        terms |= dict.fromkeys(term_keys(nouns + pairs(korean)), _WORD)
    if related and (found := related_terms(others + nouns, korean)):
        for term, key in zip(found, term_keys(found), strict=True):
            terms.setdefault(key, _RELATED_WORD if len(term) > 1 else _RELATED_SYLLABLE)
    return terms, count


def _only_asks(word: str) -> bool:
    """Whether a Korean word only asks, points or requests, and so says nothing of the subject."""
    return word[0] in _ASKING_INITIALS and (
        word in _ASKING or not _ASKING_STARTS.isdisjoint((word[:1], word[:2], word[:3]))
    )


def _ends(text: str, length: int) -> str:
    """The text, or its start and end if it is too long: a long paste has its question at one of them."""
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"


def _timestamps(period: Period, now: datetime) -> tuple[float, float]:
    def midnight(day: date) -> float:
        return datetime.combine(day, time(), now.tzinfo).timestamp()

    return midnight(period.first), midnight(period.last) + timedelta(1).total_seconds()


@cache
def _cue_patterns() -> tuple[list[tuple[str, re.Pattern[str]]], ...]:
    return (
        [(name, re.compile(f" (?:{english}) ")) for name, (english, _) in _CUES.items()],
        [(name, re.compile(others)) for name, (_, others) in _CUES.items()],
    )
