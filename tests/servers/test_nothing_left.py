"""Deleting, forgetting and erasing on every store, after a model and an embedder have read the text."""

import json
import zlib
from contextlib import closing

import msgspec
import pytest

from galpi import Memory, NotFoundError, Policy
from galpi.recall import jobs
from galpi.recall.embedding.vectors import VectorBlock
from galpi.recall.index.storage import load_segments
from galpi.recall.text.terms import term_key
from galpi.stores.contract import SHARED, Scan
from galpi.stores.location import open_store
from galpi.transfer.maintenance.image import read_image
from tests.dialogue import A, U, filler, say
from tests.scripted_model import Scripted

PLACE = "Quuxburg"
SAID = f"I live in {PLACE}."
QUESTION = "Where do I live?"


def embed(texts):
    return [[float(PLACE in text), 0.1, zlib.crc32(text.encode()) % 7 / 70] for text in texts]


def faithful_model():
    """It repeats the place in its own words whenever it is shown it."""

    def write(prompt):
        return f"Their home town is {PLACE}." if PLACE in prompt else "They went through routine items."

    return Scripted(summary=write, note=write, facts=RuntimeError("This model keeps no profile."))


def opened(url):
    return Memory(
        url, long_term=True, embedder=embed, model=faithful_model(), policy=Policy.hybrid(budget=900)
    )


def shown(memory, turns):
    """All that a reader gets, by where they get it."""
    user = memory.user("u")
    chats = {id: memory.conversation(id, user="u") for id in ("c", "other", "new")}
    traces = []
    for id, message in turns:
        try:
            trace = chats[id].trace(message)
        except NotFoundError:
            continue
        traces.append((trace, trace.messages))
    return {
        "contexts": [chat.context(QUESTION).messages for chat in chats.values()],
        "search": [hit.text for query in (PLACE, QUESTION) for hit in user.search(query)],
        "facts": user.facts(history=True),
        "notes": user.conversations(),
        "summary": chats["c"].summary,
        "traces": traces,
    }


def where_shown(memory, turns):
    return {where for where, value in shown(memory, turns).items() if PLACE in repr(value)}


def where_stored(url, memory):
    """The logs and spaces that hold the word, its term or its vector."""
    with closing(open_store(url)) as store:
        records = read_image(store, "u").records | read_image(store, SHARED).records
    found = {
        name for (name, key), value in records.items() if b"quuxburg" in f"{key}".encode() + value.lower()
    }
    with memory._engine.session("u") as session:
        if any(term_key(PLACE.lower()) in segment.keys for segment in load_segments(session)[1]):
            found.add("index")
        for _, value, _ in session.read(scans=[Scan("vectors")]).documents[0]:
            block = msgspec.msgpack.decode(value, type=VectorBlock)
            if any(vector[0] for vectors in block.vectors.values() for vector in vectors):
                found.add("vectors")
    return found


@pytest.mark.parametrize("kind", ["sqlite", "dir", "postgres", "redis", "mongodb"])
@pytest.mark.parametrize("way", ["delete", "forget", "ask to forget", "erase conversation", "erase user"])
def test_nothing_is_left(server, way, monkeypatch):
    monkeypatch.setattr(jobs, "_MIN_MESSAGES_SEALED", 8)
    with opened(server.url) as memory, opened(server.url) as second:
        user = memory.user("u")
        chat = memory.conversation("c", user="u")
        source, *_ = chat.add([U(SAID), A("Noted."), *filler(40)])
        memory.flush()
        turns = []
        for id in ("c", "other"):
            say(memory.conversation(id, user="u"), QUESTION)
            turns.append((id, memory.conversation(id, user="u").messages()[-1].id))
        memory.flush()
        assert where_shown(second, turns) == {"contexts", "search", "facts", "notes", "summary", "traces"}
        assert "Their home town" in chat.summary
        assert where_stored(server.url, memory) >= {"index", "vectors", "state", "written-summary/c"}

        {
            "delete": lambda: chat.delete(source.id),
            "forget": lambda: user.forget(user.facts()[0]),
            "ask to forget": lambda: say(chat, "Forget where I live."),
            "erase conversation": chat.erase,
            "erase user": user.erase,
        }[way]()
        # Forgetting keeps the message itself. A typed request also keeps the hidden fact, to undo it.
        kept = {"forget": {"messages/c"}, "ask to forget": {"messages/c", "state"}}.get(way, set())
        for _ in ("at once", "when all is derived anew"):
            assert where_shown(second, turns) == where_shown(memory, turns) == set()
            assert where_stored(server.url, memory) == kept
            memory.flush()
        assert kept or PLACE not in json.dumps(user.export())
