import json
from pathlib import Path

from typer.testing import CliRunner

from galpi.cli import app
from tests.dialogue import say

BAKERY = Path(__file__).parents[2] / "examples" / "bakery.jsonl"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_facts_lists_remembers_and_forgets(memory, chat, db):
    say(chat, "I live in Busan.", "OK")
    say(chat, "I moved to Daejeon.", "OK")
    memory.flush()
    command = ("facts", "--store", db, "--user", "jimin")
    assert "Busan" not in run(*command)
    assert "Busan" in run(*command, "--history")
    home, plan = json.loads(run(*command, "--remember", "pro", "--key", "plan", "--json"))
    assert (home["text"], plan["text"]) == ("I moved to Daejeon.", "plan: pro")
    assert json.loads(run(*command, "--forget", home["id"], "--history", "--json")) == [plan]


def test_compare_shows_what_each_policy_costs_and_keeps():
    replays = json.loads(run("compare", BAKERY, "--budget", 1000, "--json"))
    assert max(replays["auto"]["tokens"]) <= 1000 < max(replays["buffer"]["tokens"])
    assert replays["window"]["reachable"] < replays["auto"]["reachable"] == replays["buffer"]["details"]
    assert replays["buffer"]["billed"] < sum(replays["buffer"]["tokens"])
    assert run("compare", BAKERY).count("tiered") == 2  # in the table and in the chart
