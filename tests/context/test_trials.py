"""A trial at other settings gives what running with those settings would send."""

import random

import pytest

from galpi import Memory, Policy
from galpi.turns.trials import try_question
from tests.context.test_sent_again import prose
from tests.dialogue import say
from tests.scripted_model import Scripted

QUESTION = "How long did the tax form take?"


def talk(memory, turns=40):
    rng = random.Random(4)
    chat = memory.conversation("c", user="u")
    for _ in range(turns):
        say(chat, prose(rng, 2), prose(rng, 4))
        memory.flush()
    return chat


def tried(memory, budget, policy=None):
    engine = memory._engine
    with engine.session("u") as session:
        return try_question(engine, session, "c", QUESTION, system=None, budget=budget, policy=policy)


@pytest.fixture(scope="module")
def served():
    with Memory(":memory:", budget=1_000) as memory:
        talk(memory)
        yield memory


@pytest.mark.parametrize("preset", [Policy.auto, Policy.summary, Policy.hybrid, Policy.tiered, Policy.window])
@pytest.mark.parametrize("budget", [600, 2_000])
def test_a_trial_sends_what_running_would(served, preset, budget):
    with Memory(":memory:", policy=preset(budget=budget)) as running:
        expected = talk(running).context(QUESTION).messages
    result = tried(served, budget, None if preset == Policy.auto else preset())
    assert result.trace.messages == expected
    assert result.differences == []


def test_the_conversations_own_settings_use_its_stored_summary(served):
    result = tried(served, 1_000)
    assert not result.is_rehearsed
    assert result.trace.messages == served.conversation("c", user="u").context(QUESTION).messages


def test_what_cannot_be_rehearsed_is_named(open_memory):
    memory = open_memory(policy=Policy.hybrid(budget=800), model=Scripted())
    talk(memory, 20)
    assert tried(memory, 600, Policy.auto()).differences == ["picked_summary", "no_facts"]
