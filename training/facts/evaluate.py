"""Measure the chooser of facts on labelled dialogue, with no store and no model.

    python -m training.facts.evaluate DATA_DIR

A file that the weights are trained on is cross-validated by conversation. Any other is scored with the
weights that ship.
"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from splintr import Tokenizer

from galpi.facts.subjects import is_vital
from galpi.text import scorer
from galpi.text.statements import statements_in
from training.facts.data import (
    MIT_FILES,
    Json,
    bursts_in,
    conversations_in,
    corpus_examples,
    dialogue_examples,
    holds_keys,
)
from training.facts.train import train

FOLDS = 4
MOST_TOKENS = 40  # a longer statement is never right

# A message's labels, and the statements chosen from it.
Outcome = tuple[list[Json], list[str]]

_encode = Tokenizer.from_pretrained("o200k_base").encode


@dataclass
class Tally:
    """How many of the lasting facts were found, and how many of the chosen statements were right."""

    found: int = 0
    lasting: int = 0
    right: int = 0
    chosen: int = 0


def outcomes_of(conversations: Iterable[Json]) -> list[Outcome]:
    outcomes = []
    for conversation in conversations:
        for burst in bursts_in(conversation):
            statements = statements_in(burst.texts, burst.question, is_vital)
            for index, message in enumerate(burst.messages):
                own = (statement for statement in statements if statement.main == index)
                texts = [f"{statement.question or ''} {statement.text}".strip() for statement in own]
                outcomes.append((message.get("facts", []), texts))
    return outcomes


def tally(outcomes: Sequence[Outcome]) -> Tally:
    """A statement is right if it states a label of its message. A fact found earlier counts as found."""
    total = Tally()
    known: list[str] = []
    for labels, texts in outcomes:
        short = (text for text in texts if len(_encode(text)) <= MOST_TOKENS)
        known += [text for text in short if any(holds_keys(text, label) for label in labels)]
        total.chosen += len(texts)
        for label in labels:
            if label["core"]:
                total.lasting += 1
                if any(holds_keys(text, label) for text in known):
                    total.found += 1
    total.right = len(known)
    return total


def cross_validated(files: dict[str, list[Json]]) -> dict[str, list[Outcome]]:
    """Each file's outcomes. Every run of its conversations is scored by weights that did not see it."""
    outcomes: dict[str, list[Outcome]] = {name: [] for name in files}
    for fold in range(FOLDS):
        examples = list(corpus_examples())
        held_out = {}
        for name, conversations in files.items():
            start = len(conversations) * fold // FOLDS
            end = len(conversations) * (fold + 1) // FOLDS
            held_out[name] = conversations[start:end]
            for conversation in conversations[:start] + conversations[end:]:
                examples += dialogue_examples(conversation)
        weights = train(examples)
        with patch.object(scorer, "load_weights", lambda weights=weights: weights):
            for name, conversations in held_out.items():
                outcomes[name] += outcomes_of(conversations)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds facts/english and facts/korean")
    folder = parser.parse_args().data / "facts"
    trained_on = cross_validated({name: conversations_in(folder / name) for name in MIT_FILES})
    for path in sorted(folder.glob("*/*.json")):
        name = path.relative_to(folder).as_posix()
        total = tally(trained_on[name] if name in trained_on else outcomes_of(conversations_in(path)))
        print(f"{name}: found {total.found} of {total.lasting}, right {total.right} of {total.chosen}")


if __name__ == "__main__":
    main()
