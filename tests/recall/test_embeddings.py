import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import pytest

from galpi import InputError
from galpi.recall.embedding import vectors
from tests.recall.histories import documents, recalled, tell

SUBJECTS = [("kayak", "vessel"), ("oboe", "woodwind"), ("fern", "greenery")]
QUESTION = "Which vessel?"


class Subjects:
    """Knows three pairs of synonyms, and keeps what it was given."""

    def __init__(self, name="subjects"):
        self.name, self.seen = name, []

    def __call__(self, texts):
        self.seen += texts
        hits = [[any(word in text for word in words) for words in SUBJECTS] for text in texts]
        return [[*map(float, row), float(not any(row))] for row in hits]


def history(memory):
    [kayak] = tell(memory, "a", "The kayak is red.")
    tell(memory, "b", "The oboe is old.", "The fern died.")
    memory.flush()
    return kayak


def stored_positions(memory, conversation):
    blocks = [vectors._decode_block(value) for _, value, _ in documents(memory, "vectors")]
    return [n for block in blocks if block.conversation == conversation for n in block.vectors]


def notes(memory):
    return " ".join(memory.conversation("new", user="u").context("kayak").trace.notes)


def test_vectors_find_what_words_cannot(open_memory):
    history(memory := open_memory(embedder=Subjects()))
    assert recalled(open_memory(), QUESTION) == ""
    text = recalled(memory, QUESTION)
    assert "kayak" in text
    assert "oboe" not in text
    assert [found.text for found in memory.user("u").search("vessel")] == ["The kayak is red."]


def test_vectors_are_made_once_for_each_model(open_memory):
    history(open_memory(embedder=Subjects()))
    same, other = Subjects(), Subjects("other")
    for embedder in (same, other):
        memory = open_memory(embedder=embedder)
        memory.flush()
        assert "kayak" in recalled(memory, QUESTION)
    assert same.seen == [QUESTION]
    assert "The kayak is red." in other.seen


def test_two_nameless_functions_do_not_share_vectors(open_memory):
    def scrambled(turn):
        return lambda texts: [[0] * turn + row + [0] * (8 - turn) for row in Subjects()(texts)]

    history(open_memory(embedder=scrambled(0)))
    memory = open_memory(embedder=scrambled(5))
    memory.flush()
    assert "kayak" in recalled(memory, QUESTION)


def test_a_warm_process_follows_new_and_edited_messages(open_memory):
    reader, writer = open_memory(embedder=Subjects()), open_memory(embedder=Subjects())
    kayak = history(writer)
    assert "red" in recalled(reader, QUESTION)
    tell(writer, "c", *["Nothing."] * 50, "The other kayak is blue.")
    assert "blue" in recalled(reader, "the other kayak")
    writer.conversation("a", user="u").edit(kayak.id, text="The oboe is new.")
    writer.flush()
    assert "blue" in recalled(reader, QUESTION)
    assert "is new" not in recalled(reader, QUESTION)
    assert "is new" in recalled(reader, "Which woodwind?")


def test_a_process_with_no_embedder_deletes_every_models_vectors(open_memory):
    kayak = history(memory := open_memory(embedder=Subjects()))
    open_memory(embedder=Subjects("other")).flush()
    assert stored_positions(memory, "a") == [1, 2, 1, 2]
    plain = open_memory()
    plain.conversation("a", user="u").delete([kayak.id])
    plain.conversation("b", user="u").erase()
    assert stored_positions(memory, "a") == [2, 2]
    assert stored_positions(memory, "b") == []


def test_a_late_vector_of_a_deleted_message_is_not_stored(open_memory):
    plain = open_memory()
    doomed = [history(plain).id]

    def slow(texts):
        if doomed and "The kayak is red." in texts:
            plain.conversation("a", user="u").delete([doomed.pop()])
        return Subjects()(texts)

    open_memory(embedder=slow).flush()
    assert stored_positions(plain, "a") == [2]


def broken(texts):
    raise RuntimeError(f"cannot embed {texts}")


@pytest.mark.parametrize(
    "embedder", [broken, lambda texts: None, lambda texts: [[float("nan")]] * len(texts), lambda texts: "no"]
)
def test_a_failing_embedder_fails_no_turn_and_the_trace_says_so(open_memory, embedder):
    history(memory := open_memory(embedder=embedder))
    with memory.conversation("new", user="u").turn("Which kayak?") as turn:
        assert "is red" in turn.messages[-1]["content"]
        turn.reply("The red one.")
    assert "The embedder failed" in notes(memory)
    assert "kayak" not in notes(memory)


def test_the_embedder_sees_only_masked_text(open_memory):
    history(memory := open_memory(embedder=(embedder := Subjects()), mask="all"))
    recalled(memory, "Did kim@example.com take the vessel?")
    assert "vessel" in embedder.seen[-1]
    assert "kim@" not in embedder.seen[-1]


@pytest.mark.parametrize("choice", ["", 3, "anthropic:claude", "openai:"])
def test_an_unknown_kind_of_embedder_is_refused(open_memory, choice):
    with pytest.raises(InputError, match="An embedder is"):
        open_memory(embedder=choice)


def test_an_openai_compatible_endpoint(open_memory, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            assert (self.path, request["model"]) == ("/v1/embeddings", "tiny")
            data = [{"index": n, "embedding": row} for n, row in enumerate(Subjects()(request["input"]))]
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
            history(memory := open_memory(embedder="ollama:tiny"))
            assert "kayak" in recalled(memory, QUESTION)
        finally:
            server.shutdown()


def test_a_real_onnx_model_matches_meaning_and_stands_aside_for_korean(open_memory):
    pytest.importorskip("onnxruntime")
    memory = open_memory(embedder="Xenova/all-MiniLM-L6-v2")
    tell(memory, "a", "My knee aches after jogging.")
    tell(memory, "b", "The invoice is overdue.", "We repainted the hallway.", "무릎이 아파요.")
    memory.flush()
    assert memory.user("u").search("leg soreness")[0].text == "My knee aches after jogging."
    assert recalled(memory, "무릎은 어때요?") == recalled(open_memory(), "무릎은 어때요?") != ""
    assert "cannot read" in " ".join(memory.conversation("new", user="u").context("무릎은?").trace.notes)


@pytest.mark.parametrize("removal", ["delete", "erase", "edit"])
def test_a_removal_does_not_reload_the_other_vectors(open_memory, monkeypatch, removal):
    reader, writer = open_memory(embedder=Subjects()), open_memory()
    kayak, chat = history(reader), writer.conversation("a", user="u")
    assert "kayak" in recalled(reader, QUESTION)
    {
        "delete": lambda: chat.delete([kayak.id]),
        "erase": chat.erase,
        "edit": lambda: chat.edit(kayak.id, "Red."),
    }[removal]()
    read, decode = [], vectors._decode_block
    monkeypatch.setattr(vectors, "_decode_block", lambda value: read.append(value) or decode(value))
    assert reader.user("u").search("vessel") == []
    assert [found.text for found in reader.user("u").search("woodwind")] == ["The oboe is old."]
    assert [found.text for found in reader.user("u").search("greenery")] == ["The fern died."]
    assert [block for block in read if decode(block).conversation != "a"] == []


@pytest.mark.parametrize("reads_before", range(4))
def test_a_user_erased_during_a_look_up_fails_no_turn(open_memory, monkeypatch, reads_before):
    reader, writer = open_memory(embedder=Subjects()), open_memory(embedder=Subjects())
    history(writer)
    store, reads = reader._engine.sessions.store, count()
    read = store.read

    def late(*arguments, **options):
        if next(reads) == 1 + reads_before:
            writer.user("u").erase()
            history(writer)
        return read(*arguments, **options)

    monkeypatch.setattr(store, "read", late)
    recalled(reader, QUESTION)
    assert next(reads) > 1 + reads_before
    assert "kayak" in recalled(reader, QUESTION)
