"""A cold process starts from a checkpoint: it reads few records, and acts as if it had read them all."""

import json
import random
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from galpi import Memory, Retention, worker
from galpi.facts import by_rules
from galpi.recall import jobs
from galpi.recall.index.catalog import drop_index
from galpi.session import expiry, partial_reads
from galpi.session.checkpoints import job, pages
from galpi.session.records import STATE, ConversationRecord
from galpi.stores.contract import Commit, Scan
from galpi.stores.sqlite import SqliteStore
from tests.dialogue import A, U, filler, say, sent_text, texts

KEY = "k" * 43 + "="


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(partial_reads, "MANY_RECORDS", 8)
    monkeypatch.setattr(partial_reads, "RECORDS_PER_SLICE", 5)
    monkeypatch.setattr(job, "MANY_CONVERSATIONS", 8)
    monkeypatch.setattr(job, "LATEST_ACTIVE", 2)
    monkeypatch.setattr(job, "SAVED_READS", 8)
    monkeypatch.setattr(pages, "PAGE_ENTRIES", 4)
    monkeypatch.setattr(jobs, "_MIN_MESSAGES_SEALED", 8)
    monkeypatch.setattr(worker, "GATHER_SECONDS", 600)


class Metered(SqliteStore):
    records_read = 0

    def read(self, user, slices=(), scans=(), claim=None):
        snapshot = super().read(user, slices, scans, claim)
        for scan, documents in zip(scans, snapshot.documents, strict=True):
            if scan.space == STATE:
                self.records_read += len(documents)
        return snapshot


def records_read(db, use, **options):
    """By a cold process, from its opening to the end of its background work."""
    store = Metered(str(db))
    with Memory(lambda: store, **options) as memory:
        use(memory)
    return store.records_read


def embed(texts):
    return [[1.0, 0.0] if "kayak" in text or "canoe" in text else [0.0, 1.0] for text in texts]


def listed(memory, *page):
    return [info.id for info in memory.user("u").conversations(*page)]


def fill(memory, user="u", count=20):
    memory.conversation("asked", user=user).add([U("Remember that I am allergic to peanuts."), A("OK.")])
    memory.conversation("boat", user=user).add([U("Which locker has the kayak?"), A("Locker 4417.")])
    for number in range(count):
        memory.conversation(f"c{number}", user=user).add(filler(1))
    memory.flush()


def first_turn(memory, id="new", user="u", question="Which locker has the kayak?"):
    with memory.conversation(id, user=user).turn(question) as turn:
        sent = sent_text(turn.context)
        turn.reply("ok")
    return sent


@pytest.mark.parametrize(
    ("id", "options"),
    [("c3", {"key": KEY}), ("c3", {"long_term": True}), ("new", {"long_term": True, "embedder": embed})],
)
def test_what_a_turn_and_its_background_work_read_does_not_grow(open_memory, db, options, id, monkeypatch):
    def use(memory):
        sent = first_turn(memory, id, user, "Where is that kayak locker?")
        assert "peanuts" in sent
        assert ("Which locker has" in sent) == ("long_term" in options)
        assert "Question 0" in sent or id == "new"
        with monkeypatch.context() as patch:
            patch.setattr(worker, "GATHER_SECONDS", 0)
            memory._engine.worker._scheduled.clear()
            memory._engine.worker.notify(user, id)
            while memory._engine.worker._scheduled or memory._engine.worker._running:
                time.sleep(0.01)

    read = []
    for user, count in (("few", 70), ("many", 140)):
        fill(open_memory(**options), user, count)
        read.append(records_read(db, use, **options))
    assert read[1] <= read[0] + 20  # recall may find a few more


@pytest.mark.parametrize("before", [None, "c9"])
def test_what_a_listing_reads_does_not_grow(open_memory, db, before):
    read = []
    for user, count in (("few", 20), ("many", 100)):
        fill(open_memory(), user, count)
        read.append(records_read(db, lambda memory, user=user: memory.user(user).conversations(5, before)))
    assert read[0] == read[1]


@pytest.mark.parametrize("seed", range(4))
def test_it_lists_and_recalls_as_one_that_reads_everything(open_memory, monkeypatch, seed):
    pick = random.Random(seed)
    words = ["kayak", "violin", "tulip", "ledger"]

    def change(memory):
        chat = memory.conversation(f"c{pick.randrange(30)}", user="u")
        said = [U(f"Which {pick.choice(words)} is {pick.randrange(999)}?"), A("That one.")]
        action = pick.choice(["add"] * 5 + ["edit", "delete", "erase", "fork", "isolate"])
        messages = chat.messages()
        if action == "add" or not messages:
            chat.add(said, at=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=pick.randrange(10**6)))
        elif action == "edit":
            chat.edit(messages[0].id, said[0]["content"])
        elif action == "delete":
            chat.delete(messages[0].id)
        elif action == "erase":
            chat.erase()
        elif action == "fork":
            chat.fork(f"fork{pick.randrange(10**6)}")
        else:
            with memory._engine.session("u") as session:
                session.update(
                    lambda transaction: setattr(transaction.conversation(chat.id), "isolated", True)
                )

    def seen(memory):
        paged = []
        while page := listed(memory, 3, paged[-1] if paged else None):
            paged += page
        found = [sorted(f.message.text for f in memory.user("u").search(word, 500)) for word in words]
        return paged, found, sent_text(memory.conversation("new", user="u").context("Which tulip was it?"))

    fill(open_memory())
    lasting = open_memory(long_term=True)
    for _ in range(8):
        seen(lasting)
        with open_memory() as writer:
            for _ in range(12):
                change(pick.choice([writer, writer, lasting]))
        with monkeypatch.context() as patch:
            patch.setattr(partial_reads, "MANY_RECORDS", 10**6)
            expected = seen(open_memory(long_term=True))
        cold = open_memory(long_term=True)
        assert seen(cold) == expected
        assert seen(lasting) == expected
        assert cold._engine.session("u").is_partial


def test_work_that_was_left_at_a_checkpoint_is_resumed(open_memory):
    dying = open_memory()
    dying.conversation("asked", user="u").add([U("Remember that I am allergic to peanuts."), A("OK.")])
    for number in range(20):
        dying.conversation(f"c{number}", user="u").add(filler(1))
    engine = dying._engine
    with engine.session("u") as session:
        assert engine.facts.rules.pending(session, (), "background")
        job.CheckpointJob().run(session, (), "background")
    memory = open_memory()
    assert memory.user("u").facts() == []
    first_turn(memory)
    assert memory._engine.session("u").is_partial
    memory.flush()
    assert "peanuts" in first_turn(memory, "later")


def test_a_new_embedder_gets_to_settled_conversations(open_memory):
    fill(open_memory())
    with open_memory(embedder=embed) as memory:
        first_turn(memory, question="Hello")
        memory.flush()
    assert open_memory(embedder=embed).user("u").search("canoe", 1)[0].conversation == "boat"


def test_settled_conversations_are_indexed_again_after_the_index_is_lost(open_memory):
    fill(open_memory())
    with open_memory()._engine.session("u") as session:
        session.update(drop_index)
    assert "4417" in first_turn(open_memory(long_term=True), question="Where is that kayak locker?")


@pytest.mark.parametrize("space", [pages.SPACE, STATE])
def test_a_damaged_checkpoint_costs_nothing_but_time(open_memory, db, space):
    memory = open_memory()
    fill(memory)
    expected = listed(memory)
    store = memory._engine.sessions.store
    snapshot = store.read("u", scans=[Scan(space)])
    key = "checkpoint/" if space == STATE else snapshot.documents[0][0].key
    store.commit("u", Commit(snapshot.epoch, documents=[(space, key, b"noise")]))
    assert listed(open_memory()) == expected
    with open_memory() as mending:
        for number in range(10):
            say(mending.conversation(f"d{number}", user="u"), "Hello")
    cold = open_memory()
    assert listed(cold)[10:] == expected
    assert cold._engine.session("u").is_partial


def test_a_copy_of_the_store_does_not_go_by_the_revisions_of_the_original(open_memory, tmp_path):
    memory = open_memory()
    fill(memory)
    say(memory.conversation("latest", user="u"), "Hello")
    memory.admin.copy(tmp_path / "copy.db")
    with Memory(tmp_path / "copy.db") as copy:
        assert listed(copy, 2) == ["latest", "c19"]


def test_an_erased_conversation_leaves_the_checkpoint(open_memory):
    memory = open_memory()
    fill(memory)

    def stored():
        [documents] = memory._engine.sessions.store.read("u", scans=[Scan(pages.SPACE)]).documents
        return b"".join(document.value for document in documents)

    assert b"boat" in stored()
    open_memory().conversation("boat", user="u").erase()
    assert b"boat" not in stored()


def test_a_deletion_reaches_a_settled_fork(open_memory):
    memory = open_memory()
    origin = memory.conversation("origin", user="u")
    origin.add([U("The gate code is somewhere."), A("OK.")])
    origin.fork("fork")
    fill(memory)
    cold = open_memory()
    cold.conversation("origin", user="u").delete(origin.messages()[0].id)
    assert texts(cold.conversation("fork", user="u")) == ["OK."]


def test_a_settled_conversation_expires(open_memory):
    memory = open_memory()
    memory.conversation("brief", user="u").add([U("Which shed has the canoe?"), A("Shed 9021.")])
    memory.conversation("brief", user="u").update(retention=Retention(ttl=timedelta(seconds=1.5)))
    fill(memory)
    cold = open_memory(long_term=True)
    assert "9021" in first_turn(cold, "a", question="Where is that canoe shed?")
    time.sleep(1.5)
    assert "9021" not in first_turn(cold, "b", question="Where is that canoe shed?")
    assert "brief" not in listed(open_memory())


def test_what_a_turn_reads_after_all_have_expired_does_not_grow(open_memory, db, monkeypatch):
    monkeypatch.setattr(expiry, "MOST_LISTED_IN_A_TURN", 6)
    fill(open_memory(), "few", 20)
    fill(open_memory(), "many", 100)
    time.sleep(0.5)
    open_memory(retention=Retention(ttl=timedelta(seconds=0.5)))
    read = []
    for user in ("few", "many"):
        store = Metered(str(db))
        with Memory(lambda store=store: store, long_term=True) as memory:
            sent = first_turn(memory, "c3", user)
            read.append(store.records_read)
            assert not any(word in sent for word in ("peanuts", "4417", "Question 0"))
        assert not any(
            log.endswith("/boat") for log in open_memory()._engine.sessions.store.contents(user).logs
        )
    assert read[0] == read[1]


def test_a_fact_is_not_borrowed_from_a_conversation_that_has_expired(open_memory):
    memory = open_memory()
    fill(memory)
    memory.conversation("asked", user="u").update(retention=Retention(ttl=timedelta(seconds=0.2)))
    time.sleep(0.3)
    assert "peanuts" not in first_turn(open_memory())


def test_a_fact_expires_by_the_rule_of_its_settled_conversation(open_memory):
    memory = open_memory()
    memory.conversation("asked", user="u").update(retention=Retention(facts=timedelta(seconds=1)))
    fill(memory)
    time.sleep(1)
    assert "peanuts" not in first_turn(open_memory())


def test_forgetting_everything_reaches_all_settled_conversations(open_memory):
    fill(open_memory())
    with open_memory(long_term=True) as memory:
        first_turn(memory, question="Forget everything about me.")
    sent = first_turn(open_memory(long_term=True), "later", question="Which routine item or kayak was it?")
    assert "4417" not in sent
    assert "Question 0" not in sent


def test_a_first_turn_can_forget_what_another_conversation_said(open_memory):
    fill(open_memory())
    memory = open_memory()
    first_turn(memory, question="Forget that I am allergic to peanuts.")
    assert memory.user("u").facts() == []


def test_a_second_conversation_goes_on_where_it_was(open_memory):
    fill(open_memory())
    memory = open_memory()
    first_turn(memory)
    boat = memory.conversation("boat", user="u")
    say(boat, "Thanks")
    assert texts(boat) == ["Which locker has the kayak?", "Locker 4417.", "Thanks", "ok"]


def test_a_record_that_was_not_read_can_be_replaced(open_memory):
    fill(open_memory())
    memory = open_memory()
    first_turn(memory)
    with memory._engine.session("u") as session:
        assert session.is_partial
        session.update(lambda transaction: transaction.remove(ConversationRecord, "boat"), current=True)
    assert not open_memory().conversation("boat", user="u").exists()


def test_a_user_who_is_erased_meanwhile_leaves_nothing_cached(open_memory):
    other = open_memory()
    fill(other)
    memory = open_memory()
    first_turn(memory)
    other.user("u").erase()
    assert memory.user("u").conversations() == []


def test_records_that_were_encrypted_meanwhile_are_not_taken_for_damaged(open_memory, caplog):
    other = open_memory()
    other.conversation("boat", user="u").update(title="Boat")
    fill(other)
    memory = open_memory()
    first_turn(memory)
    memory.admin.encrypt(KEY)
    boat = memory.conversation("boat", user="u")
    with memory._engine.session("u") as session:
        session.conversation("boat")  # as a job does, which goes by what is cached
    say(boat, "Thanks")
    assert open_memory(key=KEY).conversation("boat", user="u").title == "Boat"
    assert "damaged" not in caplog.text


def stored_checkpoint(memory):
    with memory._engine.session("u") as session:
        session.refresh()
        return session.stored_checkpoint()


def test_an_erased_fork_leaves_no_trace_in_the_checkpoint(open_memory):
    memory = open_memory()
    memory.conversation("origin", user="u").add(filler(1))
    fork = memory.conversation("origin", user="u").fork("apart")
    with memory._engine.session("u") as session:
        session.update(lambda transaction: setattr(transaction.conversation("apart"), "isolated", True))
    fill(memory)
    assert "apart" in repr(stored_checkpoint(memory))
    fork.erase()
    assert "apart" not in repr(stored_checkpoint(memory))


def test_an_erasure_takes_along_the_pages_of_a_damaged_checkpoint(open_memory):
    memory = open_memory()
    fill(memory)
    store = memory._engine.sessions.store
    store.commit("u", Commit(store.read("u").epoch, documents=[(STATE, "checkpoint/", b"noise")]))
    open_memory().conversation("boat", user="u").erase()
    assert store.read("u", scans=[Scan(pages.SPACE)]).documents == [[]]


def few_are_active(memory):
    listed(memory, 1)
    with memory._engine.session("u") as session:
        return len(session.active_conversations()) < job.SAVED_READS


def test_a_repair_makes_a_checkpoint_with_a_damaged_page_anew(open_memory):
    memory = open_memory()
    fill(memory)
    store = memory._engine.sessions.store
    key = stored_checkpoint(memory).pages[-1].key
    store.commit("u", Commit(store.read("u").epoch, documents=[(pages.SPACE, key, b"noise")]))
    with open_memory() as mending:
        assert mending.admin.repair()
        assert mending.admin.check() == []
    assert few_are_active(open_memory())


@pytest.mark.parametrize("index", [True, False])
def test_an_import_leaves_a_checkpoint(open_memory, tmp_path, index):
    path = tmp_path / "chats.jsonl"
    path.write_text("\n".join(json.dumps({"messages": [U(f"Item {n}?"), A("OK.")]}) for n in range(20)))
    with open_memory() as memory:
        memory.user("u").import_(path, index=index)
    assert few_are_active(open_memory())


def test_slow_work_at_closing_does_not_cost_the_checkpoint(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "CLOSE_SECONDS", 0.2)
    monkeypatch.setattr(jobs.SealingJob, "run", lambda *_: time.sleep(0.2))
    with open_memory() as memory:
        for number in range(20):
            memory.conversation(f"c{number}", user="u").add(filler(1))
    assert few_are_active(open_memory())


@pytest.mark.parametrize("change", [lambda chat: chat.erase(), lambda chat: chat.update(title="New")])
def test_the_checkpoint_keeps_up_with_changes_that_add_no_message(open_memory, change):
    fill(open_memory())
    with open_memory() as memory:
        for number in range(15):
            change(memory.conversation(f"c{number}", user="u"))
    assert few_are_active(open_memory())


def test_short_lived_processes_leave_no_growing_backlog(open_memory, db, monkeypatch):
    monkeypatch.setattr(by_rules, "MOST_QUIET", 4)
    read = [records_read(db, partial(first_turn, id=f"c{number}", question="Hello")) for number in range(60)]
    assert max(read[40:]) <= max(read[20:40]) + 5


def test_a_settled_conversation_expires_for_a_process_that_begins_by_adding(open_memory):
    memory = open_memory()
    memory.conversation("brief", user="u").add([U("Which shed has the canoe?"), A("Shed 9021.")])
    memory.conversation("brief", user="u").update(retention=Retention(ttl=timedelta(seconds=1)))
    fill(memory)
    time.sleep(1)
    cold = open_memory()
    cold.conversation("new", user="u").add(filler(1))
    assert cold.user("u").search("canoe") == []
    assert not cold.conversation("brief", user="u").exists()


def test_a_process_that_found_the_user_empty_recalls_what_has_settled_since(open_memory):
    early = open_memory()
    assert early.user("u").search("kayak") == []
    fill(open_memory())
    assert [found.conversation for found in early.user("u").search("kayak", 1)] == ["boat"]


def test_a_checkpoint_that_was_due_does_not_bring_an_erased_user_back(open_memory):
    other = open_memory()
    fill(other)
    with open_memory() as memory:
        for number in range(15):
            memory.conversation(f"c{number}", user="u").update(title="New")
        other.user("u").erase()
    assert not other.user("u").exists()
    assert other.users() == []


class Interrupted(SqliteStore):
    """Lets another process write just before a settled conversation's record is read on its own."""

    key = ""
    write = None

    def read(self, user, slices=(), scans=(), claim=None):
        if self.write and not slices and any(scan.first == self.key for scan in scans):
            write, self.write = self.write, None
            write()
        return super().read(user, slices, scans, claim)


def test_messages_are_cached_as_of_the_same_moment_as_their_settled_record(open_memory, db):
    other = open_memory()
    fill(other)
    boat = other.conversation("boat", user="u")
    store = Interrupted(str(db))
    with Memory(lambda: store) as memory:
        store.key = "conversation/boat"
        store.write = delete = partial(boat.delete, boat.messages()[1].id)
        memory.conversation("boat", user="u").add(filler(1))
        if store.write:
            store.write = None
            delete()
        assert "4417" not in first_turn(memory, "boat")


@pytest.mark.parametrize("change", [lambda chat: chat.erase(), lambda chat: chat.add(filler(1))])
def test_a_page_of_a_listing_is_of_one_moment(open_memory, db, change):
    other = open_memory()
    fill(other)
    store = Interrupted(str(db))
    store.key = "conversation/c15"
    store.write = partial(change, other.conversation("c15", user="u"))
    with Memory(lambda: store) as memory:
        page = memory.user("u").conversations(5)
    assert page == other.user("u").conversations(5)
