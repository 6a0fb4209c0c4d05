"""The CPU time of masking, on chat and on long input that is awkward for it."""

import json
import random
import time
import uuid
from itertools import islice

from benchmarks.inputs.code import source_files
from benchmarks.report.tables import number, pivot
from galpi import Mask

TOTAL_BYTES, RESULT_BYTES, ORDER_BYTES = 4_000_000, 30_000, 250
CODE, JSON = "source code", "JSON tool results"
REPEATED = {"digits": "7", "spaced digits": "1234 ", "`@`": "@", "one word": "a", '"password"': "password "}


def measure(run):
    inputs = _inputs(run, run.scaled(TOTAL_BYTES, 2 * RESULT_BYTES))
    for kinds in ("secrets", "all"):
        mask = Mask(kinds)
        mask.text("Call +44 20 7946 0958")  # imports the library of phone numbers
        for name, (first, *texts) in inputs.items():
            mask.text(first)  # loads the rules
            began = time.thread_time()
            for text in texts:
                mask.text(text)
            seconds = time.thread_time() - began
            megabytes = sum(len(text.encode()) for text in texts) / 1e6
            yield {"mask": kinds, "input": name, "megabytes_a_second": megabytes / seconds}


def _inputs(run, size):
    """For each kind of input, texts of about `size` bytes in all."""
    inputs = {}
    for talk in run.talks:
        answers = islice(talk.exchanges("masking"), size // (300 if talk.short else 4_000))
        inputs[f"answers, {talk.name}"] = [answer for _, answer in answers]
    results = size // RESULT_BYTES
    inputs[CODE] = list(islice(source_files(RESULT_BYTES), results))
    inputs[JSON] = [_tool_result(n) for n in range(results)]
    for name, unit in REPEATED.items():
        inputs[f"{name}, repeated"] = [unit * 10, unit * (size // 16 // len(unit))]
    return inputs


def _tool_result(page):
    """A page of an order API. Its ids and times have long runs of digits, which masking must check."""
    rng = random.Random(page)
    return json.dumps([_order(rng) for _ in range(RESULT_BYTES // ORDER_BYTES)])


def _order(rng):
    id = str(uuid.UUID(int=rng.getrandbits(128)))
    return {
        "id": id,
        "order_number": str(rng.randrange(10**9, 10**10)),
        "status": rng.choice(["open", "shipped", "returned"]),
        "created_ms": rng.randrange(1_700_000_000_000, 1_800_000_000_000),
        "url": f"https://shop.example/orders/{id}",
        "price": rng.randrange(100, 100_000) / 100,
        "note": "Left at the door",
    }


def tables(rows):
    yield pivot(
        "MB a second",
        rows,
        lambda row: row["input"],
        lambda row: f'`"{row["mask"]}"`',
        lambda row: number(row["megabytes_a_second"]),
    )
