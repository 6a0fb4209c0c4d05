import random
from datetime import UTC, datetime, timedelta

import pytest

from galpi.facts import views
from tests.dialogue import A, U

START = datetime(2025, 3, 2, tzinfo=UTC)
FORMS = (
    "I live in {city}.",
    "I moved to {city}.",
    "I like {thing}.",
    "I like {thing}. I use {tool}.",
    "I don't like {thing} anymore.",
    "I no longer use {tool}.",
    "Remember that I live in {city}.",
    "Always answer briefly.",
)


def statement(pick):
    return pick.choice(FORMS).format(
        city=pick.choice(["Busan", "Daejeon"]),
        thing=pick.choice(["jazz", "chess", "green tea", "hiking", "opera", "pottery", "old maps"]),
        tool=pick.choice(["Vim", "Emacs", "Docker"]),
    )


def quote(memory, conversation, question="Hello", room=1000):
    engine = memory._engine
    with engine.session("u") as session:
        session.refresh()
        quoting = engine.facts.profile(session, conversation, question, engine.crosses(session))
        return quoting(room).text if quoting else ""


@pytest.mark.parametrize("long_term", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_kept_view_and_a_fresh_one_agree_after_any_history(open_memory, long_term, seed):
    pick, warm = random.Random(seed), open_memory(long_term=long_term)
    for step in range(40):
        chat = warm.conversation(pick.choice("aaaab"), user="u")
        if pick.random() < 0.1 and (stored := chat.messages(role="user")):
            chat.delete([pick.choice(stored).id])
        else:
            chat.add(
                [U(statement(pick)), A("Noted.")], at=START + timedelta(step - pick.choice([0, 0, 0, 9]))
            )
        warm.flush()
        question = statement(pick)
        with open_memory(long_term=long_term) as fresh:
            for room in (25, 1000, 25):
                assert quote(warm, "a", question, room) == quote(fresh, "a", question, room)
    assert quote(warm, "a")


def test_a_new_fact_does_not_merge_the_old_ones_again(memory, monkeypatch):
    chat = memory.conversation("a", user="u")
    chat.add([U("I live in Busan. I like jazz."), A("Noted.")])
    memory.flush()
    assert "Busan" in quote(memory, "a")
    monkeypatch.delattr(views, "merged")
    chat.add([U("I moved to Daejeon."), A("Noted.")])
    memory.flush()
    text = quote(memory, "a")
    assert ("Daejeon" in text, "jazz" in text, "Busan" in text) == (True, True, False)


def test_facts_leave_other_conversations_when_theirs_is_isolated(open_memory):
    memory = open_memory(long_term=True)
    memory.conversation("a", user="u").add([U("I live in Busan."), A("Noted.")])
    memory.flush()
    assert "Busan" in quote(memory, "b")
    with memory._engine.session("u") as session:
        session.update(lambda change: setattr(change.conversation("a"), "isolated", True))
    assert quote(memory, "b") == ""


def test_where_memory_crosses_a_new_conversation_merges_nothing_again(open_memory, monkeypatch):
    memory = open_memory(long_term=True)
    memory.conversation("a", user="u").add([U("I live in Busan."), A("Noted.")])
    memory.flush()
    assert "Busan" in quote(memory, "a")
    monkeypatch.delattr(views, "merged")
    memory.conversation("b", user="u").add([U("I like jazz."), A("Noted.")])
    memory.flush()
    assert all(word in quote(memory, "c") for word in ("Busan", "jazz"))
