"""Evidence scores by the data's own scorer: what each signal adds, and a plot against the budget.

python -m benchmarks.recall_scores signals
python -m benchmarks.recall_scores plot docs/images/recall.svg    (needs matplotlib)
python -m benchmarks.recall_scores multilingual    (needs sentence-transformers)
"""

import io
import runpy
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from unittest.mock import patch

from galpi.recall.question import query
from galpi.recall.rank import ranking, shortlist, weights
from tests.shared_data import ROOT

SCORER = runpy.run_path(str(ROOT / "tools/recall_score.py"))
SETS = {"locomo": 1000, "longmemeval": 1000, "beam": 1000, "korean": 500}
BUDGETS = (250, 500, 1000, 2000, 4000)
GROUPS = {
    "the passage's words": ["words", "distinct words"],
    "the dialogue around it": [
        "words around",
        "answers a match",
        "goes on from a match",
        "draws a matching reply",
    ],
    "its sitting": ["words in the sitting"],
    "the speaker named": ["named speaker"],
    "the time named": ["said in the period", "said soon after", "dates itself to the period"],
    "who says it": ["a model's", "a model's, asked for", "first person", "asks"],
    "openings": ["opens its message", "opens a sitting"],
    "the kind of answer": [f"{kind}, asked for" for kind in ("a time", "a number", "a name", "an event")],
    "standing wishes": ["a rule", "a habit, for advice", "a change"],
}


def evidence(name, budget, system="galpi", embedder=None):
    arguments = Namespace(
        data=ROOT / "data/recall" / name,
        system=system,
        budget=budget,
        embedder=embedder,
        one_conversation=False,
    )
    with redirect_stdout(io.StringIO()):
        return SCORER["score"](arguments, SCORER["galpi_system" if system == "galpi" else "baseline_system"])


def signals():
    whole = [evidence(*case) for case in SETS.items()]
    print("| |", " | ".join(SETS), "|")
    changes = {
        label: patch.dict(weights.WITHOUT_VECTORS, dict.fromkeys(names, 0)) for label, names in GROUPS.items()
    }
    changes["related words"] = patch.object(query, "related_terms", lambda *_: [])
    changes["value per token"] = patch.object(shortlist, "_LENGTH_PENALTY", 0)
    changes["corrections first"] = patch.object(shortlist, "corrections_of", lambda *_: [])
    for label, change in changes.items():
        ranking._trait_scores.cache_clear()
        with change:
            gains = [score - evidence(*case) for score, case in zip(whole, SETS.items(), strict=True)]
        print(f"| {label} |", " | ".join(f"{gain:+.3f}" for gain in gains), "|")


def plot(path):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(1, len(SETS), figsize=(11, 3), sharey=True, layout="constrained")
    for panel, name in zip(panels, SETS, strict=True):
        for system, label in (
            ("galpi", "galpi, no model"),
            ("bm25", "plain BM25"),
            ("window", "newest first"),
        ):
            panel.plot(BUDGETS, [evidence(name, budget, system) for budget in BUDGETS], "o-", label=label)
        panel.set(title=name, xlabel="budget, tokens", xscale="log", ylim=(0, 1))
        panel.set_xticks(BUDGETS, map(str, BUDGETS))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("evidence shown")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def multilingual():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    print(f"korean: {evidence('korean', SETS['korean'], embedder=model.encode):.3f}")


if __name__ == "__main__":
    {"signals": signals, "plot": plot, "multilingual": multilingual}[sys.argv[1]](*sys.argv[2:])
