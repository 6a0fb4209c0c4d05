"""The CPU time of a default turn: the caller's, and the background worker's."""

import time
from contextlib import ExitStack

from benchmarks.race.rounds import Contender, Lane
from benchmarks.report.tables import number, table

PACED_TURNS, RUSHED_TURNS = 12, 100
PAUSE_SECONDS = 0.7  # the worker starts within it, so each paced turn is a batch of its own
WARM_TURNS = 5
PACED, RUSHED = "one at a time", "back to back"


def measure(run):
    size = run.usual_size
    with ExitStack() as stack:
        lanes = []
        for talk in run.talks:
            template, users = run.histories(talk, size)
            contender = stack.enter_context(Contender("galpi default", run.copy_of(template), talk))
            lanes.append(Lane(contender, talk, size, users[0]))
            lanes[-1].advance(WARM_TURNS)
        before = _settled(lanes)
        for pace, turns, pause in ((PACED, PACED_TURNS, PAUSE_SECONDS), (RUSHED, RUSHED_TURNS, 0)):
            for _ in range(run.scaled(turns)):
                for lane in lanes:
                    lane.advance(1)
                time.sleep(pause)
            after = _settled(lanes)
            for talk, old, new in zip(run.talks, before, after, strict=True):
                taken = new["turns"] - old["turns"]
                costs = {f"{key}_ms": 1_000 * (new[key] - old[key]) / taken for key in ("caller", "worker")}
                yield {"input": talk.name, "pace": pace, "size": size} | costs
            before = after


def _settled(lanes):
    """Each lane's CPU seconds and turns so far, once the workers have come to rest."""
    last = None
    while True:
        time.sleep(PAUSE_SECONDS)
        now = [lane.contender.ask("other threads") for lane in lanes]
        if last and sum(now) - sum(last) < 0.002:
            return [
                {"worker": seconds, "caller": lane.cpu_seconds, "turns": lane.turns_taken}
                for seconds, lane in zip(now, lanes, strict=True)
            ]
        last = now


def total_ms(row):
    return row["caller_ms"] + row["worker_ms"]


def tables(rows):
    yield table(
        [f"mean CPU ms a turn, at {rows[0]['size']:,} messages", "the caller", "background", "in all"],
        [
            [
                f"{row['input']}, {row['pace']}",
                *map(number, (row["caller_ms"], row["worker_ms"], total_ms(row))),
            ]
            for row in rows
        ],
    )
