"""What a summary is made of, with a model and without."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from galpi import Policy
from tests.dialogue import A, T, U, calls, filler, say, sent_text
from tests.scripted_model import Scripted

MARCH = datetime(2026, 3, 3, 23, tzinfo=UTC)  # 08:00 on 4 March in Seoul
SMALL = Policy.auto(budget=600)


def summary_of(open_memory, messages, *, budget=3_000, **options):
    memory = open_memory(policy=Policy.hybrid(turns=1, budget=budget), **options)
    chat = memory.conversation("c", user="u")
    chat.add([*messages, U("Bye."), A("Bye.")], at=MARCH)
    memory.flush()
    return chat.summary


def test_each_line_is_dated_in_the_users_zone_and_so_is_a_time_that_it_names(open_memory):
    said = [U("My visa interview is tomorrow."), A("Good luck.")]
    [line] = summary_of(open_memory, said, timezone=ZoneInfo("Asia/Seoul")).splitlines()
    assert line == "2026-03-04 user: My visa interview is tomorrow. (tomorrow = 2026-03-05)"


def test_the_model_is_told_the_date_in_the_users_zone(open_memory):
    model = Scripted()
    summary_of(open_memory, filler(2), model=model, timezone=ZoneInfo("Asia/Seoul"))
    assert "[2026-03-04]" in model.summary_prompts[0]
    assert "2026-03-03" not in model.summary_prompts[0]


@pytest.mark.parametrize(
    ("before", "reply", "needs"),
    [
        (A("저녁 후보야.\n1. 김치찌개\n2. 들깨 칼국수\n3. 비빔밥"), "오 2번 땡긴다", "들깨 칼국수"),
        (A("Two ways:\n1. Take the ferry\n2. Fly to Jeju"), "Let's go with the second one.", "Fly to Jeju"),
        (A("Do you have any food allergies?"), "Yes, peanuts.", "food allergies"),
    ],
)
def test_a_reply_comes_with_what_it_replies_to(open_memory, before, reply, needs):
    summary = summary_of(open_memory, [U("Hi."), before, U(reply), A("OK.")])
    [line] = [line for line in summary.splitlines() if reply in line]
    assert needs in line


@pytest.mark.parametrize("orphan", ["오 2번 땡긴다", "ㅋㅋㅋ 그러게", "Yeah, that works.", "The third one!"])
def test_a_reply_to_nothing_is_left_out(open_memory, orphan):
    assert summary_of(open_memory, [U(orphan), A("OK.")]) == ""


@pytest.mark.parametrize(
    ("pet", "illness"),
    [
        ("우리 고양이가 요즘 밥을 안 먹어", "병원 갔더니 신부전 2기래 매일 수액 맞아야 해"),
        ("My cat has stopped eating.", "She was diagnosed with stage 2 kidney disease."),
    ],
)
def test_a_pets_illness_stays_with_the_pet(open_memory, pet, illness):
    summary = summary_of(open_memory, [U(pet), A("Oh no."), U(illness), A("I see.")])
    [line] = [line for line in summary.splitlines() if illness in line]
    assert pet in line


def test_tables_code_tool_results_and_reasoning_are_left_out(open_memory):
    table = "| Plan | Price |\n|---|---|\n| Zeta 300 | 49,000 |"
    code = "```python\nZETA_LIMIT = 4096\n```"
    summary = summary_of(
        open_memory,
        [
            U(f"Our shop runs on Postgres 16.\n{table}\n{code}"),
            calls("a"),
            T("a", "Zeta order 77120 was shipped to Leeds on 3 May."),
            A(f"<think>The Zeta plan costs 49,000 in Leeds.</think>\n{table}\n{code}\n- Zeta 300 in Leeds"),
        ],
    )
    assert "Postgres 16" in summary
    assert "zeta" not in summary.lower()


def test_decisions_and_life_changes_come_before_names_and_numbers(open_memory):
    first = [
        "I quit my job and moved to the coast.",
        "우리 올해 안에 결혼하기로 했어",
        "We decided to sell the boat.",
    ]
    trivia = [f"My order {4100 + n} from Lidl in Leeds cost 1,2{n}0 pounds." for n in range(60)]
    messages = [message for text in [*first, *trivia] for message in (U(text), A("OK."))]
    summary = summary_of(open_memory, messages, budget=600)
    assert all(text in summary for text in first)


@pytest.mark.parametrize(
    "refusal",
    [
        "I can't help with that.",
        "I’m sorry, but I cannot assist with this request.",
        "Sorry, I won't summarise this conversation. Ask me something else!",
        "I'd rather not summarize this.",
        "That's not something I can help with.",
        "I don't have any messages to summarize.",
        "해당 내용은 도와드리기 어려워요",
        "죄송하지만 도와드릴 수 없습니다.",
        "해당 요청은 처리할 수 없습니다.",
        {"role": "assistant", "content": None, "refusal": "That goes beyond what is permitted here."},
        "<think>This looks fine. Let me start with",
    ],
)
def test_a_refusal_leaves_the_old_summary(open_memory, refusal):
    memory = open_memory(model=(model := Scripted("The first summary.")), policy=SMALL)
    chat = memory.conversation("c", user="u")
    chat.add(filler(30))
    memory.flush()
    model.summary = refusal
    chat.add(filler(30, 30))
    assert not memory.flush()
    assert chat.summary == "The first summary."


@pytest.mark.parametrize("true", ["The user cannot eat nuts.", "사용자는 견과류를 먹을 수 없다."])
def test_a_summary_may_say_what_the_user_cannot_do(open_memory, true):
    assert summary_of(open_memory, filler(3), model=Scripted(true)) == true


def test_reasoning_is_neither_kept_nor_shown_to_the_model(open_memory):
    model = Scripted("<think>\nThey want a summary. Hmm.\n</think>\n\nThey chose Lisbon.")
    said = [U("Where should we go this year?"), A("<think>Perhaps Zanzibar.</think>Lisbon is best.")]
    assert summary_of(open_memory, said, model=model) == "They chose Lisbon."
    assert "Zanzibar" not in model.summary_prompts[0]


def test_short_lived_processes_leave_a_summary(open_memory):
    for n in range(40):
        with open_memory(model=Scripted(RuntimeError()), policy=SMALL) as memory:
            say(memory.conversation("c", user="u"), f"The code of locker {n} is {8800 + n}.", "Noted.")
    context = open_memory(policy=SMALL).conversation("c", user="u").context("Hi")
    assert "Summary of earlier turns" in sent_text(context)
    assert not context.trace.notes


@pytest.mark.parametrize("model", [None, Scripted(lambda prompt: f"It has {len(prompt) % 97} parts.")])
def test_an_old_trace_shows_the_summary_as_it_was_sent(open_memory, model):
    memory = open_memory(model=model, policy=SMALL)
    chat = memory.conversation("c", user="u")
    [_, _, first, *_] = chat.add([U("We decided on Zanzibar."), A("Fine."), *filler(30)])
    memory.flush()
    with chat.turn("Hi") as turn:
        [sent] = [entry for entry in turn.context.trace.entries if entry.part == "summary"]
        turn.reply("Hello.")
    answer = chat.messages()[-1]
    before = chat.summary
    chat.add([U("We decided on Lisbon for 12 days."), A("Fine."), *filler(60, 30)])
    memory.flush()
    assert chat.summary != before

    def stored():
        entry = next(entry for entry in chat.trace(answer.id).entries if entry.part == "summary")
        return replace(entry, lines=[])

    assert stored() == sent
    chat.delete(first)
    assert stored().changed
    assert stored().text != sent.text


def test_a_summary_drops_what_was_changed_in_another_conversation(open_memory):
    memory = open_memory(policy=Policy.hybrid(turns=1), long_term=True)
    chat = memory.conversation("c", user="u")
    chat.add([U("I live in Leeds."), A("Nice."), *filler(2)])
    memory.flush()
    assert "Leeds" in sent_text(chat.context("Hi"))
    memory.conversation("other", user="u").add([U("I moved to York."), A("Nice.")])
    memory.flush()
    assert "Leeds" not in sent_text(chat.context("Hi"))
