import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from galpi import ErasedError, Mask, Memory, Retention
from galpi.transfer.imports import importing
from tests.imports.samples import START, chatgpt, dialogue, grow, lines, skipped, texts, write

CARD = "4242 4242 4242 4242"
WORDS = ["one", "two", "three", "four", "five", "six"]
each_kind_of_id = pytest.mark.parametrize("export", [lambda *t: [chatgpt(*t)], dialogue], ids=["own", "none"])


def only_chat(memory):
    [info] = memory.user("jimin").conversations()
    return memory.conversation(info.id, user="jimin")


@each_kind_of_id
@pytest.mark.parametrize("first", [1, 2, 3, 6])
def test_a_newer_export_adds_only_what_is_new_whatever_its_name(memory, bring, export, first):
    bring(export(*WORDS[:first]))
    report = bring(export(*WORDS), "chat (1).json")
    assert (report.conversations, report.messages, report.known) == (0, 6 - first, first)
    assert bring(export(*WORDS[:2])).unchanged == 1
    assert texts(memory) == WORDS


@given(st.lists(st.lists(st.sampled_from("ab"), min_size=2, max_size=9), min_size=1, max_size=8))
def test_conversations_that_begin_alike_stay_apart(tmp_path_factory, chats):
    path = write(tmp_path_factory.getbasetemp(), lines(*({"messages": dialogue(*c)} for c in chats)))
    with Memory(":memory:") as memory:
        first, second = (memory.user("jimin").import_(path) for _ in range(2))
        assert [texts(memory, id) for id in first.ids] == chats
        assert (second.messages, second.ids) == (0, first.ids)


@pytest.mark.parametrize("removal", ["erase", "undo"])
def test_a_removal_does_not_keep_out_another_conversation_that_begins_alike(memory, bring, removal):
    bring(first := dialogue(*WORDS[:4]))
    getattr(only_chat(memory), removal)()
    other = ["one", "two", "five", "six"]
    assert texts(memory, bring(dialogue(*other), "other.json").ids[0]) == other
    assert bring(first).messages == 0


def test_another_mask_does_not_undo_an_erasure(memory, open_memory, bring, tmp_path):
    bring(dialogue("one", "two", "Write to kim@example.com", "four"))
    only_chat(memory).erase()
    assert open_memory(mask="all").user("jimin").import_(tmp_path / "chat.json").messages == 0


def test_the_same_words_on_another_day_are_another_conversation(bring, open_memory, tmp_path):
    for day in (2, 9):
        report = bring([message | {"at": f"2026-03-0{day} 10:00"} for message in dialogue("Hi", "Hello")])
        assert report.conversations == 1
    assert open_memory(timezone="UTC").user("jimin").import_(tmp_path / "chat.json").messages == 0


@pytest.mark.parametrize("lengths", [([4], [2, 4]), ([2, 4], [4, 2]), ([4, 2], [2, 4]), ([2, 4], [6, 2])])
def test_conversations_that_begin_alike_may_change_places(memory, bring, lengths):
    for export in lengths:
        bring([{"messages": dialogue(*WORDS[:length])} for length in export])
    assert sorted(info.messages for info in memory.user("jimin").conversations()) == sorted(lengths[-1])


@pytest.mark.parametrize(
    "export",
    [
        lambda text: chatgpt("Hi", text) | {"id": None},
        lambda text: {"chat_messages": [{"sender": "human", "text": t} for t in ("Hi", text)]},
        lambda text: {"chat": {"messages": dialogue("Hi", text)}},
    ],
    ids=["chatgpt", "claude", "open-webui"],
)
def test_without_a_conversations_id_its_messages_ids_prove_nothing(bring, export):
    assert [bring([export(text)]).messages for text in ("one", "two", "one")] == [2, 2, 0]


def test_new_system_text_does_not_make_a_session_another(bring):
    for day, length in (("Monday", 2), ("Tuesday", 4)):
        system = {"role": "system", "content": f"It is {day}."}
        report = bring({"id": "s", "messages": [system, *dialogue(*WORDS[:length])]})
    assert (report.ids, report.messages) == (["s"], 2)


@pytest.mark.parametrize(
    "use", [lambda chat: chat.add("live"), lambda chat: chat.pin("c1-1"), lambda chat: chat.edit("c1-1", "A")]
)
def test_a_changed_branch_removes_nothing_that_was_built_on_here(memory, bring, use):
    bring([chatgpt("Q", "first")])
    use(only_chat(memory))
    before = texts(memory)
    bring([grow(chatgpt("Q", "first"), "again", "c1-0", "assistant", "second", at=START + 999)])
    assert texts(memory) == [*before, "second"]


def test_an_id_that_another_conversation_has_is_not_shared(memory, bring):
    memory.conversation("1", user="jimin").add("live")
    for text in ("first file", "second file") * 2:
        bring([{"id": "1", "messages": dialogue(text, "ok")}])
    found = sorted(texts(memory, info.id)[0] for info in memory.user("jimin").conversations())
    assert found == ["first file", "live", "second file"]


def test_a_conversation_that_a_file_has_twice_is_stored_once(memory, bring):
    bring([chatgpt(*WORDS[:2]), chatgpt(*WORDS)])
    assert texts(memory) == WORDS


def test_a_changed_branch_replaces_the_old_one_and_an_older_export_does_not_undo_it(memory, bring):
    old = chatgpt("Q", "first answer")
    bring([old])
    report = bring(
        [grow(chatgpt("Q", "first answer"), "again", "c1-0", "assistant", "second", at=START + 999)]
    )
    assert skipped(report, "another branch") == 1
    assert skipped(bring([old]), "replaced") == 1
    assert texts(memory) == ["Q", "second"]


@each_kind_of_id
def test_deleted_edited_and_undone_messages_stay_so(memory, bring, export):
    bring(export(*WORDS))
    chat = only_chat(memory)
    chat.delete(chat.messages()[0])
    chat.edit(chat.messages()[0], "edited")
    chat.undo()
    chat.add("live")
    report = bring(export(*WORDS, "seven"))
    assert texts(memory) == ["edited", "three", "four", "live", "seven"]
    assert skipped(report, "deleted") == 3


@each_kind_of_id
def test_an_erased_conversation_stays_erased_unless_it_is_given_a_new_id(memory, bring, export):
    bring(export(*WORDS[:4]))
    only_chat(memory).erase()
    assert skipped(bring(export(*WORDS)), "erased") == 6
    assert memory.user("jimin").conversations() == []
    assert bring(export(*WORDS), prefix="again-").ids[0].startswith("again-")


def test_what_was_said_after_an_erasure_comes_in_without_the_old_title(memory, bring):
    bring([chatgpt("one", "two", title="Secret")])
    only_chat(memory).erase()
    bring([grow(chatgpt("one", "two", title="Secret"), "n", "c1-1", "user", "later", at=time.time() + 1)])
    assert (texts(memory), only_chat(memory).title) == (["later"], "later")


@each_kind_of_id
@pytest.mark.parametrize("limit", ["ttl", "max_age"])
def test_what_has_expired_does_not_come_back(memory, bring, export, limit):
    bring(export(*WORDS))
    chat = only_chat(memory)
    chat.update(retention=Retention(**{limit: timedelta(milliseconds=1)}))
    time.sleep(0.01)
    assert chat.messages() == []
    chat.update(retention=Retention())
    report = bring(export(*WORDS))
    assert (report.messages, skipped(report, "expired")) == (0, 6)


@pytest.mark.parametrize("retention", [Retention(max_turns=1), Retention(max_age=timedelta(days=1))])
def test_what_retention_would_delete_is_not_stored(open_memory, tmp_path, retention):
    memory, messages = open_memory(retention=retention), dialogue(*WORDS)
    messages[0]["at"], messages[4]["at"] = "2020-01-01T00:00Z", datetime.now(UTC).isoformat()
    report = memory.user("jimin").import_(write(tmp_path, messages))
    assert (report.messages, skipped(report, "retention"), texts(memory)) == (2, 4, WORDS[4:])


def test_masking_applies_and_no_id_depends_on_a_secret(memory, bring, db, tmp_path):
    entry = {"title": CARD, "metadata": {"note": CARD}, "messages": dialogue(f"My card is {CARD}", "ok")}
    report = bring(entry)
    assert texts(memory)[0] == "My card is [masked card 4242]"
    assert not any(CARD.encode() in file.read_bytes() for file in db.parent.glob("chat.db*"))
    other = write(tmp_path, json.dumps(entry).replace(CARD, "4000 0000 0018 4242"))
    assert memory.user("other").import_(other).ids == report.ids


def test_an_interrupted_import_leaves_whole_conversations_and_can_be_run_again(memory, bring, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_MESSAGES", 10)
    export = [chatgpt(*WORDS, id=f"c{n}") for n in range(5)]

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bring(export, progress=interrupt)
    assert [info.messages for info in memory.user("jimin").conversations()] == [6, 6]
    report = bring(export)
    assert (report.conversations, report.unchanged) == (3, 2)


def test_a_dry_run_reports_the_same_and_stores_nothing(memory, bring):
    bring([chatgpt(*WORDS[:2])])
    export = [chatgpt(*WORDS), chatgpt("new", id="c2"), 7]
    dry = bring(export, dry_run=True)
    assert texts(memory) == WORDS[:2]
    dry.dry_run = False
    assert dry == bring(export)


def test_erasing_the_user_stops_their_import(memory, open_memory, bring, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_MESSAGES", 1)
    with pytest.raises(ErasedError):
        bring([chatgpt("a"), chatgpt("b", id="c2")], progress=lambda *_: open_memory().user("jimin").erase())
    assert memory.users() == []


def test_a_conversation_is_recognised_under_a_mask_that_leaves_no_placeholder(open_memory, tmp_path):
    user = open_memory(mask=Mask(function=str.upper)).user("jimin")
    assert [user.import_(write(tmp_path, dialogue(*WORDS))).messages for _ in range(2)] == [6, 0]


@each_kind_of_id
def test_an_erased_users_conversations_stay_erased_and_others_come_in(memory, bring, export):
    bring(export(*WORDS[:4]))
    memory.user("jimin").erase()
    assert skipped(bring(export(*WORDS[:4])), "stays erased") == 4
    assert memory.user("jimin").conversations() == []
    assert bring(dialogue("Something", "else"), "other.json").messages == 2
    assert bring(export(*WORDS), prefix="again-").messages == 6
