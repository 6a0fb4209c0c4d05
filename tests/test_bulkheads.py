"""One slow model, embedder or dead process delays only the work that needs it."""

import asyncio
import threading
import time
from collections import Counter

import pytest

from galpi import Memory, Policy, worker
from galpi.facts import by_rules
from galpi.messages import tokenizer
from galpi.models import model
from galpi.recall.embedding import embedder
from galpi.session import leases
from galpi.stores.contract import Snapshot
from galpi.stores.sqlite import SqliteStore
from tests.dialogue import A, U, filler, say, sent_text
from tests.scripted_model import Scripted


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 0.01)


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Hang:
    """Calls that do not return until the block ends."""

    def __init__(self):
        self.calls = []
        self._over = threading.Event()

    def __call__(self, argument):
        self.calls.append(argument)
        self._over.wait(60)
        return "Late."

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._over.set()


def test_hung_summarisers_hold_up_neither_facts_nor_vectors(open_memory):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [[1.0, len(text)] for text in texts]

    with Hang() as hang:
        memory = open_memory(model=hang, embedder=embed, policy=Policy.auto(budget=600))
        for number in range(2 * worker.THREADS):
            memory.conversation("c", user=f"u{number}").add(filler(40))
        eventually(lambda: len(hang.calls) >= worker.THREADS)
        memory.conversation("c", user="bob").add(U("I live in Busan."))
        eventually(lambda: memory.user("bob").facts() and "I live in Busan." in embedded)


def test_a_hung_summariser_is_given_up_and_a_summary_is_extracted(open_memory, monkeypatch):
    monkeypatch.setattr(model, "BACKGROUND_SECONDS", 0.05)
    with Hang() as hang:
        memory = open_memory(model=Scripted(hang), policy=Policy.auto(budget=600))
        chat = memory.conversation("c", user="u")
        chat.add([U("We decided to ship the kayak on 3 March."), A("Noted."), *filler(40)])
        assert memory.flush() is False
        assert "kayak" in chat.summary
        assert "TimeoutError" in " ".join(chat.context("Well?").trace.notes)


def test_turns_go_on_by_words_when_the_embedder_hangs(open_memory, monkeypatch):
    monkeypatch.setattr(embedder._FunctionBackend, "question_seconds", 0.05)
    with Hang() as hang:
        memory = open_memory(embedder=hang, long_term=True)
        memory.conversation("old", user="u").add([U("Which locker has the kayak?"), A("Locker 4417.")])
        with memory.conversation("new", user="u").turn("Where is the kayak?") as turn:
            assert "4417" in sent_text(turn.context)
            assert "by words alone" in " ".join(turn.context.trace.notes)
            turn.reply("There.")


def test_async_turns_that_wait_for_the_embedder_hold_up_no_other_user(open_memory, monkeypatch):
    monkeypatch.setattr(embedder._FunctionBackend, "question_seconds", 60)
    hang = Hang()

    def embed(texts):
        if texts == ["Where is the kayak?"]:
            hang(texts)
        return [[1.0, len(text)] for text in texts]

    memory = open_memory(embedder=embed, long_term=True)

    async def ask(user):
        await memory.conversation("old", user=user).aadd([U("Which locker has the kayak?"), A("4417.")])
        async with memory.conversation("new", user=user).turn("Where is the kayak?") as turn:
            await turn.areply("There.")

    async def main():
        with hang:
            turns = [asyncio.create_task(ask(f"u{number}")) for number in range(40)]
            await asyncio.to_thread(eventually, lambda: len(hang.calls) == 40)
            await memory.conversation("c", user="bob").aadd("Hello")
            assert not any(turn.done() for turn in turns)
        await asyncio.gather(*turns)

    asyncio.run(main())


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("trouble", ["hangs", "raises"])
@pytest.mark.parametrize("in_batches", [False, True])
def test_one_users_trouble_with_renewal_costs_no_other_lease(monkeypatch, in_batches, trouble):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.02)
    renewals = Counter()
    over = threading.Event()

    class Plain:
        def read(self, user, slices=(), scans=(), claim=None):
            if user == "troubled":
                self.fail()
            renewals[user] += 1
            return Snapshot("", 0, [], [])

        def release(self, user, claim):
            pass

        def fail(self):
            if trouble == "raises":
                raise ZeroDivisionError
            over.wait(30)

    class Batching(Plain):
        def renew(self, places, seconds):
            self.fail()
            return set()

    own = leases.Leases(Batching() if in_batches else Plain())
    held = [own.new(user, "turn/c") for user in ("troubled", *map(str, range(200)))]
    try:
        eventually(lambda: all(renewals[lease.user] >= 3 for lease in held[1:]))
    finally:
        over.set()
        own.close()


def test_a_store_that_cannot_renew_in_batches_is_asked_in_parallel(monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.02)
    inner = SqliteStore(":memory:")
    together = threading.Barrier(20, timeout=30)
    renewed = set()

    class Plain:
        def __getattr__(self, name):
            if name == "renew":
                raise AttributeError(name)
            return getattr(inner, name)

        def read(self, user, slices=(), scans=(), claim=None):
            if claim and not scans and len(renewed) < 20:
                together.wait()
                renewed.add(user)
            return inner.read(user, slices, scans, claim)

    with Memory(Plain) as memory:
        held = [leases.Lease(memory._engine.sessions.leases, f"u{n}", "turn/c") for n in range(20)]
        memory._engine.sessions.leases._renew_singly(held)
        eventually(lambda: len(renewed) == 20)


def leave_unfinished(open_memory, *conversations):
    """Store messages as a process does that ends before any background work."""
    memory = open_memory(long_term=True)
    memory._engine.written = lambda *_: None
    for id, messages in conversations:
        memory.conversation(id, user="u").add(messages)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("later", [0, 40])
def test_any_turn_resumes_the_facts_that_a_dead_process_left(open_memory, warm, later):
    memory = open_memory(long_term=True)
    chat = memory.conversation("other", user="u")
    if warm:
        say(chat, "Hello")
    asked = ("c", [U("Remember that I am allergic to peanuts."), A("I will.")])
    leave_unfinished(open_memory, asked, *((f"later {n}", filler(1)) for n in range(later)))
    say(chat, "Hello")
    eventually(lambda: memory.user("u").facts())
    assert "peanuts" in sent_text(chat.context("Hello again"))


def test_any_turn_resumes_a_summary_that_a_dead_process_left(open_memory):
    leave_unfinished(open_memory, ("c", filler(40)))
    memory = open_memory(model=Scripted("Done."), policy=Policy.auto(budget=600))
    say(memory.conversation("other", user="u"), "Hello")
    eventually(lambda: memory.conversation("c", user="u").summary == "Done.")


def test_a_new_process_does_not_read_quiet_conversations_again(open_memory):
    leave_unfinished(open_memory, *((f"c{n}", filler(1)) for n in range(40)))
    memory = open_memory()
    say(memory.conversation("other", user="u"), "Hello")

    def left_for_a_new_process():
        with memory._engine.sessions.uncached_session("u") as session:
            session.refresh()
            return len(by_rules._behind(session))

    eventually(lambda: left_for_a_new_process() <= by_rules.MOST_QUIET)


@pytest.mark.parametrize("text", ["a" * 300_000, "가" * 300_000, "Plain 한글. " * 30_000], ids=len)
def test_a_long_text_is_counted_in_pieces_and_never_too_low(text, monkeypatch):
    count = tokenizer.tokenizer_for().count
    in_pieces = count(text)
    lengths = []
    tokenizer._count_in_pieces(lambda piece: lengths.append(len(piece)) or 0, text)
    assert sum(lengths) == len(text)
    assert max(lengths) <= tokenizer.PIECE_CHARACTERS
    monkeypatch.setattr(tokenizer, "PIECE_CHARACTERS", len(text))
    assert count(text) <= in_pieces <= count(text) * 1.001
