"""The text that the scorer learns from: our own corpus, and labelled dialogue under the MIT licence."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from galpi.text.statements import passages_in, quote
from training.facts.patterns import pattern_lines

CORPUS = Path(__file__).parent / "corpus"
# The only labelled files whose licence lets their words into the weights.
MIT_FILES = ("english/longmemeval-1.json", "english/xpersona-en.json", "korean/xpersona-ko-1.json")

# How much of a lasting fact each kind of example is taken to be.
CORPUS_MARKS = {"+": 1.0, "*": 1.0, "~": 0.35, "-": 0.0}
CORE = 1.0
MINOR = 0.6

Json = dict[str, Any]


@dataclass(frozen=True)
class Example:
    """A text with its targets. `change` is None where nobody labelled it."""

    text: str
    question: str | None
    fact: float
    change: float | None = None


@dataclass(frozen=True)
class Burst:
    """A user's consecutive messages, with their labels, and what the bot said before them."""

    messages: list[Json]
    question: str | None

    @property
    def texts(self) -> list[str]:
        return [message["content"] for message in self.messages]


def corpus_examples() -> Iterator[Example]:
    """One example from each line: a mark, then the text, or `question >> answer`."""
    written = (path.read_text(encoding="utf-8") for path in sorted(CORPUS.glob("*.txt")))
    for line in filter(None, [*"\n".join(written).splitlines(), *pattern_lines()]):
        mark, text = line.split(" ", 1)
        question, _, answer = text.rpartition(" >> ")
        yield Example(answer, question or None, CORPUS_MARKS[mark], float(mark == "*"))


def conversations_in(path: Path) -> list[Json]:
    conversations: list[Json] = json.loads(path.read_text(encoding="utf-8"))["conversations"]
    return conversations


def bursts_in(conversation: Json) -> Iterator[Burst]:
    question = None
    for role, run in groupby(conversation["messages"], key=lambda message: message["role"]):
        messages = list(run)
        if role == "user":
            yield Burst(messages, question)
        else:
            question = messages[-1]["content"]


def dialogue_examples(conversation: Json) -> Iterator[Example]:
    """Each passage of a labelled conversation. It is a fact if it holds the key words of a label."""
    for burst in bursts_in(conversation):
        for passage in passages_in(burst.texts, burst.question):
            text = quote(passage.parts, burst.texts)
            labels = [
                label for part in passage.parts for label in burst.messages[part.message].get("facts", [])
            ]
            yield Example(text, None, _target(text, labels))
            if passage.question:
                yield Example(text, passage.question, _target(f"{passage.question} {text}", labels))


def _target(text: str, labels: list[Json]) -> float:
    return max((CORE if label["core"] else MINOR for label in labels if holds_keys(text, label)), default=0.0)


def holds_keys(text: str, label: Json) -> bool:
    """Whether the text has some spelling of each of the label's key words."""
    squeezed = _squeeze(text)
    return all(any(_squeeze(key) in squeezed for key in spellings) for spellings in label["keys"])


def _squeeze(text: str) -> str:
    return re.sub(r"\W", "", text.lower())
