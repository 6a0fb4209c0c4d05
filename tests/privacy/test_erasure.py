"""What an erasure leaves behind."""

import json
import re

import pytest

from galpi import ErasedError, Memory
from galpi.session.erased_users import name_digest
from galpi.stores.checksums import place_of, verified
from galpi.stores.contract import SHARED, Commit, Scan
from tests.dialogue import A, U
from tests.scripted_model import Scripted


def documents(memory, user):
    """Each document of the user's and the shared partition, with times and audit keys blanked."""
    store = memory._engine.sessions.store
    found = []
    for partition in (user, SHARED):
        for space in store.contents(partition).spaces:
            for key, value, _ in store.read(partition, scans=[Scan(space)]).documents[0]:
                if not space.startswith("audit"):
                    checked = verified(value, place_of(partition, space, key))  # so the checksum adds nothing
                    found.append((space, key, re.sub(rb"\d{4}-\d\d-\d\dT[\d:.]+Z", b"", checked)))
    return found


@pytest.mark.parametrize("whom", ["conversation", "user"])
@pytest.mark.parametrize("imported", [False, True])
def test_what_stays_does_not_depend_on_what_was_said(tmp_path, whom, imported):
    def left_by(result):
        messages = [{"role": "user", "content": result}, {"role": "assistant", "content": "I see."}]
        (tmp_path / "chat.json").write_text(json.dumps(messages))
        with Memory(":memory:") as memory:
            user = memory.user("jimin")
            id = user.import_(tmp_path / "chat.json").ids[0] if imported else "c"
            chat = memory.conversation(id, user="jimin")
            if not imported:
                chat.add(messages)
            memory.flush()
            (user if whom == "user" else chat).erase()
            return id, documents(memory, "jimin")

    assert left_by("positive") == left_by("negative")


def test_check_bytes_of_format_1_are_deleted_and_the_erasure_is_still_known(open_memory):
    memory = open_memory()
    chat = memory.conversation("c", user="jimin")
    chat.add("Hello")
    chat.erase()
    store = memory._engine.sessions.store
    old = b'[["2026-01-01T00:00:00Z",2,[54321],true,false]]'
    key = f"{name_digest('minho')}/{name_digest('c')}"
    for partition, name in (("jimin", name_digest("c")), (SHARED, key)):
        store.commit(partition, Commit(store.read(partition).epoch, documents=[("erased", name, old)]))

    reopened = open_memory()
    reopened.user("jimin").conversations()
    assert b"54321" not in b"".join(value for *_, value in documents(reopened, "jimin"))
    history = [("user", "q1"), ("assistant", "a1"), ("user", "q2")]
    with pytest.raises(ErasedError), reopened.conversation("c", user="minho").turn_for(history):
        pass


@pytest.mark.parametrize("decision", [True, None])
def test_a_refusal_of_consent_outlives_erasure_until_the_user_decides_anew(open_memory, decision):
    memory = open_memory(long_term=True)
    other = open_memory(long_term=True)
    assert other.user("jimin").consented() is None
    memory.user("jimin").consent(False)
    for _ in range(2):
        memory.user("jimin").erase()
        assert memory.users() == []
        memory.conversation("a", user="jimin").add("I live in Busan.")
    memory.flush()

    def knows_the_city():
        return "Busan" in str(other.conversation("b", user="jimin").context("Where do I live?").messages)

    assert other.user("jimin").consented() is False and not knows_the_city()
    memory.user("jimin").consent(decision)
    assert other.user("jimin").consented() is decision and knows_the_city()
    memory.user("jimin").erase()
    assert other.user("jimin").consented() is None


def test_a_model_that_was_reading_for_facts_does_not_bring_an_erased_user_back(open_memory):
    other = open_memory()

    def erase_and_reply(prompt):
        other.user("u").erase()
        return "[]"

    memory = open_memory(model=Scripted(facts=erase_and_reply))
    memory.conversation("c", user="u").add([U("I live in Leeds."), A("OK.")])
    memory.flush()
    assert other.users() == []


def test_reading_for_facts_from_the_cache_does_not_bring_an_erased_user_back(open_memory):
    memory = open_memory()
    memory.conversation("c", user="u").add([U("I live in Leeds."), A("OK.")])
    open_memory().user("u").erase()
    memory._engine.facts.rules.catch_up(memory._engine.session("u"), "c")
    assert memory.users() == []
