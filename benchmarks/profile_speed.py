"""What a context costs in CPU time with many facts, as a multiple of what it costs with ten.

python -m benchmarks.profile_speed
"""

import random
import string
import time

from galpi import Memory

MESSAGES = 1_200
FORMS = (
    "I love {}.",
    "I have a dog called {}.",
    "I started learning {} last week.",
    "My sister works at {}.",
)
QUESTIONS = ("Any ideas for dinner?", "What should I get my sister?", "How do I train my dog?", "Thanks!")


def seconds_per_context(facts):
    pick = random.Random(0)
    with Memory(":memory:") as memory:
        chat = memory.conversation("c", user="u")
        for number in range(MESSAGES // 2):
            word = "".join(pick.choices(string.ascii_lowercase, k=7)).title()
            text = pick.choice(FORMS).format(word) if number < facts else f"What does {word} mean?"
            chat.add([{"role": "user", "content": text}, {"role": "assistant", "content": "I see. " * 10}])
        memory.flush()
        timings = []
        for _ in range(9):
            start = time.process_time()
            for question in QUESTIONS * 10:
                chat.context(question)
            timings.append((time.process_time() - start) / (10 * len(QUESTIONS)))
        return len(memory.user("u").facts()), min(timings)


if __name__ == "__main__":
    _, least = seconds_per_context(10)
    for wanted in (100, 500):
        count, seconds = seconds_per_context(wanted)
        print(f"{count} facts: {seconds / least:.2f} times the {least * 1000:.2f} ms of ten")
