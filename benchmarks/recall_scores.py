"""Evidence scores by the data's own scorer: a table, and a plot against the budget.

python -m benchmarks.recall_scores table
python -m benchmarks.recall_scores plot FILE    (needs matplotlib)
python -m benchmarks.recall_scores multilingual    (needs sentence-transformers)
"""

import io
import runpy
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from tests.shared_data import ROOT

SCORER = runpy.run_path(str(ROOT / "tools/recall_score.py"))
BUDGETS_BY_SET = {
    "locomo": (1000, 8000),
    "longmemeval": (1000,),
    "beam": (1000,),
    "preferences": (1000, 3000),
    "korean": (500,),
    "korean-chat": (500, 3000),
    "life": (1000, 3000, 16000),
}
PLOTTED = ("locomo", "preferences", "korean-chat", "life")
BUDGETS = (500, 1000, 2000, 4000)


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


def table():
    print("| set | budget | plain BM25 | galpi |")
    for name, budgets in BUDGETS_BY_SET.items():
        for budget in budgets:
            scores = [f"{evidence(name, budget, system):.3f}" for system in ("bm25", "galpi")]
            print(f"| {name} | {budget:,} |", " | ".join(scores), "|")


def plot(path):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(1, len(PLOTTED), figsize=(11, 3), sharey=True, layout="constrained")
    for panel, name in zip(panels, PLOTTED, strict=True):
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
    for name in ("korean", "korean-chat", "life"):
        for budget in BUDGETS_BY_SET[name]:
            print(f"{name} at {budget}: {evidence(name, budget, embedder=model.encode):.3f}")


if __name__ == "__main__":
    {"table": table, "plot": plot, "multilingual": multilingual}[sys.argv[1]](*sys.argv[2:])
