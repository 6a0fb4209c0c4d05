"""The time of one context with recall, beside one without, and the size of the index.

python -m benchmarks.recall_speed [MESSAGES]
"""

import csv
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from statistics import median, quantiles

from galpi import Memory, Policy
from galpi.recall.index.live import LiveIndex
from galpi.stores.contract import Scan
from tests.shared_data import ROOT

CHARACTERS = 150
PER_CONVERSATION = 100
FRESH_PROCESS = """
import sys, time
import galpi.recall.embedding.vectors, galpi.recall.packing  # imports are not timed
from galpi import Memory, fit
with Memory(sys.argv[1], long_term=True) as memory:
    fit([{"role": "user", "content": "Loads the tokenizer: 토크나이저"}], 100)
    began = time.perf_counter()
    memory.conversation("0", user="u").context(sys.argv[2])
    print(time.perf_counter() - began)
"""


def english():
    files = [json.loads(path.read_text()) for path in sorted(ROOT.glob("data/recall/lo*/*.json"))]
    texts = [m["content"] for user in files for c in user["conversations"] for m in c["messages"]]
    sentences = [s for text in texts for s in re.split(r"(?<=[.!?])\s+", text) if len(s) < 120]
    return sentences, [question["question"] for user in files for question in user["questions"]]


def korean():
    with (ROOT / "data/korean-chat.csv").open(encoding="utf-8") as file:
        sentences = [text for row in list(csv.reader(file))[1:] for text in row[:2]]
    files = [json.loads(path.read_text()) for path in sorted(ROOT.glob("data/recall/korean/*.json"))]
    return sentences, [question["question"] for user in files for question in user["questions"]]


def fill(memory, sentences, count):
    """Returns the bytes of text stored."""
    pick, size = random.Random(0), 0
    for first in range(0, count, PER_CONVERSATION):
        messages = []
        for n in range(min(PER_CONVERSATION, count - first)):
            text = pick.choice(sentences)
            while len(text) < CHARACTERS - 20:
                text += " " + pick.choice(sentences)
            messages.append({"role": ("user", "assistant")[n % 2], "content": text})
            size += len(text.encode())
        at = datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=first / 4)
        memory.conversation(str(first), user="u").add(messages, at=at)
    memory.flush()
    return size


def milliseconds(chat, questions):
    times = []
    for question in questions:
        began = time.perf_counter()
        chat.context(question)
        times.append((time.perf_counter() - began) * 1000)
    return times


def fresh_process(path, question):
    run = subprocess.run(
        [sys.executable, "-c", FRESH_PROCESS, path, question], capture_output=True, check=True
    )
    return float(run.stdout) * 1000


def measure(name, sentences, questions, count):
    questions = random.Random(0).sample(questions, 100)  # each once, so that few hits are cached
    with tempfile.TemporaryDirectory() as folder, Memory(path := f"{folder}/m.db", long_term=True) as memory:
        text = fill(memory, sentences, count)
        warm = milliseconds(memory.conversation("0", user="u"), questions)
        with Memory(path, policy=Policy.window()) as plain:
            without = median(milliseconds(plain.conversation("0", user="u"), questions))
        cold = median(fresh_process(path, question) for question in questions[:5])
        with memory._engine.session("u") as session:
            held = session.slot(LiveIndex).nbytes
            stored = sum(len(value) for _, value, _ in session.read(scans=[Scan("index")]).documents[0])
    print(
        f"| {name} | {count:,} | {median(warm):.2f} | {quantiles(warm, n=20)[-1]:.2f} "
        f"| {median(warm) / without:.1f} | {cold:.0f} | {held / 1e6:.1f} | {stored / text:.2f} |"
    )


if __name__ == "__main__":
    print("| text | messages | ms | 95th percentile | times no recall | fresh, ms | MB | stored / text |")
    for size in map(int, sys.argv[1:] or [2_000, 100_000]):
        measure("English", *english(), size)
        measure("Korean", *korean(), size)
