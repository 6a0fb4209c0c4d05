"""One system's process: `python -m benchmarks.race.contender SYSTEM LOCATION`.

A system is a function of a location and an exit stack. It returns `start(user, history)`, which stores the
history and returns `turn(question, answer)`. Each line of input is a JSON request, and is answered with one.
"""

import asyncio
import json
import sys
import time
from contextlib import ExitStack

from benchmarks.race import peers
from benchmarks.timing import elapsed


async def serve(name, location):
    if not (system := peers.SYSTEMS.get(name)):
        from benchmarks.race import ours

        system = ours.SYSTEMS[name]
    with ExitStack() as stack:
        start, turns = system(location, stack), {}
        for line in sys.stdin:
            match json.loads(line):
                case ["start", user, history]:
                    turns[user], reply = await start(user, history), None
                case ["turns", user, exchanges]:
                    reply = [await elapsed(turns[user], *exchange) for exchange in exchanges]
                case ["other threads"]:
                    reply = time.process_time() - time.thread_time()
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    try:
        asyncio.run(serve(*sys.argv[1:]))
    except ImportError as error:
        print(json.dumps({"missing": error.name or str(error)}))
