"""`fit` and search, beside their peers."""

import sqlite3
from bisect import bisect, bisect_left
from contextlib import closing
from itertools import islice

from benchmarks.race.rounds import Contender, MissingPeer
from benchmarks.report.tables import pivot, timing
from benchmarks.run import CHAT
from benchmarks.timing import interleaved, summary
from galpi import Memory, fit

FIT_MESSAGES, SAMPLES, MEM0_SAMPLES = 2_000, 20, 3
SEARCH = "search in {:,} messages"


def measure(run):
    for talk in run.talks:
        jobs = list(_fitting(run, talk))
        if talk in run.main_talks:
            jobs.append(_searching(run, talk))
        for job, timings in jobs:
            yield from (
                {"input": talk.name, "job": job, "system": name} | row for name, row in timings.items()
            )
    try:
        yield from _mem0(run)
    except MissingPeer as error:
        run.skip("mem0", f"{error}; see --peers")


def _fitting(run, talk):
    """Each sample is a history that neither has seen, so that no cache of counts helps."""
    from langchain_core.messages import convert_to_messages, trim_messages

    calls = {
        "galpi": lambda messages: fit(messages, talk.budget).messages,
        "`trim_messages`": lambda messages: trim_messages(
            messages, max_tokens=talk.budget, token_counter="approximate", start_on="human"
        ),
    }
    for form, convert in (("dicts", list), ("LangChain messages", convert_to_messages)):
        count = run.scaled(SAMPLES) + 1
        step = 200 if talk.short else 20  # more messages than fit the budget
        long = talk.history(FIT_MESSAGES + count * step, form)
        starts = [n for n, message in enumerate(long) if message["role"] == "user"]
        converted = convert(long)
        ends = [starts[bisect(starts, FIT_MESSAGES + n * step) - 1] for n in range(count)]
        histories = (converted[starts[bisect_left(starts, end - FIT_MESSAGES)] : end] for end in ends)
        yield f"`fit` on {FIT_MESSAGES:,} {form}", interleaved(calls, histories)


def _searching(run, talk):
    template, [user, *_] = run.histories(talk, size := max(run.options.sizes))
    queries = [question for question, _ in islice(talk.exchanges("queries"), run.scaled(SAMPLES) + 1)]
    with Memory(run.copy_of(template)) as memory, closing(sqlite3.connect(run.new_path())) as db:
        texts = [message.text for message in memory.conversation(CHAT, user=user).messages()]
        calls = {"galpi": memory.user(user).search, "SQLite FTS5": _fts5(db, texts)}
        timings = interleaved(calls, queries)
        for name, search in calls.items():
            assert any(map(search, queries)), f"{name} found nothing."
        return SEARCH.format(size), timings


def _mem0(run):
    """It searches vectors, whatever their language, so one history serves every input."""
    size = max(run.options.sizes)
    with Contender("mem0", str(run.new_path("")), run.talks[0], run.options.peers) as mem0:
        mem0.ask("other threads")  # whether it is installed
        mem0.ask("start", "user", run.talks[0].history(size))
        for talk in run.main_talks:
            queries = list(islice(talk.exchanges("queries"), MEM0_SAMPLES + 1))
            about = {"input": talk.name, "job": SEARCH.format(size), "system": "mem0"}
            yield about | summary([whole for whole, _, _ in mem0.ask("turns", "user", queries)[1:]])


def _fts5(db, texts):
    with db:
        db.execute("CREATE VIRTUAL TABLE said USING fts5(text, tokenize = 'porter unicode61')")
        db.executemany("INSERT INTO said VALUES (?)", zip(texts))
        db.execute("INSERT INTO said (said) VALUES ('optimize')")

    def search(query):
        words = " OR ".join('"{}"'.format(word.replace('"', '""')) for word in query.split())
        return db.execute(
            "SELECT text FROM said WHERE said MATCH ? ORDER BY rank LIMIT 10", [words]
        ).fetchall()

    return search


def tables(rows):
    yield pivot("ms", rows, lambda row: f"{row['job']}, {row['input']}", lambda row: row["system"], timing)
