"""Images and files are stored apart from text, and read only when they are sent or shown."""

import base64
import json
import random

import pytest

from galpi import Memory, Policy, Retention
from galpi.messages.cost import cost
from galpi.messages.message import Block, File, Image, Message
from galpi.messages.tokenizer import tokenizer_for
from galpi.session import appending, inline_media, media
from galpi.stores.sqlite import SqliteStore
from tests.dialogue import A, T, U, calls, filler, png, say, sent_text

SIZE = 60_000


def data(number):
    return base64.b64encode(random.Random(number).randbytes(SIZE)).decode()


def photo(number):
    picture = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64," + data(number)}}
    return U([{"type": "text", "text": f"Photo {number} of the kayak"}, picture])


def add_photos(chat, count):
    for number in range(count):
        chat.add([photo(number), A("Nice.")])


def photos_in(messages):
    return [part.url.partition(",")[2] for m in messages for part in m.parts if isinstance(part, Image)]


def on_disk(db, number):
    return data(number)[:64].encode() in b"".join(path.read_bytes() for path in db.parent.iterdir())


class Metered(SqliteStore):
    bytes_read = 0

    def read(self, user, slices=(), scans=(), claim=None):
        snapshot = super().read(user, slices, scans, claim)
        self.bytes_read += sum(len(value) for entries in snapshot.entries for _, value in entries)
        return snapshot


def test_a_turn_and_its_background_work_read_only_the_photos_that_are_sent(open_memory, db):
    add_photos(open_memory().conversation("c", user="u"), 30)
    store = Metered(str(db))
    with Memory(lambda: store, budget=8_000) as memory:
        chat = memory.conversation("c", user="u")
        for _ in range(3):
            with chat.turn("Which photo had the kayak?") as turn:
                text = sent_text(turn.context)
                turn.reply("All of them.")
            memory.flush()
    sent = [number for number in range(30) if data(number) in text]
    assert 29 in sent
    assert text.count("data:image") == len(sent) < 6
    assert store.bytes_read < (len(sent) + 2) * len(data(0))


def test_a_pinned_photo_and_a_trace_are_whole(open_memory):
    chat = open_memory(policy=Policy.auto(budget=8_000)).conversation("c", user="u")
    chat.add([photo(0), A("Nice."), *filler(400), photo(1), A("Nice.")])
    chat.pin(chat.messages()[0].id)
    with chat.turn("And now?") as turn:
        sent = turn.messages
        answer = turn.reply("Fine.")
    assert data(0) in json.dumps(sent)
    assert data(1) in json.dumps(sent)
    assert chat.trace(answer.id).messages == sent


def test_every_way_out_has_the_data(open_memory, tmp_path):
    memory = open_memory(key="k" * 43 + "=")
    chat = memory.conversation("c", user="u")
    add_photos(chat, 2)
    both = [data(0), data(1)]
    assert photos_in(chat.messages()) == photos_in(chat.fork("fork").messages()) == both
    assert set(photos_in(found.message for found in memory.user("u").search("kayak"))) == set(both)
    memory.admin.rotate_key("j" * 43 + "=")
    assert not on_disk(tmp_path / "chat.db", 0)
    assert memory.admin.check() == []

    memory.admin.copy(tmp_path / "copy.db")
    with Memory(tmp_path / "copy.db", key="j" * 43 + "=") as copied:
        assert photos_in(copied.conversation("c", user="u").messages()) == both
    exported = tmp_path / "export.json"
    exported.write_text(json.dumps(memory.user("u").export()))
    memory.user("v").import_(exported)
    assert photos_in(memory.conversation("c", user="v").messages()) == both
    chat.edit(chat.messages()[0].id, "Other words")
    assert photos_in(chat.messages()) == both
    assert photos_in(chat.undo()) == [data(1)]


REMOVALS = {
    "delete": lambda memory, chat: chat.delete(chat.messages()[0].id),
    "undo": lambda memory, chat: (chat.undo(), chat.undo()),
    "erase": lambda memory, chat: chat.erase(),
    "erase the user": lambda memory, chat: memory.user("u").erase(),
    "expire": lambda memory, chat: (chat.update(retention=Retention(max_turns=1)), chat.messages()),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_photo_goes_with_its_message(open_memory, db, removal):
    memory = open_memory(budget=8_000)
    chat = memory.conversation("c", user="u")
    add_photos(chat, 2)
    if removal == "delete":
        chat.fork("fork")
    assert data(0) in sent_text(chat.context("Well?"))
    assert on_disk(db, 0)
    REMOVALS[removal](memory, chat)
    assert data(0) not in sent_text(chat.context("Well?"))
    assert not on_disk(db, 0)


def drawing(number):
    item = {
        "type": "image_generation_call",
        "id": f"ig_{number}",
        "status": "completed",
        "result": data(number),
    }
    return [U(f"Draw kayak {number}"), item, A("Here it is.")]


def cold_turn(db):
    """The bytes that it reads, and what it sends."""
    store = Metered(str(db))
    with Memory(lambda: store, budget=4_000) as memory:
        sent = json.dumps(memory.conversation("c", user="u").context("Well?").to("responses"))
        return store.bytes_read, sent


@pytest.fixture
def inline_photos(open_memory, monkeypatch):
    with monkeypatch.context() as format_1, open_memory() as memory:
        format_1.setattr(appending, "split_media", lambda message: (message, {}))
        format_1.setattr(inline_media, "holds_media", lambda message: False)
        add_photos(memory.conversation("c", user="u"), 12)


def test_photos_that_format_1_stored_inline_are_moved_out(open_memory, db, inline_photos):
    assert cold_turn(db)[0] > 12 * SIZE
    memory = open_memory()
    chat = memory.conversation("c", user="u")
    before = chat.messages()
    say(chat, "Well?")
    assert memory.flush() and chat.messages()[:-2] == before
    read, sent = cold_turn(db)
    assert read < 5 * SIZE and data(11) in sent


def test_moving_photos_out_keeps_the_calls_that_wait_for_a_retry(open_memory, inline_photos):
    memory = open_memory()
    chat = memory.conversation("c", user="u")
    again = {"replace": chat.messages(limit=1)[0].id, "request_id": "r"}
    with pytest.raises(ZeroDivisionError), chat.turn("Pay for it", **again) as turn:
        turn.add([calls("a"), T("a", "Paid")])
        raise ZeroDivisionError
    chat.context("Well?")
    assert memory.flush()
    with chat.turn("Pay for it", **again) as turn:
        assert turn.messages[-1]["content"] == "Paid"
        turn.reply("Done")


def test_media_in_a_providers_own_blocks_is_read_only_when_sent(open_memory, db):
    chat = open_memory().conversation("c", user="u")
    added = chat.add([item for number in range(12) for item in drawing(number)])
    read, sent = cold_turn(db)
    assert read < 5 * SIZE and data(11) in sent and "stored " not in sent
    assert chat.messages() == added and data(0) in str(added)
    chat.delete(added[1].id)
    assert not on_disk(db, 0)


@pytest.mark.parametrize("name", ["o200k_base", "claude"])
def test_a_message_costs_the_same_without_its_data(name):
    picture = "data:image/png;base64," + png(3000, 2000)
    parts = (
        Image(picture),
        Image(picture, detail="original"),
        File(picture),
        File("data:audio/wav;base64," + data(0)),
        Block("responses", {"type": "image_generation_call", "result": picture.partition(",")[2]}),
        Block(
            "responses",
            {"output": [{"image_url": {"url": picture}}, {"mime_type": "audio/wav", "data": data(1)}]},
        ),
        Block("responses", {"type": "image_generation_call", "result": "A"}),
    )
    message = Message("user", parts)
    light, urls = media.split_media(message)
    assert len(repr(light)) < 3_000
    assert cost(light, tokenizer_for(name)) == cost(message, tokenizer_for(name))
    assert media.join_media(light, urls) == message
