"""Where exchanges come from: the generator, or a file of the user's own."""

import random
from functools import cache
from itertools import chain, cycle, islice, pairwise
from pathlib import Path

from benchmarks.inputs.generator import Generator

LANGUAGES = ("english", "korean")


class Talk:
    """`source` is one of the languages, or the path of any file that galpi imports."""

    def __init__(self, source, seed=0):
        self.source, self._seed = source, seed
        self.name = source.capitalize() if source in LANGUAGES else Path(source).name

    def exchanges(self, purpose):
        """An endless iterator of a question and its answer, the same for the same purpose."""
        seed = f"{self._seed} {purpose}"
        if self.source in LANGUAGES:
            return Generator(self.source, seed)
        pairs = _pairs_in(self.source)
        start = random.Random(seed).randrange(len(pairs))
        return chain(islice(pairs, start, None), cycle(pairs))

    def history(self, size, purpose="history"):
        return as_messages(islice(self.exchanges(purpose), size // 2))


def as_messages(exchanges):
    return [
        {"role": role, "content": text}
        for exchange in exchanges
        for role, text in zip(("user", "assistant"), exchange, strict=True)
    ]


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
