import asyncio
import json
import operator
import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Annotated, TypedDict

import pytest

from galpi import ConflictError, ErasedError, InputError, Retention, StoreError

pytest.importorskip("langgraph")
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from galpi.integrations.langgraph import GalpiSaver


def config(user="jimin", thread="t"):
    return {"configurable": {"thread_id": thread, "user_id": user}}


def echo(state):
    return {"messages": [AIMessage("re: " + state["messages"][-1].text)]}


def graph_of(saver, node=echo, state=MessagesState):
    return StateGraph(state).add_node("bot", node).add_edge(START, "bot").compile(checkpointer=saver)


def say(graph, text, where=None, **options):
    return graph.invoke({"messages": [HumanMessage(text)]}, where or config(), **options)


def texts(graph, where=None):
    return [message.text for message in graph.get_state(where or config()).values.get("messages", [])]


def on_disk(db):
    return b"".join(file.read_bytes() for file in db.parent.iterdir())


def test_history_matches_langgraphs_own_saver_after_a_restart(open_memory):
    def history(graph):
        states = graph.get_state_history(config())
        return [([m.text for m in s.values["messages"]], s.next, s.metadata) for s in states]

    graphs = graph_of(GalpiSaver(open_memory())), graph_of(InMemorySaver())
    for graph in graphs:
        for n in range(20):
            first, second, *_ = say(graph, f"question {n}")["messages"]
        graph.update_state(
            config(), {"messages": [RemoveMessage(first.id), AIMessage("fixed", id=second.id)]}
        )
    assert history(graph_of(GalpiSaver(open_memory()))) == history(graphs[0]) == history(graphs[1])


def test_a_change_in_place_is_saved_and_alters_no_earlier_checkpoint(memory, open_memory):
    def tag(state):
        state["messages"][0].additional_kwargs["seen"] = len(state["messages"])
        return {"messages": [ToolMessage("x", tool_call_id="a", artifact={1, 2})]}

    graph = graph_of(GalpiSaver(memory), tag)
    for text in "abc":
        say(graph, text, durability="sync")
    graph.get_state(config()).values["messages"][0].additional_kwargs["seen"] = "by a reader"
    for reader in graph, graph_of(GalpiSaver(open_memory())):
        ends = [s.values["messages"] for s in reader.get_state_history(config()) if not s.next]
        assert [messages[0].additional_kwargs["seen"] for messages in ends] == [5, 3, 1]
        assert ends[0][1].artifact == {1, 2}


def test_each_message_is_stored_once(open_memory, db):
    for start in 0, 100:
        with open_memory() as memory:
            graph = graph_of(GalpiSaver(memory))
            for n in range(start, start + 100):
                say(graph, f"<{n}>" + os.urandom(100).hex())
    assert on_disk(db).count(b"re: <7>") == 1
    assert len(on_disk(db)) < 1_000_000


def test_threads_belong_to_users(memory):
    graph = graph_of(GalpiSaver(memory))
    say(graph, "mine")
    assert texts(graph, config("bob")) == []
    assert texts(graph_of(GalpiSaver(memory, user="jimin")), config(None)) == ["mine", "re: mine"]
    with pytest.raises(InputError, match="user_id"):
        say(graph, "whose?", config(None))
    with pytest.raises(InputError, match="user="):
        graph.checkpointer.delete_thread("t")
    with pytest.raises(InputError, match="bob"):
        texts(graph_of(GalpiSaver(memory, user="bob")))


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("earlier", [[], ["first"]])
def test_the_overtaken_run_gets_a_conflict(memory, open_memory, durability, earlier):
    other = graph_of(GalpiSaver(open_memory()))
    for text in earlier:
        say(other, text)

    def overtaken(state):
        while durability != "exit" and other.get_state(config()).next != ("bot",):
            time.sleep(0.01)
        with ThreadPoolExecutor() as pool:  # or it would run as a subgraph
            pool.submit(say, other, "fast").result()
        return echo(state)

    with pytest.raises(ConflictError, match="Another run"):
        say(graph_of(GalpiSaver(memory), overtaken), "slow", durability=durability)
    assert texts(other)[-2:] == ["fast", "re: fast"]


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_time_travel_branches(memory, durability):
    graph = graph_of(GalpiSaver(memory))
    say(graph, "a"), say(graph, "b")
    _, before_b, _, after_a, *_ = graph.get_state_history(config())
    assert graph.get_state(after_a.config).config == after_a.config
    assert say(graph, "c", after_a.config, durability=durability)["messages"][-1].text == "re: c"
    assert texts(graph) == ["a", "re: a", "c", "re: c"]
    graph.invoke(None, before_b.config, durability=durability)
    assert texts(graph) == ["a", "re: a", "b", "re: b"]
    edit = HumanMessage("B", id=before_b.values["messages"][-1].id)
    graph.invoke(None, graph.update_state(before_b.config, {"messages": [edit]}), durability=durability)
    say(graph, "d")
    assert texts(graph) == ["a", "re: a", "B", "re: B", "d", "re: d"]


def test_an_interrupted_subgraph_is_inspected_and_resumed_after_a_restart(open_memory):
    def build():
        inner = graph_of(None, lambda state: {"messages": [AIMessage(interrupt("Sure?"))]})
        return graph_of(GalpiSaver(open_memory()), inner)

    assert say(build(), "pay")["__interrupt__"][0].value == "Sure?"
    graph = build()
    assert graph.get_state(config(), subgraphs=True).tasks[0].state.next == ("bot",)
    assert len(list(graph.get_state_history(graph.get_state(config()).tasks[0].state))) == 2
    assert graph.invoke(Command(resume="paid"), config())["messages"][-1].text == "paid"


def test_a_cancelled_run_resumes_without_repeating_finished_tasks(open_memory):
    class State(TypedDict):
        done: Annotated[list, operator.add]

    ran = []

    async def work(n):
        ran.append(n)
        await asyncio.sleep(60 if ran.count(2) == 1 and n == 2 else 0)
        return {"done": [n]}

    def build():
        builder = StateGraph(State).add_node("work", work)
        builder.add_conditional_edges(START, lambda _: [Send("work", n) for n in range(3)])
        return builder.compile(checkpointer=GalpiSaver(open_memory()))

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(build().ainvoke({"done": []}, config()), 1)
        return [state async for state in build().astream(None, config(), stream_mode="values")]

    assert asyncio.run(main())[-1] == {"done": [0, 1, 2]}
    assert sorted(ran) == [0, 1, 2, 2]


def test_pruning_purges_what_only_old_checkpoints_held(memory, open_memory, db):
    graph, reader = graph_of(GalpiSaver(memory, user="jimin")), graph_of(GalpiSaver(open_memory()))
    gone = say(graph, "regretted words")["messages"]
    for n in range(10):
        say(graph, f"kept {n}")
    texts(reader)
    graph.update_state(config(), {"messages": [RemoveMessage(message.id) for message in gone]})
    graph.checkpointer.prune(["t"])
    assert b"regretted" not in on_disk(db)
    say(reader, "regretted words")
    graph.checkpointer.copy_thread("t", "copy")
    assert len(texts(graph_of(GalpiSaver(open_memory())), config(thread="copy"))) == 22
    with pytest.raises(ConflictError, match="exists"):
        graph.checkpointer.copy_thread("t", "copy")


def test_pruning_keeps_what_a_delta_channel_replays(memory):
    def joined(state, writes):
        return [*state, *(item for write in writes for item in write)]

    class State(TypedDict):
        log: Annotated[list, DeltaChannel(joined, snapshot_frequency=5)]

    graph = graph_of(GalpiSaver(memory, user="jimin"), lambda state: {"log": ["bot"]}, State)
    for n in range(4):
        whole = graph.invoke({"log": [n]}, config() | {"metadata": {"run_id": f"r{n}"}})
    graph.checkpointer.prune(["t"])
    assert 1 < len(list(graph.get_state_history(config()))) < 12
    assert graph.get_state(config()).values == whole
    with pytest.raises(ConflictError, match="DeltaChannel"):
        graph.checkpointer.delete_for_runs(["r2"])


def test_state_is_exact_encrypted_exported_and_erased(open_memory, db):
    memory, secret = open_memory(key=os.urandom(32), mask="all"), "비밀 kim@example.com"
    graph, user = graph_of(GalpiSaver(memory)), memory.user("jimin")
    say(graph, secret)
    assert texts(graph)[0] == secret
    assert b"kim@example" not in on_disk(db)
    assert not user.search("비밀")
    assert secret in json.dumps(user.export()["threads"], ensure_ascii=False)
    assert secret in user.export("markdown")
    for erase in user.erase, memory.conversation("t", user="jimin").erase:
        erase()
        assert texts(graph) == []
        assert len(say(graph, secret)["messages"]) == 2


def test_a_run_does_not_bring_back_an_erased_user(memory, db):
    def erasing(state):
        memory.user("jimin").erase()
        return echo(state)

    with pytest.raises(ErasedError):
        say(graph_of(GalpiSaver(memory), erasing), "forget me", durability="sync")
    assert b"forget me" not in on_disk(db)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("when", ["in a subgraph", "before a subgraph", "in the step before", "back in time"])
def test_no_kind_of_run_brings_an_erased_thread_back(memory, db, when, durability):
    def erase(state):
        memory.user("jimin").erase()
        return {}

    def before(state):
        erase(state)
        return graph_of(None).invoke(state)

    saver = GalpiSaver(memory)
    earlier = graph_of(saver)
    say(earlier, "forget me")
    where = earlier.get_state(config()).config if when == "back in time" else config()
    node = {"in a subgraph": graph_of(None, erase), "before a subgraph": before}.get(when, erase)
    builder = StateGraph(MessagesState).add_node("bot", node).add_edge(START, "bot")
    if when == "in the step before":
        builder.add_node("next", graph_of(None)).add_edge("bot", "next")
    with pytest.raises(ErasedError):
        say(builder.compile(saver), "again", where, durability=durability)
    assert b"forget me" not in on_disk(db)


def test_threads_expire(open_memory, db):
    memory = open_memory(retention=Retention(ttl=timedelta(seconds=0.5)))
    graph = graph_of(GalpiSaver(memory))
    say(graph, "fleeting"), say(graph, "fleeting", config("bob"))
    time.sleep(0.6)
    assert texts(graph) == []
    assert [(gone.user, gone.lockers) for gone in memory.admin.prune()] == [("bob", 1)]
    assert b"fleeting" not in on_disk(db)


def test_a_run_that_went_back_in_time_is_checked_from_then_on(memory):
    other = graph_of(GalpiSaver(memory))
    say(other, "a"), say(other, "b")

    def overtaken(state):
        with ThreadPoolExecutor() as pool:
            pool.submit(say, other, "fast").result()
        return echo(state)

    after_a = list(other.get_state_history(config()))[3]
    with pytest.raises(ConflictError):
        say(graph_of(GalpiSaver(memory), overtaken), "slow", after_a.config, durability="sync")


def test_time_travel_into_a_subgraph(memory):
    inner = graph_of(None, lambda state: {"messages": [AIMessage(interrupt("Sure?"))]})
    graph = graph_of(GalpiSaver(memory), inner)
    say(graph, "pay")
    paused = graph.get_state(config(), subgraphs=True).tasks[0].state.config
    graph.invoke(Command(resume="yes"), config())
    graph.invoke(None, paused)
    assert graph.invoke(Command(resume="no"), config())["messages"][-1].text == "no"


def test_a_subgraph_stays_out_when_its_root_was_refused_steps_earlier(memory, db):
    saver = GalpiSaver(memory)
    say(graph_of(saver), "forget me")
    saved = saver.get_tuple(config())
    running = saved.config | {"recursion_limit": 25}
    memory.user("jimin").erase()
    with pytest.raises(ErasedError):
        saver.put(running, saved.checkpoint | {"id": "next"}, {}, {})
    subgraph = running | {"configurable": config()["configurable"] | {"checkpoint_ns": "sub:1"}}
    with pytest.raises(ErasedError):
        saver.put(subgraph, saved.checkpoint, {"parents": {"": "never put"}}, {})
    assert b"forget me" not in on_disk(db)
    assert len(say(graph_of(saver, graph_of(None)), "anew")["messages"]) == 2


def test_a_damaged_thread_raises_and_can_be_deleted(open_memory, db):
    from tests.servers.test_damage import change_a_bit, stored_values

    for thread in ("t", "other"):
        say(graph_of(GalpiSaver(open_memory())), "Hello", config(thread=thread))
    for name, key in stored_values(db, "jimin"):
        if name == "locker/thread/t":
            change_a_bit(db, (name, key), "jimin")
    memory = open_memory()
    graph = graph_of(GalpiSaver(memory))
    with pytest.raises(StoreError, match="damaged"):
        texts(graph)
    assert texts(graph, config(thread="other")) == ["Hello", "re: Hello"]
    memory.conversation("t", user="jimin").erase()
    assert memory.admin.check() == []
