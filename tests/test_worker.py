import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from galpi import Memory, Policy, worker
from galpi.facts.by_rules import Findings
from tests.dialogue import U, filler, say
from tests.scripted_model import Scripted


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 0.01)


def wait_for_facts(user, count):
    deadline = time.monotonic() + 20
    while len(user.facts()) < count and time.monotonic() < deadline:
        time.sleep(0.01)
    assert len(user.facts()) == count


def test_turns_with_pauses_between_them_start_one_thread(memory, chat):
    threads, others = set(), set(threading.enumerate())
    for count, text in enumerate(["I live in Busan.", "I have a cat.", "I use Vim."], 1):
        say(chat, text, "OK")
        threads |= {thread for thread in threading.enumerate() if thread.name == "galpi-worker"} - others
        wait_for_facts(memory.user("jimin"), count)
        time.sleep(0.05)
    [thread] = threads
    memory.close()
    assert not thread.is_alive()


def test_a_slow_model_holds_up_no_other_work(open_memory):
    reading, go_on = threading.Event(), threading.Event()
    model = Scripted(lambda _: reading.set() or (go_on.wait(30) and "Done."))
    memory = open_memory(model=model, policy=Policy.auto(budget=600))
    memory.conversation("c", user="jimin").add(filler(40))
    assert reading.wait(20)
    for user in ("jimin", "bob"):
        memory.conversation("c", user=user).add(U("I live in Busan."))
        wait_for_facts(memory.user(user), 1)
    go_on.set()


def test_work_goes_on_after_a_model_is_cancelled(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "FIRST_RETRY_SECONDS", 0.01)
    errors = [asyncio.CancelledError()]

    def summary(_):
        if errors:
            raise errors.pop()
        return "Done."

    chat = open_memory(model=Scripted(summary), policy=Policy.auto(budget=600)).conversation("c", user="u")
    chat.add(filler(40))
    deadline = time.monotonic() + 20
    while chat.summary != "Done." and time.monotonic() < deadline:
        time.sleep(0.01)
    assert chat.summary == "Done."


def test_a_role_play_is_noticed_though_each_turn_is_its_own_batch(memory, chat):
    for text in ["Let's role-play.", "I live in Narnia.", "Stop the role-play.", "I have a cat."]:
        say(chat, text, "OK")
        time.sleep(0.05)
    memory.flush()
    assert [fact.text for fact in memory.user("jimin").facts()] == ["I have a cat."]


def test_a_failing_embedder_is_located_in_the_log_and_flush_says_that_work_is_left(open_memory, caplog):
    broken = True

    def my_embedder(texts):
        if broken:
            raise AttributeError(texts[0])
        return [[1.0, float(len(text))] for text in texts]

    memory = open_memory(embedder=my_embedder)
    memory.conversation("c", user="u").add([U("My locker is beside the zeppelin.")])
    assert memory.flush() is False
    assert "AttributeError" in caplog.text
    assert "test_worker.py" in caplog.text
    assert "in my_embedder" in caplog.text
    assert "zeppelin" not in caplog.text
    broken = False
    assert memory.flush() is True


def test_two_memories_at_the_same_work_store_each_fact_once(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 3600)
    memories = [open_memory(), open_memory()]
    chat = memories[0].conversation("c", user="jimin")
    for number in range(120):
        chat.add([U(f"Remember that locker {number} is mine."), {"role": "assistant", "content": "I will."}])
    with ThreadPoolExecutor() as pool:
        list(pool.map(Memory.flush, memories))
    assert len(memories[1].user("jimin").facts(history=True)) == 120


def test_facts_that_another_process_stored_first_are_not_kept_waiting(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 3600)
    memory = open_memory()
    say(memory.conversation("c", user="jimin"), "I live in Busan.")
    rules = memory._engine.facts.rules
    with memory._engine.session("jimin") as session:
        assert rules.pending(session, ["c"], "background")
        assert session.slot(Findings).by_burst
        open_memory().flush("jimin")
        session.refresh()
        rules.run(session, ["c"], "background")
        assert not session.slot(Findings).by_burst
