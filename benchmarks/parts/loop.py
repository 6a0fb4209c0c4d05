"""An agent's turn: many tool steps that each read a source file, and then the commit."""

import asyncio
import json
from contextlib import closing
from functools import partial
from itertools import count

from benchmarks.inputs.code import source_files
from benchmarks.inputs.talk import REAL_BUDGET, turn_messages
from benchmarks.report.tables import pivot, timing
from benchmarks.timing import interleaved
from galpi import Memory

STEPS, FILE_CHARACTERS, SAMPLES = 50, 30_000, 5
QUESTION, ANSWER = "Find where the timeout is set.", "It is set where the connection is opened."
OURS, PEER = "galpi", "`ClearToolUsesEdit` and SQLiteSession"
_conversations = count()


def measure(run):
    files = source_files(FILE_CHARACTERS)
    loops = ([_step(n, next(files)) for n in range(STEPS)] for _ in range(run.scaled(SAMPLES) + 1))
    with Memory(run.new_path(), budget=REAL_BUDGET) as memory:
        calls = {PEER: partial(_theirs, str(run.new_path())), OURS: partial(_ours, memory)}
        timings = interleaved(calls, _each_after(memory.flush, loops))
    return [{"system": name} | row for name, row in timings.items()]


def _each_after(settle, loops):
    """So that one loop's background work is not timed with the next."""
    for loop in loops:
        settle()
        yield loop


def _step(n, text):
    function = {"name": "read_file", "arguments": json.dumps({"path": f"src/module_{n}.py"})}
    call = {"id": f"call_{n}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": text},
    ]


def _ours(memory, steps):
    with memory.conversation(f"task{next(_conversations)}", user="user").turn(QUESTION) as turn:
        for step in steps:
            turn.add(step)
            assert turn.messages
        turn.reply(ANSWER)


def _theirs(path, steps):
    from agents import SQLiteSession
    from langchain.agents.middleware import ClearToolUsesEdit
    from langchain_core.messages import convert_to_messages
    from langchain_core.messages.utils import count_tokens_approximately

    edit = ClearToolUsesEdit(trigger=REAL_BUDGET, keep=1)
    messages = convert_to_messages([("human", QUESTION)])
    for step in steps:
        messages += convert_to_messages(step)
        edit.apply(list(messages), count_tokens=count_tokens_approximately)
    said = turn_messages(QUESTION, ANSWER, [message for step in steps for message in step])
    with closing(SQLiteSession(f"task{next(_conversations)}", path)) as session:
        asyncio.run(session.add_items(said))


def tables(rows):
    corner = f"{STEPS} steps over {FILE_CHARACTERS // 1_000} KB files, and the commit"
    yield pivot(corner, rows, lambda row: row["system"], lambda _: "ms", timing)
