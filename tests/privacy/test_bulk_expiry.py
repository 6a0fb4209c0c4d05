"""When many conversations expire at once, a turn hides them and the deletion follows."""

from datetime import UTC, datetime, timedelta

import pytest

from galpi import Retention, worker
from galpi.session import expiry
from galpi.session.records import ConversationRecord
from tests.dialogue import A, U, filler, say, sent_text, texts
from tests.test_bulkheads import eventually

COUNT = 3 * expiry.MOST_IN_A_TURN
QUESTION = "What did I say about the kayak, where do I live, and what did we talk about last time?"


@pytest.fixture(params=[Retention(ttl=timedelta(days=7)), Retention(max_age=timedelta(days=7))])
def aged(request, open_memory, monkeypatch):
    """A warm `Memory` whose user has many old conversations and a fresh one, just as the old ones expire."""
    monkeypatch.setattr(worker, "GATHER_SECONDS", 600)
    memory = open_memory(long_term=True)
    long_ago = datetime.now(UTC) - timedelta(days=9)
    old = [f"old {number}" for number in range(COUNT)]
    for id in old:
        said = [U("I live in Heliotrope. My kayak is called Heliotrope."), A("Heliotrope, noted.")]
        memory.conversation(id, user="u").add(said, at=long_ago)
    memory.conversation("fresh", user="u").add([U("I am allergic to peanuts. The kayak is red."), A("OK.")])
    memory.flush()

    def backdate(transaction):
        for id in old:
            transaction.conversation(id).written = long_ago

    with memory._engine.session("u") as session:
        session.update(backdate)
    assert "Heliotrope" in sent_text(memory.conversation("new", user="u").context(QUESTION))
    open_memory(retention=request.param)
    memory._engine.sessions.settings.reload()
    return memory


def still_stored(memory):
    with memory._engine.sessions.uncached_session("u") as session:
        session.read()
        return sum("Heliotrope" in record.opening for record in session.table(ConversationRecord).values())


@pytest.mark.parametrize("id", ["new", "old 5"])
def test_a_turn_sees_none_of_them_and_deletes_only_its_own(aged, id):
    with aged.conversation(id, user="u").turn(QUESTION) as turn:
        sent = sent_text(turn.context)
        turn.reply("ok")
    assert "Heliotrope" not in sent
    assert "peanuts" in sent
    assert still_stored(aged) == (COUNT if id == "new" else COUNT - 1)
    assert texts(aged.conversation(id, user="u")) == [QUESTION, "ok"]


def test_the_background_deletes_them(aged, db, monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 0.01)
    aged._engine.worker.reset()
    say(aged.conversation("new", user="u"), "Hello")
    eventually(lambda: still_stored(aged) == 0)
    aged.close()
    assert b"eliotrope" not in b"".join(path.read_bytes() for path in db.parent.iterdir())


def test_any_other_call_deletes_them_first(aged):
    say(aged.conversation("new", user="u"), "Hello")
    assert aged.user("u").search("Heliotrope") == []
    assert still_stored(aged) == 0
    aged.conversation("fresh", user="u").add(filler(1))
    assert len(aged.conversation("fresh", user="u").messages()) == 4
