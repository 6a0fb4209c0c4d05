"""Prints weights for src/galpi/recall/rank/weights.py, and scores each set with weights fitted without it.

python -m benchmarks.recall_fit [--signals] [--embedder NAME]

The loss is each question's softmax cross-entropy over its candidates. The weights for an embedder are held
near those for none, so that a weak model does little harm.
`--signals` also leaves out each signal in turn.
"""

import argparse
import json
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.recall_scores import BUDGETS_BY_SET, evidence
from galpi import Memory
from galpi.recall.rank import shortlist, weights
from tests.shared_data import ROOT

SHARES = {
    "locomo": 3.0,
    "beam": 2.5,
    "korean": 1.5,
    "korean-chat": 1.3,
    "longmemeval": 1.2,
    "life": 0.6,
    "preferences": 0.4,
}
HELD_OUT = {"life-3", "hulic-3", "preferences-2", "locomo-47", "locomo-49", "beam-7", "beam-13", "beam-19"}
BUDGET = 2_000
FORGIVEN = 2  # wrong candidates at the top: a context has room for them and the evidence too
SHRINKAGE = 5e-4
SHRINKAGE_WITH_VECTORS = 1.5e-2


class Example(NamedTuple):
    """One question's candidates."""

    signals: dict[str, np.ndarray]
    wanted: np.ndarray  # for each evidence message among them, which candidates are its passages


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@contextmanager
def loaded(user, embedder=None):
    """A new conversation of this user, and the place of each of their messages by its id."""
    places = {}
    with Memory(":memory:", long_term=True, embedder=embedder, timezone="UTC") as memory:
        for c in user["conversations"]:
            messages = [{key: value for key, value in m.items() if key != "id"} for m in c["messages"]]
            stored = memory.conversation(c["id"], user="u").add(messages, at=utc(c["at"]))
            places |= {m["id"]: (c["id"], s.position) for m, s in zip(c["messages"], stored, strict=True)}
        memory.flush()
        yield memory.conversation("new", user="u"), places


def examples(chat, places, questions):
    for question in questions:
        if question["category"] in ("upcoming", "last time"):  # other parts of a context answer those
            continue
        with patch.object(shortlist, "units_for", return_value=iter(())) as spy:
            chat.context(question["question"], budget=BUDGET, at=utc(question["asked_at"]))
        if not spy.called:
            continue
        index, _, ranking, *_ = spy.call_args.args
        rows = ranking.scored.rows
        evidence = [index.rows_of_message(*places[id]) for id in question["evidence"]]
        wanted = np.array([np.isin(rows, passages) for passages in evidence])
        if not wanted.any():
            continue
        wrong = (~wanted.any(axis=0)).nonzero()[0]
        kept = np.ones(len(rows), bool)
        if "meaning" not in ranking.scored.signals:
            kept[wrong[np.argsort(-ranking.scored.scores[wrong])[:FORGIVEN]]] = False
        signals = {name: values[kept] for name, values in ranking.scored.signals.items()}
        yield Example(signals, wanted[wanted.any(axis=1)][:, kept])


class DataSet:
    """One set's examples, as one table with a line for each candidate."""

    def __init__(self, found, names):
        self.sizes = np.array([example.wanted.shape[1] for example in found])
        self.starts = self.sizes.cumsum() - self.sizes
        tables = [[e.signals.get(name, np.zeros(e.wanted.shape[1])) for name in names] for e in found]
        self.table = np.hstack([np.array(table, np.float32) for table in tables]).T
        pieces = [(start, e, mask) for start, e in zip(self.starts, found, strict=True) for mask in e.wanted]
        self.evidence = np.concatenate([start + mask.nonzero()[0] for start, _, mask in pieces])
        self.evidence_sizes = np.array([mask.sum() for _, _, mask in pieces])
        self.evidence_shares = np.array([1 / len(example.wanted) for _, example, _ in pieces]) / len(found)

    def chances(self, values):
        """Each candidate's chance within its question, and the sum of those of each evidence message."""
        odds = np.exp(self.table @ values.astype(np.float32))
        chances = odds / np.add.reduceat(odds, self.starts).repeat(self.sizes)
        starts = self.evidence_sizes.cumsum() - self.evidence_sizes
        return chances, np.add.reduceat(chances[self.evidence], starts)

    def loss(self, values):
        return -self.evidence_shares @ np.log(self.chances(values)[1])

    def derivatives(self, values):
        chances, by_message = self.chances(values)
        weighted = self.table * chances[:, None]
        means = np.add.reduceat(weighted, self.starts)
        targets = chances[self.evidence] * (self.evidence_shares / by_message).repeat(self.evidence_sizes)
        slope = means.mean(axis=0) - targets @ self.table[self.evidence]
        return slope, (weighted.T @ self.table - means.T @ means) / len(self.sizes)


class Fit(NamedTuple):
    """What a fit is pulled towards, and how hard."""

    prior: np.ndarray
    shrinkage: float

    def run(self, sets, start, free, steps):
        """Damped Newton steps from `start`, on the weights where `free` is true."""
        values = start.copy()
        total = sum(SHARES[name] for name in sets)
        for step in range(steps):
            slope = self.shrinkage * (values - self.prior)
            curve = self.shrinkage * np.eye(len(values))
            for name, data in sets.items():
                its_slope, its_curve = data.derivatives(values)
                slope += SHARES[name] / total * its_slope
                curve += SHARES[name] / total * its_curve
            damping = 0.3 if step < steps - 5 else 0.9
            values[free] -= damping * np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        return values

    def left_out(self, sets, start, free):
        """For each set, the weights that the others give."""
        return {name: self.run({n: sets[n] for n in sets if n != name}, start, free, 3) for name in sets}


def fitted(found, *, with_vectors, each_signal=False):
    """The weights from all the sets, and by set those from all the others."""
    names = list(dict.fromkeys(name for each in found.values() for e in each for name in e.signals))
    sets = {name: DataSet(each, names) for name, each in found.items() if each}
    fit = Fit(np.zeros(len(names)), SHRINKAGE)
    if with_vectors:
        fit = Fit(np.array([weights.WITHOUT_VECTORS.get(n, 0.0) for n in names]), SHRINKAGE_WITH_VECTORS)
    every = np.ones(len(names), bool)
    values = fit.run(sets, fit.prior, every, 10)
    by_set = fit.left_out(sets, values, every)
    if each_signal:
        print("| loss added without it, on the set left out |", " | ".join(sets), "| sum |")
        for name in names:
            is_kept = np.array(names) != name
            without = fit.left_out(sets, values * is_kept, is_kept)
            added = [sets[each].loss(without[each]) - sets[each].loss(by_set[each]) for each in sets]
            print(f"| {name} |", " | ".join(f"{loss:+.3f}" for loss in [*added, sum(added)]), "|")

    def named(values):
        return dict(sorted(zip(names, values.round(2).tolist(), strict=True), key=lambda item: -item[1]))

    return named(values), {name: named(values) for name, values in by_set.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", action="store_true")
    parser.add_argument("--embedder")
    options = parser.parse_args()
    found = defaultdict(list)
    for path in sorted(ROOT.glob("data/recall/*/*.json")):
        if path.stem not in HELD_OUT:
            user = json.loads(path.read_text(encoding="utf-8"))
            with loaded(user, options.embedder) as (chat, places):
                found[path.parent.name] += examples(chat, places, user["questions"])
    values, by_set = fitted(found, with_vectors=bool(options.embedder), each_signal=options.signals)
    print(json.dumps(values, indent=4))
    for name, without_it in by_set.items():
        with patch.dict(weights.WITH_VECTORS if options.embedder else weights.WITHOUT_VECTORS, without_it):
            for budget in BUDGETS_BY_SET[name]:
                print(
                    f"{name} at {budget}, left out: {evidence(name, budget, embedder=options.embedder):.3f}"
                )


if __name__ == "__main__":
    main()
