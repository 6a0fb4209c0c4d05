"""Each adapter that builds contexts keeps a long loop in its budget, and takes documents and tools."""

import asyncio
import re

import pytest

from galpi.tools.schemas import FUNCTIONS
from tests.dialogue import A, U
from tests.provider_rules import check_chat
from tests.tool_loops import QUESTION, STEPS, check_requests, path_at, read_file, with_rule


def langchain(memory, provider, tools=False, **options):
    pytest.importorskip("langchain")
    openai = pytest.importorskip("langchain_openai")
    from langchain.agents import create_agent

    from galpi.integrations.langchain import GalpiMiddleware

    model = openai.ChatOpenAI(model="m", base_url=provider.url, api_key="none", max_retries=0)
    middleware = GalpiMiddleware(memory, tools=tools, **options)
    agent = create_agent(model, [read_file.__wrapped__], middleware=[middleware])
    config = {"configurable": {"thread_id": "c", "user_id": "jimin"}, "recursion_limit": 999}
    return lambda question: agent.invoke({"messages": [("user", question)]}, config)


def agents_sdk(memory, provider, tools=False, **options):
    agents = pytest.importorskip("agents")
    from openai import AsyncOpenAI

    from galpi.integrations.agents import GalpiSession

    session = GalpiSession(memory.conversation("c", user="jimin"), **options)
    offered = [agents.function_tool(read_file.__wrapped__), *(session.tools() if tools else ())]
    config = agents.RunConfig(call_model_input_filter=session.compact)

    def run(question):
        client = AsyncOpenAI(base_url=provider.url, api_key="none", max_retries=0)
        agent = agents.Agent("bot", model=agents.OpenAIChatCompletionsModel("m", client), tools=offered)
        asyncio.run(agents.Runner.run(agent, question, session=session, run_config=config, max_turns=99))

    return run


def pydantic_ai(memory, provider, **options):
    ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from galpi.integrations.pydantic_ai import GalpiMemory

    def run(question):
        model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=provider.url, api_key="none"))
        agent = ai.Agent(model, tools=[read_file.__wrapped__], capabilities=[GalpiMemory(memory, **options)])
        limits = ai.UsageLimits(request_limit=99)
        asyncio.run(agent.run(question, user_id="jimin", conversation_id="c", usage_limits=limits))

    return run


pytestmark = pytest.mark.parametrize("adapter", [langchain, agents_sdk, pydantic_ai])


def reads(steps):
    return [{"calls": [("read_file", {"path": path_at(step)})]} for step in range(steps)]


@pytest.mark.parametrize(("budget", "repeated"), [(11_000, 0), (100_000, 0.75)])
def test_a_long_loop(adapter, memory, chat, provider, budget, repeated):
    with_rule(chat)
    provider.answers += reads(STEPS)
    adapter(memory, provider, budget=budget)(QUESTION)
    check_requests([request["messages"] for request in provider.requests], repeated)
    assert max(map(check_chat, provider.requests)) <= budget
    assert [m.text for m in chat.messages(role="tool")] == [read_file(path_at(n)) for n in range(STEPS)]
    assert chat.messages(role="user", limit=1)[0].text == QUESTION


def test_the_model_searches_and_reads_a_stubbed_result_again(adapter, open_memory, provider):
    memory = open_memory(long_term=True)
    memory.conversation("old", user="jimin").add([U("The kumquat invoice is number 4471."), A("Noted.")])
    memory.conversation("old", user="bob").add([U("The kumquat invoice is number 9000."), A("Noted.")])

    def model(request):
        if len(provider.requests) > 6:
            return "Done."
        stubbed = re.search(r'read_memory\("(.+?)"\)', request["messages"][2]["content"])
        return {"calls": [("read_memory", {"id": stubbed[1]})]}

    provider.answers += [*reads(4), {"calls": [("search_memory", {"query": "kumquat"}), ("forget", {})]}]
    provider.default = model
    adapter(memory, provider, budget=20_000, tools=True)(QUESTION)
    assert {tool["function"]["name"] for tool in provider.requests[0]["tools"]} == {"read_file", *FUNCTIONS}
    found, refused = (message["content"] for message in provider.requests[5]["messages"][-2:])
    assert "4471" in found and "9000" not in found and refused.startswith("Error:")
    assert provider.requests[6]["messages"][-1]["content"].endswith(read_file(path_at(0)))


def test_documents_are_retrieved_once_a_turn_and_not_stored(adapter, memory, chat, provider):
    asked = []

    def retrieve(question):
        asked.append(question)
        return [f"Leaflet {len(asked)}."]

    provider.answers += reads(2)
    run = adapter(memory, provider, documents=retrieve)
    run(QUESTION)
    run(QUESTION)
    assert asked == [QUESTION] * 2
    assert [re.findall(r"Leaflet (\d)", str(request)) for request in provider.requests] == [["1"]] * 3 + [
        ["2"]
    ]
    assert "Leaflet" not in str(chat.messages())
