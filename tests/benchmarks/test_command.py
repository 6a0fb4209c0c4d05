import asyncio
import json
import re
import subprocess
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median

import pytest

from benchmarks.__main__ import parser
from benchmarks.doors.features import FEATURES, Trial
from benchmarks.doors.library import Door
from benchmarks.doors.site import site_with
from benchmarks.inputs.talk import GENERATED, Talk
from benchmarks.report import page, targets
from benchmarks.run import Run

ROOT = Path(__file__).parents[2]


def test_a_small_run_on_a_file_of_ones_own(tmp_path):
    arguments = "--parts turn features --doors sync rest --stores sqlite memory --sizes 20 --users 4"
    arguments += " --effort 0.04 --inputs examples/bakery.jsonl"
    command = [sys.executable, "-m", "benchmarks", *arguments.split(), "--out", tmp_path]
    command += ["--systems", "galpi window", "SQLiteSession", "bare commit"]
    printed = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")

    rows = json.loads((tmp_path / "results.json").read_text())["parts"]["features"]
    cells = Counter((row["door"], row["store"], row["scale"]) for row in rows if row["median_ms"] > 0)
    assert len(cells) == 4
    assert {count for (door, _, _), count in cells.items() if door == "sync"} == {len(FEATURES.split())}
    assert cells["rest", "sqlite", "20"] >= 15
    assert re.search(r"A turn, window, at 20 messages \| 1x the speed .*(met|missed)", printed)
    assert len(list(tmp_path.glob("*.svg"))) == 3


@pytest.mark.parametrize("feature", ["turn", "add", "edit", "delete", "undo", "fork", "import", "erase"])
def test_a_door_that_does_nothing_is_not_timed(feature, tmp_path):
    run = Run(parser().parse_args(["--effort", "0.01"]), tmp_path)
    idle = type("Idle", (Door,), {feature.replace("import", "import_"): lambda *_: None})

    async def timings(site):
        return [found async for found in Trial(run, site, idle, cold=False).timings([feature])]

    template, users = run.histories(talk := run.talks[0], 20)
    with (
        site_with(run, "memory", template, talk, users) as site,
        pytest.raises(AssertionError, match="did no"),
    ):
        asyncio.run(timings(site))


@pytest.mark.parametrize(("ours", "verdict"), [(0.5, "| 2.00x | 10.0x | met |"), (1.1, "**missed**")])
def test_a_target_is_met_or_missed(ours, verdict):
    times = {"galpi window": ours, "SQLiteSession": 1, "bare commit": 0.1}
    rows = [{"input": "x", "system": s, "size": 20, "median_ms": t, "mean_ms": t} for s, t in times.items()]
    [table] = targets.tables({"inputs": ["x"], "parts": {"turn": rows}})
    assert verdict in table and table.count("\n") == 2


def test_the_page_has_a_place_for_each_part():
    places = re.findall(r"<!-- (\w+) -->", (ROOT / "docs/benchmarks.md").read_text("utf-8"))
    assert set(places) == {*page.PARTS, "run", "overview", "skipped", "end"}


@pytest.mark.parametrize("language", GENERATED)
def test_generated_chat_is_seeded_and_has_a_long_tail(language):
    said = list(islice(Talk(language).exchanges("a"), 200))
    assert said[0] == next(Talk(language).exchanges("a")) != next(Talk(language, seed=1).exchanges("a"))
    questions, answers = (" ".join(side) for side in zip(*said, strict=True))
    assert len(answers) > 3 * len(questions) and "{" not in questions + answers
    counts = Counter(answers.split())
    assert sum(count == 1 for count in counts.values()) > len(counts) / 3


def test_real_size_chat_has_long_answers_and_tool_calls():
    history = Talk("english").history(400)
    answers = [len(m["content"]) for m in history if m["role"] == "assistant" and m["content"]]
    assert 3_400 < median(answers) < 4_400
    assert all(json.loads(m["content"]) for m in history if m["role"] == "tool")
    assert 20 < sum(m["role"] == "tool" for m in history) < 50
