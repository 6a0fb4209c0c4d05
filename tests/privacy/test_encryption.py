import base64
from contextlib import suppress

import pytest

from galpi import InputError, Memory, StoreError
from galpi.session import keys
from galpi.stores.contract import Scan, Slice
from galpi.testing.conformance.conversations import KEY, OTHER_KEY, all_values
from galpi.testing.conformance.primitives import write
from tests.dialogue import U, filler, say, texts


def file_bytes(db):
    return b"".join(path.read_bytes() for path in db.parent.iterdir())


def fill(memory, users="ab"):
    for user in users:
        chat = memory.conversation("c", user=user)
        chat.add([U("My name is Zanzibarus."), *filler(600)])
        say(chat, "지민의 비밀 메모", metadata={"note": "Zanzibarus"})
        chat.update(title="Zanzibarus")
    memory.flush()


def readable(memory, users="ab"):
    return all(texts(memory.conversation("c", user=user))[0] == "My name is Zanzibarus." for user in users)


def test_no_plain_text_is_in_the_files_and_recall_is_the_same(open_memory, db):
    fill(encrypted := open_memory(key=base64.b64encode(KEY).decode()))
    assert not any(text.encode() in file_bytes(db).lower() for text in ("zanzibar", "routine", "비밀"))
    with Memory(":memory:") as plain:
        fill(plain)
        contexts = [
            m.conversation("c", user="a").context("What about item 17?").messages
            for m in (plain, encrypted, open_memory(key=KEY))
        ]
    assert contexts[0] == contexts[1] == contexts[2]
    assert "routine item 17." in contexts[0][-1]["content"]


def test_a_record_does_not_open_in_another_place(open_memory):
    fill(memory := open_memory(key=KEY))
    store = memory._engine.sessions.store
    [(_, sealed)] = store.read("a", [Slice("messages/c", 1, 1)]).entries[0]
    for user, position in (("a", 2), ("b", 1)):
        write(store, user, entries=[("messages/c", position, sealed)])
        messages = open_memory(key=KEY).conversation("c", user=user).messages()
        assert messages and position not in [message.position for message in messages]
        assert f"User {user!r}: message {position}-00000000" in " ".join(memory.admin.check())


def test_erasing_a_user_destroys_their_key(open_memory, db):
    fill(memory := open_memory(key=KEY))
    [document] = memory._engine.sessions.store.read("a", scans=[Scan("state", "key", "key")]).documents[0]
    assert document.value in file_bytes(db)
    memory.user("a").erase()
    assert document.value not in file_bytes(db)
    assert readable(memory, "b")


def test_rotation_rewrites_no_message_and_strands_no_user(open_memory):
    fill(memory := open_memory(key=KEY))
    stale, store = open_memory(key=KEY), memory._engine.sessions.store
    before = store.read("a", [Slice("messages/c")]).entries
    assert memory.admin.rotate_key(OTHER_KEY) == 2
    assert store.read("a", [Slice("messages/c")]).entries == before
    for user in ("a", "new"):
        with pytest.raises(StoreError, match="rotated"):
            stale.conversation("c", user=user).add("Under the old key")
    assert readable(memory) and readable(open_memory(key=OTHER_KEY))


def test_encrypting_an_existing_store(open_memory, db):
    fill(memory := open_memory())
    keyless = open_memory()
    assert readable(keyless)
    with pytest.raises(StoreError, match="not encrypted"):
        open_memory(key=KEY)
    assert memory.admin.encrypt(KEY) == 2
    for user in ("a", "new"):
        with pytest.raises(StoreError, match="encrypted"):
            keyless.conversation("c", user=user).add("Zanzibarus in the clear")
    say(memory.conversation("c", user="a"), "Zanzibarus again")
    assert b"zanzibar" not in file_bytes(db).lower()
    assert readable(open_memory(key=KEY))


@pytest.mark.parametrize("action", ["encrypt", "rotate_key"])
def test_an_interrupted_change_of_key_can_be_finished(open_memory, monkeypatch, action):
    fill(memory := open_memory(key=None if action == "encrypt" else OTHER_KEY))
    bring = keys._bring_under_key
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            keys, "_bring_under_key", lambda sessions, user: bring(sessions, user) if user == "a" else 1 / 0
        )
        getattr(memory.admin, action)(KEY)
    assert readable(resumed := open_memory(key=KEY))
    assert getattr(resumed.admin, action)(KEY) == 1
    assert readable(open_memory(key=KEY))
    assert b"Zanzibar" not in all_values(resumed._engine.sessions.store, "b")


@pytest.mark.parametrize("key", ["a passphrase of exactly 32 chars", "short", b"\0" * 16, "", 5])
def test_a_passphrase_is_no_key(open_memory, key):
    with pytest.raises(InputError, match="32 random bytes"):
        open_memory(key=key)


def test_a_user_is_encrypted_in_small_commits_and_any_of_them_may_fail(open_memory, db, monkeypatch):
    fill(memory := open_memory())
    before, sizes = memory.user("a").export()["conversations"], []
    store = memory._engine.sessions.store

    def commit(user, changes, commit=store.commit):
        sizes.append(len(changes.entries) + len(changes.documents))
        if len(sizes) % 4 == 0:
            raise StoreError("Timed out.")
        return commit(user, changes)

    monkeypatch.setattr(keys, "BATCH_RECORDS", 100)
    monkeypatch.setattr(store, "commit", commit)
    for _ in range(200):
        with suppress(StoreError):
            memory.admin.encrypt(KEY)
            break
    assert max(sizes) == 100 and b"zanzibar" not in file_bytes(db).lower()
    assert open_memory(key=KEY).user("a").export()["conversations"] == before
    assert memory.admin.check() == []
