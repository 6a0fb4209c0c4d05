"""The CPU time of masking, on chat and on long input that is awkward for it."""

import json
import time

from benchmarks.report.tables import number, pivot
from benchmarks.run import in_new_process
from galpi import Mask, Message

MESSAGES, LONG_BYTES, GROWTH = 5_000, 1_000_000, 10
REPEATED = {"digits": "7", "spaced digits": "1234 ", "`@`": "@", "one word": "a", '"password"': "password "}


def measure(run):
    for kinds in ("secrets", "all"):
        mask, about = Mask(kinds), {"mask": kinds}
        for talk in run.talks:
            messages = [
                Message(m["role"], m["content"]) for m in talk.history(run.scaled(MESSAGES, 2), "masking")
            ]
            first = in_new_process(_first_call, kinds, messages[1].text)
            yield about | {"input": f"a process's first message, {talk.name}", "cpu_ms": first}
            mask.messages(messages[:200])
            cost = _cpu_ms(mask.messages, messages) * 1_000 / len(messages)
            yield about | {"input": f"1,000 messages, {talk.name}", "cpu_ms": cost}
        size = run.scaled(LONG_BYTES, 10_000)
        shapes = {"a JSON tool result": _tool_result} | {
            f"{name}, repeated": lambda size, unit=unit: unit * (size // len(unit))
            for name, unit in REPEATED.items()
        }
        for name, text_of in shapes.items():
            _, small, large = (_cpu_ms(mask.text, text_of(n)) for n in (size // 100, size // GROWTH, size))
            yield about | {"input": f"{size / 1e6:g} MB of {name}", "cpu_ms": large, "growth": large / small}


def _first_call(kinds, text):
    return _cpu_ms(Mask(kinds).text, text)


def _cpu_ms(call, given):
    began = time.thread_time()
    call(given)
    return 1_000 * (time.thread_time() - began)


def _tool_result(size):
    row = {"status": "shipped", "created_at": "2025-03-21T10:00:00", "note": "Left at the door"}
    return json.dumps(
        [row | {"order_id": str(7_000_000_000 + n), "price": 100 + n} for n in range(size // 128)]
    )


def tables(rows):
    def cell(row):
        return number(row["cpu_ms"]) + (f" ({row['growth']:.0f}x)" if "growth" in row else "")

    corner = "CPU ms (and its multiple of a tenth of the input's)"
    yield pivot(corner, rows, lambda row: row["input"], lambda row: f'`"{row["mask"]}"`', cell)
