"""A user's first turn in a process does not read the records of all their conversations."""

import time
from datetime import timedelta

import pytest

from galpi import Memory, Retention, worker
from galpi.session import partial_reads
from galpi.session.records import ConversationRecord
from galpi.stores.sqlite import SqliteStore
from tests.dialogue import A, U, filler, say, sent_text, texts

KEY = "k" * 43 + "="


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(partial_reads, "MANY_RECORDS", 8)
    monkeypatch.setattr(worker, "GATHER_SECONDS", 600)


class Metered(SqliteStore):
    documents_read = 0

    def read(self, user, slices=(), scans=(), claim=None):
        snapshot = super().read(user, slices, scans, claim)
        self.documents_read += sum(map(len, snapshot.documents))
        return snapshot


def fill(memory, user="u", count=20):
    memory.conversation("asked", user=user).add([U("Remember that I am allergic to peanuts."), A("OK.")])
    memory.conversation("boat", user=user).add([U("Which locker has the kayak?"), A("Locker 4417.")])
    for number in range(count):
        memory.conversation(f"c{number}", user=user).add(filler(1))
    memory.flush()


def first_turn(memory, id="new", user="u", question="Which locker has the kayak?"):
    with memory.conversation(id, user=user).turn(question) as turn:
        sent = sent_text(turn.context)
        turn.reply("ok")
    return sent


@pytest.mark.parametrize("key", [None, KEY])
@pytest.mark.parametrize("id", ["new", "c3"])
def test_what_it_reads_does_not_grow(open_memory, db, key, id):
    read = []
    for user, count in (("few", 10), ("many", 100)):
        fill(open_memory(key=key), user, count)
        store = Metered(str(db))
        with Memory(lambda store=store: store, key=key) as memory:
            sent = first_turn(memory, id, user)
            read.append(store.documents_read)
            assert "peanuts" in sent
            assert "4417" not in sent
            assert ("Question 0" in sent) == (id == "c3")
            assert len(memory.user(user).conversations()) == count + (3 if id == "new" else 2)
    assert read[0] == read[1]


def test_memory_that_crosses_still_finds_everything(open_memory):
    fill(open_memory())
    assert "4417" in first_turn(open_memory(long_term=True))


def test_a_fact_is_not_borrowed_from_a_conversation_that_has_expired(open_memory):
    memory = open_memory()
    fill(memory)
    memory.conversation("asked", user="u").update(retention=Retention(ttl=timedelta(seconds=0.2)))
    time.sleep(0.3)
    assert "peanuts" not in first_turn(open_memory())


def test_a_first_turn_can_forget_what_another_conversation_said(open_memory):
    fill(open_memory())
    memory = open_memory()
    first_turn(memory, question="Forget that I am allergic to peanuts.")
    assert memory.user("u").facts() == []


def test_a_second_conversation_goes_on_where_it_was(open_memory):
    fill(open_memory())
    memory = open_memory()
    first_turn(memory)
    boat = memory.conversation("boat", user="u")
    say(boat, "Thanks")
    assert texts(boat) == ["Which locker has the kayak?", "Locker 4417.", "Thanks", "ok"]


def test_a_record_that_was_not_read_can_be_replaced(open_memory):
    fill(open_memory())
    memory = open_memory()
    first_turn(memory)
    with memory._engine.session("u") as session:
        assert session.is_partial
        session.update(lambda transaction: transaction.remove(ConversationRecord, "boat"), current=True)
    assert not open_memory().conversation("boat", user="u").exists()


def test_a_user_who_is_erased_meanwhile_leaves_nothing_cached(open_memory):
    other = open_memory()
    fill(other)
    memory = open_memory()
    first_turn(memory)
    other.user("u").erase()
    assert memory.user("u").conversations() == []
