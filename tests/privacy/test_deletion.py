import re
import subprocess
import sys
import threading
import zlib

import pytest

from galpi import ErasedError, NotFoundError, Policy
from galpi.turns import edits
from tests.dialogue import A, U, filler, say, sent_text

MARKER = "Quuxville"
SECOND_PROCESS = """
import sys, galpi
memory = galpi.Memory(sys.argv[1], long_term=True)
user, chats = memory.user("u"), [memory.conversation(id, user="u") for id in ("c", "other")]
for _ in sys.stdin:
    contexts = [chat.context("Where do I live?").messages for chat in chats]
    found = [hit.text for hit in user.search("Quuxville live")]
    print(ascii([contexts, chats[0].summary, user.facts(), found, user.conversations()]), flush=True)
"""


def embed(texts):
    return [
        [1.0, float(MARKER in text), *(float(b) for b in zlib.crc32(text.encode()).to_bytes(4))]
        for text in texts
    ]


@pytest.mark.parametrize("way", ["message", "fact", "conversation", "user"])
def test_a_marker_leaves_every_byte_and_every_process(open_memory, db, way):
    memory = open_memory(long_term=True, embedder=embed)
    chat, user = memory.conversation("c", user="u"), memory.user("u")
    chat.add([U("Hello"), A("Hello")])
    source = chat.add(
        [
            U(f"I live in {MARKER}. We decided on 42 rooms."),
            A("Noted."),
            *[U("and so it goes on"), A("so it does")] * 3_000,
        ]
    )[0]
    memory.flush()
    store = memory._engine.sessions.store
    fact = user.facts()[0]
    assert MARKER in fact.text and MARKER in str(chat.summary)
    assert {"index", "vectors"} <= set(store.contents("u").spaces)

    with subprocess.Popen(
        [sys.executable, "-c", SECOND_PROCESS, db], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as second:

        def answers():
            print(file=second.stdin, flush=True)
            return second.stdout.readline()

        assert answers().count(MARKER) >= 4
        {
            "message": lambda: chat.delete(source.id),
            "fact": lambda: user.forget(fact.id),
            "conversation": chat.erase,
            "user": user.erase,
        }[way]()
        files = b"".join(path.read_bytes() for path in db.parent.iterdir())
        assert "Where do I live?" in (after := answers()) and MARKER not in after
        # Forgetting a fact leaves the message that it came from, and nothing else.
        assert len(re.findall(rb"(?i)quuxvil", files)) == (way == "fact")


def test_a_fact_with_no_message_behind_it_leaves_no_byte(memory, db):
    user = memory.user("u")
    user.remember(f"Lives in Old {MARKER}", key="home")
    user.forget(user.remember(f"Lives in {MARKER}", key="home").id)
    assert b"quuxvil" not in b"".join(path.read_bytes() for path in db.parent.iterdir()).lower()


def test_a_summary_written_during_an_erasure_is_discarded(open_memory, db):
    writing, erased = threading.Event(), threading.Event()

    def model(messages):
        writing.set()
        erased.wait(10)
        return f"The user lives in {MARKER}."

    memory = open_memory(model=model, policy=Policy.hybrid(budget=600))
    chat = memory.conversation("c", user="u")
    chat.add([U(f"I live in {MARKER}."), A("Noted."), *filler(60)])
    assert writing.wait(10)
    open_memory().user("u").erase()
    erased.set()
    memory.flush("u")
    assert (chat.summary or None, memory.users()) == (None, [])
    assert MARKER.encode() not in b"".join(path.read_bytes() for path in db.parent.iterdir())


def test_withdrawing_consent_takes_effect_on_the_next_turn(open_memory):
    memory, other = open_memory(long_term=True), open_memory()
    say(memory.conversation("a", user="u"), f"I live in {MARKER}.")
    memory.flush()

    def crosses():
        return MARKER in sent_text(memory.conversation("b", user="u").context("Where do I live?"))

    assert crosses()
    other.user("u").consent(False)
    assert not crosses()
    other.user("u").consent(None)
    assert crosses()


def test_the_audit_log_holds_no_content_and_outlives_the_user(memory, chat):
    user = memory.user("jimin")
    user.consent(True)
    chat.delete(chat.add([MARKER, MARKER])[0].id)
    chat.undo()
    user.export()
    chat.erase()
    user.erase()
    memory.user("jimin2").consent(False)
    events = memory.admin.audit("jimin")
    assert [event.action for event in events] == [
        "give consent",
        "delete",
        "undo",
        "export",
        "erase conversation",
        "erase user",
    ]
    assert MARKER not in str(events)


def test_a_retry_does_not_bring_a_forgotten_fact_back(memory, open_memory):
    user = memory.user("jimin")
    user.forget(user.remember("Plays the xylophone", request_id="r"))
    with pytest.raises(ErasedError):
        open_memory().user("jimin").remember("Plays the xylophone", request_id="r")
    assert user.facts() == []


def test_a_long_delete_takes_several_commits_but_none_if_an_id_is_unknown(memory, chat, monkeypatch):
    monkeypatch.setattr(edits, "DELETED_PER_COMMIT", 2)
    stored = chat.add([U(f"text {n}") for n in range(6)])
    with pytest.raises(NotFoundError):
        chat.delete([*stored[:5], "unknown"])
    assert chat.messages() == stored
    chat.delete(stored[:5])
    assert chat.messages() == stored[5:]
    assert [event.count for event in memory.admin.audit(chat.user)] == [2, 2, 1]
