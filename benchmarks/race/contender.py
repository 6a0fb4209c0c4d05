"""One system's process: `python -m benchmarks.race.contender SYSTEM LOCATION BUDGET`.

A system is a function of a location, an exit stack and a budget. It returns `start(user, history)`, which
stores the history and returns `turn(question, answer, steps)`. That returns the clock's time when the model
could first be called. Each line of input is a JSON request, and is answered with one.
"""

import asyncio
import inspect
import json
import sys
import time
from contextlib import ExitStack

from benchmarks.race import peers


async def timed(turn, exchange):
    """A turn's seconds: in all, before the model call, and of this thread's CPU."""
    cpu_began = time.thread_time()
    began = time.perf_counter()
    ready = turn(*exchange)
    if inspect.isawaitable(ready):
        ready = await ready
    ended = time.perf_counter()
    return ended - began, (ready or ended) - began, time.thread_time() - cpu_began


async def serve(name, location, budget):
    if not (system := peers.SYSTEMS.get(name)):
        from benchmarks.race import ours

        system = ours.SYSTEMS[name]
    with ExitStack() as stack:
        start, turns = system(location, stack, int(budget)), {}
        for line in sys.stdin:
            match json.loads(line):
                case ["start", user, history]:
                    turns[user], reply = await start(user, history), None
                case ["turns", user, exchanges]:
                    reply = [await timed(turns[user], exchange) for exchange in exchanges]
                case ["other threads"]:
                    reply = time.process_time() - time.thread_time()
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    try:
        asyncio.run(serve(*sys.argv[1:]))
    except ImportError as error:
        print(json.dumps({"missing": error.name or str(error)}))
