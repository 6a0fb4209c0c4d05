"""Whole processes, from start to exit."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.report.tables import pivot, timing
from benchmarks.timing import interleaved

EXAMPLE = Path(__file__).parents[2] / "examples" / "bakery.jsonl"
SAMPLES = 9
PYTHON, IMPORT, CONTEXT = "Python alone", "`import galpi`", "`galpi context --file` on the example"
COMMANDS = {
    PYTHON: ["-c", "pass"],
    IMPORT: ["-c", "import galpi"],
    CONTEXT: [
        "-m",
        "galpi",
        "context",
        "--file",
        EXAMPLE,
        "How many loaves fit in the oven?",
        "--budget",
        "700",
    ],
}


def measure(run):
    calls = {name: partial(_start, arguments) for name, arguments in COMMANDS.items()}
    yield from (
        {"command": name} | row for name, row in interleaved(calls, range(run.scaled(SAMPLES) + 1)).items()
    )


def _start(arguments, _):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def tables(rows):
    yield pivot("process", rows, lambda row: row["command"], lambda _: "ms", timing)
