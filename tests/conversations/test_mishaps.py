"""Failures and collisions at the worst moment."""

import asyncio
import gc
import json
import threading
import time
from contextlib import suppress

import pytest

from galpi import ConflictError, ErasedError, Memory, StoreError
from galpi.session import leases
from galpi.stores.contract import SHARED
from galpi.stores.sqlite import SqliteStore
from galpi.testing import FakeModel
from galpi.turns.run import TurnRun
from tests.dialogue import A, T, U, calls, filler, say, sent_text, texts


class Watched(SqliteStore):
    """Calls `after` once a commit has applied, and refuses the partitions in `down`."""

    down = ()

    def after(self):
        pass

    def commit(self, user, commit):
        if user in self.down:
            raise StoreError("The store is down.")
        receipt = super().commit(user, commit)
        self.after()
        return receipt


@pytest.fixture
def watched(db):
    store = Watched(str(db))
    with Memory(lambda: store) as memory:
        yield store, memory.conversation("c", user="u")


def test_a_renewal_during_the_commit_does_not_take_the_lease_again(watched, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.01)
    store, chat = watched
    store.after = lambda: time.sleep(0.1)
    say(chat, "One")
    assert say(chat, "Two", timeout=0) == "ok"


def test_a_turn_that_is_stored_does_not_raise(watched):
    store, chat = watched
    say(chat, "I live in Busan.")
    store.after = lambda: setattr(store, "down", ["u"])
    assert say(chat, "Forget where I live.") == "ok"


def test_an_undo_that_is_done_does_not_invite_a_second(watched, caplog):
    store, chat = watched
    chat.add([U("One"), U("Two")])
    store.down = [SHARED]
    assert [message.text for message in chat.undo()] == ["Two"]
    assert "audit log" in caplog.text


def test_a_stream_that_is_collected_inside_a_store_call_keeps_its_part():
    store = SqliteStore(":memory:")
    memory = Memory(lambda: store, model=FakeModel("One two three"))
    chat = memory.conversation("c", user="u")
    cycle = [chat.stream("Count")]
    cycle.append(cycle)
    next(cycle[0])
    held = [cycle]
    del cycle

    def collect(_):
        held.clear()
        gc.collect()

    reader = threading.Thread(target=store._connection.run, args=("read", collect), daemon=True)
    reader.start()
    reader.join(10)
    assert not reader.is_alive()
    say(chat, "Next", timeout=10)
    assert texts(chat) == ["Count", "One ", "Next", "ok"]
    memory.close()


def test_a_reply_after_closing_names_the_cause(memory, chat):
    with pytest.raises(StoreError, match="closed"), chat.turn("Hi") as turn:
        memory.close()
        turn.reply("Hello")


def test_a_question_that_waited_is_dated_after_the_answer_it_waited_for(chat):
    second = chat.turn("Two")
    say(chat, "One")
    with second as turn:
        turn.reply("ok")
    assert (times := [message.at for message in chat.messages()]) == sorted(times)


def test_a_turn_that_moves_to_the_end_does_not_bring_back_edited_text(chat):
    say(chat, "Book Hotel Xylo", calls("a"))
    with chat.turn(T("a")) as turn:
        chat.edit(chat.messages()[0].id, "Book a hotel")
        chat.add([U("Aside"), A("ok")])
        turn.reply("Booked.")
    assert texts(chat) == ["Aside", "ok", "Book a hotel", "", "done", "Booked."]


@pytest.mark.parametrize("other", ["Charge 4000 0566 5566 5556", "Charge 4242 4242 4242 4242 twice"])
def test_a_masked_value_does_not_hide_another_question(chat, other):
    say(chat, "Charge 4242 4242 4242 4242", request_id="r")
    with pytest.raises(ConflictError):
        say(chat, other, request_id="r")


def fail_to_regenerate(chat, question, id):
    with suppress(TimeoutError), chat.turn(question, replace=id, request_id="r") as turn:
        turn.add([calls("a", name="pay"), T("a", "receipt xylo for 4242 4242 4242 4242")])
        turn.write("Half")
        raise TimeoutError


@pytest.mark.parametrize("question", [None, "Pay", "Pay now"])
def test_the_retry_of_a_failed_regenerate_sees_its_tool_results(chat, open_memory, question):
    say(chat, "Pay", "Old")
    fail_to_regenerate(chat, question, id := chat.messages()[-1].id)
    assert texts(chat) == ["Pay", "Old"]
    assert "xylo" not in sent_text(chat.context("Which receipt?"))
    with pytest.raises(ConflictError):
        say(chat, "Refund", replace=id, request_id="r")
    again = open_memory().conversation("c", user="jimin")
    with again.turn(question, replace=id, request_id="r") as retry:
        assert retry.messages[1:] == [calls("a", name="pay"), T("a", "receipt xylo for [masked card 4242]")]
        retry.reply("New")
    assert texts(chat) == [question or "Pay", "", "receipt xylo for [masked card 4242]", "New"]


@pytest.mark.parametrize("remove", ["undo", "erase"])
def test_the_results_of_a_failed_regenerate_go_with_its_turn(memory, chat, db, remove):
    say(chat, "Pay", "Old")
    fail_to_regenerate(chat, None, chat.messages()[-1].id)
    assert "xylo" in json.dumps(memory.user("jimin").export())
    getattr(chat, remove)()
    assert not any(b"xylo" in path.read_bytes() for path in db.parent.iterdir())


def test_waiters_leave_the_store_threads_to_the_turn_they_wait_for(chat, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.05)
    attempts, attempt = [], TurnRun.try_begin
    monkeypatch.setattr(TurnRun, "try_begin", lambda self: attempts.append(1) or attempt(self))

    async def wait(n):
        async with chat.turn(str(n)) as turn:
            await turn.areply("ok")

    async def main():
        async with chat.turn("First") as turn:
            waiters = asyncio.gather(*map(wait, range(20)))
            await asyncio.sleep(0.5)
            await turn.areply("ok")
        await waiters

    asyncio.run(main())
    assert len(attempts) < 3 * 20


def test_a_waiter_goes_on_when_the_turn_ahead_is_dropped_unclosed(chat, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.5)
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.05)
    held = [chat.turn("Dropped").__enter__()]
    threading.Timer(0.2, lambda: (held.clear(), gc.collect())).start()
    assert say(chat, "Next", timeout=10) == "ok"


def test_a_slow_embedder_holds_up_no_other_conversation(open_memory):
    def embed(texts):
        if "Where" in texts[0]:
            other = threading.Thread(target=meanwhile)
            other.start()
            other.join(5)
        return [[1, len(text)] for text in texts]

    def meanwhile():
        say(memory.conversation("other", user="u"), "Hi")
        chat.delete(stored[0])

    memory = open_memory(embedder=embed)
    chat = memory.conversation("c", user="u")
    stored = chat.add([U("The locker key is under the xylophone."), A("Noted."), *filler(50)])
    assert "xylophone" not in sent_text(chat.context("Where is the locker key?", budget=300))
    assert memory.conversation("other", user="u").exists()


def test_text_written_before_a_tool_that_fails_is_kept(chat):
    with pytest.raises(TimeoutError), chat.turn("Where is it?") as turn:
        turn.write("Checking.")
        turn.add(calls("a"))
        raise TimeoutError
    assert [(m.content, m.interrupted) for m in chat.messages()] == [
        ("Where is it?", False),
        ("Checking.", True),
    ]


def test_cancelling_a_turn_cancels_its_async_model(open_memory):
    async def main():
        began, ended = asyncio.Event(), asyncio.Event()

        async def model(_):
            began.set()
            try:
                await asyncio.sleep(60)
            finally:
                ended.set()

        task = asyncio.create_task(open_memory(model=model).conversation("c", user="u").aask("Hi"))
        await began.wait()
        task.cancel()
        await asyncio.wait_for(ended.wait(), 5)

    asyncio.run(main())


def test_a_late_retry_does_not_repeat_a_regenerated_turn(chat):
    with chat.turn("Hi") as turn:
        answer = turn.reply("Old")
    say(chat, None, "New", replace=answer.id)
    with pytest.raises(ErasedError):
        say(chat, "Hi", request_id=turn.request_id)


@pytest.mark.parametrize("answered", [True, False])
def test_a_stalled_turn_and_its_broken_retry_are_one_turn(chat, open_memory, monkeypatch, answered):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.01)
    other = open_memory().conversation("c", user="jimin")
    with suppress(TimeoutError), chat.turn("Hi", request_id="r") as stalled:
        with suppress(TimeoutError), other.turn("Hi", request_id="r") as retry:
            retry.write("Half")
            raise TimeoutError
        stalled.write("Whole")
        if not answered:
            raise TimeoutError
        stalled.reply()
    assert texts(chat) == ["Hi", "Whole" if answered else "Half"]


def test_a_reader_sees_a_regenerated_turn_whole(watched, open_memory):
    store, chat = watched
    other = open_memory().conversation("c", user="u")
    say(other, "Hi", "Old")
    pending = [other.messages()[-1].id]

    def read(user, slices=(), *rest, read=store.read, **options):
        if slices and pending:
            say(other, None, "New", replace=pending.pop())
        return read(user, slices, *rest, **options)

    store.read = read
    assert texts(chat) == ["Hi", "New"]
