"""`Conversation.turn_for`: a client's message list against what is stored."""

import time
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi import ConflictError, InputError, Memory, Retention
from galpi.session.erasures import OfUser

CARD = "4111 1111 1111 1111"


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def call(id, arguments="{}"):
    function = {"name": "pay", "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def send(chat, messages, answer, **options):
    """Returns what the model saw."""
    with chat.turn_for(messages, **options) as turn:
        seen = str(turn.messages)
        turn.reply(answer)
    return seen


def talk(chat, turns, history=()):
    history = list(history)
    for n in turns:
        history.append(user(f"q{n}"))
        send(chat, history, f"a{n}")
        history.append(assistant(f"a{n}"))
    return history


def texts(chat):
    return " ".join(message.text or "call" for message in chat.messages())


@pytest.mark.parametrize("held", [0, 2, 4, 6])
def test_the_whole_history_its_end_or_nothing_of_it_is_stored_once(chat, held):
    history = talk(chat, [1, 2, 3])
    assert "q1" in send(chat, [*history[6 - held :], user("q4")], "a4")
    assert texts(chat) == "q1 a1 q2 a2 q3 a3 q4 a4"


def test_a_second_yes_is_a_new_turn(chat):
    history = []
    for _ in range(3):
        send(chat, [*history, user("yes")], "ok")
        history += [user("yes"), assistant("ok")]
    send(chat, [user("yes")], "ok")
    assert texts(chat) == " ".join(["yes ok"] * 4)


@pytest.mark.parametrize("question", ["q2", "edited"])
def test_the_last_turn_is_regenerated_or_edited(chat, question):
    history = [*talk(chat, [1, 2])[:2], user(question)]
    assert "a2" not in send(chat, history, "again")
    send(chat, history, "once more")
    talk(chat, [3], [*history, assistant("once more")])
    assert texts(chat) == f"q1 a1 {question} once more q3 a3"


def test_replace_last_says_what_a_lone_message_cannot(chat):
    talk(chat, [1])
    send(chat, [user("q1")], "again", replace_last=True)
    assert texts(chat) == "q1 again"


@pytest.mark.parametrize("changed", range(6))
@pytest.mark.parametrize("first_try", [None, "q2", "typo"])
def test_an_earlier_difference_is_a_conflict(chat, changed, first_try):
    history = talk(chat, [1])
    if first_try:
        send(chat, [*history, user(first_try)], "replaced")
    history = talk(chat, [2, 3], history)
    history[changed]["content"] = "something else"
    with pytest.raises(ConflictError, match="only the new message"):
        send(chat, [*history, user("q4")], "a4")
    assert texts(chat) == "q1 a1 q2 a2 q3 a3"


def test_going_back_two_turns_or_to_a_replaced_branch_is_a_conflict(chat):
    history = talk(chat, [1, 2, 3])
    with pytest.raises(ConflictError):
        send(chat, history[:3], "again")
    talk(chat, [4], history[:4])
    with pytest.raises(ConflictError):
        talk(chat, [5], history)
    assert texts(chat) == "q1 a1 q2 a2 q4 a4"


def test_history_from_elsewhere_is_taken_in_once(chat):
    history = talk(chat, [2], [{"role": "system", "content": "Be brief."}, user("q1"), assistant("a1")])
    talk(chat, [4], [*history, user("q3"), assistant("failed")])
    assert texts(chat) == "q1 a1 q2 a2 q3 failed q4 a4"


def test_a_question_that_went_unanswered_joins_the_next(chat):
    history = [*talk(chat, [1]), user("lost")]
    talk(chat, [2, 3], history)
    assert texts(chat) == "q1 a1 lost\nq2 a2 q3 a3"


@pytest.mark.parametrize("held", ["a1", "<think>Hm.</think>\n\na1"])
def test_a_client_may_leave_out_the_models_reasoning(chat, held):
    send(chat, [user("q1")], "<think>Hm.</think>\n\na1")
    talk(chat, [2, 3], [user("q1"), assistant(held)])
    assert texts(chat).endswith("a1 q2 a2 q3 a3") and len(chat.messages()) == 6


def test_a_masked_value_matches_and_is_not_sent_again(chat):
    send(chat, [user(f"My card is {CARD}.")], "Noted.")
    assert CARD not in send(chat, [user(f"My card is {CARD}."), assistant("Noted."), user("q")], "a")
    assert len(chat.messages()) == 4


@pytest.mark.parametrize("gone", [[0], [1], [2], [0, 1], [2, 3], [4], [5], [4, 5], [1, 4], range(6)])
@pytest.mark.parametrize("synced", [False, True])
def test_deleted_messages_stay_deleted_and_unsent(chat, gone, synced):
    history, stored = talk(chat, [1, 2, 3]), chat.messages()
    chat.delete([stored[n] for n in gone])
    left = texts(chat)
    history = [m for n, m in enumerate(history) if not (synced and n in gone)]
    if history and history[-1]["role"] == "user":
        history.append(assistant("a3"))
    seen = send(chat, [*history, user("q4")], "a4") + send(
        chat, [*history, user("q4")], "again", replace_last=True
    )
    assert not [n for n in gone if stored[n].text in seen]
    assert texts(chat) == f"{left} q4 again".strip()


def test_a_client_that_holds_the_latest_turns_may_begin_with_a_deleted_one(chat):
    history = talk(chat, [1, 2, 3])
    chat.delete(chat.messages()[2:4])
    talk(chat, [4], history[2:])
    assert texts(chat) == "q1 a1 q3 a3 q4 a4"


def test_the_last_turn_is_not_taken_for_a_deleted_one_and_replaced(chat):
    history = talk(chat, [1, 2, 3, 4])
    chat.delete(chat.messages()[2:6])
    with pytest.raises(ConflictError):
        talk(chat, [5], [*history[:2], user("q4"), assistant("another version")])
    talk(chat, [6], [*history[:2], *history[6:], user("q5"), assistant("a5")])
    assert texts(chat) == "q1 a1 q4 a4 q5 a5 q6 a6"


@pytest.mark.parametrize("how", ["undo", "edit", "expire", "erase", "erase user", "fork"])
def test_what_was_removed_otherwise_does_not_come_back(memory, chat, how):
    history = talk(chat, [1, 2, 3])
    match how:
        case "undo":
            chat.undo()
        case "edit":
            chat.edit(chat.messages()[2], "corrected")
        case "expire":
            chat.update(retention=Retention(max_turns=2))
        case "erase":
            chat.erase()
        case "erase user":
            memory.user(chat.user).erase()
        case "fork":
            chat.delete(chat.messages()[2])
            chat = chat.fork("copy")
    removed = {"undo": "q3", "edit": "q2", "fork": "q2"}.get(how, "q1")
    history = talk(chat, [4], history)
    assert removed not in send(chat, [*history, user("q5")], "a5") + texts(chat)
    assert texts(chat).endswith("q4 a4 q5 a5")


@pytest.mark.parametrize("held", [[assistant("Once")], [assistant("Once upon a time")], []])
def test_an_interrupted_answer_may_be_held_in_any_state(chat, held):
    history = [*talk(chat, [1]), user("q2")]
    with pytest.raises(KeyboardInterrupt), chat.turn_for(history) as turn:
        turn.write("Once upon")
        raise KeyboardInterrupt
    talk(chat, [3, 4], [*history, *held])
    assert texts(chat).split().count("q2") == 1


@pytest.mark.parametrize("start", [0, 2, 3, 4])
def test_a_tool_loop_sends_the_clients_copy_of_the_running_turn(chat, start):
    history = [*talk(chat, [1]), user(f"Pay with {CARD}.")]
    send(chat, history, paying := call("c", f'{{"card": "{CARD}"}}'))
    history += [paying, result("c", "paid")]
    assert send(chat, history[start:], "Done.").count(CARD) == {0: 2, 2: 2, 3: 1, 4: 0}[start]
    assert CARD not in str(chat.messages())
    assert [m.role for m in chat.messages()[2:]] == ["user", "assistant", "tool", "assistant"]


def test_the_answer_after_tools_is_regenerated_and_old_calls_may_be_left_out(chat):
    send(chat, [user("q1")], call("c"))
    history = [user("q1"), call("c"), result("c", "paid")]
    send(chat, history, "a1")
    send(chat, history, "again")
    talk(chat, [2], [user("q1"), assistant("again")])
    assert texts(chat) == "q1 call paid again q2 a2"


def test_results_sent_again_do_not_answer_a_later_call_with_the_same_id(chat):
    send(chat, [user("q1")], call("c", '{"n": 1}'))
    history = [user("q1"), call("c", '{"n": 1}'), result("c", "first")]
    send(chat, history, call("c", '{"n": 2}'))
    assert '"n": 2' not in send(chat, history, "a1")
    assert texts(chat) == "q1 call first a1"


def test_a_deleted_call_does_not_come_back_with_the_running_turn(chat):
    send(chat, [user("q1")], call("c", '"secret"'))
    history = [user("q1"), call("c", '"secret"'), result("c", "private")]
    send(chat, history, call("c"))
    chat.delete(chat.messages()[1])
    seen = send(chat, [*history, call("c"), result("c", "paid")], "a1")
    assert "secret" not in seen and "private" not in seen
    assert texts(chat) == "q1 call paid a1"


def test_results_that_come_with_a_new_question_are_kept(chat):
    send(chat, [user("q1")], call("c"))
    talk(chat, [2], [user("q1"), call("c"), result("c", "paid")])
    assert texts(chat) == "q1 call paid q2 a2"


def test_a_request_id_replays_although_the_history_is_now_behind(chat):
    history = [*talk(chat, [1]), user("q2")]
    send(chat, history, "a2", request_id="r")
    with chat.turn_for(history, request_id="r") as turn:
        assert (turn.replayed, turn.answer.text) == (True, "a2")


@pytest.mark.parametrize("messages", [[], [user("q"), assistant("a")], [{"role": "system", "content": "s"}]])
def test_a_list_without_a_question_is_refused(chat, messages):
    with pytest.raises(InputError, match="last message"):
        chat.turn_for(messages)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["ask", "ask", "redo"]), st.sampled_from("xy")), max_size=12))
def test_the_store_follows_a_client_that_repeats_itself(steps):
    with Memory(":memory:") as memory:
        chat = memory.conversation("c", user="jimin")
        history = talk(chat, [1])
        for step, text in steps:
            history = [*(history[:-2] if step == "redo" and history[2:] else history), user(text)]
            send(chat, history, "ok")
            history.append(assistant("ok"))
            assert texts(chat) == " ".join(message["content"] for message in history)


def erase(memory, chat, how):
    if how == "expired":
        chat.update(retention=Retention(ttl=timedelta(milliseconds=1)))
        time.sleep(0.01)
        assert not chat.exists()
        chat.update(retention=Retention())
    if "conversation" in how:
        chat.erase()
    if "user" in how:
        memory.user(chat.user).erase()


each_erasure = pytest.mark.parametrize("how", ["conversation", "user", "conversation, then user", "expired"])
NEW = [user("n1"), assistant("b1"), user("n2"), assistant("b2")]


@each_erasure
@pytest.mark.parametrize("held", [slice(0), slice(2), slice(6), slice(4, 6), slice(2, 6)])
def test_after_an_erasure_only_the_erased_messages_of_a_history_stay_out(memory, chat, how, held):
    history = talk(chat, [1, 2, 3])
    erase(memory, chat, how)
    history = talk(chat, [4, 5], [*history[held], *NEW])
    send(chat, history[:-1], "again")
    assert texts(chat) == "n1 b1 n2 b2 q4 a4 q5 again"


def test_an_erased_user_can_bring_a_history_under_another_id(memory, chat):
    talk(chat, [1])
    memory.user(chat.user).erase()
    talk(other := memory.conversation("other", user=chat.user), [4], NEW)
    assert texts(other) == "n1 b1 n2 b2 q4 a4"


@each_erasure
@pytest.mark.parametrize("turns", [1, 3, 30])
@pytest.mark.parametrize(
    "change", ["none", "undo", "expire", "edit", "delete first", "delete last", "regenerate"]
)
def test_an_erased_history_stays_out_whatever_had_happened_to_it(memory, chat, how, turns, change):
    history = [user(f"card {CARD}"), assistant("a0")]
    history += [say(f"old{n}") for n in range(turns - 1) for say in (user, assistant)]
    stored = chat.add(history)
    match change.split():
        case ["undo"]:
            chat.undo()
        case ["expire"]:
            chat.update(retention=Retention(max_turns=1))
        case ["edit"]:
            chat.edit(stored[0], "corrected")
        case ["delete", which]:
            chat.delete(stored[0 if which == "first" else -2])
        case ["regenerate"]:
            send(chat, history[:-1], history[-1]["content"], replace_last=True)
    erase(memory, chat, how)
    talk(chat, [4, 5], history)
    assert texts(chat) == "q4 a4 q5 a5"


def test_a_history_may_hold_several_erased_conversations(chat):
    history = []
    for n in (1, 2, 3):
        chat.erase()
        history = talk(chat, [n], history)
    send(chat, history[:-1], "again")
    assert texts(chat) == "q3 again"


def test_another_history_does_not_replace_the_first_turn_after_an_erasure(chat):
    talk(chat, [1, 2])
    chat.erase()
    talk(chat, [3])
    with pytest.raises(ConflictError):
        talk(chat, [4], NEW)


@pytest.mark.parametrize(("answer", "kept"), [("Hello", "hi Hello "), ("Yo", "")])
def test_a_new_history_that_opens_like_an_erased_one_is_kept(chat, answer, kept):
    old = [say(f"old{n}") for n in range(30) for say in (user, assistant)]
    chat.add([user("hi"), assistant("Yo"), *old])
    chat.erase()
    talk(chat, [4], [user("hi"), assistant(answer), *NEW])
    assert texts(chat) == kept + "n1 b1 n2 b2 q4 a4"


def test_an_erasure_keeps_nothing_that_depends_on_one_message_alone(memory):
    def kept(*messages):
        memory.conversation(id := str(messages), user="u").add(list(messages))
        memory.user("u").erase()
        return OfUser(memory._engine.sessions.store, "u").of(id)[0].checks

    assert kept(user("positive")) == ()
    [one], [other] = (kept(user("positive"), assistant(answer)) for answer in ("I am sorry.", "I see."))
    assert one != other


GREETING = [assistant("Hello")]
EXAMPLES = [user("e1"), assistant("x1"), user("e2"), assistant("x2")]
each_preamble = pytest.mark.parametrize("fixed", [GREETING, EXAMPLES, GREETING + EXAMPLES])


def said(messages):
    return " ".join(message["content"] for message in messages)


@each_preamble
@pytest.mark.parametrize("held", [0, 2])
def test_a_fixed_preamble_before_each_message_replaces_nothing(chat, fixed, held):
    turns = []
    for n in range(4):
        turns += talk(chat, [n], fixed + (turns[-held:] if held else []))[-2:]
    send(chat, [*fixed, user("q3")], "twice")
    send(chat, [*fixed, user("q3")], "again", replace_last=True)
    send(chat, [*fixed, user("pay")], call("c"))
    send(chat, [*fixed, user("pay"), call("c"), result("c", "paid")], "Done.")
    assert texts(chat) == f"{said(fixed + turns)} q3 again pay call paid Done."


@each_preamble
@pytest.mark.parametrize("how", ["conversation", "user", "fork"])
def test_a_fixed_preamble_replaces_nothing_after_an_erasure_or_in_a_fork(memory, chat, fixed, how):
    talk(chat, [1], fixed)
    erase(memory, chat, how)
    chat = chat.fork("copy") if how == "fork" else chat
    for n in (2, 3, 4):
        talk(chat, [n], fixed)
    assert texts(chat).endswith("q1 a1 " * (how == "fork") + "q2 a2 q3 a3 q4 a4")


@each_preamble
@pytest.mark.parametrize("first", [["q1"], ["q1", "q1"], ["typo", "q1"]])
def test_a_client_with_a_preamble_regenerates_and_edits(chat, fixed, first):
    for attempt, question in enumerate(first):
        send(chat, [*fixed, user(question)], f"try{attempt}")
    history = [*fixed, user("q1"), assistant(f"try{attempt}")]
    for question in ("q2", "q2", "edited"):
        send(chat, [*history, user(question)], "a2")
    history = talk(chat, [3], [*history, user("edited"), assistant("a2")])
    assert texts(chat).endswith(said(history[len(fixed) :]))
    with pytest.raises(ConflictError):
        talk(chat, [4], [*history[:-1], assistant("another version")])


def test_an_erased_history_is_known_by_exchanges_that_deletions_have_parted(chat):
    history = talk(chat, [1, 2, 3, 4])
    chat.delete(chat.messages()[::4])
    chat.erase()
    talk(chat, [5], history)
    assert texts(chat) == "q5 a5"
