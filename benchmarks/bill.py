"""The default policy's input bill as a share of a sliding window's, and the model calls spent on digests.

python benchmarks/bill.py FOLDER [--turns 300] [--budget 4000] [--pauses]

Each JSON file in FOLDER holds "conversations", each with "at" and "messages". They are replayed as one.
"""

import argparse
import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from galpi import Memory, Message, Policy
from galpi.billing import RULES
from galpi.comparing import replayed


def first_turns(path: Path, turns: int) -> list[Message]:
    messages = [
        Message(
            m["role"], m["content"], m.get("name"), at=datetime.fromisoformat(c["at"]).replace(tzinfo=UTC)
        )
        for c in json.loads(path.read_text(encoding="utf-8"))["conversations"]
        for m in c["messages"]
    ]
    starts = [n for n, message in enumerate(messages) if message.opens_turn]
    return messages[: starts[turns]] if len(starts) > turns else messages


def model_calls(messages: list[Message], budget: int) -> int:
    """With a flush after every message, which asks for as many calls as can be had."""
    calls = []

    def model(prompt: list[dict[str, str]]) -> str:
        calls.append(prompt)
        return "They talked."

    with Memory(":memory:", model=model, policy=Policy.auto(budget=budget)) as memory:
        for message in messages:
            memory.conversation("c", user="u").add(message)
            memory.flush()
    return len(calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--budget", type=int, default=4000)
    parser.add_argument("--files", default="*.json", help="Which of the folder's files.")
    parser.add_argument("--pauses", action="store_true", help="Let caches expire between conversations.")
    options = parser.parse_args()
    totals: Counter[tuple[str, str]] = Counter()
    print(f"| History | Turns | {' | '.join(RULES)} | Turns a model call |")
    print("|---|--:|" + "--:|" * (len(RULES) + 1))
    for path in sorted(options.folder.glob(options.files)):
        messages = first_turns(path, options.turns)
        window = replayed(messages, Policy.window(budget=options.budget), pauses=options.pauses)
        default = replayed(messages, Policy.auto(budget=options.budget), pauses=options.pauses)
        for name in RULES:
            totals["window", name] += window.bills[name]
            totals["default", name] += default.bills[name]
        turns = len(default.tokens)
        spacing = turns / max(model_calls(messages, options.budget), 1)
        ratios = (f"{default.bills[name] / window.bills[name]:.2f}" for name in RULES)
        print(f"| {path.stem} | {turns} | {' | '.join(ratios)} | {spacing:.1f} |", flush=True)
    ratios = (f"{totals['default', name] / totals['window', name]:.2f}" for name in RULES)
    print(f"| all | | {' | '.join(ratios)} | |")


if __name__ == "__main__":
    main()
