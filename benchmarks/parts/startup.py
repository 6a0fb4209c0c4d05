"""Whole processes, from start to exit."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.report.tables import pivot, timing
from benchmarks.run import CHAT
from benchmarks.timing import interleaved

EXAMPLE = Path(__file__).parents[2] / "examples" / "bakery.jsonl"
SAMPLES = 5
PYTHON, IMPORT, CONTEXT = "Python alone", "`import galpi`", "`galpi context --file` on the example"
COMMANDS = {
    PYTHON: ["-c", "pass"],
    IMPORT: ["-c", "import galpi"],
    "`from galpi import Memory`": ["-c", "from galpi import Memory"],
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


ONE_TURN = """
import sys
from galpi import Memory

path, user, conversation, question, answer = sys.argv[1:]
with Memory(path) as memory, memory.conversation(conversation, user=user).turn(question) as turn:
    turn.messages
    turn.reply(answer)
"""
FIRST_TURN = "one turn, in a new file"
LATER_TURN = "one turn, after {:,} messages"


def measure(run):
    calls = {name: partial(_start, arguments) for name, arguments in COMMANDS.items()}
    talk = run.talks[0]
    size = run.usual_size
    template, [user, *_] = run.histories(talk, size)
    path = run.copy_of(template)
    exchanges = talk.exchanges("processes")

    def one_turn(path, _):
        _start(["-c", ONE_TURN, path or run.new_path(), user, CHAT, *next(exchanges)], _)

    calls[FIRST_TURN] = partial(one_turn, None)
    calls[LATER_TURN.format(size)] = partial(one_turn, path)
    yield from (
        {"command": name} | row for name, row in interleaved(calls, range(run.scaled(SAMPLES) + 1)).items()
    )


def _start(arguments, _):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def tables(rows):
    yield pivot("process", rows, lambda row: row["command"], lambda _: "ms", timing)
