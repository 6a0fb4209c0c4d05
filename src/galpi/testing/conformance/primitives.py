"""The contract's primitives, one by one."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import pytest

from galpi.stores.contract import LAST_POSITION, SHARED, Claim, Commit, Receipt, Scan, Slice, Store
from galpi.stores.location import Location, open_store

AWKWARD_IDS = [
    *(
        "a",
        "A",
        "a ",
        "a:b",
        "a*",
        "a%",
        "a_",
        "a/b",
        "a\\b",
        "../x",
        ".",
        "..",
        "CON",
        "{x}",
        "}{",
        "$where",
    ),
    *("a.b", "it's", '"', "a\nb", "가", "\u1100\u1161", "😀", "\uffff", "가" * 400),
]


def write(store: Store, user: str = "u", **changes: Any) -> Receipt:
    receipt = store.commit(user, Commit(store.read(user).epoch, **changes))
    assert receipt
    return receipt


def positions(store: Store, part: Slice) -> list[int]:
    return [position for position, _ in store.read("u", [part]).entries[0]]


def keys(store: Store, scan: Scan) -> list[str]:
    return [document.key for document in store.read("u", scans=[scan]).documents[0]]


def ahead_of(store: Store, holder: str, seconds: float = 30, name: str = "c", user: str = "u") -> str | None:
    return store.read(user, claim=Claim(name, holder, seconds)).ahead


class Primitives:
    """Tests of the store's own methods."""

    @pytest.fixture
    def store(self, location: Location) -> Iterator[Store]:
        with closing(open_store(location)) as store:
            yield store

    def test_reading_creates_nothing(self, store: Store) -> None:
        seen = store.read("u", [Slice("log")], [Scan("space")])
        assert (seen.epoch, seen.revision, seen.entries, seen.documents) == ("", 0, [[]], [[]])
        assert (store.users(), store.contents("u")) == ([], ([], []))

    def test_slices(self, store: Store) -> None:
        write(store, entries=[("log", n, b"%d" % n) for n in (10, 0, 2, 9, LAST_POSITION)] + [("x", 1, b"")])
        assert positions(store, Slice("log")) == [0, 2, 9, 10, LAST_POSITION]
        assert positions(store, Slice("log", 2, 10)) == [2, 9, 10]
        assert positions(store, Slice("log", 1, limit=2)) == [2, 9]
        assert positions(store, Slice("log", last=10, limit=2, newest=True)) == [9, 10]
        assert positions(store, Slice("log", limit=0)) == positions(store, Slice("log", 9, 2)) == []
        several = store.read("u", [Slice("x"), Slice("log", 3, 3), Slice("log", 9, 9)])
        assert several.entries == [[(1, b"")], [], [(9, b"9")]]

    def test_scans(self, store: Store) -> None:
        first = write(store, documents=[("s", key, b"1") for key in "dbca"] + [("other", "a", b"2")])
        second = write(store, documents=[("s", "c", b"3"), ("s", "b", b"4")])
        assert second == (first.epoch, first.revision + 1)
        assert keys(store, Scan("s")) == list("abcd")
        assert keys(store, Scan("s", "b", "c")) == keys(store, Scan("s", since=first.revision)) == list("bc")
        assert keys(store, Scan("s", "c", since=first.revision)) == ["c"]
        assert keys(store, Scan("s", "b", limit=2)) == list("bc")
        assert keys(store, Scan("s", limit=2, newest=True)) == list("cd")
        assert keys(store, Scan("s", since=second.revision)) == keys(store, Scan("s", limit=0)) == []
        assert store.read("u", scans=[Scan("s", "c", "c")]).documents == [[("c", b"3", second.revision)]]

    @pytest.mark.parametrize(
        "value",
        [b"", b"\0\1\0\0", bytes(range(256)), b'{"a": 1.50,\n "b":"\\u0000"}', b"null", b"x" * 20_000_000],
        ids=["empty", "zeros", "binary", "json", "null", "large"],
    )
    def test_values_come_back_exactly(self, store: Store, value: bytes) -> None:
        write(store, entries=[("log", 1, value)], documents=[("s", "k", value)])
        seen = store.read("u", [Slice("log")], [Scan("s")])
        assert seen.entries[0][0][1] == seen.documents[0][0].value == value

    def test_overwrite_delete_and_drop(self, store: Store) -> None:
        write(
            store,
            entries=[(log, n, b"old") for log in "abc" for n in (1, 2)],
            documents=[(space, key, b"old") for space in "abc" for key in "xy"],
        )
        write(
            store,
            drop_logs=["b", "c", "absent"],
            drop_spaces=["b", "c", "absent"],
            entries=[("a", 1, None), ("a", 2, b"new"), ("a", 3, None), ("b", 3, b"new")],
            documents=[("a", "x", None), ("a", "y", b"new"), ("a", "z", None), ("b", "z", b"new")],
            purge=True,
        )
        seen = store.read("u", [Slice(log) for log in "abc"], [Scan(space) for space in "abc"])
        assert seen.entries == [[(2, b"new")], [(3, b"new")], []]
        assert seen.documents == [[("y", b"new", 2)], [("z", b"new", 2)], []]
        write(store, entries=[("a", 2, None)], documents=[("b", "z", None)])
        assert store.contents("u") == (["b"], ["a"])

    def test_a_failed_check_changes_nothing(self, store: Store) -> None:
        epoch, revision = write(store, documents=[("s", "k", b"1")])
        for stale_epoch, expect in [
            ("", []),
            ("other", []),
            (epoch, [("s", "k", 0)]),
            (epoch, [("s", "k", revision), ("s", "absent", revision)]),
        ]:
            assert store.commit("u", Commit(stale_epoch, expect, entries=[("log", 1, b"x")])) is None
        assert (store.read("u").revision, positions(store, Slice("log"))) == (revision, [])
        assert store.commit("u", Commit(epoch, [("s", "k", revision), ("s", "absent", 0)]))

    def test_racing_commits_each_apply_once_and_reads_see_them_whole(self, store: Store) -> None:
        def count_one(attempt: int) -> None:
            while True:
                seen = store.read("u", [Slice("log")], [Scan("s")])
                _, value, revision = seen.documents[0][0] if seen.documents[0] else ("", b"0", 0)
                assert len(seen.entries[0]) == int(value)
                n = int(value) + 1
                commit = Commit(seen.epoch, [("s", "n", revision)])
                commit.entries = [("log", n, b"")]
                commit.documents = [("s", "n", b"%d" % n)]
                if store.commit("u", commit):
                    return

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(count_one, range(30)))
        assert positions(store, Slice("log")) == list(range(1, 31))

    def test_commits_to_different_documents_never_conflict(self, store: Store) -> None:
        epoch = write(store).epoch
        commits = [Commit(epoch, [("s", str(n), 0)], documents=[("s", str(n), b"")]) for n in range(24)]
        with ThreadPoolExecutor(6) as pool:
            receipts = list(pool.map(lambda commit: store.commit("u", commit), commits))
        assert {receipt and receipt.revision for receipt in receipts} == set(range(2, 26))

    def test_awkward_names_are_ordinary_and_distinct(self, store: Store) -> None:
        in_order = sorted(AWKWARD_IDS, key=str.encode)
        for name in AWKWARD_IDS:
            value = name.encode()
            write(store, name, entries=[("log", 1, value)])
            write(store, entries=[(name, 1, value)], documents=[(name, "k", value), ("all", name, value)])
            assert ahead_of(store, name, name=name) is None
        assert keys(store, Scan("all")) == in_order
        assert store.contents("u").logs == in_order
        store.erase("a")
        assert store.users() == sorted({*AWKWARD_IDS, "u"} - {"a"}, key=str.encode)
        for name in AWKWARD_IDS[1:]:
            seen = store.read("u", [Slice(name)], [Scan(name)])
            assert seen.entries == store.read(name, [Slice("log")]).entries == [[(1, name.encode())]]
            assert [document.value for document in seen.documents[0]] == [name.encode()]

    def test_users_are_listed_in_pages(self, store: Store) -> None:
        for user in (SHARED, "c", "a", "b"):
            write(store, user, documents=[("s", "k", b"")])
        ahead_of(store, "holder", user="only-claimed")
        assert (store.users(limit=2), store.users("b"), store.users("c")) == (["a", "b"], ["c"], [])

    def test_erasing_a_user_changes_the_epoch(self, store: Store) -> None:
        epoch = write(store, entries=[("log", 1, b"x")], documents=[("s", "k", b"x")]).epoch
        ahead_of(store, "old")
        store.erase("u")
        store.erase("never-seen")
        assert (store.read("u").epoch, store.contents("u"), store.users()) == ("", ([], []), [])
        assert store.commit("u", Commit(epoch)) is None
        assert ahead_of(store, "new") is None
        assert store.read("u").epoch not in ("", epoch)

    def test_leases_are_served_in_order(self, store: Store) -> None:
        assert [ahead_of(store, holder) for holder in "zyxzy"] == [None, "z", "y", None, "z"]
        assert ahead_of(store, "x", name="other") is ahead_of(store, "x", user="other") is None
        store.release("u", Claim("c", "y", 30))
        assert ahead_of(store, "x") == "z"
        assert store.commit("u", Commit("stale", release=Claim("c", "z", 30))) is None
        assert ahead_of(store, "x") == "z"
        write(store, release=Claim("c", "z", 30))
        assert [ahead_of(store, holder) for holder in "zx"] == ["x", None]

    def test_a_lease_runs_out_unless_it_is_renewed(self, store: Store) -> None:
        ahead_of(store, "crashed", 0.5)
        ahead_of(store, "alive", 0.5, name="other")
        ahead_of(store, "alive", 30, name="other")
        time.sleep(0.6)
        assert [ahead_of(store, holder) for holder in ("next", "crashed")] == [None, "next"]
        assert ahead_of(store, "next", name="other") == "alive"
