"""A turn on SQLite, beside the peers and the floor."""

from contextlib import ExitStack

from benchmarks.race.rounds import LARGE, Contender, Lane, race
from benchmarks.report.tables import distinct, pivot, size_of, timing, where

ROUNDS = 60
LIBRARY = ("galpi window", "galpi window, async", "galpi default", "galpi default, async")
AT_ANY_SIZE = (*LIBRARY, "SQLiteSession", "bare commit")
SYSTEMS = (
    *LIBRARY,
    "galpi default, encrypted",
    "SQLiteSession",
    "SqliteSaver",
    "bare commit",
    "GalpiSession",
    "SQLiteSession, as run",
    "GalpiSaver",
)


def measure(run):
    sizes = sorted({200, *run.options.sizes})  # a long history is held against 200 messages
    for talk in run.talks:
        template, users = run.histories(talk, sizes[-1]) if sizes[-1] >= LARGE else (None, None)
        with ExitStack() as stack:
            lanes = []
            for name in run.options.systems:
                filled = template and name in LIBRARY
                path = run.copy_of(template) if filled else str(run.new_path())
                contender = stack.enter_context(Contender(name, path))
                lanes += [
                    Lane(contender, talk, size, users[0] if filled and size == sizes[-1] else None)
                    for size in sizes
                    if size < LARGE or name in AT_ANY_SIZE
                ]
            yield from race(lanes, talk, run.scaled(ROUNDS))


def tables(rows):
    for name in distinct(rows, "input"):
        corner = f"{name}: ms a turn, by messages"
        yield pivot(corner, where(rows, input=name), lambda row: row["system"], size_of, timing)
