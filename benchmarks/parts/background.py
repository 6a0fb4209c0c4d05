"""The CPU time that the background worker spends on a turn."""

import time
from contextlib import ExitStack

from benchmarks.race.rounds import LARGE, Contender, Lane
from benchmarks.report.tables import number, pivot, size_of

PACED_TURNS, RUSHED_TURNS = 15, 200
PAUSE_SECONDS = 0.9  # the worker starts within it, so each paced turn is a batch of its own


def measure(run):
    with ExitStack() as stack:
        lanes = {}
        for talk in run.talks:
            for size in run.options.sizes:
                template, users = run.histories(talk, size) if size >= LARGE else (None, [None])
                path = run.copy_of(template) if template else str(run.new_path())
                lane = Lane(stack.enter_context(Contender("galpi default", path)), talk, size, users[0])
                lane.advance(1)
                lanes[lane] = talk.name
        for pace, turns, pause in (
            ("one at a time", PACED_TURNS, PAUSE_SECONDS),
            ("back to back", RUSHED_TURNS, 0),
        ):
            before = _settled(lanes)
            for _ in range(run.scaled(turns)):
                for lane in lanes:
                    lane.advance(1)
                time.sleep(pause)
            for (lane, name), old, new in zip(lanes.items(), before, _settled(lanes), strict=True):
                cost = 1_000 * (new[0] - old[0]) / (new[1] - old[1])
                yield {"input": name, "pace": pace, "size": lane.size, "cpu_ms": cost}


def _settled(lanes):
    """Each lane's background seconds and turns, once the workers have come to rest."""
    last = None
    while True:
        time.sleep(PAUSE_SECONDS)
        now = [lane.contender.ask("other threads") for lane in lanes]
        if last and sum(now) - sum(last) < 0.001:
            return [(seconds, lane.turns_taken) for seconds, lane in zip(now, lanes, strict=True)]
        last = now


def tables(rows):
    yield pivot(
        "background CPU ms a turn, by messages",
        rows,
        lambda row: f"{row['input']}, {row['pace']}",
        size_of,
        lambda row: number(row["cpu_ms"]),
    )
