import json
from contextlib import closing

import pytest

from galpi.errors import InputError, StoreError
from galpi.stores.contract import LOSSES, Claim, Commit, Scan, Slice
from galpi.stores.directory import cache
from galpi.stores.location import open_store
from galpi.testing.conformance.primitives import positions, write


@pytest.fixture
def reopen(tmp_path):
    return lambda: open_store(f"dir:{tmp_path}/history")


@pytest.fixture
def store(reopen):
    with closing(reopen()) as opened:
        yield opened


@pytest.fixture
def journal(store, tmp_path):
    write(store, entries=[("log", 1, b'"first"')])
    [path] = tmp_path.glob("history/users/u-*.jsonl")
    return path


def losses(store):
    return [document.key for document in store.read("u", scans=[Scan(LOSSES)]).documents[0]]


def all_bytes(folder):
    return b"".join(path.name.encode() + path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_json_is_readable_in_place_and_comes_back_exactly(store, journal, reopen):
    values = [
        '{"text": "안녕",  "n":1.50}'.encode(),
        b" [1] ",
        b'1,"log":"x"',
        b"{\n}",
        b"[" * 9999 + b"]" * 9999,
    ]
    write(store, entries=[("log", n, value) for n, value in enumerate(values)])
    lines = [json.loads(line) for line in journal.read_bytes().splitlines()]
    assert {"log": "log", "position": 0, "json": {"text": "안녕", "n": 1.5}} in lines
    assert "안녕" in journal.read_text("utf-8")
    assert reopen().read("u", [Slice("log")]).entries == [list(enumerate(values))]
    assert journal.stat().st_mode & 0o077 == 0


def test_a_commit_cut_short_at_any_byte_is_ignored(store, journal, reopen):
    before = journal.read_bytes()
    write(store, entries=[("log", 2, b"2"), ("log", 3, b"\0")])
    whole = journal.read_bytes()
    for size in range(len(before), len(whole)):
        journal.write_bytes(before + whole[len(before) : size])
        survivor = reopen()
        assert (positions(survivor, Slice("log")), losses(survivor)) == ([1], [])
        write(survivor, entries=[("log", 4, b"4")])
        assert positions(reopen(), Slice("log")) == [1, 4]


@pytest.mark.parametrize(("good", "bad"), [(b"position", b"posi\0ion"), (b"commit", b"commix")])
def test_a_damaged_line_is_noted_and_the_note_is_kept(journal, reopen, good, bad):
    journal.write_bytes(journal.read_bytes().replace(good, bad))
    write(reopen(), entries=[("log", 2, b"2")])
    assert 2 in positions(reopen(), Slice("log"))
    assert journal.name in losses(reopen())[0]


def test_any_changed_byte_is_noted_and_costs_its_own_line_at_most(store, journal, reopen):
    write(store, entries=[("log", 2, b"2")], documents=[("s", "k", b'"overwritten"')])
    write(store, entries=[("log", 3, b"3")], documents=[("s", "k", b'"live"')])
    whole = journal.read_bytes()
    for at, byte in enumerate(whole):
        journal.write_bytes(whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :])
        survivor = reopen()
        assert survivor.users() == ["u"] and losses(survivor), whole[: at + 1]
        assert len({1, 2, 3} - set(positions(survivor, Slice("log")))) <= 1, whole[: at + 1]


def test_a_user_whose_id_is_lost_is_reported_and_comes_back_with_a_write(store, reopen, tmp_path):
    write(store, "지민", entries=[("log", 1, b"1")])
    [path] = tmp_path.glob("history/users/*")
    path.write_bytes(path.read_bytes().replace("지민".encode(), "지인".encode()))
    assert [path.name in finding for finding in reopen().check()] == [True]
    write(reopen(), "지민", entries=[("log", 2, b"2")])
    assert (reopen().users(), reopen().check()) == (["지민"], [])
    assert len(reopen().read("지민", [Slice("log")]).entries[0]) == 2


def test_other_line_ends_are_no_damage(store, journal, reopen):
    write(store, entries=[("log", 2, b"2")])
    journal.write_bytes(journal.read_bytes().replace(b"\n", b"\r\n"))
    assert (positions(reopen(), Slice("log")), losses(reopen())) == ([1, 2], [])


def test_a_tail_lost_at_any_byte_is_noted(store, journal, reopen):
    write(store, entries=[("log", 2, b"2")])
    whole = journal.read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole)):
        journal.write_bytes(whole[:size])
        assert reopen().users() == ["u"] and losses(reopen())


def test_a_purge_removes_the_bytes_and_other_processes_follow(store, journal, reopen, tmp_path):
    other = reopen()
    write(store, documents=[("s", "k", b'"secret"')])
    assert other.read("u", scans=[Scan("s")]).documents != [[]]
    write(store, documents=[("s", "k", None)], entries=[("log", 2, b"1" * 500)], purge=True)
    assert b"secret" not in all_bytes(tmp_path)
    assert other.read("u", scans=[Scan("s")]).documents == [[]]
    assert positions(other, Slice("log")) == [1, 2]


def test_erasing_leaves_neither_text_nor_name(store, tmp_path):
    write(store, "secret-user", entries=[("log", 1, b'"secret"')])
    store.read("secret-user", claim=Claim("secret-chat", "holder", 30))
    [path] = tmp_path.glob("history/users/*")
    path.with_suffix(".draft").write_text("secret, from a rewrite that crashed")
    store.erase("secret-user")
    assert b"secret" not in all_bytes(tmp_path)


def test_overwritten_values_do_not_pile_up(store, journal):
    for _ in range(60):
        write(store, documents=[("s", "k", b"1" * 100_000)])
    assert journal.stat().st_size < 1_500_000


def test_bad_locations_name_the_cause(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="File exists"):
        open_store(f"dir:{tmp_path}/file")
    with pytest.raises(InputError):
        open_store("dir:")


def test_a_long_journal_is_not_replayed_after_other_users_calls(store, monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 4_000)
    monkeypatch.setattr(cache, "LARGE_BYTES", 1_000)
    write(store, entries=[("log", 1, b"7" * 10_000)])
    for n in range(20):
        store.commit(f"other{n}", Commit("", entries=[("log", 1, b"7")]))
    monkeypatch.setattr("galpi.stores.directory.journal.decode_line", None)
    assert store.read("u", [Slice("log")]).entries == [[(1, b"7" * 10_000)]]


def test_a_listed_user_is_gone_once_another_process_erases_them(store, journal, reopen):
    assert store.users() == ["u"]
    with closing(reopen()) as other:
        other.erase("u")
        other.read("u", claim=Claim("chat", "holder", 10))
    assert store.users() == []
