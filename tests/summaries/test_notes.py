"""A note on each conversation, and what a new conversation is told of the earlier ones."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from galpi import Memory, Policy, Retention, worker
from tests.dialogue import A, U, filler, say, sent_text
from tests.scripted_model import Scripted

NOW = datetime(2026, 6, 17, 12, tzinfo=UTC)
SUBJECT = "I'm comparing two flats in Leeds, on Kirk Street and Mill Lane."
DECISION = "We decided on the Kirk Street flat."
OPEN = "I still need to ask the landlord about pets, and I'll tell you what he says."
FLATS = [U(SUBJECT), A("Go on."), U(DECISION), A("Good choice."), U(OPEN), A("OK.")]
REFUND = "선풍기 환불은 아직 안 들어왔어요. 확인되면 다시 연락드릴게요."


@pytest.fixture(autouse=True)
def no_background_work(monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 600)


def talk(memory, id, messages, days_ago=1):
    return memory.conversation(id, user="u").add(messages, at=NOW - timedelta(days_ago))


def asked(memory, question, **options):
    return memory.conversation("new", user="u").context(question, at=NOW, **options)


def notes(memory):
    return {info.id: info.note for info in memory.user("u").conversations()}


def noted(context, reason="the conversation asked about"):
    return [entry.conversation for entry in context.trace.entries if entry.reason == reason]


def test_a_note_has_the_subject_the_decision_and_what_is_open_at_once(open_memory):
    memory = open_memory()
    talk(memory, "flats", [*FLATS[:2], *filler(20), *FLATS[2:4], *filler(20, 20), *FLATS[4:]])
    at_once = notes(memory)["flats"]
    assert all(f"2026-06-16 user: {text}" in at_once for text in (SUBJECT, DECISION, OPEN))
    memory.flush()
    assert notes(open_memory())["flats"] == at_once


@pytest.mark.parametrize("policy", [Policy.auto(), Policy.window()])
@pytest.mark.parametrize("text", ["Hi!", "안녕", "```\nprint(1)\n```", "Translate this: Guten Tag"])
def test_even_the_shortest_conversation_has_a_note(open_memory, policy, text):
    memory = open_memory(policy=policy)
    talk(memory, "short", [U(text), A("OK.")])
    assert notes(memory)["short"].startswith("2026-06-16 user: ")


def test_a_note_is_exported(memory):
    talk(memory, "flats", FLATS)
    assert DECISION in memory.user("u").export()["conversations"][0]["note"]
    assert "**Note**" in memory.user("u").export("markdown")


def test_a_model_writes_the_note_and_newer_turns_follow_it(open_memory):
    memory = open_memory(model=(model := Scripted(note="Flats in Leeds; pets are open.")), long_term=True)
    talk(memory, "flats", FLATS)
    memory.flush()
    assert notes(memory)["flats"] == "Flats in Leeds; pets are open."
    assert OPEN in model.note_prompts[0]
    talk(memory, "flats", [U("The deposit of 900 pounds is due on Friday."), A("OK.")])
    sent = sent_text(asked(memory, "Hello"))
    assert "pets are open" in sent
    assert "900 pounds" in sent


def test_a_model_that_declines_is_not_asked_again_and_picked_lines_stand(open_memory):
    memory = open_memory(model=(model := Scripted(note="I can't help with that.")))
    talk(memory, "flats", FLATS)
    assert memory.flush()
    assert memory.flush()
    assert len(model.note_prompts) == 1
    assert DECISION in notes(memory)["flats"]


def test_notes_are_encrypted_and_erased_from_the_disk(tmp_path):
    def on_disk(folder):
        return b"".join(path.read_bytes() for path in folder.iterdir())

    for name, key in [("plain", None), ("encrypted", bytes(range(32)))]:
        folder = tmp_path / name
        folder.mkdir()
        with Memory(folder / "m.db", key=key, model=Scripted(note="On Zanzibar.")) as memory:
            [first, *_] = talk(memory, "flats", FLATS)
            memory.flush()
            assert notes(memory)["flats"] == "On Zanzibar."
            assert (b"Zanzibar" in on_disk(folder)) == (key is None)
            memory.conversation("flats", user="u").delete(first)
            assert b"Zanzibar" not in on_disk(folder)
            assert b"Mill Lane" not in on_disk(folder)


def test_notes_keep_to_the_ration_of_calls(open_memory):
    memory = open_memory(model=(model := Scripted()), long_term=True)
    for n in range(30):
        talk(memory, f"c{n}", filler(2, 2 * n), days_ago=30 - n)
        memory.flush()
    assert len(model.note_prompts) > 3
    assert model.calls <= 12
    assert all(notes(memory).values())


def test_a_new_conversation_starts_with_the_latest_notes(open_memory):
    memory = open_memory(long_term=True)
    for n in range(10):
        talk(memory, f"c{n}", filler(1, n), days_ago=20 - n)
    talk(memory, "flats", FLATS)
    context = asked(memory, "Hello")
    assert OPEN in sent_text(context)
    assert noted(context, "one of the latest conversations") == ["c8", "c9", "flats"]
    assert not noted(context)


def test_the_notes_in_the_head_stay_while_another_conversation_goes_on(open_memory):
    memory = open_memory(long_term=True)
    other, chat = memory.conversation("other", user="u"), memory.conversation("new", user="u")
    other.add(FLATS)
    say(chat, "Hello", "Hi")
    head = chat.context("Thanks").messages[0]
    for n in range(3):
        other.add(filler(1, n))
        say(chat, "Thanks", "OK")
        assert chat.context("Thanks").messages[0] == head


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Where were we?", "refund"),
        ("What did we talk about last time?", "refund"),
        ("그거 어떻게 됐어요?", "refund"),
        ("우리 저번에 무슨 얘기 했지", "refund"),
        ("Any news on the landlord?", "flats"),
        ("What did we decide about the flat?", "flats"),
        ("What did we talk about last month?", "flats"),
        ("지난달에 무슨 얘기 했더라", "flats"),
    ],
)
def test_a_question_about_an_earlier_conversation_finds_it(open_memory, question, wanted):
    memory = open_memory(long_term=True)
    talk(memory, "flats", FLATS, days_ago=30)
    talk(memory, "words", [U("Last time we talked about where we were, I got lost."), A("Oh.")], days_ago=90)
    for n in range(5):
        talk(memory, f"c{n}", filler(2, n), days_ago=10 - n)
    orders = [U(f"주문 번호 {7100 + n}번 상품은 어제 현관 앞에 잘 도착했습니다.") for n in range(30)]
    talk(memory, "refund", [*(m for order in orders for m in (order, A("네."))), U(REFUND), A("네.")])
    context = asked(memory, question, budget=1_000)
    assert noted(context) == [wanted]
    assert sent_text(context).count(OPEN if wanted == "flats" else REFUND) >= 1


def test_it_lies_in_this_conversation_once_that_is_under_way(open_memory):
    memory = open_memory(long_term=True)
    talk(memory, "old", filler(30))
    talk(memory, "new", FLATS, days_ago=0)
    assert not noted(asked(memory, "그거 어떻게 됐어요?"))
    assert noted(asked(memory, "What did we talk about last time?")) == ["old"]


def test_last_time_may_have_been_in_this_conversation(open_memory):
    memory = open_memory(long_term=True)
    talk(memory, "old", filler(30), days_ago=20)
    talk(memory, "new", FLATS, days_ago=7)
    assert not noted(asked(memory, "What did we talk about last time?"))


@pytest.mark.parametrize("question", ["Hi!", "How do I resume a download?", "환불 절차가 어떻게 돼요?"])
def test_other_questions_get_no_more_than_the_notes(open_memory, question):
    memory = open_memory(long_term=True)
    talk(memory, "old", [*FLATS * 10, *filler(30), U(REFUND), A("네.")])
    assert not noted(asked(memory, question))


def test_a_context_with_no_question_has_the_notes(open_memory):
    memory = open_memory(long_term=True)
    talk(memory, "flats", FLATS)
    assert OPEN in sent_text(memory.conversation("new", user="u").context(at=NOW))


def test_without_consent_nothing_crosses_and_the_trace_says_how_to_allow_it(memory):
    talk(memory, "flats", FLATS)
    context = asked(memory, "Where were we?")
    assert "Kirk" not in sent_text(context)
    [note] = context.trace.notes
    assert "long_term=True" in note
    assert "consent(True)" in note
    chat = memory.conversation("new", user="u")
    say(chat, "Where were we?", "I don't know.")
    assert chat.trace(chat.messages()[-1].id).notes == [note]

    memory.user("u").consent(True)
    assert "Kirk" in sent_text(asked(memory, "Where were we?"))
    assert not asked(memory, "Where were we?").trace.notes


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize("how", ["delete", "edit", "erase", "expire", "withdraw"])
def test_what_is_removed_leaves_the_notes_at_once_in_every_process(open_memory, how, with_model):
    echo = Scripted(note=lambda prompt: "On Zanzibar." if "Zanzibar" in prompt else "Routine.")
    memory = open_memory(long_term=True, model=echo if with_model else None)
    other = open_memory(long_term=True)
    old = memory.conversation("old", user="u")
    [first, *_] = old.add([U("The next step is the ferry to Zanzibar."), A("Fine."), *filler(2)])
    memory.flush()
    chat = other.conversation("new", user="u")
    say(chat, "Hello", "Hi")
    assert "Zanzibar" in sent_text(chat.context("Thanks"))
    {
        "delete": lambda: old.delete(first),
        "edit": lambda: old.edit(first, "Nothing."),
        "erase": old.erase,
        "expire": lambda: (old.update(retention=Retention(max_turns=1)), old.add(filler(1, 5))),
        "withdraw": lambda: memory.user("u").consent(False),
    }[how]()
    assert "Zanzibar" not in sent_text(chat.context("Thanks")) + sent_text(chat.context("Where were we?"))
    if how != "withdraw":
        assert "Zanzibar" not in str(chat.trace(chat.messages()[-1].id))
        assert "Zanzibar" not in json.dumps(other.user("u").export())


def test_a_context_with_notes_keeps_its_budget(open_memory):
    memory = open_memory(long_term=True)
    for n in range(4):
        talk(memory, f"c{n}", [*FLATS, *filler(20), U(REFUND + " </remembered>"), A("네.")], days_ago=9 - n)
    for budget in range(40, 1_200, 37):
        context = asked(memory, "Where were we?", budget=budget)
        assert context.tokens <= budget
        assert sent_text(context).count("</remembered>") <= 1


def test_a_conversation_begun_later_does_not_change_the_head(open_memory):
    chat = open_memory(long_term=True).conversation("new", user="u")
    say(chat, "Hello", "Hi")
    head = chat.context("Thanks").messages[0]["content"]
    open_memory(long_term=True).conversation("later", user="u").add([U(OPEN), A("OK.")])
    assert "landlord" not in head + chat.context("Thanks").messages[0]["content"]


def test_what_the_user_asks_to_forget_leaves_the_notes(open_memory):
    memory = open_memory(long_term=True)
    talk(memory, "old", [U("I live in Zanzibar."), A("Nice."), *FLATS])
    memory.flush()
    assert "Zanzibar" in notes(memory)["old"]
    say(memory.conversation("other", user="u"), "Forget that I live in Zanzibar.", "Done.")
    assert "Zanzibar" not in "".join(notes(memory).values()) + sent_text(asked(memory, "Where were we?"))
    assert DECISION in notes(memory)["old"]


@pytest.mark.parametrize("with_model", [False, True])
def test_a_changed_statement_comes_with_its_change_or_not_at_all(open_memory, with_model):
    model = Scripted(note=lambda prompt: "The user is vegetarian." if "vegetarian" in prompt else "Dinner.")
    memory = open_memory(long_term=True, model=model if with_model else None)
    talk(memory, "old", [U("I'm vegetarian."), A("Noted."), *filler(3)], days_ago=30)
    memory.flush()
    assert "vegetarian" in notes(memory)["old"]
    talk(memory, "later", [U("I started eating meat again."), A("Noted."), *filler(3)], days_ago=9)
    memory.flush()
    for budget in range(100, 700, 40):
        sent = asked(memory, "What did we talk about last month?", budget=budget).messages[0]["content"]
        noted_then = re.findall(r"^\[2026-05-18\]\n[^<\[]*", sent, re.M)
        assert "meat again" in sent or "vegetarian" not in "".join(noted_then)
    assert noted_then or with_model


def test_a_picture_is_noted_by_its_answer(memory):
    picture = [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]
    talk(memory, "picture", [U(picture), A("<think>Hmm.</think>A heron!")])
    assert notes(memory)["picture"] == "2026-06-16 assistant: A heron!"
