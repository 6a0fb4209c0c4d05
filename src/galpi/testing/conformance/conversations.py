"""What users rely on, through `Memory`, on the store under test."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any

import pytest

from galpi import Conversation, ErasedError, Memory, Policy, Retention, StoreError
from galpi.stores.contract import Scan, Slice, Store
from galpi.stores.location import Location, open_store
from galpi.testing.conformance.primitives import AWKWARD_IDS

Opener = Callable[..., Memory]
KEY = bytes(range(32))
OTHER_KEY = bytes(range(1, 33))


def texts(chat: Conversation) -> list[str]:
    return [message.text for message in chat.messages()]


def say(chat: Conversation, question: str, answer: str = "ok", **options: Any) -> str:
    with chat.turn(question, **options) as turn:
        return turn.reply(answer).text


def all_values(store: Store, user: str) -> bytes:
    logs, spaces = store.contents(user)
    seen = store.read(user, [Slice(log) for log in logs], [Scan(space) for space in spaces])
    entries = [value for log in seen.entries for _, value in log]
    return b"\n".join([*entries, *(document.value for space in seen.documents for document in space)])


class _Borrowed:
    """One store for several `Memory` objects, as ":memory:" needs."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return (lambda: None) if name == "close" else getattr(self._store, name)


class Conversations:
    """Tests of the store through `Memory`."""

    @pytest.fixture
    def opened(self, location: Location, store: Store) -> Iterator[Opener]:
        """Each call opens the same store with a cache of its own, as another process would."""

        def connect() -> Any:
            if location == ":memory:":
                return _Borrowed(store)
            return open_store(location)

        with ExitStack() as stack:
            yield lambda **options: stack.enter_context(Memory(connect, **options))

    def test_a_turn_is_there_for_the_next_process(self, opened: Opener) -> None:
        say(opened().conversation("c", user="u"), "제 이름은 지민입니다.", "반가워요")
        context = opened(policy=Policy.window()).conversation("c", user="u").context("제 이름은?")
        assert [m["content"] for m in context.messages] == ["제 이름은 지민입니다.", "반가워요", "제 이름은?"]

    def test_odd_characters_are_stored_and_read_back(self, opened: Opener) -> None:
        say(opened().conversation("c", user="u"), "a\0b \ud800 <|endoftext|>")
        assert texts(opened().conversation("c", user="u"))[0] == "a\0b \ufffd <|endoftext|>"

    def test_awkward_ids_are_ordinary_and_distinct(self, opened: Opener) -> None:
        memory = opened()
        ids = [id[:256] for id in AWKWARD_IDS]
        for id in ids:
            say(memory.conversation(id, user=id), f"own {id}", request_id=id)
            memory.conversation(id, user="u").add(f"shared {id}")
        memory.user("a").erase()
        memory.conversation("a", user="u").erase()
        for id in ids:
            assert texts(memory.conversation(id, user=id)) == ([] if id == "a" else [f"own {id}", "ok"])
            assert texts(memory.conversation(id, user="u")) == ([] if id == "a" else [f"shared {id}"])

    def test_simultaneous_turns_each_see_all_before_them(self, opened: Opener) -> None:
        memories = [opened(policy=Policy.buffer()) for _ in range(2)]
        start = threading.Barrier(8)

        def run(n: int) -> None:
            start.wait()
            with memories[n % 2].conversation("new", user="u").turn(f"q{n}") as turn:
                turn.reply(f"q{n} saw {len(turn.messages) - 1}")

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(run, range(8)))
        stored = texts(memories[0].conversation("new", user="u"))
        assert stored[1::2] == [f"{question} saw {2 * n}" for n, question in enumerate(stored[::2])]
        assert sorted(stored[::2]) == [f"q{n}" for n in range(8)]

    def test_one_request_id_at_the_same_moment_makes_one_turn(self, opened: Opener) -> None:
        chats = [opened().conversation("c", user="u") for _ in range(2)] * 2
        with ThreadPoolExecutor(4) as pool:
            answers = set(pool.map(lambda n: say(chats[n], "pay", f"paid {n}", request_id="r"), range(4)))
        assert texts(chats[0]) == ["pay", *answers]

    def test_two_undos_at_once_remove_two_turns(self, opened: Opener) -> None:
        chats = [opened().conversation("c", user="u") for _ in range(2)]
        for question in "abc":
            say(chats[0], question)
        with ThreadPoolExecutor(2) as pool:
            assert {turn[0].text for turn in pool.map(Conversation.undo, chats)} == {"b", "c"}
        assert texts(chats[1]) == ["a", "ok"]

    @pytest.mark.parametrize("way", ["delete", "edit", "undo", "conversation", "user"])
    def test_deleted_text_is_gone_for_every_process(self, opened: Opener, store: Store, way: str) -> None:
        first = opened(long_term=True)
        second = opened(long_term=True)
        chat = first.conversation("c", user="u")
        say(chat, "My name is Zanzibarus and I live in Busan.")
        first.flush()

        def seen_by_second() -> str:
            contexts = [
                second.conversation(id, user="u").context("What is my name?") for id in ("c", "other")
            ]
            return str([[context.messages for context in contexts], second.user("u").conversations()])

        assert "Zanzibarus" in seen_by_second()
        ways: dict[str, Callable[[], object]] = {
            "delete": lambda: chat.delete(chat.messages()[0].id),
            "edit": lambda: chat.edit(chat.messages()[0].id, "Hello."),
            "undo": chat.undo,
            "conversation": chat.erase,
            "user": first.user("u").erase,
        }
        ways[way]()
        assert "Zanzibarus" not in seen_by_second()
        assert b"zanzibar" not in all_values(store, "u").lower()

    @pytest.mark.parametrize("what", ["conversation", "user"])
    def test_a_turn_that_was_erased_meanwhile_stores_nothing(self, opened: Opener, what: str) -> None:
        chat = opened().conversation("c", user="u")
        other = opened()
        with pytest.raises(ErasedError), chat.turn("first words") as turn:
            (other.user("u") if what == "user" else other.conversation("c", user="u")).erase()
            turn.reply("too late")
        assert not chat.exists()
        assert say(chat, "again", timeout=2) == "ok"

    def test_all_processes_follow_the_stored_retention(self, opened: Opener) -> None:
        old = datetime.now(UTC) - timedelta(days=40)
        opened().conversation("c", user="u").add([("user", "old"), ("ai", "older")], at=old)
        say(opened().conversation("c", user="u"), "new")
        opened(retention=Retention(max_age=timedelta(days=30)))
        assert texts(opened().conversation("c", user="u")) == ["new", "ok"]

    def test_an_encrypted_store_holds_no_text_and_needs_its_key(self, opened: Opener, store: Store) -> None:
        pytest.importorskip("cryptography")
        memory = opened(key=KEY)
        say(memory.conversation("c", user="u"), "My name is Zanzibarus.")
        memory.flush()
        assert b"zanzibar" not in all_values(store, "u").lower()
        for key in (None, OTHER_KEY):
            with pytest.raises(StoreError, match="key"):
                opened(key=key)
        memory.admin.rotate_key(OTHER_KEY)
        assert texts(opened(key=OTHER_KEY).conversation("c", user="u")) == ["My name is Zanzibarus.", "ok"]
