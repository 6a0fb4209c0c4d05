import json
import os
import subprocess
import sys
import threading
from contextlib import closing
from itertools import pairwise

import pytest

from galpi import ConflictError, InputError, Memory, Retention, StoreError
from galpi.cli import options as cli_options
from galpi.stores.contract import Commit
from galpi.stores.location import open_store
from galpi.stores.sqlite import SqliteStore
from galpi.testing.conformance.primitives import write
from galpi.transfer.maintenance import copying
from galpi.transfer.maintenance.copying import CopyReport, copy_store
from galpi.transfer.maintenance.image import read_image
from tests.servers.launch import PASSWORD, Redis

USERS = ["a", "b", "지민"]


def talk(memory, user, question, conversation="c"):
    with memory.conversation(conversation, user=user).turn(
        question, request_id=question.encode().hex()
    ) as turn:
        turn.reply("noted")


def history(location, **options):
    with Memory(location, **options) as memory:
        return {user: memory.conversation("c", user=user).messages() for user in memory.users()}


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "live.db") as opened:
        for user in USERS:
            talk(opened, user, f"the secret of {user}")
        yield opened


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


def test_an_encrypted_store_travels_through_every_kind_without_its_key(servers, memory, tmp_path, backup):
    memory.admin.encrypt(key := os.urandom(32))
    kinds = ["postgres", "redis-cluster", "mongodb", "dir"]
    for kind in kinds:
        servers[kind].empty()
    for here, there in pairwise([tmp_path / "live.db", *(servers[kind].url for kind in kinds), backup]):
        with closing(open_store(here)) as source, closing(open_store(there)) as target:
            assert copy_store(source, target) == CopyReport(copied=3)
        with Memory(there, key=key) as copy:
            assert copy.admin.check() == []
    assert history(backup, key=key) == history(tmp_path / "live.db", key=key)
    with Memory(backup, key=key) as copy:
        with copy.conversation("c", user="a").turn(
            "the secret of a", request_id=b"the secret of a".hex()
        ) as turn:
            assert turn.replayed
        talk(copy, "a", "and life goes on")
    assert len(history(backup, key=key)["a"]) == 4


def test_a_later_copy_brings_changes_and_deletions(memory, backup, tmp_path):
    memory.admin.copy(backup)
    memory.conversation("c", user="a").undo()
    memory.user("b").erase()
    assert memory.admin.copy(backup) == CopyReport(copied=1, unchanged=1, left=1)
    assert memory.admin.copy(backup, replace=True) == CopyReport(unchanged=2, erased=1)
    assert history(backup) == history(tmp_path / "live.db")
    files = b"".join(path.read_bytes() for path in tmp_path.glob("backup.db*"))
    assert [f"secret of {user}".encode() in files for user in USERS] == [False, False, True]


@pytest.mark.parametrize("commits", [1, 2, 3, 6])
def test_a_copy_resumes_wherever_it_stopped(memory, backup, tmp_path, monkeypatch, commits):
    class Dying(SqliteStore):
        def commit(self, user, commit):
            if not next(lives, False):
                raise StoreError("gone")
            return super().commit(user, commit)

    lives = iter([True] * commits)
    monkeypatch.setattr(copying, "BATCH_RECORDS", 2)
    with pytest.raises(StoreError, match="gone"):
        memory.admin.copy(lambda: Dying(str(backup)))
    if commits == 1:
        with Memory(backup) as copy:
            assert copy.admin.check() == ["User 'a' is only partly copied. Run `galpi copy` again."]
    talk(memory, "a", "meanwhile")
    steps = []
    memory.admin.copy(backup, progress=lambda *step: steps.append(step))
    assert steps == [(1, 3), (2, 3), (3, 3)]
    assert history(backup) == history(tmp_path / "live.db")


def test_a_copy_is_verified(memory, backup):
    class Forgetful(SqliteStore):
        def commit(self, user, commit):
            return super().commit(user, Commit(commit.epoch, documents=commit.documents))

    with pytest.raises(StoreError, match="differ from what was written"):
        memory.admin.copy(lambda: Forgetful(str(backup)))


def test_newer_work_in_the_destination_goes_only_with_replace(memory, backup, tmp_path):
    memory.admin.copy(backup)
    with Memory(backup) as copy:
        talk(copy, "b", "said only here")
        with pytest.raises(ConflictError, match=r"user 'b'.*--replace"):
            memory.admin.copy(backup)
        assert len(copy.conversation("c", user="b").messages()) == 4
        memory.admin.copy(backup, replace=True)
        assert len(copy.conversation("c", user="b").messages()) == 2


def test_a_copy_onto_itself_changes_nothing(memory, tmp_path):
    before = history(tmp_path / "live.db")
    assert memory.admin.copy(tmp_path / "live.db", replace=True) == CopyReport(unchanged=3)
    assert history(tmp_path / "live.db") == before


def test_a_copy_onto_itself_loses_no_turn_taken_meanwhile(memory, tmp_path):
    class Busy(SqliteStore):
        def contents(self, user):
            if user == "a":
                talk(memory, "a", "meanwhile")
            return super().contents(user)

    with pytest.raises(InputError, match="same store"):
        memory.admin.copy(lambda: Busy(str(tmp_path / "live.db")), replace=True)
    assert len(history(tmp_path / "live.db")["a"]) == 4


@pytest.mark.parametrize("resident", ["a", "only here"])
@pytest.mark.parametrize("setting", [{"key": bytes(range(32))}, {"retention": Retention(max_turns=1)}])
def test_a_copy_imposes_no_key_or_retention_on_the_destinations_users(backup, setting, resident):
    with Memory(backup) as destination:
        talk(destination, resident, "first")
        talk(destination, resident, "second")
    before = history(backup)
    with Memory(":memory:", **setting) as source:
        talk(source, "a", "hello")
        with pytest.raises(ConflictError, match="differ in key or retention"):
            source.admin.copy(backup)
    assert history(backup) == before


@pytest.mark.parametrize("encrypted_first", [False, True])
def test_the_note_that_a_copy_leaves_hinders_nothing(memory, backup, tmp_path, encrypted_first):
    key, new_key = os.urandom(32), os.urandom(32)
    before = history(tmp_path / "live.db")
    if encrypted_first:
        memory.admin.encrypt(key)
    memory.admin.copy(backup)
    with Memory(backup, key=key if encrypted_first else None) as copy:
        if not encrypted_first:
            assert copy.admin.encrypt(key) == 3
        assert copy.admin.check() == []
        assert copy.admin.rotate_key(new_key) == 3
        assert copy.admin.check() == []
        assert "the secret of a" in str(copy.user("a").export())
        copy.user("b").erase()
        assert copy.admin.copy(tmp_path / "onward.db") == CopyReport(copied=2)
    del before["b"]
    assert history(tmp_path / "onward.db", key=new_key) == before
    with closing(open_store(backup)) as store:
        assert store.contents("b") == ([], [])


def test_an_empty_source_replaces_nothing(memory, tmp_path):
    with Memory(":memory:") as empty, pytest.raises(InputError, match="no users"):
        empty.admin.copy(tmp_path / "live.db", replace=True)
    assert memory.users() == USERS


def test_a_change_of_key_during_a_copy_is_noticed(memory, backup, tmp_path):
    key = os.urandom(32)
    with pytest.raises(ConflictError, match="Run the copy again"):
        memory.admin.copy(backup, progress=lambda done, _: done == 1 and memory.admin.encrypt(key))
    memory.admin.copy(backup)
    assert history(backup, key=key) == history(tmp_path / "live.db", key=key)


def test_a_log_made_between_listing_and_reading_is_not_missed():
    class Racing(SqliteStore):
        def contents(self, user):
            names = super().contents(user)
            if not names.logs:
                write(self, entries=[("late", 1, b"x")])
            return names

    with closing(Racing(":memory:")) as store:
        assert read_image(store, "u").records == {("late", 1): b"x"}


@pytest.mark.parametrize("kind", ["postgres", "redis", "mongodb"])
def test_a_copy_of_a_store_in_use_is_whole(server, backup):
    def keep_talking():
        for n in range(2000):
            talk(live, "a", f"question {n}", f"c{n // 3}")
            started.set()
            if finished.is_set():
                return

    started, finished = threading.Event(), threading.Event()
    with Memory(server.url) as live:
        (talker := threading.Thread(target=keep_talking)).start()
        started.wait(30)
        try:
            for _ in range(5):
                live.admin.copy(backup)
                with Memory(backup) as copy:
                    assert (copy.users(), copy.admin.check()) == (["a"], [])
        finally:
            finished.set()
            talker.join()


def test_doctor_accepts_whatever_galpi_writes(tmp_path):
    with Memory(tmp_path / "chat.db", retention=Retention(max_turns=4)) as memory:
        chat = memory.conversation("c", user="a")
        chat.add({"role": "system", "content": "Be brief."})
        for n in range(8):
            talk(memory, "a", f"question {n}")
        chat.fork("fork").undo()
        chat.fork("erased").erase()
        chat.edit(chat.messages()[-1].id, "edited")
        chat.delete([chat.messages()[-2].id])
        assert memory.admin.check() == []


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ({"entries": [("messages/c", 2, None)]}, "has 1 messages, but should have 2"),
        ({"drop_logs": ["messages/c"]}, "has 0 messages, but should have 2"),
        ({"entries": [("messages/c", 2, b"{")]}, "message 2-00000000 of conversation 'c' is damaged"),
        ({"drop_spaces": ["state"]}, "out of place"),
    ],
)
def test_doctor_finds_damage_behind_a_warm_cache(memory, tmp_path, damage, finding):
    with closing(open_store(tmp_path / "live.db")) as store:
        write(store, "b", **damage)
    [found] = memory.admin.check()
    assert found.startswith("User 'b'") and finding in found


@pytest.mark.parametrize("kind", ["postgres", "redis", "mongodb"])
def test_doctor_finds_records_that_the_server_lost(server, store, kind):
    write(store, entries=[("log", 1, b"x")])
    if kind == "postgres":
        server.run("DELETE FROM galpi_partitions")
    elif kind == "redis":
        server.run("DEL", *server.run("KEYS", "*:values"))
    else:
        with server.client() as client:
            client.galpi.galpi_records.delete_one({"user": "u"})
    assert len(store.check()) == 1


@pytest.mark.parametrize("kind", ["postgres"])
def test_doctor_reports_postgres_without_synchronous_commit(server):
    with Memory(server.url + "?options=-csynchronous_commit%3Doff") as memory:
        assert ["synchronous_commit = off" in finding for finding in memory.admin.check()] == [True]


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ("--appendonly no", "appendonly no"),
        ("--appendonly yes", "appendfsync everysec"),
        ("--appendonly yes --appendfsync always --maxmemory-policy allkeys-lru", "allkeys-lru"),
    ],
)
def test_doctor_reports_a_redis_that_can_lose_data(options, finding):
    with Redis(options=options) as server:
        unused = galpi("doctor", "--store", server.url)
        Memory(server.url).close()
        result = galpi("doctor", "--store", server.url)
    assert (unused.returncode, finding in unused.stderr) == (1, True)
    assert (result.returncode, finding in result.stdout) == (1, True)
    assert PASSWORD not in result.stdout + result.stderr


def galpi(*arguments):
    command = [sys.executable, "-m", "galpi", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_commands(memory, backup, tmp_path):
    copied = galpi("copy", tmp_path / "live.db", backup, "--json")
    assert json.loads(copied.stdout) == {"copied": 3, "unchanged": 0, "erased": 0, "left": 0}
    checked = galpi("doctor", "--store", backup, "--json")
    assert (checked.returncode, json.loads(checked.stdout)) == (0, [])
    mistyped = galpi("copy", tmp_path / "typo.db", backup)
    assert (mistyped.returncode, "no store at" in mistyped.stderr) == (1, True)
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize(
    "location",
    [
        "postgresql:/u:hunter2@host/db",
        "postgresql//u:hunter2/x@host/db",
        "mongodb+srv:u:hunter2@host",
        "u:hunter2@host",
        "jdbc:postgresql://u:hunter2@host/db",
        "host=db password=hunter2",
        "postgresql://u:hunter2%40host/db",
    ],
)
def test_a_mistyped_url_is_neither_shown_nor_made_a_file(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for opening in (cli_options.opened, open_store):
        with pytest.raises((InputError, StoreError), match="URL") as refusal:
            opening(location)
        assert "hunter2" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["postgres", "redis", "mongodb"])
def test_a_command_takes_no_empty_database_for_a_store(server):
    for command in ["erase", "--user", "jimin", "--yes"], ["doctor"]:
        result = galpi(*command, "--store", server.url)
        assert result.returncode == 1 and "no galpi store" in result.stdout + result.stderr
    Memory(server.url).close()
    with cli_options.opened(server.url) as memory:
        assert memory.admin.check() == []


def test_nor_does_it_make_one_of_an_empty_file_or_folder(tmp_path):
    (tmp_path / "empty.db").touch()
    for location in (f"{tmp_path}/empty.db", f"dir:{tmp_path}"):
        with pytest.raises(InputError, match="no store"):
            cli_options.opened(location)
    assert [(path.name, path.stat().st_size) for path in tmp_path.iterdir()] == [("empty.db", 0)]
