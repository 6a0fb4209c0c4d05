"""The adapters give each provider its cache marks, and its reasoning back."""

import asyncio

import pytest

from tests.provider_rules import holders_of

BREAKPOINT = "prompt_cache_breakpoint"
MARKING_MODELS = [("gpt-5.6", BREAKPOINT), ("claude-sonnet-5", "cache_control")]
THINKING = [
    {"calls": [("weather", {"city": "Busan"})], "message": {"reasoning_content": "Look it up."}},
    {"content": "Rain.", "message": {"reasoning_content": "It rains."}},
    {"content": "Welcome.", "message": {"reasoning_content": "Be polite."}},
]


def weather(city: str) -> str:
    """The weather in a city."""
    return f"rain in {city}"


def marked(field, request):
    in_order = [request.get(key) for key in ("system", "messages", "input")]
    return [block.get("text") for block in holders_of(field, in_order)]


def thoughts_in(request):
    return [message["reasoning_content"] for message in request["messages"] if message["role"] == "assistant"]


def langchain_agent(memory, provider, name, more=()):
    agents = pytest.importorskip("langchain.agents")
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    from galpi.integrations.langchain import GalpiMiddleware

    if "claude" in name:
        model = ChatAnthropic(model=name, base_url=provider.root, api_key="k")
    else:
        model = ChatOpenAI(model=name, base_url=provider.url, api_key="k")
    middleware = [*more, GalpiMiddleware(memory)]
    agent = agents.create_agent(model, [weather], system_prompt="Rules", middleware=middleware)
    config = {"configurable": {"thread_id": "c", "user_id": "u"}}
    return lambda question: agent.invoke({"messages": [question]}, config)


@pytest.mark.parametrize(("name", "field"), MARKING_MODELS)
def test_langchain_marks_the_system_text_and_the_history(open_memory, provider, name, field):
    ask = langchain_agent(open_memory(), provider, name)
    for question in ("q1", "q2", "q3"):
        ask(question)
    request = provider.requests[-1]
    assert marked(field, request) == (["Rules", "q1", "q2"] if field == BREAKPOINT else ["Rules", "Noted."])
    assert ("prompt_cache_options" in request) == (field == BREAKPOINT)


def test_langchains_own_caching_middleware_keeps_its_marks(open_memory, provider):
    caching = pytest.importorskip("langchain_anthropic.middleware").AnthropicPromptCachingMiddleware(ttl="1h")
    ask = langchain_agent(open_memory(), provider, "claude-sonnet-5", [caching])
    ask("q1")
    ask("q2")
    assert [
        holder["cache_control"]["ttl"] for holder in holders_of("cache_control", provider.requests[-1])
    ] == ["1h"] * 4


def pydantic_agent(memory, provider, name, **options):
    ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    from galpi.integrations.pydantic_ai import GalpiMemory

    if "claude" in name:
        model = AnthropicModel(name, provider=AnthropicProvider(base_url=provider.root, api_key="k"))
    else:
        model = OpenAIChatModel(name, provider=OpenAIProvider(base_url=provider.url, api_key="k"))
    agent = ai.Agent(model, instructions="Rules", capabilities=[GalpiMemory(memory)], **options)
    return lambda question: asyncio.run(agent.run(question, user_id="u", conversation_id="c"))


@pytest.mark.parametrize(("name", "field"), MARKING_MODELS)
def test_pydantic_ai_marks_the_history_and_keeps_the_callers_point(open_memory, provider, name, field):
    ask = pydantic_agent(open_memory(), provider, name)
    from pydantic_ai import CachePoint

    provider.answers = ["a1", "a2"]
    for question in ("q1", "q2", ["A contract", CachePoint(), "Is it fair?"]):
        ask(question)
    earlier = ["a1"] if field == BREAKPOINT else []
    assert marked(field, provider.requests[-1]) == ["Rules", *earlier, "a2", "A contract"]


def test_pydantic_ai_marks_nothing_where_caching_is_turned_off(open_memory, provider):
    ask = pydantic_agent(open_memory(), provider, "claude-sonnet-5", model_settings={"cache": False})
    ask("q1")
    ask("q2")
    assert not marked("cache_control", provider.requests[-1])


def test_pydantic_ai_gives_deepseek_its_reasoning(open_memory, provider):
    memory = open_memory()
    chat = memory.conversation("c", user="u")
    chat.pin(chat.add([("user", "Before"), ("assistant", "By another model")])[0])
    ask = pydantic_agent(memory, provider, "deepseek-v4-pro", tools=[weather])
    provider.answers = list(THINKING)
    ask("Weather?")
    ask("Thanks")
    assert thoughts_in(provider.requests[-1]) == ["", "Look it up.", "It rains."]


def agents_sdk(memory, provider, name, kind, *, compact):
    """The model is named to the session, or else found by `compact`."""
    agents = pytest.importorskip("agents")
    from openai import AsyncOpenAI

    from galpi.integrations.agents import GalpiSession

    def ask(question):
        model = getattr(agents, kind)(name, AsyncOpenAI(base_url=provider.url, api_key="k"))
        agent = agents.Agent("bot", model=model, tools=[agents.function_tool(weather)])
        session = GalpiSession(memory.conversation("c", user="u"), model=None if compact else name)
        config = agents.RunConfig(call_model_input_filter=session.compact if compact else None)
        asyncio.run(agents.Runner.run(agent, question, session=session, run_config=config))

    return ask


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("kind", ["OpenAIChatCompletionsModel", "OpenAIResponsesModel"])
def test_the_agents_sdk_marks_the_history(open_memory, provider, kind, compact):
    ask = agents_sdk(open_memory(), provider, "gpt-5.6", kind, compact=compact)
    for question in ("q1", "q2", "q3"):
        ask(question)
    assert marked(BREAKPOINT, provider.requests[-1]) == ["q1", "q2"]


@pytest.mark.parametrize("compact", [False, True])
def test_the_agents_sdk_gives_deepseek_its_reasoning(open_memory, provider, compact):
    memory = open_memory()
    memory.conversation("c", user="u").add([("user", "Before"), ("assistant", "By another model")])
    ask = agents_sdk(memory, provider, "deepseek-v4-pro", "OpenAIChatCompletionsModel", compact=compact)
    provider.answers = list(THINKING)
    ask("Weather?")
    ask("Thanks")
    assert thoughts_in(provider.requests[-1]) == [" ", "Look it up.", "It rains."]
