"""A question as the ranker reads it."""

import re
from collections.abc import Container, Sequence
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from galpi.messages.message import Message
from galpi.recall.index.rows import Array
from galpi.recall.question.cues import cues_in
from galpi.recall.text import vocabulary
from galpi.recall.text.passages import recallable_text
from galpi.recall.text.terms import (
    CLIPPED_MARK,
    as_heard,
    beginning,
    clipped,
    has_beginning,
    name_key,
    pairs,
    plain,
    term_key,
    term_keys,
    unspaced_terms,
    words_of,
)
from galpi.recall.text.typos import corrected, skeleton
from galpi.text.dates import Period, periods_in
from galpi.text.follow_ups import is_follow_up
from galpi.text.last_time import look_back_in
from galpi.text.memo import remembered
from galpi.text.words import PARTICLES, word_set

_LONGEST = 1200  # characters read of a question
_LONGEST_RECENT = 400
_MOST_PERIODS = 4
_MOST_WORDS_WIDENED = 8
_MISSPELT_LIKENESS = 0.9

_BORROWED_WEIGHT = {"user": 0.8, "assistant": 0.5}  # how much a borrowed term counts

# Korean words that only ask, point or request. English has its own among the common words.
_ASKING = word_set("""
    제 내 제가 내가 저 저는 저도 저희 나 나는 나도 우리 좀 왜 몇 그 이 거 것 수 때 혹시 줘 지금 현재 다시
    네가 니가 너 너가 너는 너네 너한테 나한테 네 중에 한 게 건 다 중
""")
_ASKING_STARTS = word_set("""
    뭐 뭔 뭘 했 무엇 무슨 언제 어디 어딨 얼마 어떻 어떤 어느 누구 누가 며칠 기억나 기억하 기억해 알려 말해
    주세 주실 그건 그거 그게 그걸 그것 그때 그럼 거기 하셨 있었 있나 있어 그랬
""")
_ASKING_INITIALS = {word[0] for word in _ASKING | _ASKING_STARTS}
# Endings of reported speech and of requests, and particles. They are rare in a history, yet say nothing.
_ENDING = re.compile(
    r"(?:이?라고|[한된인]?다고|[한된]?다던|라던|이?라는|[했됐였었았]?(?:더라|던가|댔지|잖아)"
    r"|[했됐였었았][지어죠나던고는]\w*|[했됐]|습니[까다]|[입합됩]니[까다]|에서|으로|이랑|한테"
    r"|하는|하고|해준|해줘|해주\w+|(?<=..)[은는이가을를에의도로랑한할])요?$"
)
_CAPITALISED = re.compile(r"\b([A-Z][a-z]+)(['’]s)?\b")


class Term(Struct, frozen=True, order=True, gc=False):
    """How one of a query's terms counts."""

    weight: float  # beside one of the question's own words
    telling: bool  # a match on this term alone makes a passage relevant


class Meant(NamedTuple):
    """One of a question's words, and those that a passage may use in its place."""

    weight: float
    keys: Array  # of their terms; the word's own comes first
    likenesses: Array  # above 0, and 1 for the word itself


# How much each kind of term counts, beside a whole word.
_LONE_SYLLABLE = 0.9
_FIRST_SYLLABLE = 0.4
_LATER_PAIR = 0.7
_GUESS = 0.4  # a word's beginning, or its clipped form


class Query(NamedTuple):
    """What to look for."""

    text: str  # what to embed
    terms: dict[int, Term]  # by key
    words: list[Meant]
    periods: list[tuple[float, float]]  # from and until, as timestamps
    cues: frozenset[str]  # what it asks for: see cues.py


def query_for(question: str, recent: Sequence[Message], now: datetime, *, related: bool = True) -> Query:
    """Read the question; a follow-up borrows terms from the last turn of `recent`."""
    text = plain(_ends(question, _LONGEST))
    periods, undated = periods_in(text, now.date())
    terms, numbers, own_words = _terms(undated)
    cues = cues_in(text)
    look_back = look_back_in(text, now.date(), opens_conversation=not recent)
    if look_back:
        cues |= {"asks", "recollects"}
    if look_back and look_back.names_latest and not look_back.words:
        # "Last time" and "talk" are not what was talked about.
        terms = {}
        numbers = []
    elif not (periods and not own_words) and is_follow_up(text, own_words):
        cues |= {"follow-up"}
        last_two = [message for message in recent if message.role != "tool" and recallable_text(message)][-2:]
        for message in reversed(last_two):
            earlier = plain(_ends(recallable_text(message), _LONGEST_RECENT))
            for key, term in _terms(earlier)[0].items():
                terms.setdefault(key, Term(term.weight * _BORROWED_WEIGHT[message.role], term.telling))
            text = f"{earlier} {text}"
    words = _widened(numbers, related)
    return Query(text, terms, words, [_timestamps(period, now) for period in periods[:_MOST_PERIODS]], cues)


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


def _terms(text: str) -> tuple[dict[int, Term], list[int], int]:
    """The terms by key, the vocabulary's numbers for the words, and how many words there are."""
    korean, unspaced, stems = words_of(text)
    korean = [word for word in korean if not _only_asks(word)]
    found = [(term, Term(1.0, True)) for term in unspaced_terms(unspaced)]
    count = len({*found, *stems}) + len(korean)
    numbers = []
    forms = vocabulary.table().forms
    for stem in dict.fromkeys(stems):
        number = forms.get(stem)
        numbers.append(corrected(stem) if number is None else number)
        weight = vocabulary.weight_of(number)
        found.append((stem, Term(weight, True)))
        if has_beginning(stem):
            found.append((beginning(stem), Term(weight * _GUESS, number is None)))
    for word in korean:
        if bare := _ENDING.sub("", word):
            numbers.append(vocabulary.korean_number(bare))
            found += _korean_terms(bare, vocabulary.weight_of(numbers[-1]))
    found.sort(key=itemgetter(1))  # so that a term keeps its highest weight
    by_term = dict(found)
    terms = dict(zip(term_keys(by_term), by_term.values(), strict=True))
    return terms, [number for number in dict.fromkeys(numbers) if number is not None], count


def _korean_terms(bare: str, weight: float) -> list[tuple[str, Term]]:
    """The terms of a Korean word without its ending. A long word counts for little more than a short one."""
    word = as_heard(bare)
    if len(word) == 1:
        return [(word, Term(weight * _LONE_SYLLABLE, True))]
    is_lone = bare[1:] in PARTICLES
    found = [(word[0], Term(weight * (_LONE_SYLLABLE if is_lone else _FIRST_SYLLABLE), is_lone))]
    its_pairs = pairs([word])
    for number, pair in enumerate(its_pairs):
        share = (_LATER_PAIR if number else 1.0) / len(its_pairs) ** 0.3
        found.append((pair, Term(weight * share, True)))
    if len(word) == 2:
        found.append((CLIPPED_MARK + word, Term(weight * _GUESS, True)))
    elif len(word) > 3:
        found.append((clipped(word), Term(weight * _GUESS, True)))
    return found


def _widened(numbers: list[int], related: bool) -> list[Meant]:
    """The most telling of these words, each with its misspellings and, if `related`, the words near it."""
    telling = sorted(numbers, key=vocabulary.weight_of, reverse=True)[:_MOST_WORDS_WIDENED]
    return [_meant(number, related) for number in telling]


@remembered
def _meant(number: int, related: bool) -> Meant:
    table = vocabulary.table()
    start, end = np.frombuffer(table.bounds, "<u4")[number : number + 2].tolist()
    part = slice(start, end if related else start + 1)  # the word itself is first
    keys = np.frombuffer(table.keys, "<u4")[np.frombuffer(table.related, "<u2")[part]]
    likenesses = np.frombuffer(table.likenesses, np.uint8)[part] / 100
    if misspelt := skeleton(table.terms[number]):
        keys = np.concatenate([keys, [term_key(misspelt)]], dtype=keys.dtype, casting="unsafe")
        likenesses = np.concatenate([likenesses, [_MISSPELT_LIKENESS]])
    return Meant(vocabulary.weight_of(number), keys, likenesses)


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
