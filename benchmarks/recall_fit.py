"""Fits the ranker's weights and prints them for src/galpi/recall/rank/weights.py.

python -m benchmarks.recall_fit [EMBEDDER]

The loss is each question's softmax cross-entropy over its candidates. Those depend a little on the
weights in use, so run it again after a large change.
"""

import json
import sys
from collections import Counter
from datetime import UTC, datetime
from unittest.mock import patch

import numpy as np

from galpi import Memory
from galpi.recall.rank import shortlist
from galpi.recall.rank.signals import trait_signals
from tests.shared_data import ROOT

SHARES = {"locomo": 0.35, "beam": 0.25, "korean": 0.25, "longmemeval": 0.15}
HELD_BACK = {"locomo-43", "locomo-49", "beam-7", "beam-13", "beam-19", "ko-3"}
SHRINKAGE = 1e-3


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def examples(path, embedder):
    """For each question: its candidates' signals, and for each evidence message the candidates from it."""
    user, places = json.loads(path.read_text(encoding="utf-8")), {}
    with Memory(":memory:", long_term=True, embedder=embedder, timezone="UTC") as memory:
        for c in user["conversations"]:
            messages = [{key: value for key, value in m.items() if key != "id"} for m in c["messages"]]
            stored = memory.conversation(c["id"], user="u").add(messages, at=utc(c["at"]))
            places |= {m["id"]: (c["id"], s.position) for m, s in zip(c["messages"], stored, strict=True)}
        memory.flush()
        for question in user["questions"]:
            with patch.object(shortlist, "shortlist_for", return_value=shortlist.Shortlist({}, [])) as spy:
                chat = memory.conversation("new", user="u")
                chat.context(question["question"], at=utc(question["asked_at"]))
            index, query, (rows, _, _, signals), *_ = spy.call_args.args
            if len(rows):
                names = np.array(index.conversations)[index.rows.conversation[rows]]
                evidence = [places[id] for id in question["evidence"]]
                wanted = [(names == name) & (index.rows.position[rows] == n) for name, n in evidence]
                yield signals | trait_signals(index.rows.traits[rows], query.cues), np.array(wanted)


def fitted(data):
    """Damped Newton steps. `data` holds (share of the loss, signals, wanted) for each question."""
    names = list(dict.fromkeys(name for _, signals, _ in data for name in signals))
    tables = [np.array([s.get(name, np.zeros(w.shape[1])) for name in names], float).T for _, s, w in data]
    weights = np.zeros(len(names))
    for step in range(25):
        slope, curve = SHRINKAGE * weights, SHRINKAGE * np.eye(len(names))
        for table, (share, _, wanted) in zip(tables, data, strict=True):
            odds = np.exp(table @ weights)
            chances, reachable = odds / odds.sum(), wanted[wanted.any(axis=1)] * odds
            centred = table - chances @ table
            slope -= share / len(wanted) * (reachable.T / reachable.sum(axis=1)).sum(axis=1) @ centred
            curve += share / len(wanted) * len(reachable) * (centred.T * chances) @ centred
        weights -= np.linalg.solve(curve, slope) * (0.3 if step < 8 else 0.8)
    return dict(sorted(zip(names, weights.round(2).tolist(), strict=True), key=lambda item: -item[1]))


if __name__ == "__main__":
    embedder = sys.argv[1] if sys.argv[1:] else None
    found = [
        (path.parent.name, signals, wanted)
        for path in sorted(ROOT.glob("data/recall/*/*.json"))
        if path.stem not in HELD_BACK
        for signals, wanted in examples(path, embedder)
        if not embedder or "meaning" in signals
    ]
    counts = Counter(name for name, _, _ in found)
    print(json.dumps(fitted([(SHARES[name] / counts[name], *rest) for name, *rest in found]), indent=4))
