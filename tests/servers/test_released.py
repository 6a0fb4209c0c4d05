"""Servers that hold what the released galpi wrote."""

# ruff: noqa: E402

import pytest

pytest.importorskip("langgraph")
pytest.register_assert_rewrite("tests.released.checks")

from galpi import Memory, StoreError
from tests.released import checks, dumps
from tests.released.reading import STORES

DUMPS = {
    "postgres": (dumps.load_postgres, "postgres.sql"),
    "redis": (dumps.load_redis, "redis.jsonl"),
    "mongodb": (dumps.load_mongodb, "mongodb.jsonl"),
}


@pytest.mark.parametrize("kind", DUMPS)
class TestReleasedServers(checks.ReleasedStoreChecks):
    @pytest.fixture
    def location(self, kind, server):
        load, file = DUMPS[kind]
        load(server, STORES / file)
        return server.url

    @pytest.fixture
    def expected(self, kind):
        return checks.read_expected(kind)

    def test_once_opened_it_is_refused_by_a_reader_of_format_1(self, location, monkeypatch):
        with Memory(location) as memory:
            memory.users()
        monkeypatch.setattr("galpi.stores.format.FORMAT_VERSION", 1)
        with pytest.raises(StoreError, match="has format 2"), Memory(location) as memory:
            memory.users()
