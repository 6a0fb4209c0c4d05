"""The cached views of a user's facts."""

import random
import time
import weakref
from datetime import UTC, datetime, timedelta

import pytest

from galpi import FOREVER, Retention
from galpi.facts import stored_views
from galpi.facts.links import Links
from galpi.session.records import CACHES
from galpi.stores.contract import Scan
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


@pytest.mark.parametrize("isolated", [False, True])
def test_facts_outlive_their_conversation_unless_it_was_isolated(open_memory, isolated):
    memory = open_memory(long_term=True)
    tell(memory, "I live in Busan.", conversation="a")
    with memory._engine.session("jimin") as session:
        session.update(lambda change: setattr(change.conversation("a"), "isolated", isolated))
    retention = Retention(ttl=timedelta(milliseconds=1), facts=FOREVER)
    memory.conversation("a", user="jimin").update(retention=retention)
    time.sleep(0.01)
    assert ("Busan" in profile(memory, "b")) != isolated


def test_a_deleted_fact_leaves_the_cached_views_at_once(memory):
    [said] = tell(memory, "I live in Zanzibar.", conversation="a")
    with memory._engine.session("jimin") as session:
        view = memory._engine.facts._view(session, "a", session.tokenizer)
    [line] = map(weakref.ref, view.lines.values())
    del view
    memory.conversation("a", user="jimin").delete([said.id])
    assert line() is None


def test_a_stored_view_spares_linking_and_changes_no_context(open_memory, monkeypatch):
    monkeypatch.setattr(stored_views, "LEAST_STORED", 5)
    linked = []
    add = Links.add
    monkeypatch.setattr(Links, "add", lambda links, line: linked.append(line) or add(links, line))
    pick = random.Random(0)
    warm = open_memory(long_term=True)
    for step in range(25):
        at = START + timedelta(step - pick.choice([0, 0, 0, 9]))
        tell(warm, statement(pick), conversation=pick.choice("ab"), at=at)
        question = statement(pick)
        expected = profile(warm, "c", question, budget=600)
        linked.clear()
        with open_memory(long_term=True) as fresh:
            assert profile(fresh, "c", question, budget=600) == expected
        assert len(linked) < 5
    assert len(warm.user("jimin").facts(history=True)) > 15


@pytest.mark.parametrize("how", ["delete", "forget", "correct"])
def test_a_stored_view_keeps_no_word_of_a_fact_that_went(memory, monkeypatch, how):
    monkeypatch.setattr(stored_views, "LEAST_STORED", 2)
    for text in ("I live in Zanzibar.", "I have a dog called Bori.", "I love jazz."):
        tell(memory, text, conversation="a")
    user = memory.user("jimin")

    def stored():
        with memory._engine.session("jimin") as session:
            return b"".join(value for _, value, _ in session.read(scans=[Scan(CACHES)]).documents[0])

    assert b"zanzi" in stored()
    fact = user.facts()[0]
    if how == "delete":
        memory.conversation("a", user="jimin").delete([fact.message_id])
    elif how == "forget":
        user.forget(fact.id)
    else:
        user.correct(fact.id, "I live in Busan.")
    assert b"zanzi" not in stored()
    memory.flush()
    assert b"bori" in stored()
    assert b"zanzi" not in stored()


def test_a_kept_list_of_facts_follows_consent(open_memory):
    memory = open_memory(long_term=False)
    user = memory.user("jimin")
    tell(memory, "I live in Busan.", conversation="a")
    assert len(user.facts()) == 1
    tell(memory, "I moved to Daejeon.", conversation="b")
    assert len(user.facts()) == 2
    user.consent(True)
    assert [fact.text for fact in user.facts()] == ["I moved to Daejeon."]
