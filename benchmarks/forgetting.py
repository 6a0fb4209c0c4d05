"""What "forget everything" costs as a user's conversations grow: in the turn, and in the background."""

import sys
import tempfile
import time
from pathlib import Path

from galpi import Memory


def measure(conversations: int, folder: Path) -> tuple[float, float, float]:
    """CPU seconds of the asking turn, of the clean-up, and of the turn after that."""
    with Memory(folder / f"{conversations}.db", long_term=True) as memory:
        for number in range(conversations):
            said = [
                {"role": "user", "content": f"How do I patch hole {number} in a kayak?"},
                {"role": "assistant", "content": "Sand it, then use resin."},
            ]
            memory.conversation(f"c{number}", user="ada").add(said)
        memory.flush()
        chat = memory.conversation("now", user="ada")

        def turn(question: str) -> float:
            began = time.thread_time()
            with chat.turn(question) as running:
                running.reply("Done.")
            return time.thread_time() - began

        turn("What did I ask about kayaks?")
        asking = turn("Forget everything about me.")
        began = time.process_time()
        memory.flush()
        cleaning = time.process_time() - began
        return asking, cleaning, turn("What did I ask about kayaks?")


if __name__ == "__main__":
    print("conversations  turn  clean-up  next turn (CPU seconds)")
    with tempfile.TemporaryDirectory() as scratch:
        for count in map(int, sys.argv[1:] or (100, 1_000, 5_000)):
            print(
                "{:13,}  {:.3f}  {:7.2f}  {:9.3f}".format(count, *measure(count, Path(scratch))), flush=True
            )
