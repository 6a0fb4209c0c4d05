import base64
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from galpi import Retention
from tests.cli.reference import PAGE, reference
from tests.dialogue import A, U, texts
from tests.provider_rules import check_chat

EXAMPLE = Path(__file__).parents[2] / "examples" / "bakery.jsonl"


@pytest.fixture
def galpi(db):
    def run(*arguments, input="", status=0, **variables):
        environment = os.environ | {"GALPI_STORE": str(db)} | variables
        command = [sys.executable, "-m", "galpi", *map(str, arguments)]
        done = subprocess.run(command, input=input, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stderr if status else json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def test_context_of_a_file_as_json_needs_no_store(galpi, db):
    shown = galpi("context", "--file", EXAMPLE, "배포는 언제 하면 좋을까요?", "--budget", 500, "--json")
    assert set(shown) == {"messages", "tokens", "trace"}
    assert check_chat(shown) <= shown["tokens"] <= 500
    assert "금요일에는 운영 반영을 하지 않는" in str(shown["messages"])
    assert not db.exists()


def test_chat_streams_resumes_and_traces(galpi, provider):
    provider.answers = ["Hello Jimin", 401, "You are Jimin"]
    command = ("chat", "talk", "--model", "openai:m", "--base-url", provider.url, "--policy", "window")
    assert "Hello Jimin" in galpi(*command, input="I am Jimin\n")
    assert "AuthenticationError" in galpi(*command, input="Who?\n", status=1)
    shown = galpi(*command, input="Who am I?\n/trace\n/quit\nnever sent\n")
    assert all(words in shown for words in ("Resuming", "You are Jimin", "latest turns, verbatim"))
    assert provider.requests[-1]["messages"] == [U("I am Jimin"), A("Hello Jimin"), U("Who am I?")]
    assert provider.requests[-1]["stream"]


def test_list_and_show_print_text_as_text(galpi, chat):
    chat.add([U("[bold]hi[/red] :smile: \x1b[2J"), A("안녕")])
    assert [(c["user"], c["id"], c["messages"]) for c in galpi("list", "--json")] == [("jimin", "c", 2)]
    assert [m["text"] for m in galpi("show", "c", "--user", "jimin", "--limit", 1, "--json")] == ["안녕"]
    for shown in (galpi("list"), galpi("show", "c", "--user", "jimin")):
        assert "[bold]hi[/red] :smile:" in shown and "\x1b" not in shown
    assert "no conversation" in galpi("show", "c", status=1)


def test_show_prints_what_a_turn_was_sent(galpi, chat):
    chat.add([U(f"{'A long start. ' * 20}The code is 4711."), A("Noted.")])
    with chat.turn("What is the code?") as turn:
        sent = turn.messages
        command = ("show", "c", "--user", "jimin", "--trace", turn.reply("Let me see.").id)
    assert "The code is 4711." in galpi(*command)
    assert galpi(*command, "--json")["messages"] == sent


def test_errors_name_their_cause(galpi, db, tmp_path):
    assert "no store" in galpi("list", status=1)
    assert not db.exists()
    assert "absent.json" in galpi("context", "Hi", "--file", tmp_path / "absent.json", status=1)
    assert "budget is 5" in galpi("context", "Hi", "--file", EXAMPLE, "--budget", 5, status=1)


def test_erase_asks_first(galpi, chat):
    chat.add("Hi")
    assert "1 messages" in galpi("erase", "--user", "jimin", input="n\n", status=1)
    assert chat.exists()
    assert "1 conversations" in galpi("erase", "--user", "jimin", input="y\n")
    assert not chat.exists()
    assert [event["action"] for event in galpi("audit", "--json")] == ["erase user"]


def test_prune_and_its_dry_run(galpi, open_memory):
    with open_memory() as memory:
        memory.conversation("c", user="u").add("Old", at=datetime.now(UTC) - timedelta(9))
    open_memory(retention=Retention(max_age=timedelta(1)))
    assert "Would delete 1 messages" in galpi("prune", "--dry-run")
    assert [item["messages"] for item in galpi("prune", "--json")] == [1]
    assert galpi("prune", "--json") == []


def test_encrypt_and_rotate(galpi, open_memory):
    with open_memory() as memory:
        memory.conversation("c", user="u").add("Hi")
    old, new = (base64.b64encode(os.urandom(32)).decode() for _ in range(2))
    assert galpi("encrypt", "--json", GALPI_KEY=old) == {"users": 1}
    assert "encrypted" in galpi("list", status=1)
    galpi("rotate-key", GALPI_KEY=old, GALPI_NEW_KEY=new)
    assert "wrong key" in galpi("list", status=1, GALPI_KEY=old)
    assert texts(open_memory(key=new).conversation("c", user="u")) == ["Hi"]


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: python -m tests.cli.reference"


def test_erase_names_the_forks_that_still_hold_the_text(galpi, chat):
    chat.add("Hi")
    chat.fork("copy").fork("copy of copy")
    erase = ("erase", "--user", "jimin", "--yes", "--conversation")
    assert "still hold its text: 'copy', 'copy of copy'" in galpi(*erase, "c")
    assert galpi(*erase, "copy", "--json")["forks"] == ["copy of copy"]
