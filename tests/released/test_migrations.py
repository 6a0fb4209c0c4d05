"""Steps that bring a user's records up from an older format."""

import pytest

from galpi import Memory
from galpi.session.migrations import Migration
from galpi.session.records import Record


class Old(Record):
    KIND = "old"

    text: str = ""


class New(Record):
    KIND = "new"

    text: str = ""


def convert(transaction):
    for id, old in transaction.session.table(Old).items():
        transaction.remove(Old, id)
        transaction.put(id, New(old.text.upper()))


def convert_and_fail(transaction):
    convert(transaction)
    raise RuntimeError("interrupted")


def read(path, apply):
    with Memory(path) as memory:
        memory._engine.sessions.hooks.migrations.append(Migration(lambda s: bool(s.table(Old)), apply))
        with memory._engine.session("u") as session:
            session.refresh()
            return session.table(Old), session.table(New), session.revision


def test_a_step_runs_once_and_whole(tmp_path):
    path = tmp_path / "chat.db"
    with Memory(path) as memory, memory._engine.session("u") as session:
        session.update(lambda transaction: transaction.put("a", Old("kept")))

    with pytest.raises(RuntimeError):
        read(path, convert_and_fail)
    old, new, revision = read(path, convert)
    assert (old, new) == ({}, {"a": New("KEPT")})
    assert read(path, convert_and_fail) == (old, new, revision)
