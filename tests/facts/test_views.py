"""The cached views of a user's facts."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.facts.profiles import profile, tell

START = datetime(2025, 3, 2, tzinfo=UTC)
FORMS = (
    "I live in {city}.",
    "I moved to {city}.",
    "I love {thing}.",
    "I don't like {thing} anymore.",
    "Remember that I live in {city}.",
    "Remember that I teach {thing}.",
    "Always answer briefly.",
)


def statement(pick):
    thing = pick.choice(["jazz", "chess", "green tea", "hiking", "opera", "pottery"])
    return pick.choice(FORMS).format(city=pick.choice(["Busan", "Daejeon"]), thing=thing)


@pytest.mark.parametrize("long_term", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_kept_view_and_a_fresh_one_agree_after_any_history(open_memory, long_term, seed):
    pick = random.Random(seed)
    warm = open_memory(long_term=long_term)
    seen = set()
    for step in range(30):
        chat = warm.conversation(pick.choice("abb"), user="jimin")
        if pick.random() < 0.1 and (stored := chat.messages(role="user")):
            chat.delete([pick.choice(stored).id])
            warm.flush()
        else:
            at = START + timedelta(step - pick.choice([0, 0, 0, 9]))
            tell(warm, statement(pick), conversation=chat.id, at=at)
        question = statement(pick)
        with open_memory(long_term=long_term) as fresh:
            for budget in (300, 3000):
                text = profile(warm, "a", question, budget=budget)
                assert text == profile(fresh, "a", question, budget=budget)
                seen.add(text)
    assert len(seen) > 1


def test_facts_leave_other_conversations_when_theirs_is_isolated(open_memory):
    memory = open_memory(long_term=True)
    tell(memory, "I live in Busan.", conversation="a")
    assert "Busan" in profile(memory, "b")
    with memory._engine.session("jimin") as session:
        session.update(lambda change: setattr(change.conversation("a"), "isolated", True))
    assert profile(memory, "b") == ""
