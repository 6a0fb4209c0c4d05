"""galpi's systems. Each is a function of a location and an exit stack, as contender.py describes."""

from contextlib import closing

from benchmarks.race.peers import graph_turn, session_turn
from benchmarks.run import CHAT
from galpi import Memory, Policy
from galpi.stores.contract import Claim, Commit
from galpi.stores.location import open_store


def turn(chat, question, answer):
    with chat.turn(question) as running:
        assert running.messages
        running.reply(answer)


async def async_turn(chat, question, answer):
    async with chat.turn(question) as running:
        assert running.messages
        await running.areply(answer)


def library(take=turn, **options):
    def system(location, stack):
        memory = stack.enter_context(Memory(location, **options))

        async def start(user, history):
            chat = _seeded(memory, user, history)
            return lambda question, answer: take(chat, question, answer)

        return start

    return system


def session(location, stack):
    from agents import RunContextWrapper

    from galpi.integrations.agents import GalpiSession

    memory = stack.enter_context(Memory(location))

    async def start(user, history):
        return session_turn(GalpiSession(_seeded(memory, user, history)), wrapper=RunContextWrapper(None))

    return start


def saver(location, stack):
    from galpi.integrations.langgraph import GalpiSaver

    return graph_turn(GalpiSaver(stack.enter_context(Memory(location))))


def empty_commit(location, stack):
    """A server's floor: a claim and a commit that carry no data."""
    store, claim = stack.enter_context(closing(open_store(location))), Claim(CHAT, "holder", 10)

    async def start(user, history):
        return lambda *_: store.commit("floor", Commit(store.read("floor", claim=claim).epoch, release=claim))

    return start


def _seeded(memory, user, history):
    chat = memory.conversation(CHAT, user=user)
    if history:
        chat.add(history)
        memory.flush(user)
    return chat


SYSTEMS = {
    "galpi window": library(policy=Policy.window()),
    "galpi window, async": library(async_turn, policy=Policy.window()),
    "galpi default": library(),
    "galpi default, async": library(async_turn),
    "galpi default, encrypted": library(key=bytes(32)),
    "GalpiSession": session,
    "GalpiSaver": saver,
    "empty commit": empty_commit,
}
