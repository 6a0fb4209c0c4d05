import asyncio

import pytest

from galpi import StoreError
from galpi.stores.sqlite import SqliteStore
from tests.provider_rules import check_chat

pytest.importorskip("langchain")
ChatOpenAI = pytest.importorskip("langchain_openai").ChatOpenAI
from langchain_core.messages import HumanMessage, ToolMessage, messages_from_dict, messages_to_dict
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.history import RunnableWithMessageHistory

from galpi.integrations.langchain import GalpiChatMessageHistory

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
CALLS = {"calls": [("weather", {"city": "Busan"}), ("weather", {"city": "Seoul"})]}


@pytest.fixture
def chain(open_memory, provider):
    """Each has a Memory of its own, as after a restart."""

    def chain(user="jimin", model=None):
        prompt = ChatPromptTemplate(
            [("system", "Be brief."), ("placeholder", "{history}"), ("placeholder", "{new}")]
        )
        model = model or ChatOpenAI(model="m", base_url=provider.url, api_key="none", max_retries=0)
        memory = open_memory()
        return RunnableWithMessageHistory(
            prompt | model,
            lambda id: GalpiChatMessageHistory(memory.conversation(id, user=user), budget=400),
            input_messages_key="new",
            history_messages_key="history",
        ).with_config(configurable={"session_id": "c"})

    return chain


def said(text):
    return {"new": [HumanMessage(text)]}


async def drained(stream):
    return [chunk async for chunk in stream]


def sent(provider, field="content"):
    return [message[field] for message in provider.requests[-1]["messages"]]


def test_a_chain_gets_the_history_that_fits(chain, provider, chat):
    chat.add([(role, f"Filler number {n}.") for n in range(100) for role in ("user", "ai")])
    chat.add(
        [("user", "Weather?"), {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "w"}}]}]
    )
    chat.add([("user", "Stop"), ("ai", "Stopped.")])
    assert "".join(chunk.text for chunk in chain().stream(said("One"))) == "Noted."
    asyncio.run(chain().ainvoke(said("Two")))
    assert sent(provider)[-3:] == ["One", "Noted.", "Two"]
    assert check_chat(provider.requests[-1]) <= 400
    assert len(chat.messages()) == 208
    chain("bob").invoke(said("Hi"))
    assert sent(provider) == ["Be brief.", "Hi"]
    GalpiChatMessageHistory(chat).clear()
    assert not chat.exists()


@pytest.mark.parametrize(
    "run",
    [
        lambda chain, given: chain.invoke(given),
        lambda chain, given: list(chain.stream(given)),
        lambda chain, given: asyncio.run(chain.ainvoke(given)),
        lambda chain, given: asyncio.run(drained(chain.astream(given))),
    ],
)
def test_parallel_calls_get_their_results_in_the_next_run(chain, provider, chat, run):
    provider.answers += [CALLS, "Rain."]
    calls = chain().invoke(said("Weather?")).tool_calls
    run(chain(), {"new": [ToolMessage("rain", tool_call_id=call["id"]) for call in calls]})
    assert sent(provider)[-2:] == ["rain", "rain"]
    assert [m.role for m in chat.messages()] == ["user", "assistant", "tool", "tool", "assistant"]


def test_calls_that_get_no_results_leave_the_conversation_usable(chain, provider):
    provider.answers += [CALLS]
    chain().invoke(said("Weather?"))
    assert chain().invoke(said("Never mind")).text == "Noted."


def test_a_cancelled_run_stores_nothing(chain, provider, chat):
    async def main():
        started = asyncio.Event()

        async def stalling(prompt):
            started.set()
            await asyncio.sleep(60)

        run = asyncio.create_task(chain(model=stalling).ainvoke(said("Hi")))
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(main())
    chain().invoke(said("Again"))
    assert [m.text for m in chat.messages()] == ["Again", "Noted."]


def test_simultaneous_runs_are_each_stored_whole(chain, provider, chat):
    provider.default = lambda request: "re: " + request["messages"][-1]["content"]
    asyncio.run(chain().abatch([said(text) for text in "abcd"]))
    texts = [m.text for m in chat.messages()]
    assert sorted(zip(texts[::2], texts[1::2], strict=True)) == [(n, f"re: {n}") for n in "abcd"]


def test_roles_alternate_when_the_profile_is_all_the_history(chain, provider, memory):
    memory.user("jimin").remember("Allergic to peanuts.")
    chain().invoke(said("Lunch?"))
    assert sent(provider, "role") == ["system", "user", "assistant", "user"]
    assert "peanuts" in sent(provider)[1]


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("meanwhile", ["add", "undo"])
def test_a_bare_model_stores_its_turn_though_the_history_changed_meanwhile(chat, meanwhile, asynchronous):
    """With no history_messages_key, LangChain finds the new messages by the history's length afterwards."""
    chat.add([("user", "One"), ("ai", "1"), ("user", "Two"), ("ai", "2")])

    def model(messages):
        chat.add([("user", "Other"), ("ai", "o")]) if meanwhile == "add" else chat.undo()
        return "3"

    history = GalpiChatMessageHistory(chat)
    chain = RunnableWithMessageHistory(RunnableLambda(model), lambda: history)
    asyncio.run(chain.ainvoke("Three")) if asynchronous else chain.invoke("Three")
    between = ["Two", "2", "Other", "o"] if meanwhile == "add" else []
    assert [m.text for m in chat.messages()] == ["One", "1", *between, "Three", "3"]


@pytest.mark.parametrize(
    "run",
    [
        lambda chain, given: chain.invoke(given),
        lambda chain, given: list(chain.stream(given)),
        lambda chain, given: asyncio.run(chain.ainvoke(given)),
        lambda chain, given: asyncio.run(drained(chain.astream(given))),
    ],
)
def test_a_bare_model_gets_open_calls_before_their_results(chat, run):
    chat.add(
        [("user", "Weather?"), {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "w"}}]}]
    )
    seen = []

    def model(messages):
        seen.extend(message.text for message in messages)
        return "Rain."

    chain = RunnableWithMessageHistory(RunnableLambda(model), lambda: GalpiChatMessageHistory(chat))
    run(chain, [ToolMessage("rain", tool_call_id="a")])
    assert seen == ["Weather?", "", "rain"]
    assert [m.text for m in chat.messages()] == ["Weather?", "", "rain", "Rain."]


def test_a_history_that_is_cleared_and_added_again_is_stored_as_it_was_said(chat, memory):
    memory.user("jimin").remember("Allergic to peanuts.")
    chat.add([("user", "Lunch?"), ("ai", "Noodles."), ("user", "Where?"), ("ai", "Here.")])
    history = GalpiChatMessageHistory(chat)
    for _ in range(2):
        messages = history.messages
        assert "peanuts" in messages[0].text
        history.clear()
        history.add_messages(messages_from_dict(messages_to_dict(messages)))
        assert [m.text for m in chat.messages()] == ["Lunch?", "Noodles.", "Where?", "Here."]

    messages = history.messages
    messages[0].content = messages[0].content.replace("Lunch", "Dinner")
    history.clear()
    history.add_messages(messages[:2])
    assert [m.text for m in chat.messages()] == ["Dinner?", "Noodles."]


def test_messages_that_only_carry_the_memory_are_not_stored(chat, memory):
    memory.user("jimin").remember("Allergic to peanuts.")
    history = GalpiChatMessageHistory(chat)
    messages = history.messages
    assert any("peanuts" in message.text for message in messages)
    history.clear()
    history.add_messages([*messages, HumanMessage("Lunch?")])
    assert [m.text for m in chat.messages()] == ["Lunch?"]


def test_a_shortened_result_and_an_image_are_stored_again_whole(chat, memory):
    memory.user("jimin").remember("Allergic to peanuts.")
    image = {"type": "image_url", "image_url": {"url": "https://example.com/menu.png"}}
    chat.add(
        [
            {"role": "user", "content": [{"type": "text", "text": "This menu?"}, image]},
            {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "read"}}]},
            {"role": "tool", "tool_call_id": "a", "content": "noodles and rice " * 3000},
            ("ai", "Noodles."),
        ]
    )
    before = chat.messages()
    history = GalpiChatMessageHistory(chat, budget=4000)
    messages = history.messages
    assert len(messages[2].text) < len(before[2].text)
    history.clear()
    history.add_messages(messages)
    assert [m.text for m in chat.messages()] == [m.text for m in before]
    assert chat.messages()[0].content == before[0].content


@pytest.mark.parametrize(
    "run",
    [
        lambda chain, input: chain.invoke(input),
        lambda chain, input: list(chain.stream(input)),
        lambda chain, input: asyncio.run(chain.ainvoke(input)),
        lambda chain, input: asyncio.run(drained(chain.astream(input))),
    ],
)
def test_a_turn_that_could_not_be_stored_raises(chain, run, monkeypatch):
    def refuse(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(SqliteStore, "commit", refuse)
    with pytest.raises(StoreError, match="disk is full"):
        run(chain(), said("Hello"))
