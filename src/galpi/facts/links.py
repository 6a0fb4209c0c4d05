"""Which statements bear on a question, and which later ones may change an earlier one."""

import math
import re
from collections import Counter, defaultdict

from galpi.facts.lines import ProfileLine
from galpi.facts.profile import wording_of
from galpi.facts.subjects import NOWADAYS, REPLACES, subjects_asked
from galpi.recall.text import terms, vocabulary
from galpi.text.words import word_keys

MOST_HOLDERS = 12  # a word in more facts than this says little, and is not looked up
MOST_LINKS = 4  # from one statement back to earlier ones
MOST_RELEVANT = 3
_OF_A_SUBJECT = 6  # the latest facts on a subject that are looked at
_LIKELY_CHANGE = 0.25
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


class Links:
    """An index of statements by word and subject. A link depends only on what was said before it was made."""

    def __init__(self) -> None:
        self.later: dict[str, list[tuple[float, str]]] = defaultdict(list)  # how strongly, and which
        self._series: dict[str, list[str]] = {}  # by id: the statements that differ from it only in numbers
        self._series_by_wording: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._by_key: dict[str, list[ProfileLine]] = defaultdict(list)
        self._by_term: dict[str, list[ProfileLine]] = defaultdict(list)
        self._unplaced: list[ProfileLine] = []  # those with no subject
        self._by_subject: dict[str, list[ProfileLine]] = defaultdict(list)

    def add(self, line: ProfileLine) -> None:
        """Take a statement that is later than all others."""
        numbers = _telling_words(line.fact.text)
        if line.fact.conversation:
            strengths = self._may_change(line, numbers)
            for earlier in sorted(strengths, key=lambda id: -strengths[id])[:MOST_LINKS]:
                self.later[earlier].append((strengths[earlier], line.id))
            if _NUMBER.search(line.fact.text):
                series = self._series_by_wording[line.fact.speaker, _NUMBER.sub("0", wording_of(line.fact))]
                series.append(line.id)
                self._series[line.id] = series
        for key in line.keys:
            self._by_key[key].append(line)
        for number in numbers:
            self._by_term[vocabulary.table().terms[number]].append(line)
        if not (line.subjects or line.is_binding):
            self._unplaced.append(line)
        for subject in line.subjects:
            self._by_subject[subject].append(line)

    def from_statement(self, id: str) -> list[tuple[float, str]]:
        """The later statements that may change this one, and how strongly.

        The latest of a series, such as a weekly weight, is always among them, however long the series is.
        """
        links = self.later.get(id, [])
        latest = self._series.get(id, [id])[-1]
        return links if latest == id else [*links, (math.inf, latest)]

    def relevant(self, question: str) -> list[ProfileLine]:
        """The statements that bear on the question, best first."""
        question = question[:_QUESTION_CHARACTERS]
        scores: dict[ProfileLine, float] = defaultdict(float)
        for key in sorted(self._by_key.keys() & word_keys(question)):
            if len(holders := self._by_key[key]) <= MOST_HOLDERS:
                for line in holders:
                    scores[line] += 1 / len(holders)
        for subject in sorted(subjects_asked(question) - {"meal"}):
            for line in self._by_subject.get(subject, [])[-_OF_A_SUBJECT:]:
                scores[line] += _LEAST_RELEVANCE
        found = [line for line in scores if scores[line] >= _LEAST_RELEVANCE]
        return sorted(found, key=lambda line: (-scores[line], line.rank))

    def _may_change(self, line: ProfileLine, numbers: list[int]) -> dict[str, float]:
        """The earlier statements that this one may change, each with how strongly it seems so."""
        replaces = bool(REPLACES.search(line.fact.text))
        announces = replaces or line.fact.change >= _LIKELY_CHANGE
        is_of_now = bool(NOWADAYS.search(line.fact.text))
        strengths: dict[ProfileLine, float] = {}
        for earlier, words in self._shared_words(line).items():
            share = words / max(2, min(len(earlier.keys), len(line.keys)))
            if announces or share >= _SAME_WORDS or (is_of_now and words > 1):
                strengths[earlier] = share

        subjects = line.subjects - _TOO_BROAD
        if not announces:
            subjects &= _ONE_VALUE if line.fact.topic else frozenset()
        for subject in sorted(subjects):
            for earlier in self._by_subject.get(subject, [])[-_OF_A_SUBJECT:]:
                strengths[earlier] = strengths.get(earlier, 0) + _SAME_WORDS
        if announces:
            for earlier, likeness in self._near_in_meaning(numbers).items():
                strengths[earlier] = strengths.get(earlier, 0) + likeness * _SAME_WORDS
        if replaces and not strengths:  # nothing says what it replaces
            strengths = dict.fromkeys(self._unplaced[-_GUESSES:], 0.0)
        return {
            earlier.id: strength + line.fact.change
            for earlier, strength in strengths.items()
            if earlier.fact.speaker == line.fact.speaker
        }

    def _shared_words(self, line: ProfileLine) -> Counter[ProfileLine]:
        """How many words each earlier statement has in common with this one, but for words of time."""
        holders = (self._by_key.get(key, []) for key in sorted(line.keys - _TIME_KEYS))
        return Counter(earlier for lines in holders if len(lines) <= MOST_HOLDERS for earlier in lines)

    def _near_in_meaning(self, numbers: list[int]) -> dict[ProfileLine, float]:
        """The statements with a word close to one of these, and how close."""
        found: dict[ProfileLine, float] = {}
        for number in numbers:
            for term, likeness in vocabulary.related_terms(number, _LEAST_LIKENESS).items():
                holders = self._by_term.get(term, [])
                if len(holders) <= MOST_HOLDERS:
                    found.update({line: max(likeness, found.get(line, 0)) for line in holders})
        return found


def _telling_words(text: str) -> list[int]:
    """The vocabulary's numbers for those of the text's words that are not common."""
    words = terms.words_of(terms.plain(text))
    forms = vocabulary.table().forms
    numbers = {*map(forms.get, words.stems), *map(vocabulary.korean_number, words.korean)}
    return sorted(n for n in numbers if n is not None and vocabulary.weight_of(n) >= _LEAST_WEIGHT)
