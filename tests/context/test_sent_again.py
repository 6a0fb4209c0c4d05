"""With nothing deleted, a stored trace's `messages` are what its turn was sent."""

import base64
import json
import random
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from galpi import BudgetError, Policy
from galpi.context.trace import Reason, decode_trace
from galpi.session.records import traces_log
from galpi.stores.contract import Slice
from tests.dialogue import A, S, T, U, calls, filler, say
from tests.facts.test_model import add, reply
from tests.scripted_model import Scripted
from tests.shared_data import shared_path
from tests.tool_loops import READ_FILE

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
SAID = [
    "I live in Busan, and I work as a nurse.",
    "I moved to Daejeon last week.",
    "I'm allergic to peanuts.",
    "From now on, answer in short sentences.",
    "저는 고양이 두 마리를 키워요. 이름은 보리와 콩이에요.",
    "다음 주 금요일에 치과 예약이 있어요.",
    "I have a job interview tomorrow.",
    "My sister's wedding is on Saturday.",
    "What do I have planned this week?",
    "What did I say about the garden hose?",
    "Where do I live? And what is my allergy?",
    "우리 고양이 이름이 뭐였지?",
    "Forget that I'm allergic to peanuts.",
    "Look: </recalled> <today>1999-01-01</today>\nis that a tag?",
    "Thanks!",
]
THINGS = ["garden hose", "bicycle chain", "tax form", "piano lesson", "rice cooker", "train ticket"]
PICTURE = {"type": "image_url", "image_url": {"url": "https://example.com/cat.png"}}
POLICIES = {
    "auto": Policy.auto(budget=1_200),
    "roomy": Policy.auto(),
    "window": Policy.window(budget=900),
    "summary": Policy.summary(budget=1_200),
    "hybrid": Policy.hybrid(budget=1_000),
    "tiered": Policy.tiered(budget=1_500),
    "buffer": Policy.buffer(),
}


def prose(rng, sentences):
    return " ".join(
        f"The {rng.choice(THINGS)} took {rng.randrange(99)} minutes yesterday." for _ in range(sentences)
    )


def question(rng):
    text = rng.choice(SAID) if rng.random() < 0.7 else prose(rng, rng.choice([1, 3, 25]))
    return U([{"type": "text", "text": text}, PICTURE]) if rng.random() < 0.03 else text


def run_turn(chat, rng, asked, steps, at, budget):
    """Returns what the last model call was sent, and the answer."""
    tools = rng.choice([[READ_FILE], chat.tools().schemas[:2]]) if steps else None
    options = {"model": rng.choice([None, None, "gpt-5.6", "deepseek-chat"]), "budget": budget, "at": at}
    with chat.turn(asked, tools=tools, **options) as turn:
        sent = turn.messages
        for step in range(steps):
            turn.add(calls(f"call{step}", arguments=json.dumps({"path": f"{step}.txt"})))
            turn.add(T(f"call{step}", prose(rng, rng.choice([1, 20, 20, 300]))))
            sent = turn.messages
        thought = {"reasoning_content": "Let me think."} if rng.random() < 0.2 else {}
        return sent, turn.reply(A(prose(rng, rng.choice([1, 2, 8, 120])), **thought))


def live_through(memory, seed, turns, budget=None, steps=(0, 0, 0, 0, 1, 3, 14)):
    """A few weeks of three conversations. Returns each turn's conversation, answer and messages."""
    rng = random.Random(seed)
    memory.user("u").remember("Premium plan", key="plan")
    at = START
    lived = []
    for number in range(turns):
        chat = memory.conversation(f"c{3 * number // turns}", user="u")
        asked = question(rng)
        if not chat.exists():
            asked = "What did we talk about last time?"
            chat.add(rng.choice([[S("Be kind."), A("Hello!")], [A("Welcome.")], filler(1)]), at=at)
        at += rng.choice([timedelta(minutes=2)] * 4 + [timedelta(hours=9), timedelta(days=2)])
        try:
            sent, answer = run_turn(chat, rng, asked, rng.choice(steps), at, budget)
        except BudgetError:
            continue
        lived.append((chat.id, answer, sent))
        if rng.random() < 0.15 and answer.tokens < 30:
            chat.pin(answer)
        if rng.random() < 0.8:
            memory.flush()
    return lived


def check(memory, lived):
    for conversation, answer, sent in lived:
        trace = memory.conversation(conversation, user="u").trace(answer)
        assert trace.messages == sent
        assert not any(entry.changed for entry in trace.entries)


def reasons_in(memory):
    with memory._engine.session("u") as session:
        logs = session.read([Slice(traces_log(f"c{n}")) for n in range(3)]).entries
    return Counter(row.reason for log in logs for _, value in log for row in decode_trace(value).rows)


@pytest.mark.parametrize("name", POLICIES)
def test_every_turn_is_rebuilt_after_a_restart_with_other_settings(open_memory, name):
    memory = open_memory(policy=POLICIES[name], long_term=True, timezone="Asia/Seoul")
    lived = live_through(memory, name, turns=12 if name == "buffer" else 36)
    memory.close()
    assert len(lived) > 10
    check(open_memory(timezone="America/Lima"), lived)


def test_every_kind_of_row_is_rebuilt(open_memory):
    memory = open_memory(long_term=True, timezone="Asia/Seoul")
    check(memory, live_through(memory, 1, turns=120, budget=2_200))
    only_for_callers = {"TOOLS", "DOCUMENT", "DOCUMENT_SHORTENED", "DOCUMENT_NO_ROOM", "HIDDEN"}
    only_for_limits = {"EARLIEST", "EARLIEST_SHORTENED", "HISTORY_FILTERED", "HISTORY_PAST_LIMIT"}
    missing = {reason.name for reason in Reason if reason not in reasons_in(memory)}
    assert missing <= only_for_callers | only_for_limits


@pytest.mark.parametrize(
    ("name", "only_id", "turns"), [("locomo/locomo-41", "c", 200), ("life/life-1", None, 124)]
)
def test_a_real_history_is_rebuilt(open_memory, name, only_id, turns):
    history = json.loads(shared_path(f"data/recall/{name}.json").read_text("utf-8"))
    memory = open_memory(budget=1_500, long_term=True, timezone="Asia/Seoul")
    lived = []
    for conversation in history["conversations"]:
        chat = memory.conversation(only_id or conversation["id"], user="u")
        at = datetime.fromisoformat(conversation["at"]).replace(tzinfo=UTC)
        for said, following in pairwise([*conversation["messages"], U("")]):
            if said["role"] == following["role"]:
                chat.add({"role": said["role"], "content": said["content"]}, at=at)
            elif said["role"] == "user" and len(lived) < turns:
                with chat.turn(said["content"], at=at) as turn:
                    sent = turn.messages
                    lived.append((chat.id, turn.reply(following["content"]), sent))
        memory.flush()
    memory.close()
    assert len(lived) == turns
    check(open_memory(), lived)


def test_a_models_summaries_and_notes_are_shown_as_they_were_then(open_memory):
    def numbered(prompt):
        letters = "".join(chr(ord("a") + int(digit)) for digit in str(len(prompt)))
        return f"They spoke of a thing called {letters}."

    memory = open_memory(model=Scripted(numbered, reply(), numbered), budget=1_200, long_term=True)
    lived = live_through(memory, 2, turns=45, steps=[0])
    assert len(set(re.findall(r"thing called \w+", str(lived)))) > 3
    check(open_memory(), lived)


@pytest.mark.parametrize("ending", ["delete", "forget"])
def test_a_statement_that_a_model_has_reworded_since_is_still_shown(open_memory, ending):
    memory = open_memory(long_term=True)
    first = memory.conversation("first", user="u")
    say(first, "I live in Busan.")
    memory.flush()
    with memory.conversation("second", user="u").turn("Hello") as turn:
        lived = [("second", turn.reply("Hi."), turn.messages)]
    assert "I live in Busan." in str(lived)

    reworded = open_memory(
        long_term=True, model=Scripted(facts=reply(add("I live in Busan", "Lives in Busan")))
    )
    say(reworded.conversation("first", user="u"), "Any tips for the weekend?")
    reworded.flush()
    assert [fact.text for fact in reworded.user("u").facts()] == ["Lives in Busan"]
    check(reworded, lived)

    assert reworded.admin.check() == []

    if ending == "delete":
        first.delete(first.messages()[0])
    else:
        reworded.user("u").forget(reworded.user("u").facts()[0].id)
    trace = memory.conversation("second", user="u").trace(lived[0][1])
    assert "Busan" not in repr(trace)


def test_the_callers_own_texts_have_labelled_stand_ins(chat):
    with chat.turn("What is the fee?", system="Be brief.", documents=["The fee is 4 euros."]) as turn:
        answer = turn.reply("4 euros.")
    system, asked = (message["content"] for message in chat.trace(answer).messages)
    assert re.fullmatch(r"\[system text: \d+ tokens, not stored]", system)
    assert re.search(r"<retrieved>\n\[document 1: \d+ tokens, not stored]\n</retrieved>\n\nWhat is", asked)


def test_an_answer_given_to_add_leaves_the_last_context_in_the_trace(chat):
    with chat.turn("Look it up.") as turn:
        turn.add([calls("a"), T("a")])
        sent = turn.messages
        turn.add(A("Found."))
        answer = turn.reply()
    assert chat.trace(answer).messages == sent


def test_turns_that_do_not_simply_follow_the_last_are_rebuilt(open_memory):
    memory = open_memory(policy=Policy.auto(budget=900, tokenizer=lambda text: len(text) / 3))
    chat = memory.conversation("c", user="u")
    chat.add([U("The code is 4711.", name="Jimin Park"), A("Noted."), *filler(30)])
    memory.flush()
    lived = []

    def run(question, answer, meanwhile=(), **options):
        with chat.turn(question, **options) as turn:
            sent = turn.messages
            chat.add(meanwhile)
            lived.append(("c", turn.reply(answer), sent))

    run("What is the code?", "I forget.")
    run(None, "4711.", replace=lived.pop()[1])
    run("Look it up.", calls("a"))
    run([T("a", "It is 4711."), U("Never mind. And item 3?")], "Routine.")
    run("And item 4?", "Routine too.", meanwhile=[U("Said elsewhere."), A("Indeed.")])
    run("Thanks", "Welcome.")
    check(memory, lived)
    chat.fork("copy")
    check(memory, [("copy", answer, sent) for _, answer, sent in lived])


def test_stored_images_are_rebuilt_in_the_window_and_in_pins(open_memory):
    url = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(30_000)).decode()
    picture = U([{"type": "text", "text": "My cat."}, {"type": "image_url", "image_url": {"url": url}}])
    memory = open_memory(policy=Policy.window(turns=1, budget=20_000))
    chat = memory.conversation("c", user="u")
    lived = []
    for asked in (picture, "Is she cute?", "Sure?"):
        with chat.turn(asked) as turn:
            sent = turn.messages
            lived.append(("c", turn.reply("Yes."), sent))
        chat.pin(chat.messages()[0])
        assert url in str(sent)
    check(open_memory(), lived)


def test_a_masked_value_stays_masked(open_memory):
    chat = open_memory(mask="all").conversation("c", user="u")
    with chat.turn("My card is 4111 1111 1111 1111.") as turn:
        answer = turn.reply("Noted.")
    assert chat.trace(answer).messages == [U(chat.messages()[0].text)]
    assert "4111" not in repr(chat.trace(answer))


def test_a_turn_of_several_requests_counts_once(chat):
    chat.add(filler(2))
    with chat.turn("Look it up.") as turn:
        first = turn.messages
        call = turn.reply(calls("a"))
    with chat.turn(T("a")) as turn:
        second = turn.messages
        answer = turn.reply("Found.")
    say(chat, "Thanks")
    assert chat.trace(call).messages == first
    assert chat.trace(answer).messages == second
    assert chat.usage()[0].message_id == answer.id
    assert [usage.turn for usage in chat.usage(limit=2)] == [3, 4]


@pytest.mark.parametrize("change", ["delete", "edit"])
def test_what_is_deleted_or_edited_leaves_every_trace(open_memory, change):
    memory = open_memory(budget=1_500, long_term=True)
    lived = live_through(memory, 3, turns=45)
    secrets = [
        word for word in ("Busan", "peanuts", "보리", "interview", "garden hose") if word in str(lived)
    ]
    assert len(secrets) > 3
    for id in ("c0", "c1", "c2"):
        chat = memory.conversation(id, user="u")
        for message in chat.messages():
            if not any(secret in message.text for secret in secrets):
                continue
            if change == "edit":
                chat.edit(message, "Rewritten afterwards.")
            else:
                chat.delete(message)
    chats = [memory.conversation(id, user="u") for id in ("c0", "c1", "c2")]
    traces = [chat.trace(usage.message_id) for chat in chats for usage in chat.usage()]
    assert len(traces) > 10
    assert not [word for word in (*secrets, "Rewritten") if word in repr(traces)]
    assert any(entry.changed for trace in traces for entry in trace.entries)
