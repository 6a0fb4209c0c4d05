"""The real SDKs, against a server that enforces the providers' rules."""

import asyncio
import subprocess
import sys

import anthropic
import openai
import pytest

from galpi import BudgetError, InputError, ModelError, Policy
from galpi.messages.model_traits import traits_of
from galpi.models.choice import model_for
from galpi.models.chunks import StreamedAnswer
from tests.dialogue import A, S, T, U, calls, roles, texts

TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]


@pytest.fixture(params=["openai", "ollama", "anthropic"])
def options(request, provider):
    base_url = provider.root if request.param == "anthropic" else provider.url
    return {
        "model": f"{request.param}:m:1b",
        "model_options": {"base_url": base_url, "api_key": "k", "temperature": 0.2},
    }


@pytest.fixture
def chat(open_memory, options):
    return open_memory(policy=Policy.window(), **options).conversation("c", user="u")


def test_ask_and_stream_over_an_untidy_history(chat, provider):
    chat.add([A("Welcome"), U("Hi"), U("Hello?"), calls("x", "x"), T("x"), S("Be brief."), A("")])
    provider.answers = ["안녕하세요", "One two", "Async"]
    assert chat.ask("Hi") == "안녕하세요"
    assert list(chat.stream("Count")) == ["One ", "two"]
    assert asyncio.run(chat.aask("And?")) == "Async"
    assert texts(chat)[-6:] == ["Hi", "안녕하세요", "Count", "One two", "And?", "Async"]
    assert {(request["model"], request["temperature"]) for request in provider.requests} == {("m:1b", 0.2)}


def test_streamed_calls_leave_an_open_turn(chat, provider):
    provider.answers = [
        {"content": "Checking.", "thinking": "hm", "calls": [("look_up", {"a": 1, "b": 2})] * 2},
        "Done.",
    ]
    assert "".join(chat.stream("Find", tools=TOOLS)) == "Checking."
    asked = chat.messages()[-1].tool_calls
    assert [call.arguments for call in asked] == ['{"a": 1, "b": 2}'] * 2
    assert chat.ask([T(call.id) for call in asked], tools=TOOLS) == "Done."
    assert roles(chat.messages()) == "UATTA"


def test_a_broken_stream_and_a_length_limit_are_marked(chat, provider):
    provider.answers = [{"content": "One two three four", "drop": True}, {"content": "Cut", "cut": True}]
    with pytest.raises(ModelError, match="ended before"):
        list(chat.stream("Count"))
    chat.ask("More")
    assert [message.interrupted for message in chat.messages()] == [False, True, False, True]


def test_the_sdk_retries_and_its_errors_pass_through(chat, provider):
    provider.answers = [500, "Recovered", 401]
    assert chat.ask("Hi") == "Recovered"
    with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError)):
        chat.ask("Again")
    assert texts(chat) == ["Hi", "Recovered"]


def test_a_model_takes_plain_messages(options):
    assert model_for(options["model"], options["model_options"])([S("Rules"), U("Hi")]).text == "Noted."


def test_own_tool_loops_with_each_sdk(open_memory, provider):
    gpt, claude = (
        openai.OpenAI(base_url=provider.url, api_key="k"),
        anthropic.Anthropic(base_url=provider.root, api_key="k"),
    )
    clients = [
        lambda context: claude.messages.create(model="m", max_tokens=9, **context.to("anthropic")),
        lambda context: gpt.responses.create(model="m", **context.to("responses")),
        lambda context: gpt.chat.completions.create(model="m", **context.to("chat")),
    ]
    chat = open_memory().conversation("c", user="u")
    for call in clients:
        provider.answers = [{"thinking": "hm", "calls": [("look_up", {})]}, "Done."]
        with chat.turn("Find", system="Be brief.", tools=TOOLS) as turn:
            turn.add(call(turn.context))
            turn.add(T(turn.messages[-2]["tool_calls"][0]["id"]))
            turn.reply(call(turn.context))
    assert roles(chat.messages()) == "UATA" * 3
    sent = list(map(str, provider.requests))
    assert ["'sig'" in text for text in sent] == [False, True, False, False, False, False]
    assert ["'sealed'" in text for text in sent] == [False, False, False, True, False, False]


def test_the_server_refuses_what_providers_refuse(provider):
    client = openai.OpenAI(base_url=provider.url, api_key="k")
    for messages in ([A("Hi")], [U("a"), U("b")], [U("a"), calls("x")], [U("a"), T("x")], [U("")]):
        with pytest.raises(openai.BadRequestError):
            client.chat.completions.create(model="m", messages=messages)


def test_the_openai_key_goes_to_no_other_server(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    monkeypatch.setenv("OLLAMA_HOST", provider.root.removeprefix("http://"))
    model_for("ollama:m")([U("Hi")])
    model_for("openai:m", {"base_url": provider.url})([U("Hi")])
    assert [headers["authorization"] for headers in provider.headers] == ["Bearer none"] * 2


def test_with_no_budget_set_nothing_goes_to_ollama_that_it_would_cut(chat, options, provider):
    provider.answers = ["ok"]
    system = "Be brief. " * 2_000
    if not options["model"].startswith("ollama:"):
        assert chat.ask("Hi", system=system) == "ok"
        return
    with pytest.raises(BudgetError):
        chat.ask("Hi", system=system)
    assert chat.ask("Hi", system=system, budget=16_000) == "ok"


def test_calls_that_a_server_sends_whole_under_one_index_stay_apart():
    answer = StreamedAnswer()
    for call in calls("a", "b")["tool_calls"]:
        answer.take({"choices": [{"delta": {"tool_calls": [call | {"index": 0}]}, "finish_reason": "stop"}]})
    assert [call["id"] for call in answer.choice()["message"]["tool_calls"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "tokenizer"),
    [
        ("gpt-4", "cl100k_base"),
        ("gpt-4o-mini", "o200k_base"),
        ("llama3.2", "llama3"),
        ("Qwen/Qwen3-8B", "qwen3"),
        ("own", None),
    ],
)
def test_a_known_model_brings_its_tokenizer(name, tokenizer):
    assert traits_of(name).tokenizer == tokenizer


def test_bad_choices_say_what_to_do(open_memory, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    for model, cause in [("gpt-5", "openai:name"), ("openai:gpt-5", "OPENAI_API_KEY")]:
        with pytest.raises(InputError, match=cause):
            open_memory(model=model)
    with pytest.raises(InputError, match="no model"):
        open_memory().conversation("c", user="u").ask("Hi")
    code = "import sys, galpi; sys.modules['openai'] = None; galpi.Memory(':memory:', model='ollama:m')"
    assert (
        'pip install ".[openai]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_a_real_small_model_knows_the_name_after_a_restart(open_memory, small_model):
    options = {
        "model": "openai:smollm2",
        "model_options": {"base_url": small_model, "max_tokens": 24},
        "policy": Policy.window(),
    }
    with open_memory(**options) as memory:
        memory.conversation("c", user="u").ask("Hi! My name is Marisol.")
    chat = open_memory(**options).conversation("c", user="u")
    assert "Marisol" in "".join(chat.stream("What is my name?"))
