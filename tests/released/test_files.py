"""Files that the released galpi wrote. `tests/servers/test_released.py` does the same for servers."""

# ruff: noqa: E402

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

pytest.importorskip("langgraph")
pytest.register_assert_rewrite("tests.released.checks")

from galpi import Memory
from tests.released import checks, reading
from tests.released.reading import KEY, STORES


@pytest.mark.parametrize("kind", ["sqlite", "encrypted", "dir"])
class TestReleasedFiles(checks.ReleasedStoreChecks):
    @pytest.fixture
    def location(self, kind, tmp_path):
        if kind == "dir":
            return f"dir:{shutil.copytree(STORES / 'dir', tmp_path / 'dir')}"
        return shutil.copy(STORES / ("encrypted.sqlite" if kind == "encrypted" else "plain.sqlite"), tmp_path)

    @pytest.fixture
    def key(self, kind):
        return KEY if kind == "encrypted" else None

    @pytest.fixture
    def expected(self, kind):
        return checks.read_expected(kind)


def test_opened_files_are_marked_so_that_the_released_galpi_refuses_them(tmp_path):
    file = shutil.copy(STORES / "plain.sqlite", tmp_path)
    folder = shutil.copytree(STORES / "dir", tmp_path / "dir")
    for location in (file, f"dir:{folder}"):
        Memory(location).close()

    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
    assert (folder / "galpi-format").read_text() == "2\n"


def test_the_old_rules_facts_are_sent_until_they_are_derived_anew(tmp_path):
    with Memory(shutil.copy(STORES / "plain.sqlite", tmp_path)) as memory:
        user = memory.user("sam")
        assert "shellfish" in checks.sent(memory, "sam", "new", "Hello")
        assert "I'm allergic" not in str(user.facts())
        assert "Vim" not in str(user.facts())

        memory.conversation("new", user="sam").add({"role": "user", "content": "Hello"})
        deadline = time.monotonic() + 30  # a turn in any conversation starts the work
        while "I'm allergic to shellfish." not in [fact.text for fact in user.facts()]:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        memory.flush()
        derived = [fact.text for fact in user.facts(history=True) if fact.by == "rules"]
        assert derived == ["I'm allergic to shellfish.", "I use Vim.", "I switched to Emacs."]
        assert [fact.text for fact in user.facts(about="Vim")] == derived[1:]


def test_the_released_export_imports_whole(memory):
    expected = checks.read_expected("sqlite")
    user = memory.user("지민")
    assert user.import_(STORES / "export.json").failed == []
    memory.flush()

    assert reading.read_messages(memory, "지민") == expected["messages"]["지민"]
    assert memory.conversation("여행", user="지민").title == "통영 여행"
    assert user.consented() is True
    assert any("땅콩" in fact.text for fact in user.facts())
    checks.assert_has_facts(user, expected["facts"]["지민"])
    checks.assert_stays_forgotten(memory, "지민")
