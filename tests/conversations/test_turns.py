import threading
import time

import pytest

from galpi import (
    BudgetError,
    BusyError,
    ConflictError,
    ErasedError,
    InputError,
    ModelError,
    Policy,
    StoreError,
)
from galpi.session import leases
from galpi.testing import FakeModel
from tests.dialogue import A, T, U, calls, roles, say, sent_text, texts
from tests.provider_rules import check_context


def flags(chat):
    return [message.interrupted for message in chat.messages()]


def test_a_name_is_known_after_a_restart_and_only_there(open_memory):
    with open_memory() as memory:
        say(memory.conversation("a", user="jimin"), "제 이름은 지민입니다.")
    memory = open_memory()
    memory.flush()
    assert "지민" in sent_text(memory.conversation("a", user="jimin").context("제 이름이 뭐였죠?"))
    for other in (memory.conversation("b", user="jimin"), memory.conversation("a", user="bob")):
        assert other.context("제 이름이 뭐였죠?").messages == [U("제 이름이 뭐였죠?")]
        assert other.messages() == []


def test_metadata_is_stored_and_never_sent(chat):
    with chat.turn("Hi", metadata={"ip": "marker-1"}) as turn:
        answer = turn.reply("Hello", metadata={"model": "marker-2"})
    answer.metadata["model"] = "changed by the caller"
    assert [m.metadata for m in chat.messages()] == [{"ip": "marker-1"}, {"model": "marker-2"}]
    assert "marker" not in sent_text(chat.context("Again"))


@pytest.mark.parametrize("request_id", ["r-1", None])
def test_a_repeated_request_gets_the_first_answer(chat, open_memory, request_id):
    with chat.turn("Pay", request_id=request_id) as turn:
        first = turn.reply("Paid.")
    say(chat, "Later")
    again = open_memory().conversation("c", user="jimin")
    with again.turn("Pay", request_id=turn.request_id) as retry:
        assert (retry.replayed, retry.answer) == (True, first)
        assert retry.messages[-1] == U("Pay")
        assert retry.reply("Paid twice.") == first
    with again.turn("Pay", request_id=turn.request_id):
        pass
    with pytest.raises(ConflictError):
        say(again, "Refund", request_id=turn.request_id)
    assert texts(chat) == ["Pay", "Paid.", "Later", "ok"]


def test_a_replay_matches_a_question_that_was_masked(chat):
    question = "Charge 4242 4242 4242 4242 now"
    assert say(chat, question, "First", request_id="r") == say(chat, question, "Second", request_id="r")
    with pytest.raises(ConflictError):
        say(chat, "Refund 4242 4242 4242 4242 now", request_id="r")


def test_a_late_retry_does_not_bring_back_an_undone_turn(chat):
    say(chat, "Oops", request_id="r")
    chat.undo()
    with pytest.raises(ErasedError):
        say(chat, "Oops", request_id="r")


def test_failures_store_nothing_and_free_the_conversation(chat):
    with pytest.raises(ZeroDivisionError), chat.turn("Hi") as turn:
        turn.add(calls("a"))
        raise ZeroDivisionError
    with pytest.raises(InputError, match=r"without turn\.reply"), chat.turn("Hi", timeout=0):
        pass
    with pytest.raises(BudgetError):
        say(chat, "word " * 99, budget=20, timeout=0)
    assert not chat.exists()
    assert say(chat, "Hi", timeout=0) == "ok"


@pytest.mark.parametrize("partial", ["", "Your pay"])
@pytest.mark.parametrize("other_turn_between", [False, True])
def test_a_retry_sees_the_payment_and_replaces_only_the_partial_text(
    chat, open_memory, partial, other_turn_between
):
    with pytest.raises(TimeoutError), chat.turn("Pay", request_id="r") as turn:
        turn.add([calls("a", name="pay"), T("a", "receipt 77")])
        turn.write(partial)
        raise TimeoutError
    assert flags(chat)[-1] and chat.messages()[-1].text == (partial or "receipt 77")
    between = ["Hm?", say(chat, "Hm?")] if other_turn_between else []
    again = open_memory().conversation("c", user="jimin")
    with again.turn("Pay", request_id="r") as retry:
        assert not retry.replayed
        assert retry.messages[len(between) :] == [U("Pay"), calls("a", name="pay"), T("a", "receipt 77")]
        retry.reply("Paid.")
    assert texts(chat) == [*between, "Pay", "", "receipt 77", "Paid."]
    assert not any(flags(chat))
    assert say(chat, "Pay", "Twice", request_id="r") == "Paid."


def test_an_open_turn_continues_in_another_process(chat, open_memory):
    say(chat, "Book it", calls("a", "b"), request_id="r1")
    other = open_memory().conversation("c", user="jimin")
    with pytest.raises(ConflictError):
        say(other, T("unknown"))
    with other.turn([T("a"), T("b")], request_id="r2") as turn:
        assert roles(turn.messages) == "UATT"
        turn.reply("Booked.")
    assert say(chat, [T("a"), T("b")], "Twice", request_id="r2") == "Booked."
    assert (roles(chat.messages()), any(flags(chat))) == ("UATTA", False)
    with pytest.raises(ConflictError):
        say(chat, T("a"))


def test_results_survive_a_failed_continuation_and_are_not_doubled(chat):
    say(chat, "Book it", calls("a"))
    with pytest.raises(TimeoutError), chat.turn(T("a")):
        raise TimeoutError
    assert flags(chat) == [False, False, True]
    say(chat, T("a"), "Booked.")
    assert (texts(chat), any(flags(chat))) == (["Book it", "", "done", "Booked."], False)


def test_results_followed_by_words_start_a_new_turn(chat):
    say(chat, "Book it", calls("a"))
    result = {"type": "tool_result", "tool_use_id": "a", "content": "done"}
    with chat.turn(U([result, {"type": "text", "text": "And a taxi."}])) as turn:
        assert roles(turn.messages) == "UATU"
        turn.reply("Sure.")
    assert roles(chat.messages()) == "UATUA"


def test_a_new_question_closes_an_open_turn(chat):
    say(chat, "Book it", calls("a"))
    with chat.turn("Never mind") as turn:
        check_context(turn.context, 3_000)
        assert "No result" in turn.messages[2]["content"]
        turn.reply("Fine.")
    assert flags(chat) == [False, True, False, False]


def test_text_streamed_before_a_call_stays_with_it(chat):
    with chat.turn("Where is it?") as turn:
        turn.write("Checking.")
        turn.add([calls("a"), T("a")])
        for piece in ("In ", None, "Busan \ud83d", "\ude00"):
            turn.write(piece)
        turn.reply()
    assert texts(chat) == ["Where is it?", "Checking.", "done", "In Busan 😀"]


@pytest.mark.parametrize("answer", [None, A("Done.")])
def test_an_answer_given_to_add_is_stored_once(chat, answer):
    with chat.turn("Hi") as turn:
        turn.add(A("Done."))
        turn.reply(answer)
    assert texts(chat) == ["Hi", "Done."]


def test_misuse_is_named_and_the_turn_goes_on(chat):
    with pytest.raises(InputError, match="Enter"):
        chat.turn("Hi").reply("Hello")
    for question in ("", "  ", None, [], A("x")):
        with pytest.raises(InputError):
            chat.turn(question)
    with chat.turn("Hi") as turn:
        for misuse in (turn.reply, lambda: turn.add(T("a")), lambda: turn.add(U("x")), lambda: turn.write(5)):
            with pytest.raises(InputError):
                misuse()
        turn.reply("Hello")
        with pytest.raises(InputError, match="ended"):
            turn.reply("Again")
    assert texts(chat) == ["Hi", "Hello"]


def test_regenerate_and_edit_swap_the_last_turn(chat):
    say(chat, "One", "1")
    say(chat, "Two", "2")
    question, answer = chat.messages(limit=2)
    with chat.turn("Two", replace=answer.id) as turn:
        assert turn.messages == [U("One"), A("1"), U("Two")]
        turn.reply("II")
    assert chat.messages(limit=2)[0].id == question.id
    say(chat, None, "둘", replace=question.id)
    assert texts(chat) == ["One", "1", "Two", "둘"]
    say(chat, "Three", "3", replace=question.id)
    assert texts(chat) == ["One", "1", "Three", "3"]
    with pytest.raises(ConflictError):
        say(chat, "One", replace=chat.messages()[0].id)


def test_the_old_answer_stands_when_regenerating_fails(open_memory):
    chat = open_memory(model=FakeModel("Old", ("New", TimeoutError()))).conversation("c", user="u")
    chat.ask("Hi")
    with pytest.raises(TimeoutError):
        list(chat.stream("Hi", replace=chat.messages()[-1].id))
    assert texts(chat) == ["Hi", "Old"]


def test_ask_and_stream(open_memory):
    model = FakeModel("Hello there", "One two three", "", A("Whole"))
    chat = open_memory(model=model, policy=Policy.window()).conversation("c", user="u")
    assert chat.ask("Hi", request_id="r") == "Hello there"
    assert list(chat.stream("Hi", request_id="r")) == ["Hello there"]
    assert list(chat.stream("Count")) == ["One ", "two ", "three"]
    with pytest.raises(ModelError):
        chat.ask("Nothing")
    assert list(chat.stream("All")) == ["Whole"]
    assert texts(chat) == ["Hi", "Hello there", "Count", "One two three", "All", "Whole"]
    assert len(model.calls) == 4


def test_a_stream_that_stops_half_way_keeps_its_part(open_memory):
    chat = open_memory(model=FakeModel("One two three", ("Four ", OSError()))).conversation("c", user="u")
    stream = chat.stream("Count")
    next(stream)
    stream.close()
    with pytest.raises(OSError):
        list(chat.stream("More", timeout=0))
    assert (texts(chat), flags(chat)) == (["Count", "One ", "More", "Four "], [False, True, False, True])


def test_waiters_are_served_in_order_and_other_conversations_do_not_wait(open_memory):
    memories = [open_memory(), open_memory()]
    chats = [memories[n % 2].conversation("c", user="u") for n in range(5)]
    threads = [threading.Thread(target=say, args=(chats[n], str(n))) for n in range(1, 5)]
    with chats[0].turn("0") as turn:
        for thread in threads:
            thread.start()
            time.sleep(0.15)
        assert say(memories[1].conversation("other", user="u"), "Hi", timeout=0) == "ok"
        with pytest.raises(BusyError):
            say(chats[1], "impatient", timeout=0.05)
        turn.reply("ok")
    for thread in threads:
        thread.join()
    assert texts(chats[0])[::2] == list("01234")


def test_a_lease_is_renewed_while_it_is_held(chat, open_memory, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.0)
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.1)
    with chat.turn("Slow") as turn:
        with pytest.raises(BusyError):
            say(open_memory().conversation("c", user="jimin"), "Next", timeout=1.5)
        turn.reply("ok")


@pytest.mark.parametrize(
    ("second", "expected"), [("r2", ["Fast", "ok", "Slow", "late"]), ("r1", ["Slow", "ok"])]
)
def test_a_turn_that_lost_its_lease_commits_whole_and_once(chat, open_memory, monkeypatch, second, expected):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.01)
    with chat.turn("Slow", request_id="r1") as turn:
        say(open_memory().conversation("c", user="jimin"), expected[0], request_id=second)
        assert turn.reply("late").text == expected[-1]
    assert texts(chat) == expected


def test_a_closed_memory_says_so(memory, chat):
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        chat.messages()
