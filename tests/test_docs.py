import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests import api_reference

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_examples_on_a_page_run(page, tmp_path, provider):
    given = "import openai; client = openai.OpenAI()\n" if page.name.startswith("README") else ""
    (script := tmp_path / "examples.py").write_text(given + "\n".join(blocks(page, "python")), "utf-8")
    hosts = {
        "OPENAI_BASE_URL": provider.url,
        "ANTHROPIC_BASE_URL": provider.root,
        "OLLAMA_HOST": provider.root,
    }
    keys = {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
    keys |= {"LANGSMITH_TRACING": "false", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}
    run = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=os.environ | hosts | keys, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_api_reference_is_up_to_date():
    written = api_reference.PAGE.read_text("utf-8")
    assert written == api_reference.reference(), "Run: python -m tests.api_reference"


def test_both_readmes_list_every_page_and_state_the_same_figures():
    english, korean = ((ROOT / name).read_text("utf-8") for name in ("README.md", "README.ko.md"))
    for text in (english, korean):
        assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in text] == []
    figures = [set(re.findall(r"\d+(?:[.,]\d+)+|\d+(?=x |배)", text)) for text in (english, korean)]
    assert figures[0] == figures[1]


def test_the_readmes_first_command_runs_the_main_job():
    arguments = shlex.split(blocks(ROOT / "README.md", "sh")[0].partition(".venv/bin/galpi ")[2])
    shown = subprocess.check_output([sys.executable, "-m", "galpi", *arguments], cwd=ROOT, encoding="utf-8")
    assert all(words in shown for words in ("The oven fits 18 loaves", "matches the question", "are saved"))


def test_ci_runs_the_readmes_test_command():
    assert blocks(ROOT / "README.md", "sh")[1].strip() in (ROOT / ".ci/run").read_text()
