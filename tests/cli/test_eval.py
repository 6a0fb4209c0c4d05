import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from galpi import InputError
from galpi.cli import app

EXAMPLE = Path(__file__).parents[2] / "examples" / "bakery-questions.json"
ORDER = {"id": "m1", "role": "user", "content": "My order number is A-1042."}
CHATTER = [
    {"role": role, "content": f"Some words on the weather of day {day}, which was mild and dry."}
    for day in range(60)
    for role in ("user", "assistant")
]


@pytest.fixture
def run(tmp_path):
    def run(suite, *arguments):
        (path := tmp_path / "suite.json").write_text(json.dumps(suite), "utf-8")
        return CliRunner().invoke(app, ["eval", str(path), *arguments], catch_exceptions=False)

    return run


def test_each_preset_and_budget_gets_a_share_and_its_misses(run):
    questions = [{"question": "What was my order number?", "expect": ["a 1042", "weather of day 59"]}]
    suite = {"messages": [ORDER, *CHATTER], "questions": questions}
    result = run(suite, "--json", "--budget=600", "--budget=9000", "--policy=auto", "--policy=window")
    scores = {(score["policy"], score["budget"]): score for score in json.loads(result.stdout)}
    assert {key: score["reached"] for key, score in scores.items()} == {
        ("auto", 600): 1,
        ("auto", 9000): 1,
        ("window", 600): 0.5,
        ("window", 9000): 1,
    }
    assert scores["window", 600]["misses"] == [
        {"question": "What was my order number?", "missing": ["a 1042"]}
    ]


def test_misses_are_listed_and_can_fail_a_check(run):
    # The question's own words do not count as having reached the model.
    questions = [{"question": "Is it so that my order number is A-1042?", "evidence": ["m1"]}]
    suite = {"conversations": [{"at": "2026-03-04", "messages": [ORDER, *CHATTER]}], "questions": questions}
    result = run(suite, "--policy=window", "--budget=300", "--budget=500", "--at-least=0.5")
    assert result.exit_code == 1
    assert "at 300 and 500: My order number is A-1042." in result.stdout


def test_the_example_reads_its_history_from_a_file():
    result = CliRunner().invoke(app, ["eval", str(EXAMPLE), "--budget=8000", "--policy=window"])
    assert "100%" in result.stdout and "Missed by window: 0" in result.stdout


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ([], "Expected `object`"),
        ({"questions": []}, "no questions"),
        ({"questions": [{"question": "?", "expect": "x"}]}, "no history"),
        ({"messages": [ORDER], "questions": [{"question": "?"}]}, 'Question 1 needs "expect"'),
        ({"messages": [ORDER], "questions": [{"question": "?", "expect": "B-7"}]}, "no stored message"),
        ({"messages": [ORDER], "questions": [{"question": "?", "evidence": ["m2"]}]}, "'m2'"),
        ({"messages": [ORDER], "questions": [{"question": "?", "expect": "A", "asked_at": "3/4"}]}, "ISO"),
    ],
)
def test_a_mistake_in_the_file_is_named(run, suite, cause):
    with pytest.raises(InputError, match=cause):
        run(suite)
