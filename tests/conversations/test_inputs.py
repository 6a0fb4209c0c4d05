import sqlite3
import sys
from contextlib import closing
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from galpi import InputError, Memory, Policy, fit
from tests.dialogue import U, say, sent_text, texts


@pytest.mark.parametrize("count", [lambda text: len(text) / 4, lambda text: np.int64(2)])
def test_a_tokenizer_function_may_return_any_number(open_memory, count):
    chat = open_memory(policy=Policy.auto(tokenizer=count)).conversation("c", user="u")
    say(chat, "Hello", "Hello")
    assert [m.tokens for m in open_memory().conversation("c", user="u").messages()] == [6, 6]


def test_subclasses_of_text_and_numbers_are_stored_plainly(memory):
    chat = memory.conversation(np.str_("c"), user="u")
    with chat.turn(np.str_("Hi"), documents=np.array(["First", "Second"]), request_id=np.str_("r")) as turn:
        assert "Second" in sent_text(turn.context)
        turn.reply(np.str_("Hello"), metadata={"score": np.float64(0.5)})
    chat.update(title=np.str_("Named"))
    assert (texts(chat), chat.title, chat.messages()[1].metadata) == (
        ["Hi", "Hello"],
        "Named",
        {"score": 0.5},
    )


def test_an_endless_limit_is_no_limit(memory, chat):
    say(chat, "Hi")
    assert len(chat.messages(limit=sys.maxsize + 1)) == 2
    assert memory.users(limit=sys.maxsize + 1) == ["jimin"]


@pytest.mark.parametrize(
    ("misuse", "named"),
    [
        (lambda chat: chat.context("Hi", documents=5), "documents"),
        (lambda chat: chat.context("Hi", tools=5), "tools"),
        (lambda chat: chat.context("Hi", policy="auto"), "policy"),
        (lambda chat: chat.context("Hi", policy=Policy(tokenizer=5)), "tokenizer"),
        (lambda chat: chat.context("Hi", policy=Policy(tokenizer=str.split)), "tokenizer"),
        (lambda chat: chat.add("Hi", at=datetime.min.replace(tzinfo=timezone(timedelta(hours=9)))), "years"),
        (lambda _: fit([U("Hi")], 50, include_ids=5), "filter"),
        (lambda _: Memory(":memory:", model=str, model_options=5), "model_options"),
        (lambda _: Memory(":memory:", mask=False), "None for no masking"),
        (lambda _: Memory(":memory:", policy=Policy.window), r"such as Policy.window\("),
        (lambda _: Memory(":memory:", model=str).conversation(1, user=2).ask("Hi", seed=0), "model_options"),
        (lambda _: Memory(":memory:").user("u").import_(__file__, only=5), "only"),
    ],
)
def test_an_unusable_argument_is_named(chat, misuse, named):
    with pytest.raises(InputError, match=named):
        misuse(chat)


def test_a_connection_is_no_location():
    with closing(sqlite3.connect(":memory:")) as connection, pytest.raises(InputError, match="location"):
        Memory(connection)


def test_an_answer_that_was_not_awaited_is_named(chat):
    async def model():
        return "Hello"

    with closing(model()) as answer, pytest.raises(InputError, match="Await"), chat.turn("Hi") as turn:
        turn.reply(answer)


def test_a_stream_is_not_stored_as_a_message_for_each_piece(chat):
    with pytest.raises(InputError, match=r"turn\.write"), chat.turn("Hi") as turn:
        turn.reply(iter(["Hel", "lo"]))
    assert texts(chat) == []


def test_a_policy_with_only_a_budget_keeps_every_part(open_memory):
    chat = open_memory(policy=Policy(budget=300)).conversation("c", user="u")
    chat.add([U("The locker code is on the blue card."), *(U(f"Small talk, part {n}.") for n in range(99))])
    assert "recalled" in {entry.part for entry in chat.context("Where is the locker code?").trace.entries}


def test_a_digest_model_on_its_own_gets_the_options(open_memory):
    def rewrite(messages, suffix):
        return "oven " + suffix

    memory = open_memory(digest_model=rewrite, model_options={"suffix": "price"})
    say(chat := memory.conversation("c", user="u"), "Which oven is best?")
    assert chat.query("And its price?") == "oven price"


def test_metadata_without_a_question_is_refused_rather_than_dropped(chat):
    [question, _] = chat.add([("user", "Hello"), ("assistant", "Hi")])
    with pytest.raises(InputError, match="metadata goes with a question"):
        chat.turn(replace=question.id, metadata={"source": "retry button"})
