import json
import zipfile

import pytest

from galpi import InputError
from galpi.transfer.imports import files, values
from tests.imports.samples import chatgpt, dialogue, lines, skipped, texts, write

GOOD = {"messages": dialogue("a", "b")}


def archive(folder, members):
    with zipfile.ZipFile(path := folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as written:
        for name, value in members.items():
            written.writestr(name, json.dumps(value))
    return path


PARTS = {
    "x/conversations-010.json": [chatgpt("c", id="c3")],
    "x/conversations-002.json": [chatgpt("a", id="c1"), chatgpt("b", id="c2")],
    "x/user.json": {"email": "a@example.com"},
    "__MACOSX/x/conversations.json": "junk",
}


def test_an_archive_or_its_unpacked_folder(memory, tmp_path):
    path, seen = archive(tmp_path, PARTS), []
    report = memory.user("jimin").import_(path, progress=lambda *step: seen.append(step))
    assert (report.ids, report.failed, skipped(report, "files")) == (["c1", "c2", "c3"], [], 2)
    assert seen[0][0] < seen[-1][0] == seen[-1][1]
    with zipfile.ZipFile(path) as packed:
        packed.extractall(tmp_path / "unpacked")
    assert memory.user("jimin").import_(tmp_path / "unpacked").unchanged == 3


def test_limits_on_size(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        memory.user("jimin").import_(archive(tmp_path, PARTS))
    monkeypatch.setattr(values, "MAX_ENTRY_CHARACTERS", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        memory.user("jimin").import_(write(tmp_path, dialogue("a" * 2**21)))


def test_a_damaged_archive(memory, tmp_path):
    whole = (path := archive(tmp_path, {"conversations.json": [chatgpt("a")]})).read_bytes()
    for damaged in (whole[:-30], whole[:60] + b"\0" * 20 + whole[80:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"export\.zip"):
            memory.user("jimin").import_(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_unicode_as_windows_saves_it(memory, tmp_path, encoding):
    (path := tmp_path / "chat.json").write_text(json.dumps(dialogue("안녕"), ensure_ascii=False), encoding)
    memory.user("jimin").import_(path)
    assert texts(memory) == ["안녕"]


def test_a_bad_entry_costs_only_itself_and_is_named(memory, bring):
    half = {"messages": [*dialogue("half"), {"role": "robot", "content": "x"}]}
    report = bring(lines('{"messages": [{"ro', GOOD, half, {"private": "words"}, "null", GOOD))
    assert [texts(memory, id) for id in report.ids] == [["a", "b"]] * 2
    assert [failure.place for failure in report.failed] == ["line 1", "line 3", "line 4", "line 5"]
    assert "chat.json, line 3: Cannot read message 2: the role 'robot'" in str(report.failed[1])


def test_a_bad_line_in_a_log_of_messages(memory, bring):
    first, second = dialogue("a", "b")
    report = bring(lines(first, {"content": "no role"}, second, '{"role": "us'))
    assert (texts(memory), sorted(f.place for f in report.failed)) == (["a", "b"], ["line 2", "line 4"])


def test_a_cycle_or_a_wrong_type_in_a_tree(bring):
    cycle, wrong = chatgpt("a", "b", id="cycle"), chatgpt("a", id="wrong", current_node=[])
    cycle["mapping"]["root"]["parent"] = "cycle-1"
    report = bring([cycle, wrong, chatgpt("a")])
    assert report.ids == ["c1"]
    assert ["own ancestor" in report.failed[0].reason, "current_node" in report.failed[1].reason] == [
        True
    ] * 2


def test_a_file_that_is_cut_short_keeps_its_whole_conversations(bring):
    text = json.dumps([chatgpt("a"), chatgpt("private words", id="c2")], indent=1)
    report = bring(cut := text[: text.index(" words")])
    assert report.ids == ["c1"]
    assert report.failed[0].reason.startswith(f"line {len(cut.splitlines())}: not valid JSON")
    assert "private" not in report.failed[0].reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("Dear diary", "it is not JSON"),
        ('{"a": 1}', "the fields a is no conversation"),
        (
            '[\n{"role": "user", "content": "a"},\n{"role": "user" "content": "b"}\n]',
            "line 3: not valid JSON",
        ),
        ("[" * 5_000 + "]" * 5_000, "no conversation|nested"),
        ('{"messages": [' + "[" * 5_000 + "]" * 5_000 + "]}", "nested"),
        ('[{"role": "user", "content": "a", "timestamp": "3/4/26"}]', "the date '3/4/26'"),
    ],
    ids=range(7),
)
def test_a_file_with_nothing_readable_is_an_error(memory, bring, text, cause):
    with pytest.raises(InputError, match=rf"chat\.json.*({cause})"):
        bring(text)
    assert memory.users() == []


def test_bad_arguments(memory, bring):
    with pytest.raises(InputError, match="no such file"):
        memory.user("jimin").import_("missing.json")
    for options in ({"format": "slack"}, {"encoding": "klingon"}, {"prefix": "x" * 300}, {"speaker": 3}):
        with pytest.raises(InputError):
            bring(GOOD, **options)


def test_format_settles_a_doubt(memory, bring):
    both = GOOD | {"conversations": [{"from": "human", "value": "other"}]}
    assert texts(memory, bring(both, format="sharegpt").ids[0]) == ["other"]
    with pytest.raises(InputError, match="chat_messages"):
        bring(GOOD, format="claude")


def test_a_comment_above_json_lines_costs_only_itself(bring):
    report = bring("# saved on Monday\n" + lines(GOOD))
    assert (report.conversations, [failure.place for failure in report.failed]) == (1, ["line 1"])
