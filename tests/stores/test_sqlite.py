import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from galpi.errors import InputError, StoreError
from galpi.stores.contract import FORMAT_VERSION, Commit, Slice
from galpi.stores.location import open_store
from galpi.stores.sqlite import schema
from galpi.stores.sqlite.connection import SqliteConnection
from galpi.testing.conformance import StoreConformance
from galpi.testing.conformance.primitives import write


class TestFile(StoreConformance):
    @pytest.fixture
    def location(self, tmp_path):
        return tmp_path / "chat.db"


class TestInMemory(StoreConformance):
    @pytest.fixture
    def location(self):
        return ":memory:"


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql).fetchall()


def test_the_file_is_private_versioned_and_in_wal_mode(tmp_path):
    open_store(path := tmp_path / "chat.db").close()
    assert run_sql(path, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert run_sql(path, "PRAGMA journal_mode") == [("wal",)]
    assert path.stat().st_mode & 0o077 == 0


def test_a_newer_format_is_refused(tmp_path):
    open_store(path := tmp_path / "chat.db").close()
    run_sql(path, "PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"version 99.*Upgrade"):
        open_store(path)


def test_migrations_run_once_in_order_and_keep_the_data(tmp_path, monkeypatch):
    with closing(open_store(path := tmp_path / "chat.db")) as store:
        write(store, entries=[("log", 1, b"kept")])
    later = [["CREATE TABLE later (n)"], ["INSERT INTO later VALUES (1)"]]
    monkeypatch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS + later)
    for _ in range(2):
        with closing(open_store(path)) as store:
            assert store.read("u", [Slice("log")]).entries == [[(1, b"kept")]]
    assert run_sql(path, "SELECT * FROM later") == [(1,)]


def test_other_files_are_refused_untouched(tmp_path):
    run_sql(tmp_path / "app.db", "CREATE TABLE users (name)")
    (tmp_path / "notes.txt").write_text("not a database, but long enough to have a header" * 9)
    for name, cause in [("app.db", "another program"), ("notes.txt", "not a database")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(StoreError, match=cause):
            open_store(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_bad_locations_name_the_cause(tmp_path):
    with pytest.raises(StoreError, match="No such file"):
        open_store(tmp_path / "absent" / "chat.db")
    for location in ("", None, "sqlite:///chat.db"):
        with pytest.raises(InputError):
            open_store(location)


def test_eight_processes_open_one_new_file_at_once(tmp_path):
    code = "import sys, galpi.stores.location as s; print(flush=True); input(); s.open_store(sys.argv[1])"
    command = [sys.executable, "-c", code, tmp_path / "chat.db"]
    children = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(8)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
        child.stdin.close()
    assert [child.wait() for child in children] == [0] * 8


def test_no_copy_of_a_deleted_value_stays_in_any_page(tmp_path):
    chance, live = random.Random(1), {}
    with closing(open_store(tmp_path / "chat.db")) as store:
        epoch = write(store).epoch
        for batch in range(30):
            places = {(f"log{chance.randrange(30)}", chance.randrange(500)) for _ in range(600)}
            marks = {place: b"MARK%02d%04d" % (batch, n) for n, place in enumerate(sorted(places))}
            values = [
                (*p, m * chance.choice([1, 9, 30, 600]) if chance.random() < 0.7 else None)
                for p, m in marks.items()
            ]
            live.update({(log, position): value and value[:10] for log, position, value in values})
            documents = [(log, str(position), value) for log, position, value in values]
            store.commit("u", Commit(epoch, entries=values, documents=documents, purge=True))
        files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert set(re.findall(rb"MARK\d{6}", files)) <= set(live.values())
        assert store.check() == []


def test_a_value_of_megabytes_is_kept_whole_and_its_cell_is_used_again(tmp_path):
    with closing(open_store(path := tmp_path / "chat.db")) as store:
        write(store, entries=[("log", 1, b"small"), ("log", 2, b"OLD!" * 500_000), ("log", 3, b"after")])
        write(store, entries=[("log", 2, None)], purge=True)
        write(store, entries=[("log", 4, b"new\0" * 499_000)])
        assert store.read("u", [Slice("log")]).entries == [
            [(1, b"small"), (3, b"after"), (4, b"new\0" * 499_000)]
        ]
    assert run_sql(path, "SELECT count(*) FROM cells WHERE length(value) > 1000") == [(1,)]
    assert b"OLD!" not in path.read_bytes()


def test_check_finds_a_lost_value(tmp_path):
    with closing(open_store(path := tmp_path / "chat.db")) as store:
        write(store, entries=[("log", 1, b"x")])
        run_sql(path, "DELETE FROM cells")
        assert store.check()[0] == "The SQLite file is damaged: 1 records have lost their value."


def test_check_finds_a_changed_definition(tmp_path):
    open_store(path := tmp_path / "chat.db").close()
    path.write_bytes(path.read_bytes().replace(b"cells (id INTEGER PRIMARY", b"cells (id INTEGER PRIMASY"))
    with closing(open_store(path)) as store:
        assert "cells is not defined" in store.check()[0]


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_commit_is_synced_whatever_came_before(tmp_path, interrupted):
    class Interruptible:
        """Ctrl-C arrives just as SQLite has taken the setting."""

        def __init__(self, db):
            self.db = db

        def execute(self, sql):
            self.db.execute(sql)
            raise KeyboardInterrupt

    with closing(SqliteConnection(str(tmp_path / "chat.db"))) as connection:

        def level(access):
            return connection.run(access, lambda db: db.execute("PRAGMA synchronous").fetchone()[0])

        if interrupted:
            connection._db = Interruptible(db := connection._db)
            with pytest.raises(KeyboardInterrupt):
                level("unsynced")
            connection._db = db
        else:
            assert level("unsynced") == 1  # NORMAL
        assert level("commit") == 2  # FULL
