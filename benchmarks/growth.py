"""How costs grow with a user's conversations, and with photos and long texts: `python -m benchmarks.growth`.

Times are CPU milliseconds on SQLite: the caller's thread for a call, and the whole process for a clean-up.
"""

import base64
import gc
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from galpi import Memory, Retention, worker

QUESTION = "What did I ask about kayaks?"
RECENT = 40  # conversations
Figures = dict[str, float]


def milliseconds(call: Callable[[], object], clock: Callable[[], float] = time.thread_time) -> float:
    began = clock()
    call()
    return 1000 * (clock() - began)


def turn(memory: Memory, question: str = QUESTION) -> float:
    def take() -> None:
        with memory.conversation("now", user="ada").turn(question) as running:
            assert running.messages
            running.reply("Done.")

    return milliseconds(take)


def build(path: Path, count: int) -> None:
    """One user with so many conversations, of which the last few are newer than all background work."""

    def add(numbers: range) -> None:
        for number in numbers:
            said = [
                {"role": "user", "content": f"How do I patch hole {number} in a kayak?"},
                {"role": "assistant", "content": "Sand it, then use resin."},
            ]
            memory.conversation(f"c{number}", user="ada").add(said)

    with Memory(path, long_term=True) as memory:
        add(range(count - RECENT))
        memory.flush()
        add(range(count - RECENT, count))
        turn(memory)  # loads what a process loads once


def background_work(memory: Memory) -> float:
    """What follows a turn, on the worker's threads."""
    with patch.object(worker, "GATHER_SECONDS", 0.1):
        turn(memory)
        return milliseconds(lambda: time.sleep(2), time.process_time)


def conversations(count: int, folder: Path) -> Figures:
    stored = folder / f"{count}.db"
    build(stored, count)
    return costs(stored)


def costs(stored: Path) -> Figures:
    def cold(measure: Callable[[Memory], float], **options: bool) -> float:
        """The least of three tries, each on a new `Memory`."""
        tries = []
        for _ in range(3):
            with Memory(copy(), **options) as memory:
                tries.append(measure(memory))
        return min(tries)

    def copy() -> Path:
        gc.collect()  # or the last step's garbage would count towards the next
        return Path(shutil.copy(stored, stored.with_suffix(".copy")))

    def listing(memory: Memory, before: str | None = None) -> float:
        return milliseconds(lambda: memory.user("ada").conversations(20, before))

    figures = {
        "A cold first turn": cold(turn),
        "A cold first turn, with `long_term`": cold(turn, long_term=True),
        "The background work after it": cold(background_work, long_term=True),
        "Listing 20, cold": cold(listing),
        "Listing 20 old ones, cold": cold(lambda memory: listing(memory, before="c100")),
    }
    with Memory(copy(), long_term=True) as memory:
        figures["Listing 20 again"] = min(listing(memory) for _ in range(5))
        figures["A later turn, with `long_term`"] = min(turn(memory) for _ in range(5))
        figures['The turn "Forget everything"'] = turn(memory, "Forget everything about me.")
        figures["Its clean-up"] = milliseconds(memory.flush, time.process_time)
    expiring = copy()
    with Memory(expiring, long_term=True) as memory:
        turn(memory)
        time.sleep(1)
        Memory(expiring, retention=Retention(ttl=timedelta(seconds=1))).close()
        assert memory.admin.retention().ttl
        figures["The turn after all have expired"] = turn(memory)
        figures["Their clean-up"] = milliseconds(memory.flush, time.process_time)
    return figures


def photos(count: int, folder: Path) -> Figures:
    path = folder / f"photos-{count}.db"
    with Memory(path) as memory:
        for number in range(count):
            url = "data:image/jpeg;base64," + base64.b64encode(os.urandom(4_000_000)).decode()
            photo = {"type": "image_url", "image_url": {"url": url}}
            parts = [
                {"type": "text", "text": f"Photo {number}"},
                photo,
            ]
            said = [{"role": "user", "content": parts}, {"role": "assistant", "content": "Nice."}]
            memory.conversation("now", user="ada").add(said)
        memory.flush()
    with Memory(path) as memory:
        return {"A cold text turn": turn(memory), "A later one": min(turn(memory) for _ in range(3))}


def unbroken_text(megabytes: int, folder: Path) -> Figures:
    with Memory(folder / f"text-{megabytes}.db") as memory:
        chat = memory.conversation("c", user="ada")
        return {"`add`": milliseconds(lambda: chat.add("a" * megabytes * 10**6))}


def report(title: str, measure: Callable[[int, Path], Figures], sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(size, Path(scratch)) for size in sizes]
    print(f"\n| {title} | " + " | ".join(f"{size:,}" for size in sizes) + " |")
    print("|---|" + "--:|" * len(sizes))
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(f"{column[name]:,.1f}" for column in columns) + " |", flush=True)


if __name__ == "__main__":
    worker.GATHER_SECONDS = 3600  # so that background work runs only in the flush that measures it
    report("conversations", conversations, [int(size) for size in sys.argv[1:]] or [500, 5_000, 50_000])
    report("photos of 4 MB", photos, [3, 30])
    report("MB of text with no space", unbroken_text, [1, 10])
