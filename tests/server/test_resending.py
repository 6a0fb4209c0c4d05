"""`Conversation.turn_for`: a client's message list against what is stored."""

import time
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi import ErasedError, InputError, Memory, Retention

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


def branches(memory, chat):
    """The texts of each kept branch."""
    ids = [info.id for info in memory.user(chat.user).conversations() if info.id != chat.id]
    return sorted(texts(memory.conversation(id, user=chat.user)) for id in ids)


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
def test_rewritten_text_is_followed_and_the_old_text_is_kept(memory, chat, changed, first_try):
    history = talk(chat, [1])
    if first_try:
        send(chat, [*history, user(first_try)], "replaced")
    history = talk(chat, [2, 3], history)
    before = chat.messages()
    history[changed]["content"] = "something else"
    history = talk(chat, [4, 5], history)
    assert texts(chat) == said(history)
    assert before[changed].text in branches(memory, chat)
    assert [m.at for m in chat.messages()[:5]] == [m.at for m in before[:5]]


@pytest.mark.parametrize("whole_history", [False, True])
def test_a_client_goes_back_and_returns_to_the_old_branch(memory, chat, whole_history):
    old = talk(chat, [1, 2, 3])
    times = [message.at for message in chat.messages()]
    assert "q3" not in send(chat, [*old[:2], user("edited")], "b2", whole_history=whole_history)
    assert (texts(chat), branches(memory, chat)) == ("q1 a1 edited b2", ["q2 a2 q3 a3"])
    assert "edited" not in send(chat, [*old, user("q4")], "a4", whole_history=whole_history)
    assert texts(chat) == "q1 a1 q2 a2 q3 a3 q4 a4"
    assert [message.at for message in chat.messages()[:6]] == times


@pytest.mark.parametrize("turns", [[1], [1, 2, 3]])
@pytest.mark.parametrize("question", ["q1", "edited"])
def test_a_client_that_sends_its_whole_history_redoes_the_first_turn(memory, chat, turns, question):
    old = talk(chat, turns)
    assert "a1" not in send(chat, [user(question)], "again", whole_history=True)
    assert texts(chat) == f"{question} again"
    assert branches(memory, chat)[0].endswith(said(old[1:]))
    send(chat, [*old, user("q4")], "a4", whole_history=True)
    assert texts(chat) == said(old) + " q4 a4"


def test_any_clients_next_request_shows_that_it_regenerated_the_first_turn(memory, chat):
    for answer in ("first", "second", "a1"):
        send(chat, [user("q1")], answer)
    assert "second" not in send(chat, [user("q1"), assistant("a1"), user("q2")], "a2")
    assert (texts(chat), branches(memory, chat)) == ("q1 a1 q2 a2", ["q1 first q1 second"])


def test_a_client_that_starts_afresh_trims_or_summarises_takes_nothing_back(memory, chat):
    history = talk(chat, [1, 2, 3])
    history += talk(chat, [4, 5])
    history += talk(chat, [6], [*history[:2], *history[-2:]])[-2:]
    history += talk(chat, [7], [user("So far: much."), assistant("I see."), *history[-2:]])[-2:]
    history += talk(chat, [8, 9], [user("So far: more."), assistant("Right.")])
    assert (texts(chat), branches(memory, chat)) == (said(history), [])


def test_a_turn_that_a_client_with_its_whole_history_deleted_leaves(memory, chat):
    history = talk(chat, [1, 2, 3])
    send(chat, [*history[:2], *history[4:], user("q4")], "a4", whole_history=True)
    assert (texts(chat), branches(memory, chat)) == ("q1 a1 q3 a3 q4 a4", ["q2 a2"])


def test_following_a_client_brings_back_nothing_that_was_deleted(chat):
    history = talk(chat, [1, 2, 3, 4])
    chat.delete(chat.messages()[4:6])
    talk(chat, [5], [*history[:2], user("extra"), assistant("more"), *history[2:]])
    assert texts(chat) == "q1 a1 extra more q2 a2 q4 a4 q5 a5"


@pytest.mark.parametrize("later_turns", [[], [2, 3]])
def test_what_was_edited_away_is_told_nowhere(open_memory, later_turns):
    memory = open_memory(long_term=True)
    chat = memory.conversation("c", user="jimin")
    opening = [user("My name is Jimin."), assistant("Hello.")]
    chat.add(history := [*opening, user("I live in Busan."), assistant("Busan is lovely.")])
    talk(chat, later_turns, history)
    memory.flush()
    send(chat, [*opening, user("I live in Daegu.")], "Noted.")
    memory.flush()
    context = str(memory.conversation("new", user="jimin").context("Do you know where I live?").messages)
    assert "Daegu" in context and "Busan" not in context
    assert [fact.text for fact in memory.user("jimin").facts(history=True) if "Busan" in fact.text] == []
    assert not [hit for hit in memory.user("jimin").search("Busan") if "Busan" in str(hit)]
    assert "Busan" in branches(memory, chat)[0]


@pytest.mark.parametrize("how", ["returns", "rewrites"])
def test_what_was_forgotten_stays_so_when_a_client_sends_it_again(memory, chat, how):
    history = [*talk(chat, [1]), user("I live in Busan."), assistant("Noted.")]
    history = talk(chat, [2], history)
    memory.flush()
    [fact] = memory.user(chat.user).facts()
    memory.user(chat.user).forget(fact.id)
    if how == "returns":
        talk(chat, [3], history[:2])
    else:
        history[2] = user("[9:00] I live in Busan.")
    assert "Busan" not in send(chat, [*history, user("Where do I live?")], "I do not know.")
    memory.flush()
    assert "Busan" in texts(chat) and memory.user(chat.user).facts() == []


def test_deleting_and_erasing_reach_kept_branches(memory, chat):
    history = talk(chat, [1, 2, 3])
    stored = chat.messages()
    talk(chat, [4], history[:2])
    chat.delete(stored[2])
    assert branches(memory, chat) == ["a2 q3 a3"]
    chat.erase()
    assert memory.user(chat.user).conversations() == []


@pytest.mark.parametrize("whole_history", [False, True])
@pytest.mark.parametrize("when", ["before it moves", "in the branch", "after a return"])
@pytest.mark.parametrize("gone", [[2], [3], [4], [2, 3], [4, 5], [2, 3, 4, 5], [2, 5]])
def test_what_was_deleted_stays_so_on_every_return_to_its_branch(memory, chat, gone, when, whole_history):
    old = talk(chat, [1, 2, 3])
    deleted = [old[n]["content"] for n in gone]
    stored = chat.messages()

    def delete(moment, messages):
        if moment == when:
            chat.delete([message for message in messages if message.text in deleted])

    def go_on(history, n):
        seen = send(chat, [*history, user(f"q{n}")], f"a{n}", whole_history=whole_history)
        history += [user(f"q{n}"), assistant(f"a{n}")]
        return seen

    other = old[:2]
    delete("before it moves", stored)
    go_on(other, 4)
    delete("in the branch", stored)
    go_on(old, 5)
    delete("after a return", chat.messages())
    seen = go_on(old, 6) + go_on(other, 7) + go_on(old, 8) + go_on(old, 9)
    assert not [text for text in deleted if text in seen + str(branches(memory, chat))]
    assert texts(chat) == said([message for message in old if message["content"] not in deleted])


def test_a_return_loses_nothing_where_another_branch_has_a_deleted_message(chat):
    old = talk(chat, [1, 2])
    talk(chat, [3], old[:2])
    chat.delete(chat.messages()[2])
    talk(chat, [4], old)
    assert texts(chat) == "q1 a1 q2 a2 q4 a4"


def test_deleting_a_regenerated_question_reaches_its_earlier_attempt(memory, chat):
    old = talk(chat, [1, 2])
    send(chat, old[:3], "again")
    chat.delete(chat.messages()[2])
    assert branches(memory, chat) == ["a2"]
    assert "q2" not in send(chat, [*old, user("q3")], "a3")


def test_a_history_of_only_deleted_messages_is_not_stored_as_a_summary(chat):
    old = talk(chat, [1, 2, 3])
    chat.delete(chat.messages()[:2])
    talk(chat, [4], old[:2])
    assert "q1" not in texts(chat)


@pytest.mark.parametrize("how", ["typed", "by the application"])
def test_what_is_forgotten_while_in_a_branch_stays_so_on_a_return(open_memory, how):
    memory = open_memory(long_term=True)
    chat = memory.conversation("c", user="jimin")
    elsewhere = memory.conversation("elsewhere", user="jimin")
    elsewhere.add([user("I live in Busan."), assistant("Noted.")])
    chat.add(old := [user("q1"), assistant("a1"), user("I live in Busan."), assistant("Noted.")])
    for n in range(2, 14):
        talk(chat, [n], old[:2])
    memory.flush()
    if how == "typed":
        send(elsewhere, [user("Forget that I live in Busan.")], "Done.")
    else:
        memory.user("jimin").forget(memory.user("jimin").facts()[0].id)
    assert "Busan" not in send(chat, [*old, user("Where do I live?")], "I do not know.")
    memory.flush()
    assert memory.user("jimin").facts() == []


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
    talk(chat, [5], [*history[:2], user("q4"), assistant("another version")])
    assert texts(chat) == "q1 a1 q4 another version q5 a5"


@pytest.mark.parametrize("how", ["undo", "edit", "expire", "fork"])
def test_what_was_removed_otherwise_does_not_come_back(memory, chat, how):
    history = talk(chat, [1, 2, 3])
    match how:
        case "undo":
            chat.undo()
        case "edit":
            chat.edit(chat.messages()[2], "corrected")
        case "expire":
            chat.update(retention=Retention(max_turns=2))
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
@pytest.mark.parametrize("begun_again", [False, True])
def test_after_an_erasure_a_history_that_is_not_the_new_ones_is_refused(memory, chat, how, begun_again):
    old = talk(chat, [1, 2, 3])
    erase(memory, chat, how)
    new = talk(chat, [4, 5] if begun_again else [])
    for history in (old, old[:2], old[4:], NEW, [*old, *new], [*old, *NEW]):
        with pytest.raises(ErasedError, match="new conversation id"):
            talk(chat, [6], history)
    assert texts(chat) == said(new)


@each_erasure
def test_an_erased_id_has_an_ordinary_new_life(memory, chat, how):
    talk(chat, [1, 2, 3])
    erase(memory, chat, how)
    first = talk(chat, [4, 5, 6])
    talk(chat, [7], first[:2])
    talk(chat, [8], first)
    assert texts(chat) == said(first) + " q8 a8"


def test_an_erased_user_can_bring_a_history_under_another_id(memory, chat):
    talk(chat, [1])
    memory.user(chat.user).erase()
    talk(other := memory.conversation("other", user=chat.user), [4], NEW)
    assert texts(other) == "n1 b1 n2 b2 q4 a4"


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


@pytest.mark.parametrize(
    ("fixed", "how"), [(GREETING, "conversation"), (GREETING, "user"), (EXAMPLES, "fork")]
)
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
    talk(chat, [4], [*history[:-1], assistant("another version")])
    assert texts(chat).endswith("edited a2 q3 another version q4 a4")


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from("xyz")), max_size=10))
def test_the_store_follows_a_client_around_its_tree_of_branches(steps):
    with Memory(":memory:") as memory:
        chat = memory.conversation("c", user="jimin")
        paths = [[]]
        for number, (parent, question) in enumerate(steps):
            history = [*paths[parent % len(paths)], user(question)]
            answer = f"a{number}"
            send(chat, history, answer, whole_history=True)
            paths.append([*history, assistant(answer)])
            assert texts(chat) == said(paths[-1])


@pytest.mark.parametrize("whole_history", [False, True])
@pytest.mark.parametrize("left_by", ["an edit", "a rewrite"])
def test_an_erased_branch_does_not_come_back_with_its_client(memory, chat, left_by, whole_history):
    old = talk(chat, [1, 2, 3])
    other = old[:2] if left_by == "an edit" else [*old[:2], user("other"), *old[3:]]
    send(chat, [*other, user("q4")], "a4", whole_history=True)
    [branch] = chat.forks()
    memory.conversation(branch, user=chat.user).erase()
    assert chat.forks() == []
    seen = send(chat, [*old, user("q5")], "a5", whole_history=whole_history)
    assert "q2" not in seen + texts(chat) + str(branches(memory, chat))
    assert texts(chat).startswith("q1 a1") and texts(chat).endswith("q5 a5")


@pytest.mark.parametrize(("by_galpi", "by_client"), [(3, 2), (2, 3), (1, 2), (4, 3)])
def test_a_client_drops_the_turn_beside_a_deleted_one(chat, by_galpi, by_client):
    history = talk(chat, [1, 2, 3, 4, 5])
    for message in chat.messages()[2 * by_galpi - 2 : 2 * by_galpi]:
        chat.delete(message.id)
    del history[2 * by_client - 2 : 2 * by_client]
    send(chat, [*history, user("q6")], "a6", whole_history=True)
    assert texts(chat) == " ".join(f"q{n} a{n}" for n in range(1, 7) if n not in (by_galpi, by_client))


def test_a_rewrite_is_followed_where_another_branch_has_a_deleted_message(chat):
    history = talk(chat, [1, 2, 3])
    for message in chat.messages()[2:4]:
        chat.delete(message.id)
    send(chat, [*history[:2], user("q4")], "a4", whole_history=True)
    send(chat, [*history[:2], user("reworded"), assistant("a4"), user("q5")], "a5", whole_history=True)
    assert texts(chat) == "q1 a1 reworded a4 q5 a5"
