"""Bytes on disk, and the memory of a process that serves many users."""

import gc
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.race import ours
from benchmarks.race.rounds import Contender
from benchmarks.report.tables import number, table
from benchmarks.run import CHAT, in_new_process
from galpi import Memory

TURNS = {"galpi default": 200, "GalpiSaver": 50, "SqliteSaver": 50}
CACHE_MIB = 16  # less than the users' histories, so that the bound is put to work
WRITERS = 5  # one user in so many takes a turn; the others ask for a context


def measure(run):
    for talk in run.talks:
        for system, turns in TURNS.items():
            if system == "galpi default" or talk is run.talks[0]:
                yield _on_disk(run, system, talk, run.scaled(turns))
    if run.options.users:
        template, shares = run.crowd()
        yield {"users": run.options.users, "cache_mib": CACHE_MIB} | in_new_process(
            _growth, run.copy_of(template), shares
        )


def _on_disk(run, system, talk, turns):
    exchanges = list(islice(talk.exchanges("disk"), turns))
    with Contender(system, path := str(run.new_path()), talk) as contender:
        contender.ask("start", "user", [])
        contender.ask("turns", "user", exchanges)
    if system == "galpi default":
        with Memory(path) as memory:
            memory.flush()
    text = sum(len((question + answer).encode()) for question, answer in exchanges)
    sizes = {"text_bytes": text / turns / 2, "stored_bytes": Path(path).stat().st_size / turns / 2}
    return {"system": system, "input": talk.name, "turns": turns} | sizes


def _growth(path, shares):
    """Of the resident size, from when the libraries are loaded."""
    process = psutil.Process()
    with Memory(path, cache_bytes=CACHE_MIB * 2**20) as memory:
        for talk in shares:
            for exchange in islice(talk.exchanges("loading"), 50):
                ours.turn(memory.conversation(talk.name, user="loading"), *exchange)
        memory.flush("loading")
        gc.collect()
        peak = before = process.memory_info().rss
        for talk, users in shares.items():
            for n, (user, exchange) in enumerate(zip(users, talk.exchanges("visits"), strict=False)):
                if n % WRITERS:
                    assert memory.conversation(CHAT, user=user).context(exchange[0]).messages
                else:
                    ours.turn(memory.conversation(CHAT, user=user), *exchange)
                    peak = max(peak, process.memory_info().rss)
    return {"before_mib": before / 2**20, "grown_mib": (peak - before) / 2**20}


def tables(rows):
    files = [row for row in rows if "system" in row]
    yield table(
        ["a SQLite file", "turns", "bytes of text a message", "bytes stored a message"],
        [
            [
                f"{r['system']}, {r['input']}",
                f"{r['turns']:,}",
                number(r["text_bytes"]),
                number(r["stored_bytes"]),
            ]
            for r in files
        ],
    )
    for row in rows[len(files) :]:
        yield table(
            ["users in one process", "cache bound, MiB", "resident before, MiB", "growth at the peak, MiB"],
            [[f"{row['users']:,}", *(number(row[key]) for key in ("cache_mib", "before_mib", "grown_mib"))]],
        )
