import json

import pytest

from galpi import InputError, Memory, NotFoundError
from tests.dialogue import U, say


@pytest.fixture
def user(memory):
    return memory.user("jimin")


def tell(memory, conversation, text):
    say(memory.conversation(conversation, user="jimin"), text, "OK")
    memory.flush()


def reach(memory, word):
    return [
        id for id in "abc" if word in str(memory.conversation(id, user="jimin").context("Hello").messages)
    ]


@pytest.mark.parametrize(
    ("said", "seen"),
    [
        ({"a": "I live in Busan."}, ["a"]),
        ({"a": "I live in Busan.", "b": "I live in Busan."}, ["a", "b"]),
        ({"a": "Remember that I live in Busan."}, ["a", "b", "c"]),
        ({"a": "Remember that I live in Busan.", "b": "I live in Busan."}, ["a", "b", "c"]),
    ],
)
def test_a_corrected_fact_reaches_what_the_old_one_did(memory, user, said, seen):
    for conversation, text in said.items():
        tell(memory, conversation, text)
    assert reach(memory, "Busan") == seen
    [old] = user.facts()
    new = user.correct(old, "Lives in Jeju")
    assert user.facts() == [new]
    assert (new.text, new.message_id, new.by) == ("Lives in Jeju", old.message_id, "application")
    assert (reach(memory, "Jeju"), reach(memory, "Busan")) == (seen, [])


def test_a_corrected_fact_is_replaced_and_deleted_as_the_old_one_was(memory, user):
    tell(memory, "a", "I'm a nurse. I live in Busan.")
    user.correct(user.facts()[1], "Lives in Jeju")
    user.forget(user.facts()[0])
    assert [fact.text for fact in user.facts()] == ["Lives in Jeju"]
    tell(memory, "a", "I moved to Daejeon.")
    assert [fact.text for fact in user.facts()] == ["I moved to Daejeon."]
    memory.conversation("a", user="jimin").erase()
    assert "Jeju" not in str(user.export())


def test_an_export_keeps_its_reach(memory, user, tmp_path):
    tell(memory, "a", "I live in Busan.")
    user.correct(user.facts()[0], "Lives in Jeju")
    (path := tmp_path / "export.json").write_text(json.dumps(user.export()))
    with Memory(":memory:") as other:
        other.user("jimin").import_(path)
        other.flush()
        assert (reach(other, "Jeju"), reach(other, "Busan")) == (["a"], [])


def test_it_keeps_its_key_and_its_speaker_and_is_masked(memory, user):
    assert user.correct(user.remember("free", key="plan"), "pro").text == "plan: pro"
    assert "4111" not in user.correct(user.facts()[0], "card 4111 1111 1111 1111").text
    memory.conversation("a", user="jimin").add(U("I live in Busan.") | {"name": "Lena"})
    memory.flush()
    assert user.correct(user.facts()[1], "Lena: Lives in Jeju").text == "Lena: Lives in Jeju"
    assert [fact.key for fact in user.facts()] == ["plan", None]


def test_a_refused_correction_changes_nothing(user):
    ended, fact = user.remember("free", key="plan"), user.remember("pro", key="plan")
    for id, text, error in (fact, " ", InputError), (ended, "x", NotFoundError), ("no", "x", NotFoundError):
        with pytest.raises(error):
            user.correct(id, text)
    assert user.facts() == [fact]
