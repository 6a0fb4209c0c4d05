"""galpi's systems. contender.py describes their form."""

from contextlib import closing
from time import perf_counter

from benchmarks.race.peers import graph_turn, session_turn
from benchmarks.run import CHAT
from galpi import Memory, Policy
from galpi.stores.contract import Claim, Commit
from galpi.stores.location import open_store


def turn(chat, question, answer, steps=()):
    with chat.turn(question) as running:
        ready = _until_the_answer(running, steps)
        running.reply(answer)
    return ready


async def async_turn(chat, question, answer, steps=()):
    async with chat.turn(question) as running:
        ready = _until_the_answer(running, steps)
        await running.areply(answer)
    return ready


def _until_the_answer(running, steps):
    """Asks for the context of each model call, and returns when the first was ready."""
    assert running.messages
    ready = perf_counter()
    if steps:
        running.add(steps)
        assert running.messages
    return ready


def library(take=turn, preset=Policy.auto, **options):
    def system(location, stack, budget):
        memory = stack.enter_context(Memory(location, policy=preset(budget=budget), **options))

        async def start(user, history):
            chat = _seeded(memory, user, history)
            return lambda *exchange: take(chat, *exchange)

        return start

    return system


def session(location, stack, budget):
    from agents import RunContextWrapper

    from galpi.integrations.agents import GalpiSession

    memory = stack.enter_context(Memory(location, budget=budget))

    async def start(user, history):
        return session_turn(GalpiSession(_seeded(memory, user, history)), wrapper=RunContextWrapper(None))

    return start


def saver(location, stack, budget):
    from galpi.integrations.langgraph import GalpiSaver

    return graph_turn(GalpiSaver(stack.enter_context(Memory(location))), budget)


def empty_commit(location, stack, budget):
    """A server's floor: a claim and a commit that carry no data."""
    store, claim = stack.enter_context(closing(open_store(location))), Claim(CHAT, "holder", 10)

    def claim_and_commit(*_):
        epoch = store.read("floor", claim=claim).epoch
        ready = perf_counter()
        store.commit("floor", Commit(epoch, release=claim))
        return ready

    async def start(user, history):
        return claim_and_commit

    return start


def _seeded(memory, user, history):
    chat = memory.conversation(CHAT, user=user)
    if history:
        chat.add(history)
        memory.flush(user)
    return chat


SYSTEMS = {
    "galpi window": library(preset=Policy.window),
    "galpi window, async": library(async_turn, preset=Policy.window),
    "galpi default": library(),
    "galpi default, async": library(async_turn),
    "galpi default, encrypted": library(key=bytes(32)),
    "GalpiSession": session,
    "GalpiSaver": saver,
    "empty commit": empty_commit,
}
