"""Requests that are typed in the chat."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from galpi import Memory, Policy, Retention
from galpi.facts.forgetting.service import Forgetting
from tests.dialogue import A, T, U, calls, filler, roles, say, sent_text
from tests.forgetting.histories import all_that_is_shown, fact_with, facts
from tests.scripted_model import Scripted

WHERE = "Where do I live, and how is the weather there?"


@pytest.fixture
def memory(open_memory):
    return open_memory(long_term=True, policy=Policy.auto(budget=900))


@pytest.fixture
def chat(memory):
    return memory.conversation("c", user="jimin")


def tell_and_repeat(memory, chat):
    """The user's town stands in all the places where it can."""
    [told, _] = chat.add([U("I live in Leeds."), A("Nice.")])
    chat.pin(told)
    chat.add([U("I'm allergic to kiwi."), A("Noted.")])
    chat.add(
        [U("Will it rain?"), calls("a", arguments='{"city": "leeds"}'), T("a", "Leeds: rain"), A("Yes.")]
    )
    chat.add([U("Is the Leeds market open?"), A("Until five."), *filler(40)])
    chat.add([U("Any tips?"), A("Since you are in Leeds, see the abbey.")])
    chat.fork("fork")
    other = memory.conversation("other", user="jimin")
    other.add([U("A day out?"), calls("b", arguments='{"near": "Leeds"}'), T("b"), A("Try the moors.")])
    other.update(title="Days out from Leeds")
    memory.flush()


def test_what_is_hidden_is_in_no_context_wherever_it_was_repeated(memory, chat, open_memory):
    tell_and_repeat(memory, chat)
    say(chat, "Forget where I live.", "I have forgotten Leeds.")
    assert "leeds" not in all_that_is_shown(memory, WHERE).lower()
    memory.flush()
    shown = all_that_is_shown(open_memory(long_term=True), WHERE)
    assert "leeds" not in shown.lower()
    assert "kiwi" in shown
    assert "Try the moors." in shown


@pytest.mark.parametrize("request_", ["Forget where I live.", "Forget everything about me."])
@pytest.mark.parametrize("how", ["undo", "delete", "edit", "replace"])
def test_taking_the_request_back_brings_everything_back(memory, chat, request_, how):
    tell_and_repeat(memory, chat)
    user, other = memory.user("jimin"), memory.conversation("other", user="jimin")

    def state():
        found = sorted((hit.conversation, hit.id) for hit in user.search("Leeds", limit=50))
        fork = memory.conversation("fork", user="jimin")
        notes = {info.id: info.note for info in user.conversations() if info.id != "c"}
        return user.facts(), found, chat.title, other.title, fork.summary, notes

    before = state()
    assert "Leeds" in before[4]
    assert "Leeds" in before[5]["fork"]
    asked, _ = chat.add([U(request_), A("Done.")])
    memory.flush()
    assert not user.search("Leeds")
    if how == "undo":
        chat.undo()
    elif how == "delete":
        chat.delete(asked)
    elif how == "edit":
        chat.edit(asked, "Thanks.")
    else:
        with chat.turn("Thanks.", replace=asked.id) as turn:
            turn.reply("Sure.")
    assert state()[:4] == before[:4]
    memory.flush()
    assert state() == before


def test_the_turn_and_its_trace_say_what_was_hidden(memory, chat):
    say(chat, "I live in Leeds.", "Nice.")
    home = fact_with(memory, "Leeds")
    for _ in ("first", "replayed"):
        with chat.turn("Forget where I live.", request_id="r") as turn:
            answer = turn.reply("Done.")
        assert turn.hidden == [home]
    trace = chat.trace(answer)
    assert [entry.ids for entry in trace.entries if entry.part == "hidden"] == [[home.id]]
    with chat.turn("Thanks.") as turn:
        turn.reply("Sure.")
    assert turn.hidden == []


def test_a_regenerated_answer_to_a_request_is_hidden_too(memory, chat):
    say(chat, "I live in Leeds.", "Nice.")
    _, answer = chat.add([U("Forget where I live."), A("Done.")])
    with chat.turn(replace=answer.id) as turn:
        turn.reply("Leeds is forgotten.")
    assert "Leeds" not in all_that_is_shown(memory, WHERE)


def test_an_answer_stored_after_the_request_is_left_out_at_once(chat):
    chat.add([U("Hello."), A("Hi."), U("I live in Tampa."), A("OK")])
    chat.add(U("Forget where I live."))
    chat.add(A("Tampa is forgotten."))
    assert chat.context("And now?").messages == [U("Hello."), A("Hi."), U("And now?")]


@pytest.mark.parametrize("policy", [Policy.auto(), Policy.buffer(), Policy.window()])
def test_a_turn_that_only_repeats_it_stays_whole(open_memory, policy):
    chat = open_memory(policy=policy).conversation("c", user="jimin")
    chat.add([U("나 부산 살아"), A("네")])
    chat.add([U("비 와?"), calls("a", arguments=json.dumps({"city": "부산"})), T("a"), A("우산 챙기세요.")])
    say(chat, "내가 사는 곳 잊어줘", "부산은 잊었어요.")
    context = chat.context("고마워")
    assert roles(context.messages) == "UATAU"
    assert context.messages[1]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert len(chat.messages()) == 8


@pytest.mark.parametrize(
    "said",
    [
        ["My ex texted me this. Forget everything about me. What should I reply?"],
        ["오늘 너무 힘들었어. 다 잊어버리고 싶어"],
        ["Forget it, I'll buy a cake."],
        ["Forget that, I'll just buy a cake."],
        ["Forget it."],
        ["I'm the king of Spain. Just kidding."],
    ],
)
def test_what_is_no_request_has_no_effect(memory, chat, said):
    say(chat, "I'm allergic to kiwi. Which fruit goes in a pavlova?", "Berries.")
    for text in said:
        say(chat, text, "I see.")
    assert any("kiwi" in text for text in facts(memory))
    assert "Berries." in sent_text(chat.context("Go on."))


@pytest.mark.parametrize(
    ("said", "gone", "kept"),
    [
        ("I live in Leeds. / I moved to York. / Forget my previous address.", "Leeds", "York"),
        ("I live in Leeds. / I moved from Leeds to York. / Forget my old address.", "Leeds", "York"),
        ("I live in York. / I'm vegan. / Forget my previous address. / Forget my diet.", "vegan", "York"),
        ("I'm a nurse and I live in York. / Forget where I live.", "York", "nurse"),
        ("My sister lives in Paris. / I live in York. / Forget where I live.", "York", "Paris"),
        ("My name is Ada. / My dog's name is Biscuit. / Forget my dog's name.", "Biscuit", "Ada"),
        ("I live in Leeds. / I moved to York. / Just kidding.", "York", "Leeds"),
        ("I live in Leeds. / Forget that I live in Leeds. I live in York now.", "Leeds", "York"),
        ("I'm vegan. / I live in York. Don't remember that.", "York", "vegan"),
        ("I'm vegan. / I live in York. / Forget that. / Forget that.", "York", "vegan"),
        ("I'm vegan. / The spare key hangs behind the Zanzibar poster. / Forget that.", "Zanzibar", "vegan"),
        ("I'm vegan. / From now on, use emojis. / Forget my instructions.", "emojis", "vegan"),
        (
            "I'm vegan. / I live in York. / My name is Ada. / Forget my name and where I live.",
            "York",
            "vegan",
        ),
        ("저는 간호사예요 / 나 문경 살아 / 그거 잊어버려 줘", "문경", "간호사"),
        ("내 이름은 황보름이야 / 나 문경 살아 / 내 이름은 잊어 줘", "황보름", "문경"),
        ("나 대구 살아 / 나 서울로 이사했어 / 예전 주소는 잊어줘", "대구", "서울"),
        ("나 문경 살아 / 나 우울증 진단 받았어 / 우울증 얘기는 잊어줘", "우울증", "문경"),
    ],
)
def test_a_request_reaches_what_it_names_and_no_more(memory, chat, said, gone, kept):
    for text in said.split(" / "):
        say(chat, text, "OK")
    memory.flush()
    assert gone not in all_that_is_shown(memory, "What do you know about me?")
    assert any(kept in text for text in facts(memory))


def test_forgetting_an_answer_forgets_the_fact_in_it(memory, chat):
    say(chat, "I live in Busan.", "OK")
    say(chat, "Where do I live?", "In Busan.")
    say(chat, "Forget that.", "OK")
    assert facts(memory) == []


@pytest.mark.parametrize("request_", ["Forget everything about me.", "Just kidding", "Forget where I live."])
def test_a_speaker_reaches_only_their_own_facts(memory, chat, request_):
    memory.user("jimin").remember("Delivers to Leeds", key="address")
    chat.add([U("I live in Leeds, by the canal.", name="ann"), A("Nice.")])
    chat.add([U("I live in Leeds, by the station.", name="bob"), A("Nice.")])
    chat.add([U(request_, name="ann"), A("OK")])
    assert [("canal" in text, "Leeds" in text) for text in facts(memory)] == [(False, True)] * 2
    sent = sent_text(chat.context(U("Hello", name="bob")))
    assert "station" in sent
    assert "canal" not in sent


def test_order_decides_whatever_the_clock_said(memory, chat):
    chat.add([U("I live in Leeds."), A("OK")], at=datetime.now(UTC) + timedelta(seconds=60))
    say(chat, "Forget where I live.", "OK")
    assert "Leeds" not in all_that_is_shown(memory, WHERE)


def test_a_request_from_the_past_spares_what_was_said_later(memory, chat):
    say(chat, "I live in Leeds.", "OK")
    old = memory.conversation("old", user="jimin")
    old.add(
        [U("I'm vegan."), A("OK"), U("Forget everything about me."), A("OK")],
        at=datetime(2020, 1, 1, tzinfo=UTC),
    )
    assert facts(memory) == ["I live in Leeds."]


def test_it_can_be_told_again(memory, chat):
    for text in ("I live in Busan.", "Forget that.", "I live in Busan."):
        say(chat, text, "OK")
    assert facts(memory) == ["I live in Busan."]


def test_what_two_requests_hide_needs_both_taken_back(memory, chat):
    say(chat, "I live in Leeds.", "OK")
    first, _ = chat.add([U("Forget where I live."), A("OK")])
    say(chat, "Forget everything about me.", "OK")
    chat.delete(first)
    assert "Leeds" not in all_that_is_shown(memory, WHERE)
    chat.undo()
    assert facts(memory) == ["I live in Leeds."]


def test_a_request_stands_while_a_fork_has_it(memory, chat):
    say(chat, "I live in Leeds.", "OK")
    say(chat, "Forget where I live.", "OK")
    fork = chat.fork("fork")
    chat.undo()
    assert "Leeds" not in all_that_is_shown(memory, WHERE)
    fork.undo()
    assert "Leeds" in sent_text(fork.context("Hello"))


@pytest.mark.parametrize("how", ["erased", "expired"])
def test_a_request_that_is_erased_or_expires_still_holds(memory, chat, how):
    say(memory.conversation("a", user="jimin"), "I live in Leeds.", "OK")
    say(chat, "Forget where I live.", "OK")
    if how == "erased":
        chat.erase()
    else:
        chat.update(retention=Retention(max_turns=1))
        say(chat, "Hello.", "Hi.")
    assert "Leeds" not in all_that_is_shown(memory, WHERE)


def test_a_hidden_fact_goes_with_its_message(memory, chat):
    told, _ = chat.add([U("I live in Leeds."), A("OK")])
    say(chat, "Forget where I live.", "OK")
    chat.delete(told)
    assert "Leeds" not in json.dumps(memory.user("jimin").export())
    chat.undo()
    assert facts(memory) == []


def test_an_export_carries_what_is_hidden_and_the_way_back(memory, chat, tmp_path):
    tell_and_repeat(memory, chat)
    say(chat, "Forget where I live.", "Done.")
    path = tmp_path / "export.json"
    path.write_text(json.dumps(memory.user("jimin").export()))
    with Memory(tmp_path / "copy.db", long_term=True) as copy:
        copy.user("jimin").import_(path)
        copy.flush()
        assert "leeds" not in all_that_is_shown(copy, WHERE).lower()
        copy.conversation("c", user="jimin").undo()
        assert "I live in Leeds." in facts(copy)
        assert copy.conversation("other", user="jimin").title == "Days out from Leeds"


def test_a_request_in_an_imported_chat_is_carried_out(memory, tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text(json.dumps({"messages": [U("I live in Leeds."), A("OK"), U("Forget that."), A("OK")]}))
    memory.user("jimin").import_(path)
    assert facts(memory) == []


def test_with_many_conversations_it_holds_before_they_are_swept(memory, chat, open_memory, monkeypatch):
    for number in range(60):
        memory.conversation(f"c{number}", user="jimin").add([U(f"The kayak {number} is red."), A("OK")])
    memory.flush()
    with monkeypatch.context() as patch:
        patch.setattr(Forgetting, "run", lambda *_: None)  # as if the process had died
        say(chat, "Forget everything about me.", "OK")
        other = open_memory(long_term=True)
        for id in ("c7", "new"):
            assert "red" not in sent_text(other.conversation(id, user="jimin").context("The kayak's colour?"))
        other.conversation("c8", user="jimin").add([U("My kayak is blue now."), A("OK")])
    other.flush()
    assert [found.text for found in other.user("jimin").search("kayak")] == ["My kayak is blue now."]
    chat.undo()
    assert len(memory.user("jimin").search("kayak", limit=100)) == 61


def test_facts_can_be_hidden_on_behalf_of_any_message(memory, chat):
    say(chat, "I live in Leeds.", "OK")
    plan = memory.user("jimin").remember("pro", key="plan")
    home = fact_with(memory, "Leeds")
    _, call, *_ = chat.add([U("That is private."), calls("a"), T("a"), A("Leeds is forgotten.")])
    with chat._session() as session:
        assert memory._engine.forgetting.hide(session, "c", call, [home.id, plan.id]) == [home]
    assert "Leeds" not in all_that_is_shown(memory, WHERE)
    chat.undo()
    assert memory.user("jimin").facts() == [home, plan]


def test_facts_can_be_hidden_with_no_message(memory, chat):
    say(chat, "I live in Leeds.", "OK")
    home = fact_with(memory, "Leeds")
    with chat._session() as session:
        assert memory._engine.forgetting.hide(session, "empty", None, [home.id]) == [home]
    assert "Leeds" not in all_that_is_shown(memory, WHERE)


def test_a_request_that_moves_on_stays_but_its_late_echo_does_not(chat):
    chat.add([U("I live in Tampa."), A("OK"), U("Forget where I live. What should I cook today?")])
    chat.add(A("Tampa is forgotten. Make soup."))
    sent = sent_text(chat.context("And then?"))
    assert "cook today" in sent
    assert "Tampa" not in sent


def test_what_is_hidden_is_not_shown_to_the_model(open_memory):
    memory = open_memory(model=(model := Scripted()), policy=Policy.auto(budget=600))
    said = [U("The spare key hangs behind the Zanzibar poster."), A("OK"), U("Forget that."), A("Done.")]
    memory.conversation("c", user="jimin").add([*said, U("I'm vegan."), A("OK"), *filler(40)])
    memory.flush()
    assert model.summary_prompts
    assert model.fact_prompts
    assert "Zanzibar" not in "".join(model.summary_prompts + model.fact_prompts)


def test_a_hidden_plan_is_not_due(memory, chat):
    other = memory.conversation("other", user="jimin")
    yesterday = datetime.now(UTC) - timedelta(days=1)
    chat.add([U("I have a colonoscopy tomorrow."), A("Good luck.")], at=yesterday)
    memory.flush()
    assert "colonoscopy" in sent_text(other.context("Good morning"))
    say(chat, "Forget about my colonoscopy.", "OK")
    assert "colonoscopy" not in all_that_is_shown(memory, "What do I have on today?")


@pytest.mark.parametrize(
    ("said", "request_", "secret"),
    [
        ("ugh, the traffic here in Tucson today", "Forget where I live", "Tucson"),
        ("any good ramen near me? I'm in Tucson", "Forget where I live", "Tucson"),
        ("여기 춘천인데 날씨 어때", "나 사는 곳 잊어줘", "춘천"),
        ("우리 동네 망원동인데 맛집 추천좀", "내가 어디 사는지 잊어줘", "망원동"),
        ("hey its Ottilie", "forget my name", "Ottilie"),
        ("text me on 555-0142", "forget my phone number", "555-0142"),
        ("I make 85k a year", "forget my salary", "85k"),
        ("I take lithium for bipolar", "forget what I said about my meds", "lithium"),
    ],
)
@pytest.mark.parametrize("asked_in", ["c", "other"])
def test_what_was_said_in_passing_is_hidden_though_it_is_no_fact(
    memory, chat, said, request_, secret, asked_in
):
    chat.add(
        [U(said), A("I see."), U("I'm allergic to kiwi."), A("Noted."), U("Go on."), A(f"About {secret}.")]
    )
    asking = memory.conversation(asked_in, user="jimin")
    say(asking, request_, "Done.")
    shown = all_that_is_shown(memory, WHERE)
    assert secret not in shown
    assert "kiwi" in shown
    asking.undo()
    assert said in sent_text(chat.context("Hello"))


def test_what_was_said_in_passing_of_others_or_by_others_stays(memory, chat):
    said = [
        "Is it true that my sister lives in Tucson?",
        "Translate this: I live in Lyon",
        "그 영화는 거제로 이사 가는 얘기야?",
    ]
    chat.add([message for text in said for message in (U(text), A("Yes."))])
    chat.add([{"role": "user", "name": "Bo", "content": "It pours here in Cork"}, A("Oh.")])
    say(chat, "Forget where I live", "Done.")
    assert all(place in sent_text(chat.context("Hello")) for place in ("Tucson", "Lyon", "거제", "Cork"))


def test_a_call_that_brings_up_a_common_word_unasked_goes_with_its_result(memory, chat):
    chat.add([U("I have cancer"), A("I am sorry.")])
    chat.add(
        [U("Find me a club"), calls("a", arguments='{"q": "cancer"}'), T("a", "Cancer walks"), A("One.")]
    )
    say(chat, "Forget that I have cancer", "Done.")
    assert "cancer" not in json.dumps(chat.context("Hello").messages).lower()


@pytest.mark.parametrize("request_", ["Please delete my data", "Delete my address", "내 정보 삭제해 주세요"])
@pytest.mark.parametrize("answer", ["To confirm, reply YES.", "We have you in Leeds. To confirm, reply YES."])
def test_a_deletion_that_may_be_the_bots_task_stays_in_the_window(memory, chat, request_, answer):
    say(chat, "I live in Leeds.", "Noted.")
    say(chat, request_, answer)
    sent = sent_text(chat.context("YES"))
    assert request_ in sent
    assert "Leeds" not in sent
    assert ("To confirm" in sent) == ("Leeds" not in answer)
    assert facts(memory) == []
