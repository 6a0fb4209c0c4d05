"""Seeded chat: short questions and longer answers, in sentences whose words follow Zipf's law."""

import json
import random
import re
import tomllib
from functools import cache
from itertools import accumulate
from pathlib import Path

VOCABULARY = {"noun": (30_000, 1.1), "verb": (2_000, 1.4), "adjective": (2_000, 1.4)}  # size, exponent
NUMBERS = {"count": (2, 30), "amount": (5, 900), "number": (10**5, 10**9)}
TOPIC_NOUNS, TOPIC_TURNS, ON_TOPIC = 5, 6, 0.45
ANSWER_BYTES, RESULT_BYTES = 3_800, 6_000  # medians, at real size
TOOL_SHARE = 0.2  # of real-size turns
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

    def __init__(self, language, seed, short=False):
        self._short = short
        self._shapes, self._words = _language(language)
        self._chance, self._topic = random.Random(f"{language} {seed}"), []

    def __iter__(self):
        return self

    def __next__(self):
        chance = self._chance
        if not self._topic or chance.random() < 1 / TOPIC_TURNS:
            self._topic = [self._word("noun") for _ in range(TOPIC_NOUNS)]
        if self._short and chance.random() < 0.1:
            return self._say("small_talk"), self._say("closing")
        remarks = [self._say("remark") for _ in range(chance.choice((0, 0, 0, 1, 1, 2)))]
        question = " ".join([*remarks, self._say("question")])
        if self._short:
            return question, self._section()
        return question, "\n\n".join(self._pieces(self._titled_section, ANSWER_BYTES))

    def tool_steps(self):
        """The messages between a question and its answer: mostly none, else a call and its JSON result."""
        if self._short or self._chance.random() >= TOOL_SHARE:
            return []
        id = f"call_{self._chance.getrandbits(64):x}"
        arguments = json.dumps({"query": self._word("noun")}, ensure_ascii=False)
        call = {"id": id, "type": "function", "function": {"name": "look_up", "arguments": arguments}}
        result = "[" + ", ".join(self._pieces(self._record, RESULT_BYTES)) + "]"
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "content": result},
        ]

    def _pieces(self, make, median_bytes):
        left = median_bytes * self._chance.lognormvariate(0, 0.4)
        while left > 0:
            piece = make()
            left -= len(piece.encode())
            yield piece

    def _record(self):
        record = {
            "id": self._chance.randint(*NUMBERS["number"]),
            "title": self._say("item"),
            "updated_at": f"2025-03-{self._chance.randint(10, 28)}T10:00:00Z",
            "price": self._chance.randint(*NUMBERS["amount"]),
            "text": self._say("sentence"),
        }
        return json.dumps(record, ensure_ascii=False)

    def _titled_section(self):
        return f"### {self._word('noun')}\n\n{self._section()}"

    def _section(self):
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
