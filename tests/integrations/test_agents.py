import asyncio

import pytest

from tests.provider_rules import check_responses

agents = pytest.importorskip("agents")
from openai import AsyncOpenAI

from galpi.integrations.agents import GalpiSession

CALLS = {"calls": [("weather", {"city": "Busan"}), ("weather", {"city": "Seoul"})], "thinking": "Look."}
CARD = "4111 1111 1111 1111"


@agents.function_tool
def weather(city: str) -> str:
    return f"rain in {city}"


@pytest.fixture
def session(open_memory):
    """Each has a Memory of its own, as after a restart."""
    return lambda user="jimin", **options: GalpiSession(open_memory().conversation("c", user=user), **options)


def agent_of(provider, tools=(weather,), kind=agents.OpenAIResponsesModel):
    client = AsyncOpenAI(base_url=provider.url, api_key="none", max_retries=0)
    return agents.Agent("bot", instructions="Be brief.", model=kind("m", client), tools=list(tools))


def run(provider, question, session, **options):
    return asyncio.run(agents.Runner.run(agent_of(provider), question, session=session, **options))


@pytest.mark.parametrize("kind", [agents.OpenAIResponsesModel, agents.OpenAIChatCompletionsModel])
def test_a_streamed_tool_loop_survives_a_restart_and_stays_its_users(provider, session, chat, kind):
    async def main():
        result = agents.Runner.run_streamed(agent_of(provider, kind=kind), f"Card {CARD}", session=session())
        assert [event async for event in result.stream_events()]
        assert CARD in str(provider.requests[-1])
        await agents.Runner.run(agent_of(provider, kind=kind), "Thanks", session=session())

    provider.answers += [CALLS, "Rain in both."]
    asyncio.run(main())
    assert [m.role for m in chat.messages()] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "user",
        "assistant",
    ]
    assert "rain in Seoul" in str(provider.requests[-1])
    assert CARD not in str(provider.requests[-1])
    run(provider, "Hi", session("bob"))
    assert len(provider.requests[-1]["input"]) == 1


def test_a_cancelled_run_leaves_the_conversation_usable(provider, session):
    async def main():
        started = asyncio.Event()

        @agents.function_tool
        async def weather(city: str) -> str:
            started.set()
            await asyncio.sleep(60)

        task = asyncio.create_task(agents.Runner.run(agent_of(provider, [weather]), "Hi", session=session()))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])

    provider.answers += [CALLS]
    asyncio.run(main())
    assert run(provider, "Never mind", session()).final_output == "Noted."


def test_roles_still_alternate_after_failed_runs(provider, session, chat):
    def ask(question):
        agent = agent_of(provider, kind=agents.OpenAIChatCompletionsModel)  # its endpoint insists on it
        return asyncio.run(agents.Runner.run(agent, question, session=session())).final_output

    provider.answers += [500, 500]
    for question in "One", "Two":
        with pytest.raises(Exception, match="It failed"):
            ask(question)
    assert [ask("Three"), ask("Four")] == ["Noted."] * 2
    assert [m.text for m in chat.messages()] == ["One", "Two", "Three", "Noted.", "Four", "Noted."]


def test_a_run_with_no_input_answers_the_waiting_question(provider, session):
    same, other, question = session(), session(), {"role": "user", "content": "Hi"}
    for reader, config in (same, None), (other, agents.RunConfig(session_input_callback=other.recall)):
        asyncio.run(same.add_items([question]))
        run(provider, [], reader, run_config=config)
        assert provider.requests[-1]["input"][-1] == question


def test_items_whose_id_is_optional_are_kept(session):
    items = [
        {"role": "user", "content": "Hi"},
        {"type": "compaction", "encrypted_content": "sealed"},
        {"type": "tool_search_call", "arguments": {}},
        {"type": "tool_search_output", "tools": []},
    ]
    asyncio.run(session().add_items(items))
    assert asyncio.run(session().get_items()) == items


def test_a_run_that_waits_for_approval_resumes(provider, session, chat):
    @agents.function_tool(needs_approval=True)
    def weather(city: str) -> str:
        return "rain"

    async def main():
        agent = agent_of(provider, [weather])
        paused = await agents.Runner.run(agent, "Weather?", session=session())
        state = paused.to_state()
        for waiting in paused.interruptions:
            state.approve(waiting)
        await agents.Runner.run(agent, state, session=session())

    provider.answers += [CALLS]
    asyncio.run(main())
    assert [m.role for m in chat.messages()] == ["user", "assistant", "tool", "tool", "assistant"]


def test_the_budget_holds_and_recall_is_sent_but_not_stored(provider, session, chat):
    chat.add([("user", "My locker code is heron 52."), ("assistant", "Noted.")])
    chat.add(
        [(role, f"Filler about the weather, number {n}.") for n in range(150) for role in ("user", "ai")]
    )
    small = session(budget=800)
    run(
        provider,
        "What is my locker code?",
        small,
        run_config=agents.RunConfig(session_input_callback=small.recall),
    )
    assert check_responses({"input": provider.requests[-1]["input"]}) <= 800
    assert "heron 52" in provider.requests[-1]["input"][-1]["content"]
    assert [m.text for m in chat.messages()[302:]] == ["What is my locker code?", "Noted."]


def test_the_profile_reaches_a_new_conversation(provider, session, memory, chat):
    memory.user("jimin").remember("Allergic to peanuts.")
    fresh = session()
    run(provider, "Lunch?", fresh, run_config=agents.RunConfig(session_input_callback=fresh.recall))
    chat.erase()
    run(provider, "Lunch?", fresh)
    assert [str(request).count("peanuts") for request in provider.requests] == [1, 1]
    assert [m.text for m in chat.messages()] == ["Lunch?", "Noted."]


def test_items_are_listed_popped_and_cleared_as_in_the_sdks_own_session(session):
    items = [
        {"role": "user", "content": "One"},
        {"role": "user", "content": "Two"},
        *({"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"} for id in "ab"),
        *({"type": "function_call_output", "call_id": id, "output": id} for id in "ab"),
        {"type": "custom_tool_call", "call_id": "c", "name": "g", "input": "ls"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "c"},
        {"role": "assistant", "content": "Done"},
    ]

    async def story(one):
        await one.add_items(items)
        seen = [await one.get_items(), await one.get_items(0), await one.get_items(4)]
        seen += [(await one.pop_item(), await one.get_items(9)) for _ in range(8)]
        await one.clear_session()
        return [*seen, await one.get_items(), await one.pop_item()]

    assert asyncio.run(story(session())) == asyncio.run(story(agents.SQLiteSession("c")))


@pytest.mark.parametrize("with_recall", [False, True])
def test_a_streamed_loop_with_reasoning_is_compacted(provider, session, chat, with_recall):
    @agents.function_tool
    def weather(city: str) -> str:
        return f"rain in {city} " * 100

    async def main():
        small = session(budget=1_500)
        recall = small.recall if with_recall else None
        config = agents.RunConfig(call_model_input_filter=small.compact, session_input_callback=recall)
        agent = agent_of(provider, [weather])
        result = agents.Runner.run_streamed(
            agent, "My locker?", session=small, run_config=config, max_turns=30
        )
        assert [event async for event in result.stream_events()]

    chat.add(
        [("user", "My locker is heron 52."), ("ai", "Noted."), *[("user", "Filler."), ("ai", "Yes.")] * 200]
    )
    provider.answers += [CALLS] * 20
    asyncio.run(main())
    assert len(provider.requests) == 21 and max(map(check_responses, provider.requests)) <= 1_500
    last = provider.requests[-1]["input"]
    assert last[-5]["type"] == "reasoning" and last[-1]["output"] == "rain in Seoul " * 100
    assert "already taken" in str(last) and str(last).count("My locker?") == 1
    assert chat.messages(role="user", limit=1)[0].text == "My locker?"
