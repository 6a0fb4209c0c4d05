import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from galpi import Memory, Policy
from galpi.session import leases
from tests.dialogue import T, calls, roles, say, texts

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork()")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def write_until_killed(path, life, acknowledge):
    leases.LEASE_SECONDS = 0.02
    chat = Memory(path, policy=Policy.window()).conversation("c", user="u")
    for n in range(10_000):
        with chat.turn(f"{life}.{n}") as turn:
            turn.add([calls("a"), T("a", "x" * 3_000)])
            turn.reply(f"{life}.{n}")
        os.write(acknowledge, f"{life}.{n}\n".encode())


@needs_fork
def test_a_hundred_kills_lose_no_acknowledged_turn_and_leave_no_half_turn(db):
    chance, acknowledged = random.Random(7), []
    for life in range(100):
        reading, writing = os.pipe()
        writer = multiprocessing.get_context("fork").Process(
            target=write_until_killed, args=(db, life, writing)
        )
        writer.start()
        os.close(writing)
        with os.fdopen(reading) as pipe:
            acknowledged.append(pipe.readline().strip())
            time.sleep(chance.uniform(0, 0.01))
            os.kill(writer.pid, signal.SIGKILL)
            acknowledged += pipe.read().split()
        writer.join()
    with Memory(db) as memory:
        messages = memory.conversation("c", user="u").messages()
        assert memory._engine.sessions.store.check() == []
    questions = [message.text for message in messages[::4]]
    assert roles(messages) == "UATA" * len(questions)
    assert questions == [message.text for message in messages[3::4]]
    assert [question for question in questions if question in set(acknowledged)] == acknowledged


def test_a_crashed_holder_frees_the_conversation_within_15_seconds(db, chat):
    code = """if True:
        import galpi, os, sys
        with galpi.Memory(sys.argv[1]).conversation("c", user="jimin").turn("Hi"):
            os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", code, db], check=False).returncode == 9
    assert say(chat, "Anyone?", timeout=15) == "ok"
    assert texts(chat) == ["Anyone?", "ok"]


@needs_fork
def test_a_memory_opened_before_a_fork_works_in_the_children(memory, chat):
    say(chat, "parent")
    children = [
        multiprocessing.get_context("fork").Process(target=say, args=(chat, f"child {n}")) for n in range(4)
    ]
    for child in children:
        child.start()
    say(chat, "parent again")
    for child in children:
        child.join()
    assert sorted(texts(chat)[::2]) == [*(f"child {n}" for n in range(4)), "parent", "parent again"]


def test_the_file_grows_with_the_text_not_with_its_square(db):
    sizes = []
    for _ in range(2):
        with Memory(db) as memory:
            for n in range(200):
                say(
                    memory.conversation("c", user="u"),
                    f"{n:03} " + "question " * 22,
                    f"{n:03} " + "an answer" * 22,
                )
        sizes.append(db.stat().st_size)
    assert sizes[0] < 400_000
    assert sizes[1] < 2 * sizes[0]


def test_a_memory_left_open_closes_before_its_stores_finalizers(db):
    code = """if True:
        import galpi, sys, weakref
        memory = galpi.Memory(sys.argv[1])
        weakref.finalize(memory, lambda: print(memory._engine.closed))"""
    assert subprocess.check_output([sys.executable, "-c", code, db], text=True) == "True\n"
