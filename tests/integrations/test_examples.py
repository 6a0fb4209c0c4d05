"""Each example runs as a user runs it, in an empty folder, against servers on this machine."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tool_loops import QUESTION, RULE, path_at, read_file

ROOT = Path(__file__).parents[2]
NAMED, ASKED = "My dog is called Bori.", "What is my dog called?"


@pytest.fixture
def settings(provider):
    hosts = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_BASE": provider.url, "OLLAMA_URL": provider.url}
    return hosts | {"ANTHROPIC_BASE_URL": provider.root, "OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}


@pytest.fixture
def run(tmp_path, settings):
    def run(name, *lines, python=sys.executable, **more):
        env = os.environ | settings | {"PYTHONPATH": str(ROOT / "src")} | more
        command, said = [python, ROOT / "examples" / f"{name}.py"], "\n".join(lines)
        done = subprocess.run(
            command, input=said, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def needs(*modules):
    for module in modules:
        pytest.importorskip(module)


def test_the_openai_bot_remembers_across_a_restart_with_a_real_model(run, small_model):
    needs("openai")
    run("openai_bot", NAMED, OPENAI_BASE_URL=small_model)
    assert "Bori" in run("openai_bot", ASKED, OPENAI_BASE_URL=small_model)


def test_the_local_bot_remembers(run, torch_python):
    printed = run("local_transformers", NAMED, ASKED, python=torch_python, HF_HUB_DISABLE_TELEMETRY="1")
    assert "Bori" in printed.splitlines()[-1]


def test_the_anthropic_tool_loop(run, provider, memory):
    needs("anthropic")
    provider.answers += [
        {"calls": [("stock", {"bread": "소금빵"}), ("stock", {"bread": "rye"})]},
        "31, and no rye.",
    ]
    assert run("anthropic_tools", "Any left?", "Thanks") == "31, and no rye.\nNoted.\n"
    results = memory.conversation("counter", user="me").messages(role="tool")
    assert [message.text for message in results] == ["31", "We do not bake that."]


def test_the_coding_agent(run, provider, tmp_path):
    needs("openai")
    for step in range(8):
        (tmp_path / path_at(step)).write_text(read_file(path_at(step)))
    provider.answers += ["Understood.", *({"calls": [("read_file", {"path": path_at(n)})]} for n in range(8))]
    provider.answers += [
        {
            "calls": [
                ("read_memory", {"id": "call_2_0"}),
                ("remember", {"text": "The user works on billing."}),
            ]
        },
        {"calls": [("search_memory", {"query": "legacy"}), ("read_file", {"path": "../outside"})]},
        "In module7.py.",
    ]
    assert run("coding_agent", RULE, QUESTION) == "Understood.\nIn module7.py.\n"
    stubbed, reread, searched = (request["messages"] for request in provider.requests[-3:])
    assert 'call read_memory("call_2_0")' in "".join(message["content"] or "" for message in stubbed)
    assert reread[-2]["content"].endswith(read_file(path_at(0))) and "Remembered" in reread[-1]["content"]
    assert RULE in searched[-2]["content"] and searched[-1]["content"].startswith("Error")


def test_the_lcel_chain(run, provider):
    needs("langchain", "langchain_openai")
    assert run("lcel_chain", NAMED, ASKED) == "Noted.\n" * 2
    assert [m["content"] for m in provider.requests[-1]["messages"]] == ["Be brief.", NAMED, "Noted.", ASKED]


def test_the_graph_shows_and_corrects_its_state(run, provider):
    needs("langgraph", "langchain_openai")
    printed = run("langgraph_ollama", NAMED, "/fix Hello, Jimin.", "/state", ASKED)
    assert f"human: {NAMED}\nai: Hello, Jimin.\n" in printed
    assert provider.requests[-1]["messages"][2]["content"] == "Hello, Jimin."


def test_the_agent_trims_and_summarises(run, provider):
    needs("langchain", "langchain_openai")
    provider.default = lambda request: "Noted." if "tools" in request else "Jimin listed the loaves."
    lines = [f"Loaf number {n} was a little darker than the one before it." for n in range(8)]
    assert "Summary: Jimin listed the loaves." in run("langchain_agent", *lines)
    run("langchain_agent", ASKED)
    sent = str([request for request in provider.requests if "tools" in request][-1])
    assert ("Jimin listed" in sent, lines[0] in sent, lines[-1] in sent) == (True, False, True)


def test_the_support_bot(provider, settings, tmp_path, monkeypatch):
    needs("openai", "fastapi")
    from fastapi.testclient import TestClient

    for name, value in (settings | {"SUPPORT_PASSWORDS": '{"jimin": "a", "bob": "b"}'}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    provider.answers += [{"calls": [("my_orders", {})]}, "It comes on Friday.", "On Friday."]
    ask = {"request_id": "r1", "question": "When is my delivery?"}
    with TestClient(runpy.run_path(str(ROOT / "examples" / "support_bot.py"))["app"]) as web:
        assert web.post("/chats/web", json=ask, auth=("jimin", "b")).status_code == 401
        web.auth = "jimin", "a"
        assert [web.post("/chats/web", json=ask).text for _ in range(2)] == ["It comes on Friday."] * 2
        assert len(provider.requests) == 2
        assert all(words in str(provider.requests[-1]) for words in ("A-1041", "two working days"))
        assert web.post("/chats/web", json=ask | {"question": "Another"}).status_code == 409
        again = ask | {"request_id": "r2", "replace": web.get("/chats/web").json()[-1]["id"]}
        assert web.post("/chats/web", json=again).text == "On Friday."
        assert [m["text"] for m in web.get("/chats/web").json()] == [ask["question"], "On Friday."]
        assert web.get("/chats/web", auth=("bob", "b")).json() == []
        assert "Regenerate" in web.get("/").text
