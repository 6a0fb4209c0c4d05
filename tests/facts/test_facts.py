"""Facts as an application sees them: consent, keys, and following their sources."""

from datetime import UTC, datetime, timedelta

import pytest

from galpi import InputError, Retention
from tests.dialogue import A, U, filler, say, sent_text
from tests.facts.profiles import facts, profile, sent, tell

MARCH = datetime(2025, 3, 2, 20, tzinfo=UTC)
JUNE = datetime(2025, 6, 1, tzinfo=UTC)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("second", ["c", "other"])
def test_the_time_said_decides_what_is_current(open_memory, newest_first, second):
    memory = open_memory(long_term=True)
    said = [("c", "I live in Busan. I have a cat.", MARCH), (second, "I moved to Daejeon", JUNE)]
    for conversation, text, at in reversed(said) if newest_first else said:
        tell(memory, text, conversation=conversation, at=at)
    assert facts(memory) == ["I have a cat.", "I moved to Daejeon"]
    old, _, new = memory.user("jimin").facts(history=True)
    assert (old.text, old.at, old.ended_at) == ("I live in Busan.", MARCH, JUNE)
    assert (new.replaces, new.ended_at) == ((old.id,), None)
    assert memory.conversation(new.conversation, user="jimin").message(new.message_id).text == said[1][1]


@pytest.mark.parametrize(
    ("long_term", "consent", "plain", "asked"),
    [
        (False, None, False, True),
        (True, None, True, True),
        (False, True, True, True),
        (True, False, False, False),
    ],
)
def test_what_crosses_conversations(open_memory, long_term, consent, plain, asked):
    memory = open_memory(long_term=long_term)
    memory.user("jimin").consent(consent)
    tell(memory, "I live in Busan.", "Remember that I'm allergic to eggs.")
    assert len(facts(memory)) == 2
    assert ("Busan" in profile(memory, "new"), "eggs" in profile(memory, "new")) == (plain, asked)
    assert "eggs" not in sent_text(memory.conversation("c", user="bob").context("Hello"))


def test_a_key_replaces_its_value(memory):
    user = memory.user("jimin")
    user.remember("free", key="plan")
    user.remember("Seoul office", key="plan.site")
    latest = user.remember("pro", key="plan")
    assert (latest.key, latest.by, len(latest.replaces)) == ("plan", "application", 1)
    assert facts(memory) == ["plan.site: Seoul office", "plan: pro"]
    assert "plan: pro" in profile(memory, "any")
    user.forget(latest.id)
    assert facts(memory, history=True) == ["plan.site: Seoul office"]


def test_a_key_is_shown_unless_it_is_a_word_of_the_value(memory):
    user = memory.user("jimin")
    assert user.remember("manager", key="age").text == "age: manager"
    assert user.remember("The plan is pro", key="plan").text == "The plan is pro"


def test_bad_input_is_refused_and_secrets_are_masked(memory):
    user = memory.user("jimin")
    for call in (lambda: user.remember(" "), lambda: user.remember("x" * 3000), lambda: user.forget("nope")):
        with pytest.raises(InputError):
            call()
    assert "4111" not in user.remember("Pays with card 4111 1111 1111 1111").text


def test_facts_about_a_text_come_with_their_changes(memory):
    tell(memory, "I'm vegetarian.", "I love jazz.", "I started eating meat again.")
    assert facts(memory, about="Vegetarian?") == ["I'm vegetarian.", "I started eating meat again."]


def test_speakers_do_not_end_each_others_facts(memory, chat):
    chat.add([U("I live in Busan.") | {"name": "Lena"}, U("I moved to York.") | {"name": "Tom"}])
    assert facts(memory) == ["Lena: I live in Busan.", "Tom: I moved to York."]


def test_facts_follow_deletions_and_edits(open_memory):
    memory = open_memory()
    other = open_memory()
    chat = memory.conversation("c", user="jimin")
    first, second = chat.add([U("I live in Busan."), U("I moved to Daejeon.")])
    assert facts(memory) == facts(other) == ["I moved to Daejeon."]
    chat.delete(second)
    assert [fact.text for fact in other.user("jimin").facts(history=True)] == ["I live in Busan."]
    chat.edit(first, "I live in Ulsan.")
    assert facts(memory, history=True) == ["I live in Ulsan."]
    chat.erase()
    assert facts(other) == []


def test_a_correction_and_an_edit_of_its_source_both_stand(memory, chat):
    [source] = tell(memory, "I live in Busan.")
    user = memory.user("jimin")
    user.correct(user.facts()[0], "Lives in Jeju")
    chat.edit(source, "I have a dog called Biscuit.")
    assert sorted(facts(memory)) == ["I have a dog called Biscuit.", "Lives in Jeju"]
    assert all(word in sent(memory, "c") for word in ("Biscuit", "Jeju"))


@pytest.mark.parametrize(("span", "left"), [(None, []), (timedelta(days=1), ["I live in Busan."])])
def test_facts_expire_with_their_source_unless_retention_keeps_them(open_memory, span, left):
    memory = open_memory(retention=Retention(max_turns=2, facts=span))
    chat = memory.conversation("c", user="jimin")
    chat.add([U("I live in Busan."), A("OK"), *filler(5)])
    assert facts(memory) == left


def test_closing_keeps_the_facts_of_a_short_lived_process(open_memory):
    with open_memory() as memory:
        say(memory.conversation("c", user="jimin"), "My name is Jimin.", "Hi")
    assert [fact.text for fact in open_memory().user("jimin").facts()] == ["My name is Jimin."]


@pytest.mark.parametrize("edits", [False, True])
def test_a_fact_goes_with_the_message_that_remember_that_pointed_at(memory, chat, edits):
    source, _ = tell(memory, "The gate code is blue-7.", "Remember that please")
    assert facts(memory) == ["The gate code is blue-7."]
    if edits:
        chat.edit(source.id, "Nothing much.")
    else:
        chat.delete([source.id])
    assert "blue" not in str(facts(memory, history=True))
