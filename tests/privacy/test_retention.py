import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from galpi import FOREVER, InputError, Retention
from galpi.session import expiry, leases
from tests.dialogue import A, S, T, U, calls, filler, say, sent_text, texts

DAY = timedelta(days=1)


def ago(days):
    return datetime.now(UTC) - days * DAY


def test_a_new_turn_renews_all_of_a_conversation_which_then_expires_together(open_memory, db):
    memory = open_memory(retention=Retention(ttl=timedelta(seconds=1.5)), long_term=True)
    chat, other = memory.conversation("c", user="u"), open_memory().conversation("c", user="u")
    say(chat, "The word is heliotrope")
    time.sleep(0.8)
    say(chat, "Still here")
    time.sleep(0.8)
    assert len(other.messages()) == 4
    time.sleep(0.8)
    assert (other.exists(), chat.messages(), memory.user("u").conversations()) == (False, [], [])
    assert "heliotrope" not in sent_text(memory.conversation("d", user="u").context("The word?"))
    assert b"heliotrope" not in b"".join(path.read_bytes() for path in db.parent.iterdir())


@pytest.mark.parametrize("lists_leases", [True, False])
def test_a_turn_that_began_in_time_keeps_its_conversation(open_memory, monkeypatch, lists_leases):
    if not lists_leases:
        monkeypatch.setattr(leases, "ListsLeases", type("NoStore", (), {}))
    memory, other = open_memory(), open_memory()
    answered, failed, late = (memory.conversation(id, user="u") for id in ("answered", "failed", "late"))
    for chat in (answered, failed, late):
        say(chat, "Old")
    with answered.turn("New") as turn:
        with suppress(ZeroDivisionError), failed.turn("New"):
            open_memory(retention=Retention(ttl=timedelta(seconds=0.5)))
            time.sleep(0.5)
            memory._engine.sessions.settings.reload()
            with late.turn("New") as late_turn:
                assert "Old" not in sent_text(late_turn.context)
                late_turn.reply("ok")
            other.admin.prune()
            assert texts(failed) == ["Old", "ok"]
            raise ZeroDivisionError
        assert not failed.exists()
        turn.reply("ok")
    assert texts(answered) == ["Old", "ok", "New", "ok"]


def test_max_age_takes_whole_turns_wherever_they_stand(open_memory):
    chat = open_memory(retention=Retention(max_age=7 * DAY)).conversation("c", user="u")
    chat.add([S("Rules"), U("old"), calls("a")], at=ago(9))
    chat.add([U("recent"), A("ok")], at=ago(1))
    chat.add([U("old, added late"), calls("a"), T("a"), A("ok")], at=ago(8))
    assert (texts(chat), chat.title) == (["Rules", "recent", "ok"], "recent")
    assert "recent" in sent_text(chat.context("Next", at=ago(-99)))  # asking about the future deletes nothing


def test_max_turns_and_a_conversations_own_rule(open_memory):
    memory = open_memory(retention=Retention(max_turns=2))
    short, kept = (memory.conversation(id, user="u") for id in ("short", "kept"))
    kept.update(retention=Retention())
    for chat in (short, kept):
        chat.add(filler(5))
        say(chat, "Last")
    assert (len(short.messages()), len(kept.messages())) == (4, 12)


def test_none_means_as_stored_and_an_empty_rule_keeps_everything(open_memory):
    open_memory(retention=Retention(max_turns=1))
    assert open_memory().admin.retention() == Retention(max_turns=1)
    open_memory(retention=Retention()).conversation("c", user="u").add(filler(3))
    assert len(open_memory().conversation("c", user="u").messages()) == 6


@pytest.mark.parametrize(
    ("facts", "kept"), [(None, False), (FOREVER, True), (30 * DAY, True), (8 * DAY, False)]
)
def test_facts_have_a_retention_of_their_own(open_memory, facts, kept):
    with open_memory() as memory:
        memory.conversation("c", user="u").add("I live in Busan.", at=ago(9))
        memory.flush()
    memory = open_memory(retention=Retention(max_age=7 * DAY, facts=facts))
    [expired] = memory.admin.prune(dry_run=True)
    assert (expired.messages, expired.facts) == (1, int(not kept))
    assert ("Busan" in str(memory.user("u").facts())) == kept
    assert memory.conversation("c", user="u").messages() == []


@pytest.mark.parametrize("rule", [{"ttl": 30}, {"max_age": -DAY}, {"max_turns": 0}, {"facts": "forever"}])
def test_bad_rules(rule):
    with pytest.raises(InputError):
        Retention(**rule)


def test_max_turns_does_not_look_at_other_conversations(open_memory, monkeypatch):
    memory = open_memory(retention=Retention(max_turns=1))
    for id in "abc":
        say(chat := memory.conversation(id, user="u"), "One")
    looked_at, retention_of = set(), expiry.retention_of
    monkeypatch.setattr(expiry, "retention_of", lambda at, id: looked_at.add(id) or retention_of(at, id))
    say(chat, "Two")
    assert (texts(chat), looked_at) == (["Two", "ok"], {"c"})
