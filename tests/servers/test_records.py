import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from galpi.errors import StoreError
from galpi.stores.contract import Claim, Commit, Scan, Slice
from galpi.stores.location import open_store
from galpi.testing.conformance.primitives import write

each_store = pytest.mark.parametrize("kind", ["dir", "postgres", "redis", "mongodb"])
NAMES = ["", "a", "a\1", "ab", "B", "가", "\U0010ffff", '","json":', "\U0010ffff" * 300]
VALUES = [None, None, b"", b"\xff\0", b'{"a": 1}', b" 1 ", b"1}", b'"\xff"']


def random_changes(chance):
    name = lambda: chance.choice(NAMES)  # noqa: E731
    entries = {(name(), chance.randrange(8)): chance.choice(VALUES) for _ in range(chance.randrange(12))}
    documents = {(name(), name()): chance.choice(VALUES) for _ in range(chance.randrange(12))}
    return {
        "drop_logs": [name()] * (chance.random() < 0.2),
        "drop_spaces": [name()] * (chance.random() < 0.2),
        "entries": [(*place, value) for place, value in entries.items()],
        "documents": [(*place, value) for place, value in documents.items()],
        "purge": chance.random() < 0.1,
    }


def random_ranges(chance, revision):
    def cut():
        return chance.choice([None, None, 0, 1, 3]), chance.random() < 0.5

    def since():
        return chance.choice([0, chance.randrange(revision + 2)])

    slices = [Slice(log, chance.randrange(5), chance.randrange(9), *cut()) for log in NAMES]
    lasts = [*NAMES, *[None] * 5]
    return slices, [
        Scan(space, chance.choice(NAMES), chance.choice(lasts), since(), *cut()) for space in NAMES
    ]


@each_store
def test_random_work_gives_what_sqlite_gives(store):
    chance = random.Random(6)
    with closing(open_store(":memory:")) as sqlite:
        for revision in range(1, 200):
            changes = random_changes(chance)
            assert write(store, **changes).revision == write(sqlite, **changes).revision
            ranges = random_ranges(chance, revision)
            ours, theirs = store.read("u", *ranges), sqlite.read("u", *ranges)
            assert (ours.entries, ours.documents) == (theirs.entries, theirs.documents)
            assert store.contents("u") == sqlite.contents("u")
    assert store.check() == []


@each_store
def test_the_largest_value_can_be_stored_shrunk_and_dropped(store):
    value = random.Random(6).randbytes(2**20 + 1) * 63 + bytes(2**20 - 63)
    for size in (2**26, 2**24 + 1, 5):
        write(store, documents=[("s", "k", value[:size])])
        assert store.read("u", scans=[Scan("s")]).documents[0][0].value == value[:size]
    write(store, entries=[("log", 1, value[: 2**24])])
    write(store, drop_logs=["log"])
    assert store.check() == []


@each_store
def test_thousands_of_records_and_ranges_in_one_call(store):
    write(store, entries=[("log", n, b"%d" % n) for n in range(9000)])
    slices = [Slice("log", n, n + (n < 1100)) for n in range(7000)]
    assert [found[0] for found in store.read("u", slices).entries] == [(n, b"%d" % n) for n in range(7000)]
    write(store, drop_logs=["log"])
    assert store.contents("u") == ([], [])


@pytest.mark.parametrize("kind", ["redis"])
def test_users_in_one_bucket_are_all_listed(store, monkeypatch):
    monkeypatch.setattr("galpi.stores.servers.redis.driver.name_hash", lambda user: "0000" + user)
    users = [f"{n:02}" for n in range(30)]
    for user in users:
        write(store, user)
    assert store.users("03", 20) == users[4:24]


@pytest.mark.parametrize("kind", ["postgres", "redis"])
def test_a_claim_writes_nothing_durable(store, server, kind):
    def log_end():
        if kind == "redis":
            return server.run("INFO")["aof_current_size"]
        return server.run("SELECT pg_current_wal_flush_lsn() - '0/0'")[0][0]

    def moves_the_log(action):
        before = log_end()
        action()
        return log_end() != before

    epoch = write(store).epoch
    claims = [moves_the_log(lambda: store.read("u", claim=Claim("c", "h", 9))) for _ in range(10)]
    assert sum(claims) < 5  # PostgreSQL also flushes on a timer
    assert moves_the_log(lambda: store.commit("u", Commit(epoch)))


@pytest.mark.parametrize("kind", ["postgres"])
def test_old_receipts_are_swept(store, server, monkeypatch):
    write(store)
    server.run("UPDATE galpi_receipts SET expires = now()")
    write(store)
    monkeypatch.setattr("secrets.token_hex", lambda size: "00" * size)
    write(store)
    assert server.run("SELECT revision FROM galpi_receipts ORDER BY 1") == [(2,), (3,)]


@each_store
def test_a_newer_format_is_refused(store, server, kind):
    if kind == "dir":
        (server.folder / "history/galpi-format").write_text("99")
    elif kind == "mongodb":
        with server.client() as client:
            client.galpi.galpi_format.update_one({}, {"$set": {"version": 99}})
    else:
        server.run({"postgres": "UPDATE galpi_format SET version = 99", "redis": "SET galpi:format 99"}[kind])
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        open_store(server.url)


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_lease_has_one_holder_under_repeatable_read(server):
    def is_first(lease, holder):
        start.wait(30)
        return store.read(f"u{lease // 5}", claim=Claim(str(lease), holder, 60)).ahead is None

    start = threading.Barrier(4)
    url = server.url + "?options=-cdefault_transaction_isolation%3Drepeatable%5C%20read"
    with closing(open_store(url)) as store, ThreadPoolExecutor(4) as pool:
        assert [sum(pool.map(is_first, [lease] * 4, "abcd")) for lease in range(40)] == [1] * 40


@pytest.mark.parametrize("kind", ["mongodb"])
def test_a_large_commit_mixes_new_replaced_and_dropped_records(store):
    old = [(log, n, b"old") for log in "ab" for n in range(60)]
    epoch = store.commit("u", Commit("", entries=old)).epoch
    new = [(log, n, b"new") for log in "ab" for n in range(30, 90)]
    assert store.commit("u", Commit(epoch, drop_logs=["b"], entries=new))
    kept, dropped = store.read("u", [Slice("a"), Slice("b")]).entries
    assert [value for _, value in kept] == [b"old"] * 30 + [b"new"] * 60
    assert dropped == kept[30:]
