import pytest

from galpi import InputError
from tests.dialogue import filler, say


def test_after_pages_forward_even_from_a_deleted_message(chat):
    stored = chat.add(filler(5))
    chat.delete(stored[2])
    assert chat.messages(after=stored[2], limit=3) == stored[3:6]
    assert chat.messages(after=stored[4].id, before=stored[7].id) == stored[5:7]
    assert chat.messages(after=stored[-1]) == []


def test_one_message_is_read_by_its_id(chat):
    stored = chat.add(filler(2))
    assert chat.message(stored[1].id) == stored[1]
    with pytest.raises(InputError, match="no message"):
        chat.message("9-00000000")


def test_usage_holds_the_totals_of_each_trace(chat):
    chat.add(filler(30))
    answers = []
    for n in range(4):
        with chat.turn(f"Question {n}?", budget=200 + n) as turn:
            answers.append(turn.reply("Yes."))
    traces = [chat.trace(answer) for answer in answers]
    usage = chat.usage()
    assert [turn.message_id for turn in usage] == [answer.id for answer in answers]
    assert [(u.budget, u.tokens, u.unabridged) for u in usage] == [
        (t.budget, t.tokens, t.unabridged) for t in traces
    ]
    assert chat.usage(before=answers[-1], limit=2) == usage[1:3]
    assert chat.usage(limit=0) == []


def test_a_trace_marks_only_the_edits_made_after_its_turn(chat):
    def changed(message):
        return [entry.part for entry in chat.trace(message).entries if entry.changed]

    say(chat, "Is it Monday?", "Yes.")
    say(chat, "And tomorrow?", "Tuesday.")
    chat.edit(chat.messages()[0], "Is it Friday?")
    say(chat, "Thank you.", "Any time.")
    messages = chat.messages()
    assert (changed(messages[3]), changed(messages[5])) == (["recent"], [])


def test_a_trace_still_shows_a_fact_that_has_ended(memory, chat):
    memory.user("jimin").remember("basic", key="plan")
    say(chat, "Which plan am I on?", "Basic.")
    memory.user("jimin").remember("premium", key="plan")
    [profile] = [entry for entry in chat.trace(chat.messages()[-1]).entries if entry.part == "profile"]
    assert not profile.changed
    assert "basic" in profile.content


def test_a_trace_whose_question_was_deleted_does_not_show_the_one_before(chat):
    say(chat, "Is it Monday?", "Yes.")
    say(chat, "And tomorrow?", "Tuesday.")
    *_, question, answer = chat.messages()
    chat.delete(question)
    [entry] = [entry for entry in chat.trace(answer).entries if entry.part == "question"]
    assert (entry.text, entry.changed) == ("", True)
