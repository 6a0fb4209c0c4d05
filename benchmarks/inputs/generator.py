"""Seeded chat: short questions and longer answers, in sentences whose words follow Zipf's law."""

import random
import re
import tomllib
from functools import cache
from itertools import accumulate
from pathlib import Path

VOCABULARY = {"noun": (30_000, 1.1), "verb": (2_000, 1.4), "adjective": (2_000, 1.4)}  # size, exponent
NUMBERS = {"count": (2, 30), "amount": (5, 900), "number": (10**5, 10**9)}
TOPIC_NOUNS, TOPIC_TURNS, ON_TOPIC = 5, 6, 0.45
SLOT = re.compile(r"\{(\w+)(?::(\w+)/(\w+))?\}")


@cache
def _language(name):
    """Its sentence shapes, and for each kind of word the words and their cumulative weights."""
    source = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    chance, syllables, words = random.Random(name), source["syllables"].split(), {}
    for kind, listed in source["words"].items():
        known = dict.fromkeys(listed.split())
        size, exponent = VOCABULARY.get(kind, (0, 1))
        while len(known) < size:
            known["".join(chance.choices(syllables, k=chance.choice((2, 2, 3))))] = None
        words[kind] = list(known), list(accumulate((rank + 3) ** -exponent for rank in range(len(known))))
    return source["shapes"], words


class Generator:
    """An endless iterator of a question and its answer. A few nouns recur until the topic changes."""

    def __init__(self, language, seed):
        self._shapes, self._words = _language(language)
        self._chance, self._topic = random.Random(f"{language} {seed}"), []

    def __iter__(self):
        return self

    def __next__(self):
        chance = self._chance
        if not self._topic or chance.random() < 1 / TOPIC_TURNS:
            self._topic = [self._word("noun") for _ in range(TOPIC_NOUNS)]
        if chance.random() < 0.1:
            return self._say("small_talk"), self._say("closing")
        remarks = [self._say("remark") for _ in range(chance.choice((0, 0, 0, 1, 1, 2)))]
        return " ".join([*remarks, self._say("question")]), self._answer()

    def _answer(self):
        chance = self._chance
        sentences = [self._say("sentence") for _ in range(round(chance.lognormvariate(1.1, 0.6)))]
        paragraphs = [" ".join([self._say("opening"), *sentences])]
        if chance.random() < 0.25:
            paragraphs.append("\n".join(f"{n}. {self._say('item')}" for n in range(1, chance.randint(4, 6))))
        if chance.random() < 0.3:
            paragraphs.append(self._say("closing"))
        return "\n\n".join(paragraphs)

    def _say(self, kind):
        return SLOT.sub(self._fill, self._chance.choice(self._shapes[kind]))

    def _fill(self, slot):
        kind, after_consonant, after_vowel = slot.groups("")
        if kind in NUMBERS:
            return str(self._chance.randint(*NUMBERS[kind]))
        on_topic = kind == "noun" and self._chance.random() < ON_TOPIC
        word = self._chance.choice(self._topic) if on_topic else self._word(kind)
        return word + (after_consonant if (ord(word[-1]) - ord("가")) % 28 else after_vowel)

    def _word(self, kind):
        words, weights = self._words[kind]
        return self._chance.choices(words, cum_weights=weights)[0]
