"""Which statements bear on a question, and which later ones may change an earlier one."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec import Struct

from galpi.facts.lines import ProfileLine
from galpi.facts.profile import wording_of
from galpi.facts.subjects import NOWADAYS, REPLACES, subjects_asked
from galpi.recall.text import terms, vocabulary
from galpi.text.words import word_keys

MOST_HOLDERS = 12  # a word in more facts than this says little, and is not looked up
MOST_LINKS = 4  # from one statement back to earlier ones
MOST_RELEVANT = 3
_OF_A_SUBJECT = 6  # the latest facts on a subject that are looked at
LIKELY_CHANGE = 0.25
_SAME_WORDS = 0.5  # the share of its words that a statement must repeat to be a new version of another
_LEAST_LIKENESS = 0.31
_LEAST_WEIGHT = 0.7
_GUESSES = 2
_LEAST_RELEVANCE = 0.2
_QUESTION_CHARACTERS = 1_000
_NUMBER = re.compile(r"\d+(?: \d+)*")  # in plain wording, a decimal point is a space
_ONE_VALUE = frozenset({"name", "home", "job"})
_TOO_BROAD = frozenset({"limit", "meal", "family"})  # to tell that two statements are about the same thing
_TIME_KEYS = word_keys("now today yesterday last week month year 이제 지금 요즘 오늘 어제 지난달 이번주")


class LinkIndex(Struct):
    """What `Links` has worked out. Statements are their ids, in the order said."""

    later: dict[str, list[tuple[float, str]]] = {}  # how strongly, and which
    series: dict[str, str] = {}  # by id: the wording of the statements that differ from it only in numbers
    latest_of_series: dict[str, str] = {}
    by_key: dict[str, list[str]] = {}
    by_term: dict[str, list[str]] = {}
    by_subject: dict[str, list[str]] = {}  # the latest few
    unplaced: list[str] = []  # the latest few with no subject


class Links:
    """An index of statements by word and subject. A link depends only on what was said before it was made."""

    def __init__(self, lines: Mapping[str, ProfileLine], index: LinkIndex) -> None:
        self._lines = lines
        self.index = index

    def add(self, line: ProfileLine) -> list[str]:
        """Take a statement that is later than all others. Returns the ids of those that it links to."""
        index = self.index
        numbers = _telling_words(line.fact.text)
        linked = self._link(line, numbers) if line.fact.conversation else []
        for key in line.keys:
            _add_holder(index.by_key, key, line.id)
        for number in numbers:
            _add_holder(index.by_term, vocabulary.table().terms[number], line.id)
        if not (line.subjects or line.is_binding):
            index.unplaced = [*index.unplaced, line.id][-_GUESSES:]
        for subject in line.subjects:
            index.by_subject[subject] = [*index.by_subject.get(subject, ()), line.id][-_OF_A_SUBJECT:]
        return linked

    def from_statement(self, id: str) -> list[tuple[float, str]]:
        """The later statements that may change this one, and how strongly.

        The latest of a series, such as a weekly weight, is always among them, however long the series is.
        """
        index = self.index
        links = index.later.get(id, [])
        latest = index.latest_of_series[index.series[id]] if id in index.series else id
        return links if latest == id else [*links, (math.inf, latest)]

    def relevant(self, question: str) -> list[ProfileLine]:
        """The statements that bear on the question, best first."""
        question = question[:_QUESTION_CHARACTERS]
        scores: dict[str, float] = defaultdict(float)
        for key in sorted(word_keys(question)):
            holders = self.index.by_key.get(key, ())
            for id in holders:
                scores[id] += 1 / len(holders)
        for subject in sorted(subjects_asked(question) - {"meal"}):
            for id in self.index.by_subject.get(subject, ()):
                scores[id] += _LEAST_RELEVANCE
        found = [self._lines[id] for id, score in scores.items() if score >= _LEAST_RELEVANCE]
        return sorted(found, key=lambda line: (-scores[line.id], line.rank))

    def _link(self, line: ProfileLine, numbers: list[int]) -> list[str]:
        index = self.index
        strengths = self._may_change(line, numbers)
        linked = sorted(strengths, key=lambda id: -strengths[id])[:MOST_LINKS]
        for earlier in linked:
            index.later.setdefault(earlier, []).append((strengths[earlier], line.id))
        if _NUMBER.search(line.fact.text):
            series = f"{line.fact.speaker!r} {_NUMBER.sub('0', wording_of(line.fact))}"
            if series in index.latest_of_series:
                linked.append(index.latest_of_series[series])
            index.series[line.id] = series
            index.latest_of_series[series] = line.id
        return linked

    def _may_change(self, line: ProfileLine, numbers: list[int]) -> dict[str, float]:
        """The earlier statements that this one may change, each with how strongly it seems so."""
        replaces = bool(REPLACES.search(line.fact.text))
        announces = replaces or line.fact.change >= LIKELY_CHANGE
        is_of_now = bool(NOWADAYS.search(line.fact.text))
        strengths: dict[str, float] = {}
        for earlier, words in self._shared_words(line).items():
            share = words / max(2, min(len(self._lines[earlier].keys), len(line.keys)))
            if announces or share >= _SAME_WORDS or (is_of_now and words > 1):
                strengths[earlier] = share

        subjects = line.subjects - _TOO_BROAD
        if not announces:
            subjects &= _ONE_VALUE if line.fact.topic else frozenset()
        for subject in sorted(subjects):
            for earlier in self.index.by_subject.get(subject, ()):
                strengths[earlier] = strengths.get(earlier, 0) + _SAME_WORDS
        if announces:
            for earlier, likeness in self._near_in_meaning(numbers).items():
                strengths[earlier] = strengths.get(earlier, 0) + likeness * _SAME_WORDS
        if replaces and not strengths:  # nothing says what it replaces
            strengths = dict.fromkeys(self.index.unplaced, 0.0)
        return {
            earlier: strength + line.fact.change
            for earlier, strength in strengths.items()
            if self._lines[earlier].fact.speaker == line.fact.speaker
        }

    def _shared_words(self, line: ProfileLine) -> Counter[str]:
        """How many words each earlier statement has in common with this one, but for words of time."""
        keys = sorted(line.keys - _TIME_KEYS)
        return Counter([earlier for key in keys for earlier in self.index.by_key.get(key, ())])

    def _near_in_meaning(self, numbers: list[int]) -> dict[str, float]:
        """The statements with a word close to one of these, and how close."""
        found: dict[str, float] = {}
        for number in numbers:
            for term, likeness in vocabulary.related_terms(number, _LEAST_LIKENESS).items():
                for earlier in self.index.by_term.get(term, ()):
                    found[earlier] = max(likeness, found.get(earlier, 0))
        return found


def _add_holder(by_word: dict[str, list[str]], word: str, id: str) -> None:
    """A word that has had too many holders is left with none."""
    holders = by_word.get(word)
    if holders is None:
        by_word[word] = [id]
    elif len(holders) == MOST_HOLDERS:
        holders.clear()
    elif holders:
        holders.append(id)


def _telling_words(text: str) -> list[int]:
    """The vocabulary's numbers for those of the text's words that are not common."""
    words = terms.words_of(terms.plain(text))
    forms = vocabulary.table().forms
    numbers = {*map(forms.get, words.stems), *map(vocabulary.korean_number, words.korean)}
    return sorted(n for n in numbers if n is not None and vocabulary.weight_of(n) >= _LEAST_WEIGHT)
