from datetime import timedelta

import pytest

from galpi import InputError, Memory, Policy, Retention
from tests.imports.samples import chatgpt, dialogue, skipped, texts, write

PIXEL = "data:image/png;base64,iVBORw0KGgo="


@pytest.fixture
def jimin(open_memory):
    """A user who has used every feature that leaves something in the store."""
    memory = open_memory(policy=Policy.auto(budget=600))
    chat, user = memory.conversation("c", user="jimin"), memory.user("jimin")
    chat.add([{"role": "system", "content": "Be brief."}, *dialogue("I live in Busan.", "Noted.")])
    chat.add(dialogue(*(f"Parcel {n} went to shelf {n * 7} of the north depot on time." for n in range(60))))
    chat.add(dialogue("I moved to Daejeon.", "Noted.", "I am a nurse.", "Noted."))
    with chat.turn(
        [{"type": "image_url", "image_url": {"url": PIXEL}}], metadata={"score": 0.5}, budget=2_000
    ) as turn:
        turn.add({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "see"}}]})
        turn.add({"role": "tool", "tool_call_id": "a", "content": "a dot"})
        turn.reply("A dot.")
    messages = chat.messages()
    chat.update("Title", {"tag": 1}, Retention(ttl=timedelta(days=9)))
    chat.pin(messages[3])
    chat.edit(messages[4], "Edited")
    chat.fork("fork", messages[6])
    chat.delete(messages[5])
    memory.conversation("empty", user="jimin").update(title="Nothing yet")
    memory.conversation("gone", user="jimin").add("Bye")
    memory.conversation("gone", user="jimin").erase()
    memory.flush()
    user.forget(next(fact for fact in user.facts() if "nurse" in fact.text))
    user.remember("gold", key="tier")
    user.consent(True)
    memory.flush()
    return user


def comparable(export):
    return {key: value for key, value in export.items() if key not in ("exported_at", "audit")}


def test_an_export_comes_back_without_loss(jimin, tmp_path):
    export = jimin.export()
    chat = export["conversations"][0]
    assert all(chat[key] for key in ("summary", "traces", "pinned", "muted", "deleted", "retention"))
    assert len(export["facts"]) >= 3
    with Memory(tmp_path / "other.db", policy=Policy.auto(budget=600)) as other:
        other.user("jimin").import_(path := write(tmp_path, export))
        other.flush()
        assert comparable(other.user("jimin").export()) == comparable(export)
        again = other.user("jimin").import_(path)
        assert (again.messages, again.facts, again.conversations) == (0, 0, 0)


def test_importing_into_its_own_store_undoes_no_removal(jimin, memory, tmp_path):
    path, chat = write(tmp_path, jimin.export()), memory.conversation("c", user="jimin")
    chat.undo()
    chat.delete(chat.messages()[1])
    memory.conversation("fork", user="jimin").erase()
    jimin.forget(next(fact for fact in jimin.facts() if fact.key == "tier"))
    jimin.consent(False)
    memory.flush()
    before = jimin.export()
    report = jimin.import_(path)
    assert comparable(jimin.export()) == comparable(before)
    assert [skipped(report, why) for why in ("stay deleted", "replaced", "stays erased")] == [2, 4, 5]


def test_a_newer_export_extends_a_copy_that_went_on_by_itself(memory, chat, tmp_path):
    with Memory(":memory:") as other:
        for text in ("one", "two", "three"):
            chat.add(text)
            other.user("jimin").import_(write(tmp_path, memory.user("jimin").export()))
            other.conversation("c", user="jimin").add("own")
        assert texts(other) == ["one", "own", "two", "own", "three", "own"]


def test_an_unmasked_export_is_masked_on_its_way_in(memory, bring):
    with Memory(":memory:", mask=None) as plain:
        plain.conversation("c", user="u").add("Remember that my password is Hunter2!xQ")
        plain.user("u").remember("My password is Hunter2!xQ")
        plain.flush()
        bring(plain.user("u").export())
    assert "hunter2" not in str(memory.user("jimin").export()).lower()


def test_a_later_version_is_refused(memory, bring):
    with pytest.raises(InputError, match="version 3"):
        bring(memory.user("jimin").export() | {"version": 3})


def test_what_was_forgotten_stays_forgotten_when_it_extends_a_copy(memory, chat, tmp_path):
    user = memory.user("jimin")
    with Memory(":memory:") as other:
        chat.add(dialogue("Hello", "Hi"))
        other.user("jimin").import_(write(tmp_path, user.export()))
        chat.add(dialogue("I live in Busan.", "Noted."))
        memory.flush()
        user.forget(user.facts()[0])
        assert other.user("jimin").import_(write(tmp_path, user.export())).messages == 2
        other.flush()
        assert other.user("jimin").facts(history=True) == []


def test_an_erasure_travels_with_the_export(memory, bring, tmp_path):
    bring([chatgpt("one", "two")], "chatgpt.json")
    memory.conversation("c1", user="jimin").erase()
    with Memory(":memory:") as other:
        other.user("jimin").import_(write(tmp_path, memory.user("jimin").export()))
        assert skipped(other.user("jimin").import_(tmp_path / "chatgpt.json"), "stays erased") == 2


def test_an_export_is_streamed_and_a_bad_conversation_costs_only_itself(memory, bring, monkeypatch):
    for number in range(30):
        memory.conversation(f"c{number}", user="bob").add("word " * 4_000)
    export = memory.user("bob").export()
    export["conversations"][1]["created_at"] = "yesterday"
    monkeypatch.setattr("galpi.transfer.imports.values.MAX_ENTRY_CHARACTERS", 300_000)
    report = bring(export)
    assert (report.conversations, [failure.place for failure in report.failed]) == (29, ["conversation 'c1'"])


def test_an_older_export_does_not_bring_back_what_a_newer_one_had_undone(memory, chat, tmp_path):
    chat.add(dialogue("one", "two", "three", "four"))
    older = memory.user("jimin").export()
    chat.undo()
    with Memory(":memory:") as other:
        for export in (memory.user("jimin").export(), older):
            other.user("jimin").import_(write(tmp_path, export))
        assert texts(other) == ["one", "two"]


def test_an_export_does_not_bring_back_an_erased_user_unless_it_gets_a_prefix(jimin, memory, tmp_path):
    path = write(tmp_path, jimin.export())
    jimin.erase()
    jimin.import_(path)
    assert (jimin.conversations(), jimin.facts(history=True), jimin.consented()) == ([], [], None)
    jimin.import_(path, prefix="again-")
    assert len(jimin.conversations()) == 3 and "tier" in [fact.key for fact in jimin.facts()]


def test_the_audit_log_travels_once_and_is_marked_as_imported(jimin, memory, tmp_path):
    path = write(tmp_path, jimin.export())
    with Memory(":memory:") as other:
        for _ in range(2):
            other.user("mina").import_(path)
        travelled = [(event.at, event.action) for event in other.admin.audit("mina") if event.imported]
    assert travelled == [(event.at, event.action) for event in memory.admin.audit("jimin")]
