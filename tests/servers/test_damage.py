import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from galpi import InputError, Memory, Policy, Retention, StoreError
from galpi.cli import app
from galpi.recall import jobs
from galpi.stores.checksums import PREFIX_BYTES
from galpi.stores.contract import SHARED, Commit
from galpi.stores.location import open_store
from galpi.stores.names import name_hash
from galpi.stores.sqlite.versions import has_wal_reset_bug
from galpi.transfer.maintenance.image import read_image
from tests.dialogue import A, T, U, calls, filler, say, sent_text
from tests.provider_rules import check_chat
from tests.scripted_model import Scripted
from tests.servers.launch import HOST, Redis

STORES = ["sqlite", "dir", "postgres", "redis", "mongodb"]
KEY = bytes(range(32))


def stored_values(location, user="u"):
    with closing(open_store(location)) as store:
        return read_image(store, user).records


def overwrite(location, address, value, user="u"):
    """Store raw bytes, or with None lose the value."""
    with closing(open_store(location)) as store:
        commit = Commit(store.read(user).epoch)
        (commit.entries if isinstance(address[1], int) else commit.documents).append((*address, value))
        store.commit(user, commit)


def change_a_bit(location, address, user="u"):
    value = bytearray(stored_values(location, user)[address])
    value[len(value) // 2] ^= 1
    overwrite(location, address, bytes(value), user)


def doctor(location, *options):
    return CliRunner().invoke(app, ["doctor", "--store", str(location), *options])


def two_conversations(location):
    with Memory(location, long_term=True) as memory:
        say(memory.conversation("other", user="u"), "The zebra is called Quillon.")
        chat = memory.conversation("c", user="u")
        for question in ("Hello", "The locker code was 4417 that day.", "And the weather?"):
            say(chat, question)
        return chat.messages()


@pytest.mark.parametrize("kind", STORES)
def test_a_changed_digit_is_named_and_costs_that_message_alone(server, caplog):
    messages = two_conversations(server.url)
    address = ("messages/c", 3)
    overwrite(server.url, address, stored_values(server.url)[address].replace(b"4417", b"4418"))
    result = doctor(server.url)
    assert result.exit_code == 1 and "User 'u': message 3-00000000 of conversation 'c'" in result.output
    with Memory(server.url, long_term=True) as memory:
        chat = memory.conversation("c", user="u")
        assert chat.messages() == messages[:2] + messages[3:]
        assert "message 3-00000000 of conversation 'c' is damaged" in caplog.text
        assert "4418" not in sent_text(chat.context("What was the locker code?")) + caplog.text
        assert "Quillon" in sent_text(chat.context("What is the zebra called?"))
        assert [one["damaged"] for one in memory.user("u").export()["conversations"]] == [[], [3]]
        chat.delete(messages[2].id)
        chat.delete(messages[2].id)
        assert memory.admin.check() == []
    assert not any(b"locker code" in value for value in stored_values(server.url).values())


@pytest.mark.parametrize("kind", STORES)
def test_a_lost_tail_is_found_and_repaired(server):
    messages = two_conversations(server.url)
    overwrite(server.url, ("messages/c", 6), None)
    assert "has 5 messages, but should have 6" in doctor(server.url).output
    result = doctor(server.url, "--repair")
    assert result.exit_code == 0 and "Mended: User 'u'" in result.output
    with Memory(server.url) as memory:
        assert memory.conversation("c", user="u").messages() == messages[:5]


@pytest.mark.parametrize("kind", ["sqlite", "dir"])
@pytest.mark.parametrize("harm", ["digit", "half"])
def test_harm_to_the_file_itself_is_found(server, harm):
    two_conversations(server.url)
    [path] = [path for path in server.folder.rglob("*") if path.is_file() and b"4417" in path.read_bytes()]
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"4417", b"4418") if harm == "digit" else whole[: len(whole) // 2])
    result = doctor(server.url)
    assert result.exit_code == 1
    assert re.search("damaged|malformed", result.output + str(result.exception))


@pytest.mark.parametrize("kind", ["dir"])
def test_a_cut_file_stays_usable_and_is_reported_until_it_is_repaired(server):
    two_conversations(server.url)
    [path] = server.folder.glob("history/users/u-*")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with Memory(server.url) as memory:
        say(memory.conversation("c", user="u"), "Still there?")
        assert ["cut short" in finding for finding in memory.admin.check()] == [True]
        assert memory.admin.repair() and memory.admin.check() == []


def embed(texts):
    return [[1.0, float("zebra" in text), len(text) / 100] for text in texts]


def rich_memory(location, key):
    policy = Policy.hybrid(budget=900)
    return Memory(location, key=key, long_term=True, embedder=embed, model=Scripted(), policy=policy)


@pytest.mark.parametrize("form", ["plain", "encrypted", "format 1"])
def test_any_one_damaged_value_leaves_the_rest_working(tmp_path, monkeypatch, form):
    monkeypatch.setattr(jobs, "_MIN_MESSAGES_SEALED", 8)
    key = KEY if form == "encrypted" else None
    original = tmp_path / "original.db"
    with rich_memory(original, key) as memory:
        memory.user("u").consent(True)
        memory.user("u").remember("Plays the xylophone")
        say(memory.conversation("other", user="u"), "The zebra is called Quillon.")
        chat = memory.conversation("c", user="u")
        first, *_ = chat.add([U("I live in Leeds."), calls("x"), T("x"), A("Noted."), *filler(40)])
        chat.delete(chat.add("A slip", request_id="r")[0].id)
        say(chat, "Thanks")
        memory.flush()
    values = stored_values(original)
    addresses = [(name, at) for name, at in values if name != "messages/c" or at < 4 or at > 85]
    assert {"index", "vectors", "traces/c", "written-summary/c", "deleted/c"} <= {
        name for name, _ in addresses
    }

    for number, address in enumerate(addresses):
        if address == ("state", "key"):
            continue
        location = shutil.copy(original, tmp_path / f"{number}.db")
        if form == "format 1":
            overwrite(location, address, values[address][PREFIX_BYTES:-1] + b"\xc1\xc1")
        else:
            change_a_bit(location, address)
        with rich_memory(location, key) as memory:
            assert len(memory.admin.check()) == 1, address
            chat = memory.conversation("c", user="u")
            check_chat({"messages": chat.context("Where do I live?").messages})
            assert len(chat.messages()) >= 85 and chat.usage() is not None
            assert len(memory.user("u").export()["conversations"]) == 2
            assert memory.user("u").search("zebra") or address == ("messages/other", 1), address
            if number % 2:
                chat.delete(first.id)
                assert key or not any(b"Leeds" in value for value in stored_values(location).values()), (
                    address
                )
            say(chat, "One more")
            memory.admin.repair()
            memory.flush()
            assert memory.admin.check() == [], address
            assert {"index", "vectors"} <= {name for name, _ in stored_values(location)}, address
            chat.erase()
            assert not [name for name, _ in stored_values(location) if name in ("messages/c", "traces/c")]


@pytest.mark.parametrize("id", ["c", "fork"])
def test_a_rebuilt_record_keeps_what_was_forgotten_and_refused(db, id):
    with Memory(db, long_term=True) as memory:
        user = memory.user("u")
        say(memory.conversation("c", user="u"), "I am allergic to peanuts.")
        say(memory.conversation("c", user="u"), "Good morning")
        memory.flush()
        user.forget(user.facts()[0])
        memory.conversation("c", user="u").fork("fork")
        user.consent(False)
    change_a_bit(db, ("state", f"conversation/{id}"))
    change_a_bit(db, ("state", "account/"))
    with Memory(db, long_term=True) as memory:
        for _ in range(2):
            sent = sent_text(memory.conversation(id, user="u").context("Any allergies?"))
            assert "Good morning" in sent and "peanuts" not in sent
            assert memory.user("u").consented() is False
            memory.admin.repair()
        assert memory.admin.check() == []


@pytest.mark.parametrize("way", ["forget", "repair"])
def test_a_damaged_fact_can_be_deleted_or_derived_anew(open_memory, db, way):
    memory = open_memory(long_term=True)
    say(memory.conversation("c", user="u"), "I am allergic to peanuts.")
    say(memory.conversation("c", user="u"), "I live in Leeds.")
    memory.flush()
    damaged, whole = memory.user("u").facts()
    change_a_bit(db, ("state", f"statement/{damaged.id}"))
    memory = open_memory(long_term=True)
    user = memory.user("u")
    assert user.facts() == [whole]
    if way == "forget":
        user.forget(damaged.id)
    else:
        memory.admin.repair()
    memory.flush()
    assert memory.admin.check() == [] and whole in user.facts()
    assert [fact.text for fact in user.facts() if fact != whole] == (
        [] if way == "forget" else [damaged.text]
    )


@pytest.mark.parametrize("holder", ["c", "fork"])
def test_deleting_reaches_a_fork_whichever_copy_is_damaged(open_memory, db, holder):
    messages = two_conversations(db)
    open_memory().conversation("c", user="u").fork("fork")
    change_a_bit(db, (f"messages/{holder}", 3))
    memory = open_memory()
    memory.conversation("c", user="u").delete(messages[2].id)
    assert memory.admin.check() == []
    assert not any(b"locker" in value for value in stored_values(db).values())


@pytest.mark.parametrize("write", [say, lambda chat, text: chat.add([U(text), A("Yes")])])
def test_a_lost_record_does_not_let_messages_be_overwritten(db, write):
    messages = two_conversations(db)
    overwrite(db, ("state", "conversation/c"), None)
    with Memory(db) as memory:
        chat = memory.conversation("c", user="u")
        write(chat, "Again")
        assert chat.messages()[:-2] == messages


@pytest.mark.parametrize("log", ["messages/c", "media/c"])
def test_an_image_goes_with_its_message_whichever_is_damaged(open_memory, db, log):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 2_000}}
    [message, _] = open_memory().conversation("c", user="u").add([U([image]), A("A cat.")])
    change_a_bit(db, (log, 1))
    memory = open_memory()
    chat = memory.conversation("c", user="u")
    assert "QUJD" not in sent_text(chat.context("What is it?")) and len(memory.admin.check()) == 1
    chat.delete(message.id)
    assert not any(b"QUJD" in value for value in stored_values(db).values())


def test_a_rebuilt_record_loses_no_message_to_the_stores_retention(db):
    with Memory(db, retention=Retention(max_turns=1)) as memory:
        chat = memory.conversation("c", user="u")
        chat.update(retention=Retention())
        for question in "abc":
            say(chat, question)
    change_a_bit(db, ("state", "conversation/c"))
    with Memory(db) as memory:
        assert len(memory.conversation("c", user="u").messages()) == 6


def test_a_damaged_message_expires_with_its_turn(open_memory, db):
    messages = two_conversations(db)
    change_a_bit(db, ("messages/c", 2))
    memory = open_memory(retention=Retention(max_turns=1))
    memory.admin.prune()
    assert memory.conversation("c", user="u").messages() == messages[4:]
    assert memory.admin.check() == []


def test_a_user_is_erased_even_if_their_key_is_damaged(db):
    with Memory(db, key=KEY) as memory:
        memory.conversation("c", user="u").add("Hello")
    change_a_bit(db, ("state", "key"))
    with Memory(db, key=KEY) as memory:
        assert ["cannot be read" in finding for finding in memory.admin.check()] == [True]
        memory.user("u").erase()
        assert (memory.users(), memory.admin.check()) == ([], [])


@pytest.mark.parametrize("key", [None, KEY])
def test_damaged_settings_stop_only_expiry_until_they_are_set_again(db, key):
    with Memory(db, key=key, retention=Retention(max_turns=1)) as memory:
        for user in "uv":
            say(memory.conversation("c", user=user), "Hello")
    change_a_bit(db, ("settings", "settings"), SHARED)
    for wrong in {None, KEY, bytes(32)} - {key}:
        with pytest.raises(StoreError, match="key"):
            Memory(db, key=wrong)
    with Memory(db, key=key) as memory:
        memory.user("u").erase()
        say(memory.conversation("c", user="v"), "Again")
        say(memory.conversation("c", user="new"), "Heliotrope")
        memory.admin.repair()
        change_key = memory.admin.rotate_key if key else memory.admin.encrypt
        with pytest.raises(StoreError, match="Then change the key"):
            change_key(bytes(32))
        assert ["nothing expires" in finding for finding in memory.admin.check()] == [True]
        assert len(memory.conversation("c", user="v").messages()) == 4
    assert (b"Heliotrope" in db.read_bytes()) == (key is None)
    with Memory(db, key=key, retention=Retention()) as memory:
        assert (memory.users(), memory.admin.check()) == (["new", "v"], [])


def test_an_encrypted_store_opens_with_its_key_though_its_settings_are_lost(db):
    with Memory(db, key=KEY) as memory:
        say(memory.conversation("c", user="u"), "Hello")
    overwrite(db, ("settings", "settings"), None, SHARED)
    with pytest.raises(StoreError, match="key"):
        Memory(db, key=bytes(32))
    with Memory(db, key=KEY) as memory:
        assert len(memory.conversation("c", user="u").messages()) == 2


@pytest.mark.parametrize("kind", ["redis"])
@pytest.mark.parametrize("evicted", ["head", "values", "order", "revisions", "format"])
def test_an_evicted_key_that_all_users_share_stops_none_of_them(server, evicted):
    with Memory(server.url, retention=Retention(max_turns=5)) as memory:
        memory.user("refused").consent(False)
        memory.user("refused").erase()
        say(memory.conversation("c", user="u"), "Hello")
    server.run(
        "DEL",
        *server.run("KEYS", "galpi:format" if evicted == "format" else f"*{name_hash(SHARED)}:{evicted}"),
    )
    assert ("damaged" in doctor(server.url).output) == (evicted == "values")
    with Memory(server.url) as memory:
        assert memory.admin.retention().max_turns == (None if evicted == "values" else 5)
        memory.user("u").erase()
        memory.admin.repair()
        assert (memory.users(), memory.user("refused").consented()) == ([], False)
        assert len(memory.admin.check()) == (evicted == "values")


@pytest.mark.parametrize("harm", [change_a_bit, lambda db, address: overwrite(db, address, None)])
def test_a_missing_image_is_reported_until_it_is_repaired(open_memory, db, harm):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    open_memory().conversation("c", user="u").add([U([image]), A("A cat.")])
    harm(db, ("media/c", 1))
    memory = open_memory()
    assert len(memory.admin.check()) == len(memory.admin.repair()) == 1
    assert memory.admin.check() == []
    assert "missing" in memory.conversation("c", user="u").messages()[0].text


def test_a_value_that_has_lost_its_owner_is_reported_and_stays_out_of_a_copy(db, tmp_path):
    two_conversations(db)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE logs SET user = 99 WHERE name = 'traces/other'")
    with Memory(db) as memory:
        assert "belong to no user" in memory.admin.check()[0]
        memory.admin.copy(tmp_path / "copy.db")
    assert doctor(tmp_path / "copy.db").exit_code == 0


def test_a_format_1_trace_that_still_parses_costs_that_trace_alone(open_memory, db):
    two_conversations(db)
    overwrite(db, ("traces/c", 6), b"[1]")
    memory = open_memory(policy=Policy.hybrid(budget=900))
    chat = memory.conversation("c", user="u")
    assert [usage.turn for usage in chat.usage()] == [1, 2]
    chat.add(filler(60))
    assert memory.flush() and len(memory.admin.check()) == 1


def test_a_damaged_audit_event_costs_that_event_alone(memory, db):
    memory.user("u").consent(True)
    memory.user("u").consent(False)
    change_a_bit(db, min(stored_values(db, SHARED)), SHARED)
    assert [event.action for event in memory.admin.audit()] == ["withdraw consent"]
    assert len(memory.admin.check()) == len(memory.admin.repair()) == 1
    assert memory.admin.check() == []


@pytest.mark.parametrize("kind", ["redis"])
@pytest.mark.parametrize("evicted", ["head", "values", "order", "revisions"])
def test_an_evicted_key_is_named_and_the_user_can_be_erased(server, evicted):
    with Memory(server.url) as memory:
        before = set(server.run("KEYS", "*"))
        chat = memory.conversation("c", user="u")
        say(chat, "Hello")
        server.run("DEL", *set(server.run("KEYS", f"*:{evicted}")) - before)
        for call in (chat.messages, lambda: chat.add("More"), lambda: say(chat, "More")):
            with pytest.raises(StoreError, match="eviction"):
                call()
        say(memory.conversation("c", user="another"), "Hello")
        assert "evicted" in memory.admin.check()[0]
        memory.user("u").erase()
        say(chat, "Anew")
        assert memory.admin.check() == []


@pytest.mark.parametrize("kind", ["redis", "redis-cluster"])
def test_redis_needs_no_dangerous_command(server):
    nodes = [server] if isinstance(server, Redis) else server.nodes
    for node in nodes:
        node.run("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-@dangerous")
    url = f"redis://app:pw@{HOST}:{nodes[0].port}"
    assert len(two_conversations(url)) == 6
    with Memory(url) as memory:
        assert ["does not allow INFO" in finding for finding in memory.admin.check()] == [True]
        memory.user("u").erase()
        assert memory.users() == []


@pytest.mark.parametrize("version", ["3.40.1", "3.44.5", "3.45.9", "3.50.6", "3.51.2"])
def test_doctor_warns_of_a_sqlite_with_the_wal_reset_bug(memory, db, monkeypatch, version):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", tuple(map(int, version.split("."))))
    result = doctor(db)
    assert result.exit_code == 0 and "WAL-reset" in result.output
    assert json.loads(doctor(db, "--json").stdout) == []


@pytest.mark.parametrize("version", [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)])
def test_a_sqlite_with_the_fix_passes(version):
    assert not has_wal_reset_bug(version)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_id_of_5000_digits_is_an_input_error(memory, chat, sign):
    huge = sign * 10**4_999
    for call in (
        lambda: memory.user(huge),
        lambda: memory.conversation(huge, user="u"),
        lambda: memory.conversation("c", user=huge),
        lambda: chat.add("Hello", request_id=huge),
        lambda: chat.add({"role": "user", "content": "Hello", "id": huge}),
        lambda: chat.update(metadata={"n": huge}),
        lambda: chat.update(metadata={huge: 1}),
        lambda: chat.add(huge),
        lambda: memory.user("u").import_("a.json", only=[huge]),
        lambda: chat.delete(huge),
        lambda: memory.user("u").forget(huge),
    ):
        with pytest.raises(InputError):
            call()
