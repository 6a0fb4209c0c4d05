import os
import random
import tracemalloc
import weakref
from datetime import timedelta

import pytest

from galpi import worker
from galpi.recall import excerpts
from galpi.recall.index import catalog, live, sealing, segment, storage
from galpi.recall.index.live import LiveIndex
from galpi.recall.rank import matches
from galpi.recall.text.terms import term_key
from galpi.session import muting
from galpi.stores.checksums import place_of, verified
from galpi.stores.contract import Commit, Scan
from tests.recall.histories import START, WORDS, documents, filler, recalled, tell, user


def sealed_keys(memory):
    found = [
        storage.decode_segment(value) for key, value, _ in documents(memory, "index") if key != "catalog"
    ]
    return {key for part in found for key in part.keys.tolist()}


def mute(chat, message):
    with chat._engine.session("u") as session:
        session.update(lambda change: muting.mute(change, chat.id, [message.position]))


def live_index(memory):
    with memory._engine.session("u") as session:
        return session.slot(LiveIndex)


def holds_text(memory, word):
    cache = live_index(memory).excerpts
    return word in repr(vars(cache))


def sealed_history(memory):
    [secret] = tell(memory, "a", "The zebra is called Quillon.")
    memory.conversation("a", user="u").add(filler(600))
    memory.flush()
    assert term_key("quillon") in sealed_keys(memory)
    return secret


def test_another_workers_writes_show_at_once(open_memory):
    reader, writer = open_memory(), open_memory()
    tell(writer, "a", "The kayak is red.")
    assert "red" in recalled(reader, "kayak")
    [message] = tell(writer, "b", "The canoe is green.")
    assert "green" in recalled(reader, "canoe")
    writer.conversation("b", user="u").edit(message.id, text="The raft is blue.")
    assert "green" not in recalled(reader, "canoe")
    assert "blue" in recalled(reader, "raft")
    writer.conversation("b", user="u").erase()
    assert "blue" not in recalled(reader, "raft")
    writer.user("u").erase()
    assert recalled(reader, "kayak") == ""


def test_a_fresh_process_reads_only_what_is_not_sealed(open_memory, monkeypatch):
    sealed_history(memory := open_memory())
    tell(memory, "b", "Quillon likes oats.")
    indexed, passages_of = [], segment.passages_of
    monkeypatch.setattr(segment, "passages_of", lambda n, m: indexed.append(m.text) or passages_of(n, m))
    text = recalled(open_memory(), "Who is Quillon?")
    assert "zebra" in text
    assert "oats" in text
    assert indexed == ["Quillon likes oats.", "Noted."]


@pytest.mark.parametrize(
    "remove",
    [
        lambda chat, message: chat.delete([message.id]),
        lambda chat, message: chat.edit(message.id, text="The pony is called Bramble."),
        lambda chat, message: chat.erase(),
        mute,
    ],
)
def test_a_process_that_never_loaded_the_index_removes_sealed_terms(open_memory, remove):
    secret = sealed_history(memory := open_memory())
    assert "Quillon" in recalled(memory, "zebra")
    remove(open_memory().conversation("a", user="u"), secret)
    assert term_key("quillon") not in sealed_keys(memory)
    assert recalled(memory, "zebra") == recalled(open_memory(), "zebra") == ""


def test_an_edit_of_a_sealed_message_is_found_and_later_sealed(open_memory):
    secret = sealed_history(memory := open_memory())
    chat = memory.conversation("a", user="u")
    chat.edit(secret.id, text="The pony is called Bramble.")
    assert "Bramble" in recalled(open_memory(), "pony")
    chat.add(filler(300))
    memory.flush()
    assert term_key("brambl") in sealed_keys(memory)
    assert len(open_memory().user("u").search("pony")) == 1


@pytest.mark.parametrize("what", ["message", "conversation", "user"])
def test_a_late_seal_does_not_bring_deleted_terms_back(open_memory, monkeypatch, what):
    memory, other = open_memory(), open_memory()
    [secret] = tell(memory, "a", "The zebra is called Quillon.")
    chat = other.conversation("a", user="u")
    removals = [
        {
            "message": lambda: chat.delete([secret.id]),
            "conversation": chat.erase,
            "user": other.user("u").erase,
        }[what]
    ]
    segments_from = segment.segments_from

    def slowly(messages):
        made = segments_from(messages)
        while removals:
            removals.pop()()
        return made

    monkeypatch.setattr(sealing, "segments_from", slowly)
    memory.conversation("b", user="u").add(filler(600))
    memory.flush()
    assert not removals
    assert term_key("quillon") not in sealed_keys(memory)
    assert bool(sealed_keys(memory)) == (what != "user")


def sealed_passages(memory):
    """Each stored passage's row, by its conversation's name, with the keys of its terms."""
    passages = []
    with memory._engine.session("u") as session:
        _, segments = storage.load_segments(session)
    for part in segments:
        keys = part.posting_keys()
        for number, (conversation, *row) in enumerate(zip(*part.rows, strict=True)):
            passages.append((part.conversations[conversation], row, keys[part.postings == number].tolist()))
    return sorted(passages)


@pytest.mark.parametrize("is_edited", [False, True])
def test_sealing_copies_from_memory_what_it_would_derive(open_memory, monkeypatch, is_edited):
    memory = open_memory()
    monkeypatch.setattr(memory._engine.worker, "notify", lambda *_: None)
    memory.conversation("a", user="u").add(filler(200))
    [kayak] = tell(memory, "b", "The kayak is red.")
    assert recalled(memory, "kayak")
    tell(memory, "a", "The paddle is long.")
    if is_edited:
        memory.conversation("b", user="u").edit(kayak.id, "The canoe is green.")

    derived = []
    monkeypatch.setattr(
        sealing, "segments_from", lambda new: derived.extend(new) or segment.segments_from(new)
    )
    sealing.seal_new_messages(memory._engine.session("u"), ["a", "b"])
    assert len(derived) == (4 if is_edited else 2)
    copied = sealed_passages(memory)

    with memory._engine.session("u") as session:
        session.update(catalog.drop_index)
    fresh = open_memory()
    with fresh._engine.session("u") as session:
        session.refresh()
    sealing.seal_new_messages(session, ["a", "b"])
    assert len(derived) > 200
    assert sealed_passages(fresh) == copied


def test_the_index_works_on_an_encrypted_store(open_memory):
    key = os.urandom(32)
    memory = open_memory(key=key)
    tell(memory, "a", "The zebra is called Quillon.")
    memory.conversation("a", user="u").add(filler(600))
    memory.flush()
    [stored] = memory._engine.sessions.store.read("u", scans=[Scan("index")]).documents
    assert stored and all(verified(value, place_of("u", "index", key)) is None for key, value, _ in stored)
    assert "Quillon" in recalled(open_memory(key=key), "zebra")


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("how", ["delete", "edit", "erase"])
def test_removed_text_leaves_the_cache_of_quoted_lines(open_memory, how, elsewhere):
    secret = sealed_history(memory := open_memory())
    assert "Quillon" in recalled(memory, "zebra")
    assert holds_text(memory, "Quillon")
    chat = (open_memory() if elsewhere else memory).conversation("a", user="u")
    {
        "delete": lambda: chat.delete([secret.id]),
        "edit": lambda: chat.edit(secret.id, text="-"),
        "erase": chat.erase,
    }[how]()
    if elsewhere:
        recalled(memory, "another subject")
    assert not holds_text(memory, "Quillon")


def test_removed_text_leaves_a_process_that_only_searches(memory):
    tell(memory, "a", "The kayak is red.")
    assert memory.user("u").search("kayak")
    [secret] = tell(memory, "a", "The zebra is called Quillon.")
    assert memory.user("u").search("zebra")
    memory.conversation("a", user="u").delete([secret.id])
    assert not holds_text(memory, "Quillon")


def test_a_replaced_index_is_freed(memory):
    [message] = tell(memory, "a", "The kayak is red.")
    assert recalled(memory, "kayak")
    old = weakref.ref(live_index(memory).index)
    memory.conversation("a", user="u").delete([message.id])
    tell(memory, "a", "The paddle is long. " * 200)
    memory.flush()
    assert old() is None


def test_quoted_lines_are_counted_at_their_size_in_memory(memory):
    tell(memory, "a", *[f"🙂 {f'{word} is here, ' * 150}" for word in WORDS])
    assert recalled(memory, WORDS[0])
    cache = live_index(memory).excerpts
    cache.clear()
    tracemalloc.start()
    for word in WORDS:
        recalled(memory, word)
    counted, before = cache.nbytes, tracemalloc.get_traced_memory()[0]
    cache.clear()
    freed = before - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert counted / 2 < freed <= counted


def test_quoted_lines_are_counted_and_bounded(open_memory, monkeypatch):
    monkeypatch.setattr(excerpts, "_MAX_BYTES", 100_000)
    sealed_history(memory := open_memory())
    sizes = []
    for word in WORDS:
        assert word in recalled(memory, word, budget=200)
        live = live_index(memory)
        sizes.append(live.excerpts.nbytes)
        assert memory._engine.sessions.nbytes > live.index.nbytes + sizes[-1]
    assert 50_000 < max(sizes) <= 100_000


def test_messages_read_for_what_is_due_are_bounded(memory, monkeypatch):
    monkeypatch.setattr(excerpts, "_MAX_BYTES", 100_000)
    for name in "abcd":
        plan = f"I see Dr. {name.upper()} tomorrow.\n" + "The paddle is long. " * 2_000
        memory.conversation(name, user="u").add([user(plan)], at=START)
    memory.flush()
    greeting = memory.conversation("new", user="u").context("hi", at=START + timedelta(hours=20))
    assert "Plans, by the day" in str(greeting.messages)
    assert live_index(memory).excerpts.nbytes <= 100_000


def test_a_window_that_is_not_indexed_yet_changes_nothing(open_memory):
    memory = open_memory(long_term=False)
    chat, texts = memory.conversation("a", user="u"), iter(filler(120))
    for n in range(60):
        with chat.turn(next(texts)["content"], budget=600) as turn:
            turn.reply(next(texts)["content"])
        if n % 7 == 3:
            question = " ".join(WORDS[n % 30 :][:3])
            text = recalled(memory, question, "a", 600)
            assert text == recalled(open_memory(long_term=False), question, "a", 600)
    assert text


@pytest.mark.parametrize("name", ["a", "ab"])  # one of them leaves the stored postings at an odd address
def test_the_window_has_no_say_in_which_terms_are_read(open_memory, monkeypatch, name):
    monkeypatch.setattr(matches, "_MAX_POSTINGS", 4)
    monkeypatch.setattr(storage, "_MAX_ROWS_COMPRESSED", 0)
    memory = open_memory(long_term=False)
    for text in ("The kayak is red.", "The paddle is long.", "The paddle is new."):
        memory.conversation(name, user="u").add([user(text), *filler(100)], at=START)
    for _ in range(5):
        text = recalled(memory, "kayak paddle", name)
        assert "is red" in text
        assert text == recalled(open_memory(long_term=False), "kayak paddle", name)
        tell(memory, name, "kayak")
        memory.flush()


def test_long_answers_are_indexed_between_turns(memory):
    tell(memory, "a", "The kayak is red.")
    assert recalled(memory, "kayak")
    size = live_index(memory).index.size
    tell(memory, "a", "The paddle is long. " * 200)
    memory.flush()
    assert live_index(memory).index.size > size


def test_words_that_are_common_in_other_conversations_still_count_in_this_one(open_memory):
    memory = open_memory(long_term=False)
    memory.conversation("work", user="u").add([user("kayak paddle")] * 3100 + [user("kayak")] * 100)
    tell(memory, "a", "The kayak is red.")
    memory.conversation("a", user="u").add(filler(200))
    assert "is red" in recalled(memory, "kayak paddle", "a")


def test_the_cache_stays_within_its_bytes(open_memory):
    memory = open_memory(cache_bytes=300_000)
    for n in range(12):
        memory.conversation("a", user=f"u{n}").add([user(f"kayak {n}"), *filler(500)])
        assert f"kayak {n}" in recalled(memory, "kayak", who=f"u{n}")
        assert memory._engine.sessions.nbytes <= 300_000
    assert "kayak 0" in recalled(memory, "kayak", who="u0")


@pytest.mark.parametrize("seed", range(3))
def test_a_warm_index_and_a_cold_one_agree_after_any_history(open_memory, seed):
    pick, warm, writer = random.Random(seed), open_memory(), open_memory()
    for step in range(45):
        chat = pick.choice([warm, writer]).conversation(pick.choice("abc"), user="u")
        action, stored = pick.random(), chat.messages()
        if action < 0.55 or not stored:
            count = pick.choice([2, 2, 6, 100, 300])
            chat.add(filler(count, pick.randrange(4)), at=START + timedelta(pick.randrange(3)))
        elif action < 0.7:
            chat.delete([pick.choice(stored).id])
        elif action < 0.85:
            chat.edit(
                pick.choice(stored).id, text=f"Now {pick.choice(WORDS)} instead. " * pick.choice([1, 40])
            )
        elif action < 0.9:
            chat.erase()
        else:
            writer.flush()
        question, where = " ".join(pick.sample(WORDS, 2)), pick.choice(["new", "a"])
        text = recalled(warm, question, where)
        if step % 3 == 0:
            assert text == recalled(open_memory(), question, where)


def test_segments_of_another_version_are_derived_anew_and_deleted(open_memory, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(catalog, "INDEX_VERSION", 1)
        older.setattr(storage, "encode_segment", lambda _: b"unreadable quillon")
        with open_memory() as memory:
            [secret] = tell(memory, "a", "The zebra is called Quillon.")
            memory.conversation("a", user="u").add(filler(600))
            memory.flush()
    memory = open_memory()
    assert documents(memory, "index")
    assert "Quillon" in recalled(memory, "zebra")
    memory.conversation("a", user="u").delete([secret.id])
    memory.flush()
    assert all(b"quillon" not in value for _, value, _ in documents(memory, "index"))
    assert term_key("quillon") not in sealed_keys(memory)


@pytest.mark.parametrize("value", [b"damaged", None])
@pytest.mark.parametrize("key", ["catalog", "1"])
def test_a_damaged_index_is_sealed_anew(open_memory, key, value):
    sealed_history(memory := open_memory())
    store = memory._engine.sessions.store
    store.commit("u", Commit(store.read("u").epoch, documents=[(catalog.SPACE, key, value)]))
    assert "Quillon" in recalled(memory, "zebra")
    assert memory.flush()
    with open_memory()._engine.session("u") as session:
        stored, segments = storage.load_segments(session)
    assert segments
    assert stored.ends == {"a": memory.conversation("a", user="u").messages()[-1].position + 1}
    assert memory.admin.check() == []


@pytest.mark.parametrize("is_warm", [True, False])
@pytest.mark.parametrize("is_sealed", [True, False])
def test_a_turn_does_not_index_a_backlog_that_it_may_not_recall(open_memory, monkeypatch, is_warm, is_sealed):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 600)
    monkeypatch.setattr(live, "_MOST_TOKENS_OUT_OF_SCOPE", 1_000)
    memory = open_memory(long_term=False)
    for name, text in [("own", "The zebra is called Quillon."), ("bulk", "The yak is called Brindle.")]:
        tell(memory, name, text)
        memory.conversation(name, user="u").add(filler(300))
        if is_warm or name == "bulk":
            assert "Quillon" in recalled(memory, "What is the zebra called?", "own")
    assert live_index(memory).index.conversations == ["own"]

    if is_sealed:
        assert memory.flush()
        assert term_key("brindl") in sealed_keys(memory)
    assert "Brindle" in recalled(memory, "What is the yak called?", "bulk")
    assert "Quillon" in recalled(memory, "What is the zebra called?", "own")
    memory.user("u").consent(True)
    both = recalled(memory, "What are the yak and the zebra called?")
    assert "Brindle" in both and "Quillon" in both
