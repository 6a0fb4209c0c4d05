"""Where exchanges come from: the generator, or a file of the user's own."""

import random
from functools import cache, lru_cache
from itertools import chain, cycle, islice, pairwise
from pathlib import Path

from benchmarks.inputs.generator import Generator

# Each generated input's name, language, and whether its messages are short.
GENERATED = {
    "english": ("English", "english", False),
    "korean": ("Korean", "korean", False),
    "short": ("Short English", "english", True),
}
REAL_BUDGET, SHORT_BUDGET = 8_000, 3_000


class Talk:
    """`source` is a generated input, or the path of any file that galpi imports."""

    def __init__(self, source, seed=0):
        self.source, self._seed = source, seed
        self.name, self._language, self.short = GENERATED.get(source, (Path(source).name, None, False))
        self.budget = SHORT_BUDGET if self.short else REAL_BUDGET

    def exchanges(self, purpose):
        """An endless iterator of a question and its answer, the same for the same purpose."""
        seed = f"{self._seed} {purpose}"
        if self._language:
            return Generator(self._language, seed, self.short)
        pairs = _pairs_in(self.source)
        start = random.Random(seed).randrange(len(pairs))
        return chain(islice(pairs, start, None), cycle(pairs))

    def turns(self, purpose):
        """As `exchanges`, with a third item: the turn's tool calls and results. A file's have none."""
        exchanges = self.exchanges(purpose)
        for question, answer in exchanges:
            yield question, answer, exchanges.tool_steps() if self._language else []

    def history(self, size, purpose="history"):
        """Whole turns, until there are `size` messages. Callers share the list."""
        return _history(self, size, purpose)


@lru_cache(maxsize=64)  # every system in a race starts from the same ones
def _history(talk, size, purpose):
    messages = []
    turns = talk.turns(purpose)
    while len(messages) < size:
        messages += turn_messages(*next(turns))
    return messages


def turn_messages(question, answer, steps=()):
    return [{"role": "user", "content": question}, *steps, {"role": "assistant", "content": answer}]


def as_messages(exchanges):
    return [message for exchange in exchanges for message in turn_messages(*exchange)]


@cache
def _pairs_in(path):
    from galpi import InputError, Memory

    with Memory(":memory:", mask=None) as memory:
        ids = memory.user("u").import_(path, index=False).ids
        pairs = [
            (question.text, answer.text)
            for id in ids
            for question, answer in pairwise(memory.conversation(id, user="u").messages())
            if (question.role, answer.role) == ("user", "assistant") and question.text and answer.text
        ]
    if not pairs:
        raise InputError(f"{path} holds no question with an answer.")
    return pairs
