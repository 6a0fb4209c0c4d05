"""Time galpi's features beside its peers. Prints Markdown, and writes JSON and plots.

The first input is timed on everything; the others on a turn, its CPU time, `fit` and masking. The features
are timed along three lines: every size through the first door on the first store; every door; every store.
"""

import argparse
import json
import os
import platform
import sqlite3
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.doors.features import FEATURES
from benchmarks.doors.site import STORES
from benchmarks.inputs.talk import GENERATED
from benchmarks.parts import features, turn
from benchmarks.report import page, targets
from benchmarks.run import Run, say

DOCS = Path(__file__).parents[1] / "docs"
PEERS = ("openai-agents", "langgraph", "langchain-core")
OFFLINE = {
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def parser():
    found = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = found.add_argument
    for name, choices, about in (
        ("parts", page.PARTS, "what to measure"),
        ("features", FEATURES.split(), "for the part 'features'"),
        ("doors", features.DOORS, "for the part 'features'"),
        ("stores", STORES, "for the parts 'features' and 'servers'"),
        ("systems", turn.SYSTEMS, "for the part 'turn'"),
    ):
        listed = "; ".join(choices)
        add(
            f"--{name}",
            nargs="+",
            choices=choices,
            default=list(choices),
            metavar="NAME",
            help=f"{about}: {listed}",
        )
    add(
        "--inputs",
        nargs="+",
        default=list(GENERATED),
        help="english, korean, short, or any file that galpi imports",
    )
    add("--sizes", nargs="+", type=int, default=[20, 2_000, 10_000], help="messages in a conversation")
    add("--users", type=int, default=1_000, help="in the store of many users; 0 leaves it out")
    add("--full", action="store_true", help="every door on every store, with every input at every size")
    add("--effort", type=float, default=1, help="multiplies the rounds and samples")
    add("--seed", type=int, default=0)
    add("--peers", type=os.path.abspath, help="a Python that has benchmarks/peers.txt installed")
    add(
        "--out",
        type=Path,
        default=Path("benchmark-results"),
        help="the folder for results.json and the plots",
    )
    add("--again", type=Path, metavar="JSON", help="report an earlier run instead of measuring")
    add("--docs", action="store_true", help="also refresh the tables and plots of docs/benchmarks.md")
    return found


def measured(options):
    """Yields the results so far after each part, so that a failure loses only the rest."""
    os.environ |= OFFLINE
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start would compile galpi anew
    for name in [name for name in os.environ if name.startswith("GALPI_") and name != "GALPI_SERVERS"]:
        del os.environ[name]  # the commands must use none of the user's keys, stores or models
    versions = {"Python": platform.python_version(), "SQLite": sqlite3.sqlite_version}
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with tempfile.TemporaryDirectory(prefix="galpi-benchmarks-") as folder:
        run, began = Run(options, folder), time.monotonic()
        results = {
            "busy": psutil.cpu_percent(interval=1),  # of all cores, before the run
            "command": sys.argv[1:],
            "machine": f"{platform.system()} on {platform.machine()}, {usable} of {os.cpu_count()} cores",
            "versions": versions | {name: version(name) for name in PEERS},
            "inputs": [talk.name for talk in run.talks],
            "size": run.usual_size,
            "parts": {},
            "skipped": run.skipped,
        }
        for name in options.parts:
            say(f"{name}, from {time.monotonic() - began:.0f} s")
            results["parts"][name] = list(page.PARTS[name].measure(run))
            yield results | {"seconds": time.monotonic() - began}


def main():
    options = (arguments := parser()).parse_args()
    if missing := [name for name in options.inputs if name not in GENERATED and not Path(name).exists()]:
        arguments.error(f"{missing[0]} is neither english, korean, short nor a file")
    if min(options.sizes) < 10 or options.effort <= 0:
        arguments.error("--sizes start at 10, and --effort is above 0")
    options.out.mkdir(parents=True, exist_ok=True)
    for results in [json.loads(options.again.read_text())] if options.again else measured(options):
        (options.out / "results.json").write_text(json.dumps(results, indent=1))
    print(page.markdown(results))
    for table in targets.tables(results):
        print(f"\n## Targets\n\n{table}")

    from benchmarks.report import plots

    plots.draw(results, options.out)
    if options.docs:
        if results["parts"].keys() != page.PARTS.keys():
            arguments.error("--docs takes a run of every part, since the page's figures are from one run")
        path = DOCS / "benchmarks.md"
        path.write_text(page.refreshed(path.read_text("utf-8"), results), "utf-8")
        plots.draw(results, DOCS / "images")


if __name__ == "__main__":
    main()
