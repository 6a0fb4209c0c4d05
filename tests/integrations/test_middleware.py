import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from galpi import ErasedError, InputError
from tests.provider_rules import check_chat

pytest.importorskip("langchain")
ChatOpenAI = pytest.importorskip("langchain_openai").ChatOpenAI
ChatAnthropic = pytest.importorskip("langchain_anthropic").ChatAnthropic
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from galpi.integrations.langchain import GalpiMiddleware
from galpi.integrations.langgraph import GalpiSaver

CONFIG = {"configurable": {"thread_id": "c", "user_id": "jimin"}}
CALLS = {"calls": [("weather", {"city": "Busan"}), ("weather", {"city": "Seoul"})], "thinking": "Look."}
LOOP = ["user", "assistant", "tool", "tool", "assistant"]
CARD = "4111 1111 1111 1111"


def weather(city: str) -> str:
    """The weather in a city."""
    return f"rain in {city}"


def model_of(provider, api="chat"):
    if api == "anthropic":
        return ChatAnthropic(model="m", base_url=provider.root, api_key="none", max_retries=0, max_tokens=99)
    options = {"base_url": provider.url, "api_key": "none", "max_retries": 0}
    return ChatOpenAI(model="m", use_responses_api=api == "responses", **options)


@pytest.fixture
def build(open_memory, provider):
    """Each agent has a Memory of its own, as after a restart."""

    def build(*outer, tools=(weather,), api="chat", budget=None, **options):
        middleware = [*outer, GalpiMiddleware(open_memory(), budget=budget)]
        return create_agent(model_of(provider, api), tools, middleware=middleware, **options)

    return build


@pytest.fixture(params=["none", "langgraph", "galpi"])
def saver(request, open_memory):
    return {"none": None, "langgraph": InMemorySaver(), "galpi": GalpiSaver(open_memory())}[request.param]


def ask(agent, said, config=CONFIG):
    return agent.invoke({"messages": said}, config)["messages"][-1].text


def roles(chat):
    return [message.role for message in chat.messages()]


def sent(provider):
    return [message["content"] for message in provider.requests[-1]["messages"]]


def test_turns_are_remembered_once_and_by_user(build, provider, chat, saver):
    provider.answers += [CALLS, "Rain.", "Yes.", "Yes."]
    for question in "Weather?", "Really?", "Really?":
        ask(build(checkpointer=saver, system_prompt="Be brief."), question)
    assert roles(chat) == [*LOOP, *["user", "assistant"] * 2]
    assert sent(provider)[:2] == ["Be brief.", "Weather?"]
    ask(build(checkpointer=saver), "Hi", {"configurable": {"thread_id": "c", "user_id": "bob"}})
    assert sent(provider) == ["Hi"]


def test_a_missing_user_is_an_error(build, provider):
    with pytest.raises(InputError, match="user_id"):
        ask(build(), "Hi", {"configurable": {"thread_id": "c"}})
    assert not provider.requests


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
def test_a_streamed_tool_loop_suits_each_provider(build, provider, chat, api):
    async def main():
        stream = build(api=api).astream({"messages": "Weather?"}, CONFIG, stream_mode="messages")
        return [chunk.text async for chunk, _ in stream if chunk.type != "tool" and chunk.text]

    provider.answers += [CALLS, "Rain in both."]
    assert asyncio.run(main()) == ["Rain ", "in ", "both."]
    assert {"chat": "rain", "anthropic": "'sig'", "responses": "sealed"}[api] in str(provider.requests[-1])
    assert roles(chat) == LOOP
    for other in "chat", "anthropic", "responses":
        assert ask(build(api=other), "Thanks") == "Noted."


def test_the_running_loop_is_unmasked_and_the_store_is_not(build, provider, chat):
    provider.answers += [{"calls": [("weather", {"city": CARD})]}] * 2
    ask(build(), f"My card is {CARD}")
    assert [CARD in str(message) for message in provider.requests[-1]["messages"]] == [True] * 5
    assert CARD not in str(chat.messages())


def test_the_budget_holds_and_old_words_are_recalled(build, provider, chat):
    chat.add([("user", "My locker code is heron 52."), ("assistant", "Noted.")])
    chat.add(
        [(role, f"Filler about the weather, number {n}.") for n in range(150) for role in ("user", "ai")]
    )
    provider.answers += [{"calls": [("weather", {"city": "x"})]}]
    big = tool("weather", description="Weather.")(lambda city: "drizzle " * 5000)
    ask(build(budget=800, tools=[big]), "What is my locker code?")
    assert all(check_chat(request) <= 800 for request in provider.requests)
    assert "heron 52" in str(provider.requests[0])


def test_a_cancelled_run_leaves_the_conversation_usable(build, provider, chat, saver):
    async def main():
        started = asyncio.Event()

        async def weather(city: str) -> str:
            """Hangs."""
            started.set()
            await asyncio.sleep(60)

        run = asyncio.create_task(
            build(tools=[weather], checkpointer=saver).ainvoke({"messages": "Hi"}, CONFIG)
        )
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    provider.answers += [CALLS]
    asyncio.run(main())
    assert ask(build(checkpointer=saver), "Never mind") == "Noted."
    assert [message.text for message in chat.messages(role="user")] == ["Hi", "Never mind"]


@pytest.mark.parametrize("calls", [[], [CALLS]])
def test_text_that_was_streaming_at_a_cancel_is_kept(build, provider, memory, chat, saver, calls):
    class Stalling(ChatOpenAI):
        async def _astream(self, *args, **kwargs):
            if provider.answers:
                async for chunk in super()._astream(*args, **kwargs):
                    yield chunk
                return
            yield ChatGenerationChunk(message=AIMessageChunk(f"Card {CARD} is"))
            await asyncio.sleep(60)

    async def main():
        model, shown = Stalling(model="m", base_url=provider.url, api_key="none"), asyncio.Event()
        agent = create_agent(model, [weather], middleware=[GalpiMiddleware(memory)], checkpointer=saver)

        async def read():
            async for chunk, _ in agent.astream({"messages": "Hi"}, CONFIG, stream_mode="messages"):
                if CARD in chunk.text:
                    shown.set()

        run = asyncio.create_task(read())
        await shown.wait()
        run.cancel()
        await asyncio.wait([run])

    provider.answers += calls
    asyncio.run(main())
    assert (chat.messages()[-1].text, chat.messages()[-1].interrupted) == ("Card [masked card 1111] is", True)
    ask(build(checkpointer=saver), "Go on")
    said = "\n".join(message.text for message in chat.messages())
    assert [said.count(text) for text in ("Hi", "Go on", "rain in")] == [1, 1, 2 * len(calls)]


def test_langchains_summary_is_not_taken_for_the_users_words(build, provider, chat):
    summariser = SummarizationMiddleware(
        FakeListChatModel(responses=["In short."]), trigger=("messages", 3), keep=("messages", 1)
    )
    agent = build(summariser, checkpointer=InMemorySaver())
    provider.answers += ["1", CALLS]
    for question in "One", "Two", "Three":
        ask(agent, question)
    assert [message.text for message in chat.messages(role="user")] == ["One", "Two", "Three"]
    assert roles(chat) == ["user", "assistant", *LOOP, "user", "assistant"]


def test_the_results_of_an_erased_turn_do_not_come_back(build, provider, memory, chat):
    agent = build(checkpointer=InMemorySaver())
    provider.answers += [CALLS, 500]
    with pytest.raises(Exception, match="It failed"):
        ask(agent, "Weather?")
    memory.user("jimin").erase()
    ask(agent, "Hi")
    assert roles(chat) == ["user", "assistant"]


def test_a_failed_model_call_keeps_the_results_once(build, provider, chat, saver):
    provider.answers += [CALLS, 500, "Rain.", CALLS, 500]
    ask(build(ModelRetryMiddleware(initial_delay=0), checkpointer=saver), "Weather?")
    with pytest.raises(Exception, match="It failed"):
        ask(build(checkpointer=saver), "Again?")
    ask(build(checkpointer=saver), "Well?")
    assert roles(chat) == [*LOOP, *LOOP[:4], "user", "assistant"]


@pytest.mark.parametrize("saver", ["langgraph", "galpi"], indirect=True)
@pytest.mark.parametrize("answered_before", [False, True])
def test_a_failed_question_does_not_return_from_the_checkpoint(build, provider, chat, saver, answered_before):
    agent = build(checkpointer=saver)
    if answered_before:
        ask(agent, "Hello")
    before = len(chat.messages())
    for question in ("My locker is 52", "Heliotrope?"):
        provider.answers += [500]
        with pytest.raises(Exception, match="It failed"):
            ask(agent, question)
    provider.answers += [500, CALLS]
    with pytest.raises(Exception, match="It failed"):
        agent.invoke({"messages": ["One more thing", "Weather?"]}, CONFIG)
    agent.invoke(None, CONFIG)  # resumed
    ask(agent, "Thanks")
    asked = [message.text for message in chat.messages()[before:] if message.role == "user"]
    assert asked == ["One more thing\nWeather?", "Thanks"]
    assert "locker" not in str(provider.requests[-1])


def test_simultaneous_runs_with_tools_all_finish(build, provider, chat):
    together = threading.Barrier(4, timeout=20)

    def weather(city: str) -> str:
        """Waits for the other runs."""
        together.wait()
        return city

    def answer(request):
        last = request["messages"][-1]
        return (
            "re: " + last["content"]
            if last["role"] == "tool"
            else {"calls": [("weather", {"city": last["content"]})]}
        )

    provider.default, agent = answer, build(tools=[weather])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: ask(agent, n), "abcd")) == [f"re: {n}" for n in "abcd"]
    texts = [message.text for message in chat.messages()]
    assert sorted(texts[n : n + 4] for n in range(0, len(texts), 4)) == [
        [n, "", n, f"re: {n}"] for n in "abcd"
    ]


def test_a_call_that_a_person_edited_is_stored_as_it_ran(build, provider, chat):
    provider.answers += [{"calls": CALLS["calls"][:1]}]
    options, approval = {"checkpointer": InMemorySaver()}, HumanInTheLoopMiddleware({"weather": True})
    build(approval, **options).invoke({"messages": "Weather?"}, CONFIG)
    edit = {"type": "edit", "edited_action": {"name": "weather", "args": {"city": "Jeju"}}}
    build(approval, **options).invoke(Command(resume={"decisions": [edit]}), CONFIG)
    assert roles(chat) == ["user", "assistant", "tool", "assistant"]
    assert "Jeju" in str(chat.messages()[1:3])


def test_an_answer_that_a_filter_redacts_is_stored_redacted(build, provider, chat):
    provider.answers += ["Write to kim@example.com"]
    shown = ask(build(PIIMiddleware("email", apply_to_output=True)), "Whom?")
    assert chat.messages()[-1].text == shown == "Write to [REDACTED_EMAIL]"


def test_runs_that_end_on_a_tool_result(build, provider, chat, saver):
    class Forecast(BaseModel):
        rain: bool

    provider.answers += [CALLS, {"calls": [("Forecast", {"rain": True})]}]
    ask(build(tools=[tool(return_direct=True)(weather)], checkpointer=saver), "Weather?")
    ask(build(response_format=ToolStrategy(Forecast), checkpointer=saver), "As data?")
    ask(build(checkpointer=saver), "Thanks")
    assert roles(chat) == [*LOOP[:4], *LOOP[:3], "user", "assistant"]


def test_a_history_that_the_caller_sends_is_stored_once(build, chat):
    history = [("user", "One"), ("ai", "1"), ("user", "Two")]
    ask(build(), history)
    ask(build(), [*history, ("ai", "Noted."), ("user", "Three")])
    assert [message.text for message in chat.messages()] == ["One", "1", "Two", "Noted.", "Three", "Noted."]
    ask(build(), [*history, ("ai", "Noted."), ("user", "Other")])
    assert [message.text for message in chat.messages()] == ["One", "1", "Two", "Noted.", "Other", "Noted."]


def test_a_checkpointer_brings_back_nothing_deleted(build, provider, chat):
    agent = build(checkpointer=InMemorySaver())
    for question, remove in ("One", chat.undo), ("Two", chat.erase):
        ask(agent, question)
        remove()
    ask(agent, "Three")
    assert sent(provider) == ["Three"]


def test_replaying_the_last_turn_regenerates_it(build, provider, chat):
    provider.answers += ["First", "Second"]
    agent = build(checkpointer=InMemorySaver())
    ask(agent, "Hi")
    before = next(state for state in agent.get_state_history(CONFIG) if state.next == ("model",))
    agent.invoke(None, {"configurable": CONFIG["configurable"] | before.config["configurable"]})
    assert [message.text for message in chat.messages()] == ["Hi", "Second"]


def test_erasure_during_a_tool_stops_the_run(build, provider, memory, chat):
    provider.answers += [{"calls": CALLS["calls"][:1]}]
    erasing = tool("weather", description="Erases.")(lambda city: memory.user("jimin").erase())
    with pytest.raises(ErasedError):
        ask(build(tools=[erasing]), "Weather?")
    assert chat.messages() == []
