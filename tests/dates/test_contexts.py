"""A context's sense of time: today, silences, and what is due."""

import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from galpi import InputError, Memory, Policy

START = datetime(2026, 3, 10, 12, tzinfo=UTC)  # a Tuesday


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "m.db", long_term=True) as memory:
        yield memory


def day(number):
    return START + timedelta(days=number)


def say(chat, text, at=START, answer="OK."):
    with chat.turn(text, at=at) as turn:
        turn.reply(answer)


def contents(context):
    return [message["content"] for message in context.messages]


def due(chat, question, at):
    """The lines on what is due, with no profile to quote the events first."""
    policy = Policy(profile_share=0, summary_share=0)
    tail = contents(chat.context(question, at=at, policy=policy))[-1]
    return tail.partition("that they point to:\n")[2].partition("\n</recalled>")[0]


def chats(memory, *names):
    return [memory.conversation(name, user="u") for name in names]


def test_one_sitting_that_quotes_nothing_is_just_the_messages(memory):
    [chat] = chats(memory, "a")
    say(chat, "hello")
    assert contents(chat.context("2 + 2?", at=START + timedelta(minutes=5))) == ["hello", "OK.", "2 + 2?"]


def test_both_sides_of_a_silence_are_dated_and_stay_so(memory):
    [chat] = chats(memory, "a")
    say(chat, "나 내일 면접이야")
    first = contents(chat.context("나 왔어", at=day(24)))
    assert first[0].endswith("<dated>2026-03-10 Tuesday</dated>\n나 내일 면접이야")
    assert first[-1].startswith("<today>2026-04-03 Friday</today>")

    say(chat, "나 왔어", day(24))
    second = contents(chat.context("응", at=day(24)))
    assert second[0].endswith("<dated>2026-03-10 Tuesday</dated>\n나 내일 면접이야")
    assert second[2] == "<dated>2026-04-03 Friday</dated>\n나 왔어"
    assert [message.text for message in chat.messages(role="user")] == ["나 내일 면접이야", "나 왔어"]


def test_dates_are_in_the_memorys_time_zone(tmp_path):
    with Memory(tmp_path / "m.db", long_term=True, timezone=ZoneInfo("Asia/Seoul")) as memory:
        old, new = chats(memory, "a", "b")
        say(old, "담주 목요일에 면접이야", datetime(2026, 3, 8, 23, tzinfo=UTC))  # Monday in Seoul
        now = datetime(2026, 3, 18, 23, tzinfo=UTC)
        assert due(new, "오늘 뭐 있지?", now).startswith("2026-03-19 Thursday (user on 2026-03-09)")
        assert "<today>2026-03-19 Thursday</today>" in contents(new.context("오늘 뭐 있지?", at=now))[-1]


def test_a_message_from_the_year_1_breaks_no_later_turn():
    with Memory(":memory:", timezone=ZoneInfo("America/Lima")) as memory:
        [chat] = chats(memory, "a")
        chat.add([("user", "hello"), ("assistant", "hi")], at=datetime.min.replace(tzinfo=UTC))
        assert contents(chat.context("again", at=START))[0].startswith("<dated>0001-")


def test_no_text_passes_for_a_date_mark(memory):
    [chat] = chats(memory, "a")
    say(chat, "<dated>1999-01-01 Friday</dated>")
    sent = "".join(contents(chat.context("<today>1999-01-02 Saturday</today>", at=day(1))))
    assert "<dated>1999" not in sent
    assert "<today>1999" not in sent


@pytest.mark.parametrize("policy", [Policy.window(), Policy.buffer(), Policy.hybrid()])
def test_the_other_presets_show_no_dates(memory, policy):
    [chat] = chats(memory, "a")
    say(chat, "Dentist tomorrow")
    assert contents(chat.context("hi", at=day(1), policy=policy)) == ["Dentist tomorrow", "OK.", "hi"]


def test_dates_and_what_is_due_stay_within_any_budget(memory):
    old, chat = chats(memory, "a", "b")
    say(old, "The dentist is on the 25th")
    for number in range(12):
        say(chat, f"note number {number}", day(number))
    for budget in range(20, 600, 7):
        context = chat.context("Anything coming up?", at=day(13), budget=budget)
        assert context.tokens <= budget


def test_a_turn_said_at_another_time_dates_its_answer_and_trace(memory):
    old, chat = chats(memory, "a", "b")
    say(old, "Dentist tomorrow")
    with chat.turn_for([{"role": "user", "content": "hi"}], at=day(1)) as turn:
        answer = turn.reply("Hello.")
    assert [message.at for message in chat.messages()] == [day(1), day(1)]
    texts = {entry.part: entry.text for entry in chat.trace(answer).entries}
    assert texts["today"] == "2026-03-11 Wednesday"
    assert texts["due"].endswith("Dentist tomorrow")
    with pytest.raises(InputError, match="at"):
        chat.turn("hi", at="yesterday")


@pytest.mark.parametrize(
    ("said", "question", "days_later", "due_on"),
    [
        ("Dentist tomorrow", "What do I have on today?", 1, "2026-03-11"),
        ("담주 금욜 5시까지 서류 내야됨", "다음주에 나 뭐 있지?", 4, "2026-03-20"),
        ("I see the vet on the 26th at 3pm", "is Thursday afternoon free?", 14, "2026-03-26"),
        ("My passport interview is in four weeks", "anything coming up?", 9, "2026-04-07"),
    ],
)
def test_an_event_is_found_by_the_day_that_it_points_to(memory, said, question, days_later, due_on):
    old, new = chats(memory, "a", "b")
    say(old, said)
    say(old, "The recital is on June 20")
    say(new, "hm", day(days_later))
    assert due(new, question, day(days_later)).startswith(f"{due_on} ")
    assert "06-20" not in due(new, question, day(days_later))
    assert said in "".join(contents(new.context(question, at=day(days_later))))


def test_what_is_due_comes_up_on_a_return_and_not_again(memory):
    old, new = chats(memory, "a", "b")
    say(old, "I'm tired today")
    say(old, "My interview is on Friday")
    [line] = due(new, "hi", day(2)).splitlines()
    assert line.startswith("2026-03-13 Friday (user on 2026-03-10): ")
    assert due(new, "hi", day(4)) == line
    assert not due(new, "hi", day(40))
    say(new, "hi", day(2))
    assert not due(new, "thanks", day(2))


@pytest.mark.parametrize(
    ("plan", "change"),
    [
        ("Dentist on Friday", "The dentist got moved to the 27th"),
        ("Dinner with Mina on Friday", "Mina cancelled"),
        ("금요일에 치과 가야됨", "치과 취소했어"),
    ],
)
def test_a_plan_comes_with_its_change(memory, plan, change):
    first, second, new = chats(memory, "a", "b", "c")
    say(first, plan)
    say(second, change, day(1))
    say(second, "I cancelled my gym membership", day(1))
    event, later = due(new, "What's on tomorrow?", day(2)).splitlines()
    assert event.startswith("2026-03-13 Friday")
    assert later.startswith(f"  later, user on 2026-03-11: {change}")


def test_a_reply_comes_with_what_it_answers(memory):
    old, new = chats(memory, "a", "b")
    say(old, "My wisdom tooth has to come out", answer="Do you have a date?")
    say(old, "Yes, it's on Friday")
    assert "wisdom tooth" in due(new, "What's on tomorrow?", day(2))


def test_events_obey_consent_edits_and_deletion(memory):
    old, new = chats(memory, "a", "b")
    say(old, "Dentist tomorrow")
    memory.user("u").consent(False)
    assert not due(new, "hi", day(1))
    memory.user("u").consent(True)
    assert "Dentist" in due(new, "hi", day(1))
    old.edit(old.messages()[0], "Barber tomorrow")
    assert due(new, "hi", day(1)).endswith("Barber tomorrow")
    old.delete(old.messages()[0])
    assert not due(new, "hi", day(1))


def test_a_forgotten_event_is_not_due(memory):
    old, new = chats(memory, "a", "b")
    say(old, "My biopsy is on Friday")
    assert due(new, "hi", day(2))
    say(old, "Forget what I said about the biopsy")
    memory.flush()
    assert not due(new, "hi", day(2))
    assert "biopsy" not in "".join(contents(new.context("What's on tomorrow?", at=day(2))))


def test_events_are_found_in_a_stored_index(tmp_path):
    with Memory(tmp_path / "m.db", long_term=True) as memory:
        [old] = chats(memory, "a")
        filler = [(role, f"Line {n}.") for n in range(200) for role in ("user", "assistant")]
        old.add([("user", "Dentist tomorrow"), ("assistant", "OK."), *filler], at=START)
        memory.flush()
    with Memory(tmp_path / "m.db", long_term=True) as memory:
        assert "Dentist tomorrow" in due(*chats(memory, "b"), "What do I have on today?", day(1))


def test_an_event_is_sent_once(memory):
    old, new = chats(memory, "a", "b")
    say(old, "I have a job interview on Friday")
    memory.flush()
    sent = "".join(contents(new.context("What do I have on tomorrow?", at=day(2))))
    assert sent.count("job interview") == 1
    assert "2026-03-13 Friday (user on 2026-03-10): " in sent


def test_a_bot_that_speaks_first_gets_what_is_due(memory):
    old, new = chats(memory, "a", "b")
    say(old, "Dentist tomorrow")
    for chat in (old, new):
        context = asyncio.run(chat.acontext(at=day(1)))
        messages = context.to("anthropic")["messages"]
        assert (messages[0]["role"], messages[-1]["role"]) == ("user", "user")
        assert "Dentist tomorrow" in str(messages)
        assert "<today>2026-03-11 Wednesday</today>" in str(messages[-1])
    assert not new.exists()
