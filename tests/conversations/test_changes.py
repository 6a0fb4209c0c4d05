import gc
import threading
import tracemalloc
import weakref
from datetime import UTC, datetime, timedelta

import pytest

from galpi import ConflictError, ErasedError, InputError, Message, Policy
from tests.dialogue import A, S, T, U, calls, filler, roles, say, sent_text, texts

MARCH = datetime(2026, 3, 1, tzinfo=UTC)
TOOL_TURN = [U("Go"), calls("a", "b"), T("a"), T("b"), A("Done")]


def test_filters_and_paging(chat):
    for day in range(4):
        chat.add([U(f"q{day}", name="kim" if day % 2 else "lee"), A(f"a{day}")], at=MARCH + timedelta(day))

    def found(**filters):
        return [message.text for message in chat.messages(**filters)]

    assert found(role="human", limit=2) == ["q2", "q3"]
    assert found(name="kim") == ["q1", "q3"]
    assert found(since=MARCH + timedelta(1), until=MARCH + timedelta(2)) == ["q1", "a1"]
    assert found(before=chat.messages(limit=3)[0].id, limit=2) == ["a1", "q2"]
    with pytest.raises(InputError, match="time zone"):
        chat.add("naive", at=MARCH.replace(tzinfo=None))


def test_order_is_commit_order_across_pages(chat):
    chat.add(filler(300), at=MARCH)
    chat.add("said earlier", at=MARCH - timedelta(9))
    assert texts(chat) == [*(message["content"] for message in filler(300)), "said earlier"]


def test_titles_metadata_and_the_list(memory):
    for day, id in enumerate("bacd"):
        memory.conversation(id, user="u").add(
            [S("Rules"), U(f"About  {id}\n" + "x" * 99)], at=MARCH + timedelta(day // 2)
        )
    memory.conversation("a", user="u").update(title="Named", metadata={"tag": [1]})
    user = memory.user("u")
    first = user.conversations(limit=3)
    assert [c.id for c in first + user.conversations(before=first[-1])] == list("dcba")
    assert [c.id for c in user.conversations(before=MARCH + timedelta(1))] == list("ba")
    assert first[0].title == "About d " + "x" * 51 + "…"
    assert (memory.conversation("a", user="u").title, user.conversations()[-1].metadata) == (
        "Named",
        {"tag": [1]},
    )
    assert memory.users() == ["u"]


def test_edit_keeps_the_id_and_the_calls_and_counts_again(chat):
    question, call, *_ = chat.add(TOOL_TURN)
    before = chat.context("Next").tokens
    assert chat.edit(question.id, "Go " * 50, {"edited": True}).id == question.id
    assert len(chat.edit(call.id, "Checking").tool_calls) == 2
    assert chat.context("Next").tokens > before + 45
    assert chat.title.startswith("Go Go")
    with pytest.raises(InputError, match="no message"):
        chat.edit("1-00000000", "x")


@pytest.mark.parametrize("index", [1, 2, 3])
def test_deleting_a_call_or_result_removes_its_unit(chat, index):
    id = chat.add(TOOL_TURN * 2)[index].id
    for _ in range(2):
        chat.delete(id)
    assert roles(chat.messages()) == "UA" + "UATTA"


def test_a_delete_with_an_unknown_id_deletes_nothing(chat):
    with pytest.raises(InputError):
        chat.delete([chat.add(filler(1))[0].id, "unknown"])
    assert len(chat.messages()) == 2


def test_undo_returns_the_last_turn_and_ids_are_not_reused(chat):
    stored = chat.add([S("Rules"), *filler(1), *TOOL_TURN])
    assert chat.undo() == stored[3:]
    assert (len(chat.undo()), chat.undo(), texts(chat)) == (2, [], ["Rules"])
    assert chat.add("New")[0].position == 9


def test_fork(chat):
    stored = chat.add([S("Rules"), *TOOL_TURN, *filler(1)])
    fork = chat.fork("branch", stored[2].id)
    assert roles(fork.messages()) == "SUATT"
    say(fork, "Elsewhere")
    fork.delete(stored[1].id)
    assert chat.messages() == stored
    assert fork.context("Next").messages[0] == S("Rules")
    with pytest.raises(ConflictError):
        chat.fork("branch")
    assert chat.fork("whole").messages() == stored


def test_a_deleted_message_stays_deleted_in_forks_and_when_resent(chat):
    history = [U("Keep", id="k"), A("ok"), U("The secret word is xylo", id="s"), A("noted")]
    stored = chat.add(history)
    early = chat.fork("early").fork("earlier-still")
    chat.delete("s")
    late = chat.fork("late")
    for conversation in (chat, early, late):
        conversation.add(history)
        conversation.add(stored)
        assert "xylo" not in str(texts(conversation)) + sent_text(conversation.context("secret word?"))


def test_an_erased_conversation_can_start_again(chat, memory):
    say(chat, "Old", request_id="r")
    chat.erase()
    assert (chat.exists(), chat.title, memory.user("jimin").conversations()) == (False, "", [])
    say(chat, "New", request_id="r")
    assert texts(chat) == ["New", "ok"]


def test_the_cache_stays_within_its_bound(open_memory):
    memory = open_memory(cache_bytes=200_000, policy=Policy.window())
    for round in range(2):
        for user in range(100):
            with memory.conversation("c", user=str(user)).turn("word " * 200) as turn:
                assert len(turn.messages) == 2 * round + 1
                turn.reply("ok")
    assert 100_000 < memory._engine.sessions.nbytes <= 200_000


def test_the_bound_holds_for_text_that_one_emoji_makes_wide(open_memory):
    memory = open_memory(cache_bytes=1_000_000, policy=Policy.window(), mask=None)
    say(memory.conversation("c", user="first"), "This loads the tokenizer.")
    memory.flush()
    tracemalloc.start()
    try:
        for user in range(60):
            say(memory.conversation("c", user=user), "word " * 2_000 + "🙂")
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 1_300_000


@pytest.mark.parametrize("how", ["delete", "edit", "erase"])
def test_a_removed_message_leaves_the_cache_at_once(chat, how):
    id = chat.add([U(f"To {how}"), *filler(3)])[0].id
    chat.context("And?")
    getattr(chat, how)(*{"delete": [id], "edit": [id, "Edited"], "erase": []}[how])
    gc.collect()
    held = (item for found in gc.get_objects() if type(found) is list for item in found)
    assert not [item for item in held if type(item) is Message and item.content == f"To {how}"]


def test_deleting_the_system_text_restores_the_earlier_one(chat):
    stored = chat.add([S("Oldest"), U("a"), S("Be brief."), S("Be kind."), U("b"), S("Shout.")])
    chat.delete(stored[-1].id)
    assert chat.context("Next").messages[0] == S("Be brief.\n\nBe kind.")


def test_the_buffer_policy_sends_a_pinned_system_message(chat):
    chat.pin(chat.add([S("Never quote prices."), *filler(1)])[0].id)
    assert "Never quote" in sent_text(chat.context("Next", system="Be brief.", policy=Policy.buffer()))


def test_a_fork_leaves_out_reasoning_that_an_edit_has_voided(chat):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    say(chat, "One", A([thinking, {"type": "text", "text": "1"}]))
    assert "signed" in str(chat.fork("before").context("Next").to("anthropic"))
    chat.edit(chat.messages()[0].id, "Two")
    assert "signed" not in str(chat.fork("after").context("Next").to("anthropic"))


def test_deleting_reads_no_more_than_it_needs(memory, chat, monkeypatch):
    stored = chat.add([*filler(50), U("Go"), *[calls("a"), T("a")] * 50])
    chat.delete(stored[:99])
    store, rows = memory._engine.sessions.store, []

    def read(*asked, read=store.read, **options):
        seen = read(*asked, **options)
        if threading.current_thread() is threading.main_thread():
            rows.extend(row for found in (*seen.entries, *seen.documents) for row in found)
        return seen

    monkeypatch.setattr(store, "read", read)
    chat.delete(stored[99])
    assert len(rows) < 10
    chat.delete(stored[101::2])
    assert len(rows) < 400 and texts(chat) == ["Go"]


def test_an_evicted_user_is_freed_at_once(open_memory):
    memory = open_memory(cache_bytes=0)
    chat = memory.conversation("c", user="a")
    chat.add([U("I live in Busan."), *filler(200)])
    memory.flush()
    gc.disable()
    try:
        chat.context("What was item 7?")
        session = weakref.ref(memory._engine.session("a"))
        memory.conversation("c", user="b").exists()
        assert session() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("how", ["edit", "undo", "erase"])
def test_a_fork_keeps_its_copy_until_the_message_is_deleted(chat, how):
    stored = chat.add([U("Keep"), A("ok"), U("The word is xylo"), A("noted")])
    fork = chat.fork("branch")
    second = fork.fork("twig")
    chat.edit(stored[2], "Never mind") if how == "edit" else getattr(chat, how)()
    assert fork.messages() == stored
    for _ in range(2):
        chat.delete(stored[2])
    assert texts(fork) == texts(second) == ["Keep", "ok", "noted"]
    assert len(chat.messages()) == {"edit": 3, "undo": 2, "erase": 0}[how]


def test_an_undone_message_is_deleted_from_a_fork_by_its_own_id(chat):
    chat.add([U("The word is xylo", id="s"), A("noted")])
    fork = chat.fork("branch")
    chat.undo()
    chat.delete("s")
    assert texts(fork) == ["noted"]


@pytest.mark.parametrize("how", ["undo", "delete", "replace"])
def test_a_retry_with_a_generated_request_id_does_not_bring_its_turn_back(chat, how):
    with chat.turn("Oops") as turn:
        answer = turn.reply("ok")
    match how:
        case "undo":
            chat.undo()
        case "delete":
            chat.delete(chat.messages())
        case "replace":
            say(chat, "Better", replace=answer)
    with pytest.raises(ErasedError):
        say(chat, "Oops", request_id=turn.request_id)
    assert "Oops" not in texts(chat)
