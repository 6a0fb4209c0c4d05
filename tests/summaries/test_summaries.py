import logging
import re
import threading
import time

import pytest

from galpi import Message, Policy, Retention, worker
from galpi.messages.tokenizer import tokenizer_for
from galpi.summaries import job
from galpi.summaries.records import Summaries
from tests.dialogue import A, U, filler, say, sent_text
from tests.scripted_model import Scripted

count = tokenizer_for().count
SMALL = Policy.auto(budget=600)


def chat_of(memory):
    return memory.conversation("c", user="jimin")


def filled(memory, messages):
    stored = chat_of(memory).add(messages)
    memory.flush()
    return stored


def verbatim(context):
    """The numbers of the filler questions that are sent as messages of their own."""
    said = (m["content"].rpartition(">\n\n")[2] for m in context.messages if m["role"] == "user")
    return [int(number) for text in said for number in re.findall(r"^Question (\d+)", text)]


def test_with_no_model_it_keeps_decisions_numbers_and_names(open_memory):
    memory = open_memory(policy=Policy.hybrid(budget=800))
    kept = ["We decided to use Postgres 16 for the Orion project.", "예산은 300만 원까지로 하기로 했어요."]
    filled(memory, [U(kept[0]), A("Sounds good to me."), U(kept[1]), A("네, 좋습니다."), *filler(80)])
    assert all(text in chat_of(memory).summary for text in kept)
    assert "Sounds good" not in chat_of(memory).summary
    assert count(chat_of(memory).summary) <= 160
    assert kept[0] in chat_of(memory).context("Next?").messages[0]["content"]
    assert len(chat_of(memory).messages()) == 164


@pytest.mark.parametrize(
    "failure",
    [
        RuntimeError("secret"),
        "",
        " \n",
        Message("assistant", "Cut off in the mi", interrupted=True),
        "Pay 98765.",
    ],
    ids=["raises", "nothing", "blank", "length limit", "invented figure"],
)
def test_a_failure_leaves_the_old_summary_and_its_cursor(open_memory, caplog, failure):
    memory = open_memory(model=(model := Scripted("The first summary.")), policy=SMALL)
    filled(memory, filler(30))
    model.summary = failure
    with caplog.at_level(logging.WARNING, "galpi"):
        filled(memory, filler(30, start=30))
    assert chat_of(memory).summary == "The first summary."
    assert "summary" in caplog.text
    assert "secret" not in caplog.text
    assert any("Background work (summary)" in note for note in chat_of(memory).context("Hi").trace.notes)

    model.summary = "The second summary."
    memory.flush()
    assert chat_of(memory).summary == "The second summary."
    assert "Question 30 " in model.summary_prompts[-1]
    assert "The first summary." in model.summary_prompts[-1]


def test_a_failure_is_tried_again_unasked_at_growing_intervals(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 0.01)
    monkeypatch.setattr(worker, "FIRST_RETRY_SECONDS", 0.1)
    times = []

    def fails_thrice(_):
        times.append(time.monotonic())
        return "At last." if len(times) > 3 else ""

    chat = chat_of(open_memory(model=Scripted(fails_thrice), policy=SMALL))
    chat.add(filler(30))
    deadline = time.monotonic() + 20
    while chat.summary != "At last." and time.monotonic() < deadline:
        time.sleep(0.02)
    assert chat.summary == "At last."
    assert all(times[n + 1] - times[n] >= 0.1 * 2**n for n in range(3))


def test_a_message_larger_than_the_summarisers_window_goes_in_pieces(open_memory):
    memory = open_memory(model=(model := Scripted()))
    parts = [f"Clause{n}x of the contract says little." for n in range(2000)]
    filled(memory, [U(" ".join(parts)), A("Read."), *filler(2)])
    read = " ".join(model.summary_prompts)
    assert all(f"Clause{n}x" in read for n in range(2000))
    assert max(map(count, model.summary_prompts)) < 3000
    assert chat_of(memory).summary == "They talked."


def test_a_summary_is_cut_to_its_share_and_to_its_input(open_memory):
    rambling = " ".join(f"Question {word} is routine." for word in map(chr, range(0x3B1, 0x3B1 + 500)))
    memory = open_memory(model=Scripted(rambling), policy=Policy.hybrid(turns=1, budget=1000))
    filled(memory, filler(2))
    assert 0 < count(chat_of(memory).summary) <= 30
    filled(memory, filler(60))
    assert 100 < count(chat_of(memory).summary) <= 200


@pytest.mark.parametrize(
    "true",
    [
        "SUMMARY 1",
        "오사카 여행 예정.\n예산 상한은 1,500,000원.\n부친의 관절 때문에 도보 이동을 줄여야 함.",
        "The user is planning a trip to Osaka.\nTheir father has bad knees, so long walks are out.",
    ],
    ids=["fixed text", "paraphrase", "translation"],
)
def test_a_summary_may_use_its_own_words_but_not_its_own_figures(open_memory, true):
    memory = open_memory(model=Scripted(f"{true}\nThe hotel costs 98,000 a night."), policy=SMALL)
    said = "오사카 가는데 1500000원 안으로 쓸래요. 아버지가 무릎이 아파서 많이 못 걸어요."
    filled(memory, [U(said), A("Fine."), *filler(30)])
    assert chat_of(memory).summary == true
    assert true in chat_of(memory).context("Hi").messages[0]["content"]


def test_nothing_new_means_no_call(open_memory):
    memory = open_memory(model=(model := Scripted()), policy=SMALL)
    filled(memory, filler(60))
    calls = model.calls
    memory.flush()
    open_memory(model=model, policy=SMALL).flush()
    assert model.calls == calls > 0


def test_sixty_details_over_300_turns_stay_reachable(memory):
    things = [f"{colour} {thing}" for colour in COLOURS for thing in THINGS]
    details = {
        thing: f"Zor{chr(97 + n % 26)}{n}" if n % 2 else str(41_000 + 37 * n)
        for n, thing in enumerate(things)
    }
    for n, (thing, detail) in enumerate(details.items()):
        filled(memory, [U(f"The label on the {thing} is {detail}."), A("Noted."), *filler(4, 4 * n)])
    for thing, detail in details.items():
        assert detail in sent_text(chat_of(memory).context(f"What is the label on the {thing}?"))


COLOURS = ["red", "blue", "green", "amber", "ivory", "coral"]
THINGS = ["crate", "locker", "van", "folder", "badge", "server", "tent", "drum", "kiln", "canoe"]


@pytest.mark.parametrize("policy", [Policy.auto(), Policy.summary(), Policy.hybrid(turns=2), Policy.tiered()])
@pytest.mark.parametrize(
    "answer", ["Short.", "A long answer, with many words. " * 150], ids=["short", "long"]
)
def test_calls_average_one_in_five_turns_though_each_is_flushed(open_memory, policy, answer):
    memory = open_memory(model=(model := Scripted()), policy=policy)
    for n in range(60):
        filled(memory, [U(f"I visited the harbour museum in week {n}."), A(answer)])
    assert 0 < model.calls <= 12


def test_no_turn_is_missing_while_the_model_is_rationed(open_memory):
    memory = open_memory(model=Scripted(), policy=Policy.hybrid(budget=600))
    for n in range(20):
        say(chat_of(memory), f"Ticket {7000 + n} is due.", "Many words here. " * 30)
        memory.flush()
        assert not chat_of(memory).context("Next?").trace.notes


def test_a_gap_is_noted_until_the_summary_catches_up(open_memory):
    filled(open_memory(policy=Policy.window()), filler(60))
    memory = open_memory(policy=SMALL)
    [note] = chat_of(memory).context("Hi").trace.notes
    assert "neither the window nor a summary" in note
    memory.flush()
    assert not chat_of(memory).context("Hi").trace.notes


def test_picked_sentences_stand_in_for_a_model_that_never_works(open_memory):
    memory = open_memory(model=(model := Scripted(RuntimeError())), policy=SMALL)
    filled(memory, [U("The vault code is 8841."), A("Noted."), *filler(60)])
    assert "8841" in chat_of(memory).summary
    assert "8841" in chat_of(memory).context("Hi").messages[0]["content"]
    model.summary = "Caught up."
    memory.flush()
    assert "8841" in model.summary_prompts[-1]
    assert "Caught up.\n</remembered>" in chat_of(memory).context("Hi").messages[0]["content"]


def test_the_summary_follows_a_window_that_a_long_system_text_squeezes(memory):
    gaps = 0
    for n in range(80):
        with chat_of(memory).turn(f"Question {n} is about item {n}.", system="Be kind. " * 700) as turn:
            gaps += bool(turn.context.trace.notes)
            turn.reply("An answer of some length, as answers go.")
        memory.flush()
    assert chat_of(memory).summary
    assert gaps <= 10


def test_the_prefix_changes_once_for_each_summary(memory):
    heads, summaries = set(), set()
    for n in range(200):
        filled(memory, filler(1, n))
        heads.add(chat_of(memory).context("Hello").messages[0]["content"])
        summaries.add(chat_of(memory).summary)
    assert 3 < len(heads) <= len(summaries)


def test_a_process_with_no_model_leaves_a_models_summary_and_cursor(open_memory):
    with_model = open_memory(model=(model := Scripted("By the model.")), policy=SMALL)
    filled(with_model, filler(30))
    without = open_memory(policy=SMALL)
    filled(without, [U("The vault code is 8841."), A("Noted."), *filler(30, 30)])
    assert chat_of(without).summary == "By the model."
    assert "8841" in chat_of(without).context("Hi").messages[0]["content"]
    with_model.flush()
    assert "8841" in model.summary_prompts[-1]


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize("how", ["delete", "edit"])
def test_a_removed_text_leaves_the_summary_at_once_in_every_process(open_memory, with_model, how):
    echo = Scripted(lambda prompt: "It mentions Zanzibar." if "Zanzibar" in prompt else "It is routine.")
    memory, other = open_memory(model=echo if with_model else None, policy=SMALL), open_memory(policy=SMALL)
    [first, *_] = filled(memory, [U("We decided on Zanzibar for 12 days."), A("Fine."), *filler(40)])
    assert "Zanzibar" in chat_of(other).summary
    chat_of(memory).delete(first) if how == "delete" else chat_of(memory).edit(first, "Undecided.")
    assert "Zanzibar" not in chat_of(other).summary + sent_text(chat_of(other).context("Where to?"))
    memory.flush()
    assert chat_of(other).summary
    assert "Zanzibar" not in chat_of(other).summary


@pytest.mark.parametrize("removal", ["message", "conversation", "user"])
def test_a_late_summary_is_discarded_and_no_turn_waits_for_it(open_memory, removal):
    reading, go_on = threading.Event(), threading.Event()

    def slow(prompt):
        reading.set()
        assert go_on.wait(20)
        return "It mentions Zanzibar." if "Zanzibar" in prompt else "It is routine."

    memory = open_memory(model=Scripted(slow), policy=SMALL)
    chat = chat_of(memory)
    [first, *_] = chat.add([U("We decided on Zanzibar."), A("Fine."), *filler(40)])
    assert reading.wait(20)
    say(chat, "Meanwhile?", "Yes.")
    {"message": lambda: chat.delete(first), "conversation": chat.erase, "user": memory.user("jimin").erase}[
        removal
    ]()
    chat.add(filler(1))
    go_on.set()
    memory.flush()
    assert "Zanzibar" not in chat.summary


def test_a_models_summary_is_masked(open_memory):
    memory = open_memory(model=Scripted("Write to kim@example.com soon."), policy=SMALL, mask="all")
    filled(memory, filler(40))
    assert "Write to" in chat_of(memory).summary
    assert "kim@" not in chat_of(memory).summary


def test_another_model_and_prompt_can_summarise(open_memory):
    chatting, cheap = Scripted(), Scripted("Cheaply.")
    memory = open_memory(
        model=chatting, digest_model=cheap, policy=Policy.hybrid(turns=2, summary_prompt="In haiku.")
    )
    filled(memory, filler(10))
    assert (chat_of(memory).summary, chatting.calls) == ("Cheaply.", 0)
    assert cheap.summary_prompts[0].startswith("In haiku.")


@pytest.mark.parametrize(
    ("trigger", "turns"), [({"turns": 4}, 4), ({"messages": 6}, 3), ({"tokens": 150}, 5)]
)
def test_the_summary_policy_folds_all_but_the_last_turn_when_triggered(open_memory, trigger, turns):
    memory = open_memory(policy=Policy.summary(**trigger))
    filled(memory, filler(turns))
    assert verbatim(chat_of(memory).context("Hi")) == list(range(turns))
    filled(memory, filler(2, turns))
    assert verbatim(chat_of(memory).context("Hi")) == [turns + 1]
    assert "Question 0 " in chat_of(memory).summary


@pytest.mark.parametrize("limit", [{"turns": 3}, {"messages": 6}, {"tokens": 100}])
def test_the_hybrid_policy_summarises_what_is_beyond_its_window(open_memory, limit):
    memory = open_memory(policy=Policy.hybrid(**limit))
    filled(memory, filler(12))
    context = chat_of(memory).context("Hi")
    assert verbatim(context) == [9, 10, 11]
    assert all(f"Question {n} " in sent_text(context) for n in range(12))


@pytest.mark.parametrize("retention", [None, Retention(max_turns=10)])
def test_the_tiered_policy(open_memory, retention):
    memory = open_memory(policy=Policy.tiered(), retention=retention)
    for n in range(20):
        filled(memory, filler(1, n))
    context = chat_of(memory).context("Hi")
    assert verbatim(context) == [17, 18, 19]
    assert [n for n in range(20) if f"Question {n} " in chat_of(memory).summary] == list(range(10, 17))
    assert "Question 9 " not in sent_text(context)
    assert len(chat_of(memory).messages()) == (20 if retention else 40)


def covered(memory):
    with memory._engine.session("jimin") as session:
        session.refresh()
        return session.record(Summaries, "c").last


def before_first_call(monkeypatch, owner, name, action):
    function = getattr(owner, name)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(owner, name, function)
        action()
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


def test_a_summary_that_another_process_took_further_is_not_set_back(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 3600)
    memory = open_memory(policy=SMALL)
    chat_of(memory).add(filler(30))

    def overtake():
        filled(open_memory(policy=SMALL), filler(30, start=30))
        reached.append(covered(memory))

    reached = []
    before_first_call(monkeypatch, job.SummaryJob, "_fold", overtake)
    memory.flush()
    assert [covered(memory)] == reached


@pytest.mark.parametrize("model", [None, Scripted("The summary.")], ids=["no model", "model"])
def test_a_summary_is_finished_though_another_process_stored_a_shorter_one(open_memory, monkeypatch, model):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 3600)
    memory = open_memory(policy=SMALL, model=model)
    chat_of(memory).add(filler(60))
    other = open_memory(policy=Policy.hybrid(turns=50))
    before_first_call(monkeypatch, job, "next_batch", other.flush)
    memory.flush()
    assert covered(memory) > 80
    assert not model or chat_of(memory).summary == "The summary."
