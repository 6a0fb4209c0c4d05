"""The project's targets, from the rows of one run. One that the run did not measure is left out."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from benchmarks.parts import background, loop, masking, servers, startup
from benchmarks.report.tables import number, table, times, where

LEVEL = 1.1  # how much slower still counts as the same


class Reading(NamedTuple):
    shown: str
    met: bool
    floor: str = ""


class Target(NamedTuple):
    what: str
    goal: str
    read: Callable[..., Reading]  # of the parts' rows, and one input's name
    by_input: bool = True


def _one(parts, part, **wanted):
    return where(parts[part], **wanted)[0]


def _turn(parts, name, system, size):
    return _one(parts, "turn", input=name, system=system, size=size)


def _speedup(theirs, ours):
    median, mean = (theirs[key] / ours[key] for key in ("median_ms", "mean_ms"))
    return median, times(median) + (f" (means: {times(mean)})" if abs(mean / median - 1) > 0.1 else "")


def _faster(system, peer, size, least):
    def read(parts, name):
        theirs, floor = _turn(parts, name, peer, size), _turn(parts, name, "bare commit", size)
        ratio, shown = _speedup(theirs, _turn(parts, name, system, size))
        return Reading(shown, ratio >= least, times(theirs["median_ms"] / floor["median_ms"]))

    return Target(
        f"A turn, {system.removeprefix('galpi ')}, at {size:,} messages",
        f"{least}x the speed of {peer}",
        read,
    )


def _stays_level(system):
    def read(parts, name):
        long, short = (_turn(parts, name, system, size)["median_ms"] for size in (10_000, 2_000))
        return Reading(f"{times(long / short)} the time", long / short <= LEVEL)

    what = f"A turn, {system.removeprefix('galpi ')}, at 10,000 messages"
    return Target(what, "as at 2,000, within a tenth", read, by_input=False)


def _tool_loop(parts, _):
    ratio, shown = _speedup(*(_one(parts, "loop", system=system) for system in (loop.PEER, loop.OURS)))
    return Reading(shown, ratio >= 2)


def _cpu(parts, name):
    taken = background.total_ms(_one(parts, "background", input=name, pace=background.PACED))
    return Reading(f"{number(taken)} ms", taken <= 5)


def _masks(what):
    def read(parts, _):
        speed = _one(parts, "masking", mask="secrets", input=what)["megabytes_a_second"]
        return Reading(f"{number(speed)} MB/s", speed >= 50)

    return Target(f"Masking {what}", "50 MB/s", read, by_input=False)


def _on_server(store):
    def read(parts, name):
        rows = [row for row in where(parts["servers"], store=store, input=name) if "system" in row]
        peers = sorted(
            (row for row in rows if row["system"] in servers.PEERS), key=lambda row: row["median_ms"]
        )
        ratio, shown = _speedup(peers[0], where(rows, system="galpi window")[0])
        return Reading(shown, ratio >= 1)

    return Target(f"A turn, window, on {store}", "the speed of the fastest peer", read, by_input=False)


def _call(job, peer, least, proviso=""):
    def read(parts, name):
        ratio, shown = _speedup(
            *(_one(parts, "calls", input=name, job=job, system=s) for s in (peer, "galpi"))
        )
        return Reading(shown, ratio >= least)

    return Target(
        job[0].upper() + job[1:],
        f"{least}x faster than {peer}{proviso}",
        read,
        by_input=job.startswith("`fit`"),
    )


def _starts(command, most):
    def read(parts, _):
        taken, floor = (_one(parts, "startup", command=c)["median_ms"] for c in (command, startup.PYTHON))
        return Reading(f"{taken:.0f} ms, {times(taken / most)} the limit", taken < most, f"{floor:.0f} ms")

    return Target(command, f"under {most} ms", read, by_input=False)


def _on_disk(parts, name):
    row = _one(parts, "footprint", input=name, system="galpi default")
    limit = 3 * row["text_bytes"] + 200
    share = row["stored_bytes"] / limit
    return Reading(f"{times(share)} the limit", share <= 1, times(row["text_bytes"] / limit))


def _in_memory(parts, _):
    row = _one(parts, "footprint", users=1_000)
    share = row["grown_mib"] / row["cache_mib"]
    return Reading(f"{number(row['grown_mib'])} MiB, {times(share)} the bound", share <= 1)


TARGETS = [
    *(_faster("galpi window", "SQLiteSession", size, 1) for size in (20, 2_000)),
    _faster("galpi default", "SQLiteSession", 2_000, 0.5),
    *(_faster("galpi default", "SqliteSaver", 2_000, least) for least in (50, 100)),
    *map(_stays_level, ("galpi window", "galpi default")),
    *map(_on_server, ("redis", "mongodb")),
    Target("The tool loop", "2x the speed of its peer", _tool_loop, by_input=False),
    Target("A default turn's CPU, with background work", "at most 5 ms", _cpu),
    *map(_masks, ("answers, English", masking.CODE, masking.JSON)),
    _call("`fit` on 2,000 dicts", "`trim_messages`", 2),
    _call("`fit` on 2,000 LangChain messages", "`trim_messages`", 2),
    _call("search in 10,000 messages", "mem0", 10),
    _call("search in 10,000 messages", "SQLite FTS5", 10, ", where mem0 cannot run"),
    _starts(startup.IMPORT, 150),
    _starts(startup.CONTEXT, 600),
    Target("A store on disk", "at most 3x the text, plus 200 bytes a message", _on_disk),
    Target("1,000 users in one process", "grows by less than the cache bound", _in_memory, by_input=False),
]


def tables(results):
    names, lines = results["inputs"], []
    for target in TARGETS:
        with suppress(KeyError, IndexError):
            readings = [
                target.read(results["parts"], name) for name in names[: None if target.by_input else 1]
            ]
            shown = [reading.shown for reading in readings] + [""] * (len(names) - len(readings))
            floors = ", ".join(reading.floor for reading in readings if reading.floor)
            verdict = "met" if all(reading.met for reading in readings) else "**missed**"
            lines.append([target.what, target.goal, *shown, floors, verdict])
    if lines:
        yield table(["what", "target", *names, "at the floor", ""], lines)
