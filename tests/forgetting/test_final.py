"""`user.forget`."""

import json

import pytest

from tests.dialogue import A, U, filler, say, sent_text
from tests.forgetting.histories import all_that_is_shown, fact_with, facts


@pytest.fixture
def memory(open_memory):
    return open_memory(long_term=True)


@pytest.mark.parametrize("made", ["said", "asked", "typed in", "corrected"])
def test_a_forgotten_fact_is_in_no_context_however_it_was_made(memory, made):
    user = memory.user("jimin")
    chat, other = (memory.conversation(id, user="jimin") for id in "ab")
    if made == "typed in":
        user.remember("Takes sertraline every morning")
    elif made == "corrected":
        say(chat, "Remember that I take citalopram every morning.", "OK")
        user.correct(fact_with(memory, "citalopram"), "Takes sertraline every morning")
    else:
        say(chat, f"{'Remember that ' if made == 'asked' else ''}I take sertraline every morning.", "OK")
    for holder in (chat, other):
        say(holder, "May I have wine?", "Since you take sertraline, avoid alcohol.")
        say(holder, "When is a good time to walk?", "Take a walk every morning.")
    user.forget(fact_with(memory, "sertraline"))
    shown = all_that_is_shown(memory, "Can I drink alcohol with my medication?")
    assert "sertraline" not in shown
    assert "citalopram" not in shown
    assert "Take a walk every morning." in sent_text(other.context("Thanks"))


def test_its_words_are_not_stored(memory):
    user = memory.user("jimin")
    say(memory.conversation("a", user="jimin"), "Hello.", "Hi.")
    user.forget(user.remember("Owns a tortoise"))
    assert "tortoise" not in json.dumps(user.export())


def test_a_hidden_fact_that_is_then_forgotten_does_not_come_back(memory):
    chat = memory.conversation("a", user="jimin")
    say(chat, "I live in Leeds.", "OK")
    with chat.turn("Forget where I live.") as turn:
        turn.reply("OK")
    memory.user("jimin").forget(turn.hidden[0])
    chat.undo()
    memory.flush()
    assert "Leeds" not in all_that_is_shown(memory, "Where do I live?")


def test_history_and_repeats_go_too(memory):
    for id, text in zip(
        "abc", ["I live in Leeds.", "I moved to York.", "I love living in York."], strict=True
    ):
        say(memory.conversation(id, user="jimin"), text, "OK")
    memory.user("jimin").forget(fact_with(memory, "moved"))
    assert facts(memory, history=True) == []


def test_an_article_on_the_same_town_stays(memory):
    user, other = memory.user("jimin"), memory.conversation("b", user="jimin")
    memory.conversation("a", user="jimin").add([U("I live in Tampa."), A("OK")])
    article = "Tampa grew around its port and its cigar factories, which drew workers from Cuba and Spain."
    other.add(
        [U("Where do I live?"), A("You live in Tampa."), U("Name a port city."), A(article), *filler(300)]
    )
    user.forget(fact_with(memory, "Tampa"))
    assert [found.text for found in user.search("Tampa")] == [article]


def test_the_message_that_remember_that_pointed_at_goes(memory):
    memory.conversation("c", user="jimin").add(
        [U("The gate code is blue-7."), A("OK"), U("Remember that."), A("OK")]
    )
    memory.user("jimin").forget(fact_with(memory, "gate"))
    assert memory.user("jimin").search("gate code") == []
