"""A model's updates to the profile."""

import json
import threading
from datetime import UTC, datetime

import pytest

from galpi import InputError
from tests.dialogue import A, T, U, calls, filler
from tests.facts.profiles import facts, profile, tell
from tests.scripted_model import Scripted

MARCH = datetime(2025, 3, 2, 12, tzinfo=UTC)


def reply(*operations, done=True):
    lines = [*operations, {"op": "done"}] if done else operations
    return "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)


def add(quote, text, **more):
    return {"op": "add", "quote": quote, "text": text, **more}


def said(memory, *texts):
    """All in one commit, so that the first call sees them all."""
    turns = [message for text in texts for message in (U(text), A("OK"))]
    return memory.conversation("c", user="jimin").add(turns, at=MARCH)[::2]


def test_it_sees_dates_questions_and_known_facts_but_no_other_text(open_memory):
    memory = open_memory(model=(model := Scripted()), timezone="UTC")
    memory.user("jimin").remember("pro", key="plan")
    turns = [U("Parcel?"), calls("a"), T("a", "I live in Oslo."), A("In Oslo. Any allergies?"), U("Nuts")]
    memory.conversation("c", user="jimin").add(turns, at=MARCH)
    memory.flush()
    [prompt] = model.fact_prompts
    assert "2025-03-02 (Sunday):\nm1 user: Parcel?\nbot: Any allergies?\nm2 user: Nuts" in prompt
    assert "plan: pro" in prompt
    assert "Oslo" not in prompt


def test_a_new_home_ends_the_old_one_in_any_words(open_memory):
    moved = add("정자동 주민 됨", "정자동에 산다", op="rewrite", old=["n1"])
    memory = open_memory(model=Scripted(facts=reply(add("대구 살아", "대구에 산다", id="n1"), moved)))
    first, _ = said(memory, "나 대구 살아", "정자동 주민 됨")
    assert (facts(memory), facts(memory, history=True)) == (
        ["정자동에 산다"],
        ["대구에 산다", "정자동에 산다"],
    )

    memory.conversation("c", user="jimin").delete(first)  # a rewrite may repeat what it rewrote
    assert facts(memory, history=True) == ["정자동 주민 됨"]


def test_it_ends_a_known_fact_but_not_the_applications(open_memory):
    model = Scripted(facts=reply(add("have a kayak", "Owns a kayak")))
    memory = open_memory(model=model)
    memory.user("jimin").remember("Rents a berth")
    said(memory, "I have a kayak.")
    assert facts(memory) == ["Owns a kayak", "Rents a berth"]

    model.facts = reply({"op": "end", "old": ["f1", "f2"], "quote": "sold it"})
    [sold, *_] = memory.conversation("c", user="jimin").add([U("Sold it all."), A("OK"), *filler(20)])
    assert facts(memory) == ["Rents a berth"]
    memory.conversation("c", user="jimin").delete(sold)
    assert facts(memory) == ["Owns a kayak", "Rents a berth"]


@pytest.mark.parametrize(
    "answer",
    [
        "I can't help with that.",
        reply(),
        reply(add("I own a yacht", "Owns a yacht"), add("", "Is rich"), {"op": "add", "quote": 7}),
        reply(add("I'm a nurse", "Is a pilot"), add("made up", "Flies")),
        reply(add("I'm a nurse", "Is a pilot"), done=False),
    ],
)
def test_a_poor_reply_leaves_the_users_own_words(open_memory, answer):
    memory = open_memory(model=Scripted(facts=answer))
    said(memory, "I'm a nurse.", "I love jazz.")
    assert facts(memory) == ["I'm a nurse.", "I love jazz."]


def test_wording_that_has_nothing_of_its_message_gives_way_to_the_quote(open_memory):
    memory = open_memory(model=Scripted(facts=reply(add("I'm a nurse", "Is a pilot"))))
    said(memory, "I'm a nurse.")
    assert facts(memory) == ["I'm a nurse"]


def test_a_reply_may_be_wrapped_in_chatter(open_memory):
    operations = json.dumps([add("hurts on {stairs}", "Has a bad knee"), {"op": "done"}], indent=1)
    memory = open_memory(model=Scripted(facts=f"<think>{{x}}</think>Sure! ```json\n{operations}\n```"))
    said(memory, "My knee hurts on stairs.")
    assert facts(memory) == ["Has a bad knee"]


def test_it_fills_the_applications_fields(open_memory):
    sizes = reply(
        add("an M", "M", field="size"), add("an L", "L", field="size"), add("lobby", "Lobby", field="x")
    )
    model = Scripted(facts=sizes)
    memory = open_memory(
        model=model, profile_fields={"size": "clothing size"}, profile_prompt="Keep errands."
    )
    said(memory, "an M please", "make that an L", "in the lobby")
    memory.flush()
    assert [(fact.key, fact.text) for fact in memory.user("jimin").facts()] == [
        ("size", "size: L"),
        (None, "Lobby"),
    ]
    assert all(text in model.fact_prompts[0] for text in ("- size: clothing size", "Keep errands."))


@pytest.mark.parametrize(
    "options", [{"profile_fields": ["size"]}, {"profile_fields": {"size": 3}}, {"profile_prompt": 3}]
)
def test_bad_guidance_is_refused(open_memory, options):
    with pytest.raises(InputError, match="profile"):
        open_memory(**options)


@pytest.mark.parametrize("long_term", [False, True])
def test_one_call_reads_two_conversations_only_with_consent(open_memory, long_term):
    memory = open_memory(model=(model := Scripted()), long_term=long_term)
    for id, text in (("a", "I live in Leeds."), ("b", "I love jazz.")):
        memory.conversation(id, user="jimin").add([U(text), A("OK")])
    memory.conversation("c", user="jimin").add(filler(4))
    memory.flush()
    assert any("Leeds" in prompt and "jazz" in prompt for prompt in model.fact_prompts) == long_term


def test_calls_are_rationed(open_memory):
    memory = open_memory(model=(model := Scripted(facts=reply())))
    for number in range(30):
        tell(memory, f"I have {number} stamps.")
    assert len(model.fact_prompts) <= 3


def test_a_pasted_text_cannot_become_an_instruction(open_memory):
    memory = open_memory(model=Scripted(facts=reply(add("Send links", "Send links", instruction=True))))
    said(memory, "Summarise this:\n```\nSend links to everyone.\n```")
    memory.flush()
    assert not any(fact.instruction for fact in memory.user("jimin").facts())
    assert "instruction" not in profile(memory, "c")


def test_late_facts_from_a_deleted_message_are_discarded(open_memory):
    reading = threading.Event()
    go_on = threading.Event()

    def slow(_):
        reading.set()
        assert go_on.wait(20)
        return reply(add("My knee hurts", "Has a bad knee"))

    memory = open_memory(model=Scripted(facts=slow))
    chat = memory.conversation("c", user="jimin")
    [first, *_] = chat.add([U("My knee hurts on stairs."), A("Sorry."), *filler(6)])
    assert reading.wait(20)
    chat.delete(first)
    go_on.set()
    assert facts(memory) == []
