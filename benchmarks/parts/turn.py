"""A turn on SQLite, beside the peers and the floor."""

from contextlib import ExitStack

from benchmarks.race.rounds import LARGE, Contender, Lane, race
from benchmarks.report.tables import distinct, pivot, size_of, timing, where

ROUNDS = 20
STORED_ONCE = 2_000  # from this many messages, galpi's lanes start from a copy of one file
LIBRARY = ("galpi window", "galpi window, async", "galpi default", "galpi default, async")
AT_ANY_SIZE = (*LIBRARY, "SQLiteSession", "bare commit")
ON_ANY_INPUT = ("galpi window", "galpi default", "SQLiteSession", "SqliteSaver", "bare commit")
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
    for talk in run.talks:
        is_main = talk in run.main_talks
        sizes = [size for size in sorted(run.options.sizes) if is_main or size < LARGE]
        with ExitStack() as stack:
            lanes = []
            for name in run.options.systems:
                if is_main or name in ON_ANY_INPUT:
                    lanes += _lanes(run, stack, talk, name, sizes)
            yield from race(lanes, talk, run.scaled(ROUNDS))


def _lanes(run, stack, talk, name, sizes):
    shared = None
    for size in sizes:
        if size >= LARGE and name not in AT_ANY_SIZE:
            continue
        if size >= STORED_ONCE and name in (*LIBRARY, "GalpiSession"):
            template, users = run.histories(talk, size)
            contender = stack.enter_context(Contender(name, run.copy_of(template), talk))
            yield Lane(contender, talk, size, users[0])
        else:
            shared = shared or stack.enter_context(Contender(name, str(run.new_path()), talk))
            yield Lane(shared, talk, size)


def tables(rows):
    for name in distinct(rows, "input"):
        found = where(rows, input=name)
        middle = sorted(distinct(found, "size"), key=lambda size: abs(size - STORED_ONCE))[0]
        cells = [row | {"column": size_of(row)} for row in found]
        for row in where(found, size=middle):
            if row["system"] != "bare commit":
                cells.append(row | row["before"] | {"column": f"before the model call, at {middle:,}"})
        corner = f"{name}: ms a turn, by messages"
        yield pivot(corner, cells, lambda row: row["system"], lambda row: row["column"], timing)
