import json

import pytest
from typer.testing import CliRunner

from galpi import InputError
from galpi.cli import app
from tests.imports import samples
from tests.imports.samples import START, chatgpt, dialogue, texts, write


def galpi(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_import_goes_on_after_a_bad_file_and_reports_it(memory, db, tmp_path):
    good, bad = write(tmp_path, samples.WINDOWS, "talk.txt"), write(tmp_path, "{", "bad.json")
    result = galpi("import", bad, good, "--user", "jimin", "--store", db, "--speaker", "지민")
    assert result.exit_code == 1
    assert "Added 3 messages. Conversations: 1 new" in result.stdout
    assert f"who joined or left: 1 ({good})" in result.stdout
    assert f"Failed: {bad}: line 1: not valid JSON" in result.stdout
    assert len(texts(memory)) == 3
    assert memory.user("jimin").facts()


def test_a_dry_run_makes_no_store(db, tmp_path):
    result = galpi(
        "import", write(tmp_path, dialogue("a")), "--user", "u", "--store", db, "--dry-run", "--json"
    )
    assert json.loads(result.stdout)["messages"] == 1
    assert not db.exists()


def test_export_to_the_terminal_or_a_private_file(chat, db, tmp_path):
    chat.add("안녕")
    command = ("export", "--user", "jimin", "--store", db)
    assert json.loads(galpi(*command).stdout)["conversations"][0]["messages"][0]["text"] == "안녕"
    galpi(*command, "-o", page := tmp_path / "jimin.md")
    assert "## 안녕" in page.read_text(encoding="utf-8")
    assert page.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="Nothing is held on the user 'jimn'"):
        galpi("export", "--user", "jimn", "--store", db)


@pytest.fixture
def context_of(tmp_path):
    titles = {"Trip to Busan": 0, "Trip to Jeju": 999, "Bread": 5}
    export = [chatgpt(t, "ok", id=f"c{later}", title=t, start=START + later) for t, later in titles.items()]
    return lambda *options: galpi("context", "--file", write(tmp_path, export), "And?", "--json", *options)


@pytest.mark.parametrize(
    ("choice", "title"), [(None, "Trip to Jeju"), ("c5", "Bread"), ("1", "Trip to Busan"), ("bre", "Bread")]
)
def test_context_chooses_among_a_files_conversations(context_of, choice, title):
    result = context_of(*(("--conversation", choice) if choice else ()))
    below_dates = [message["content"].splitlines()[-1] for message in json.loads(result.stdout)["messages"]]
    assert below_dates == [title, "ok", "And?"]
    assert ("latest of 3" in result.stderr) == (choice is None)


def test_context_from_a_group_chat_needs_no_speaker(tmp_path):
    result = galpi("context", "--file", write(tmp_path, samples.WINDOWS), "누가 왔지?", "--json")
    assert all(city in str(json.loads(result.stdout)["messages"]) for city in ("부산", "대전"))


def test_an_unclear_choice_lists_the_matches(context_of):
    with pytest.raises(InputError, match=r"(?s)2 conversations match.*1  Trip to Busan.*2  Trip to Jeju"):
        context_of("--conversation", "trip")


def test_context_from_a_large_export_is_the_same_and_masked(tmp_path):
    wanted = chatgpt("My card is 4242 4242 4242 4242", "ok", id="wanted")
    filler = [chatgpt("word " * 2_000, id=f"c{n}") for n in range(60)]
    small, large = (
        galpi("context", "--file", write(tmp_path, export), "And?", "--json", "--conversation", "wanted")
        for export in ([wanted], [*filler, wanted])
    )
    assert json.loads(small.stdout)["messages"] == json.loads(large.stdout)["messages"]
    assert "[masked card 4242]" in large.stdout


def test_a_large_import_is_indexed_only_when_asked(memory, db, tmp_path, monkeypatch):
    monkeypatch.setattr("galpi.transfer.imports.importing.MOST_INDEXED_UNASKED", 1)
    command = (
        "import",
        write(tmp_path, dialogue("I live in Busan.", "ok")),
        "--user",
        "jimin",
        "--store",
        db,
    )
    assert "again with --index" in galpi(*command).stdout
    assert memory.user("jimin").search("Busan")
    assert not memory.user("jimin").facts()
    galpi(*command, "--index")
    assert memory.user("jimin").facts()
