"""How much of the past a turn gets, and what each quoted line comes with."""

import json
from datetime import timedelta

import pytest

from galpi.recall.rank import weights
from tests.recall.histories import NOW, START, assistant, filler, recalled, tell, user

BOOKS = [
    "I finished Middlemarch last night.",
    "Piranesi was over too soon.",
    "On the train I got through Stoner.",
    "My sister lent me Beloved, and I could not put it down.",
    "Done with Solaris at last.",
    "Persuasion took me only two evenings.",
]


def sent(memory, question, conversation="new", budget=1000):
    context = memory.conversation(conversation, user="u").context(question, budget=budget, at=NOW)
    return "\n".join(message["content"] for message in context.messages)


def crowd(memory, count=300):
    memory.conversation("crowd", user="u").add(filler(count), at=START - timedelta(9))


def test_a_list_gets_the_whole_history_if_it_fits(memory):
    crowd(memory, 100)
    for day, text in enumerate(BOOKS):
        tell(memory, str(day), text, day=day)
    text = sent(memory, "List all my books", budget=100_000)
    assert all(book in text for book in BOOKS)
    assert all(message["content"] in text for message in filler(100))


@pytest.mark.parametrize("budget", [1000, 3000])
def test_a_question_about_the_past_uses_the_room(memory, budget):
    crowd(memory, 600)
    context = memory.conversation("new", user="u").context("What did I say of balak?", budget=budget, at=NOW)
    assert 0.9 * budget < context.tokens <= budget


def test_in_a_long_conversation_a_remark_gets_less_than_a_question_about_the_past(memory):
    memory.conversation("a", user="u").add(filler(900), at=NOW)
    remark = recalled(memory, "The balak was lovely.", "a", budget=3000)
    question = recalled(memory, "What did I say about the balak?", "a", budget=3000)
    assert 2 * len(remark) < len(question)


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("I can't stand heights, they make me dizzy.", "Can you suggest something to do in Dubai?"),
        ("나는 갑각류 알레르기가 있어.", "부산 가서 갈 만한 데 추천해줘"),
    ],
)
def test_advice_gets_a_constraint_that_shares_no_word_with_it(memory, said, question):
    tell(memory, "a", "Hello", said)
    crowd(memory)
    assert said in recalled(memory, question, budget=300)


@pytest.mark.parametrize(
    ("said", "question"),
    [("The puppy chewed a shoe.", "dog?"), ("배터리가 금방 닳아요.", "충전 뭐였지?")],
)
def test_a_related_word_is_found_with_no_embedder(memory, said, question):
    tell(memory, "a", "Hello", said)
    crowd(memory)
    assert said in recalled(memory, question, budget=90)


@pytest.mark.parametrize("budget", range(100, 700, 100))
def test_the_old_diet_never_comes_without_the_new(memory, budget):
    tell(memory, "a", "I'm vegetarian.")
    crowd(memory)
    tell(memory, "b", "I started eating meat again.", day=60)
    memory.flush()
    text = sent(memory, "dinner ideas?", budget=budget)
    assert "eating meat again" in text or "vegetarian" not in text
    assert budget < 300 or "eating meat again" in text


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        ([user("Saw Arrival on Sunday"), assistant("How was it?"), user("I loved it")], "What have I loved?"),
        ([user("내 친구 있잖아"), user("간호사야"), user("대구 살아")], "대구에 누가 산다고 했지?"),
    ],
)
def test_a_line_comes_with_what_it_leans_on(memory, lines, question):
    memory.conversation("a", user="u").add([*filler(40), *lines, *filler(40)], at=START)
    texts = [recalled(memory, question, budget=budget) for budget in range(50, 150, 4)]
    assert all(lines[0]["content"] in text for text in texts if lines[-1]["content"] in text)
    assert lines[-1]["content"] in texts[-1]


def test_a_gap_shows_and_filler_takes_no_room(memory):
    lines = [user("The kayak is red."), assistant("haha"), user("ok thanks"), user("The kayak seats two.")]
    memory.conversation("a", user="u").add(lines, at=START)
    crowd(memory)
    text = recalled(memory, "Which kayak did I get?", budget=400)
    assert "user: The kayak is red.\n…\nuser: The kayak seats two." in text


def refund(memory, result):
    call = {"id": "1", "type": "function", "function": {"name": "refunds", "arguments": "{}"}}
    messages = [
        user("Please look into it."),
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(result)},
        assistant("Done."),
    ]
    memory.conversation("a", user="u").add(messages, at=START)


def test_a_tool_result_is_found_by_search_and_by_a_later_conversation(memory):
    refund(memory, {"refund_id": "RF-77120", "engineer": "탁준호"})
    crowd(memory)
    [found] = memory.user("u").search("RF-77120")
    assert (found.role, found.text) == ("tool", "{refund_id: RF-77120, engineer: 탁준호}")
    assert memory.user("u").search("탁준호")[0].id == found.id
    assert "RF-77120" in sent(memory, "What was my refund id?", budget=300)


def test_of_a_long_result_only_the_lines_that_matter_are_quoted(memory):
    records = [{"order": f"A{n}", "state": "delivered on time", "depot": "north"} for n in range(500)]
    records[321] = {"order": "A321", "state": "lost in transit", "refund_id": "RF-77120"}
    refund(memory, records)
    text = recalled(memory, "Which order was refunded as RF-77120?", budget=3000)
    assert "lost in transit" in text
    assert len(text) < 1500


def test_a_models_thinking_is_neither_found_nor_recalled(memory):
    answer = assistant("<think>Maybe the zebra matters.</think>The kayak is red.")
    memory.conversation("a", user="u").add([user("Which colour?"), answer], at=START)
    assert memory.user("u").search("zebra") == []
    assert [found.text for found in memory.user("u").search("kayak")] == ["The kayak is red."]
    assert "zebra" not in recalled(memory, "What did you say of the kayak?")


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("배트맨", "베트멘 봤엌ㅋㅋ"),
        ("남친", "남자친구랑 싸웠어"),
        ("비밀번호", "비번 바꿈"),
        ("리틀포레스트", "리틀 포레스트 봤어"),
        ("собака", "Я гуляю с собакой"),
        ("красный", "У меня красная машина"),
        ("كتاب", "قرأت الكتاب"),
        ("السيارة", "سيارتي جديدة"),
        ("כלב", "הכלבים שלי"),
        ("σκύλος", "Έχω έναν σκύλο"),
        ("लड़का", "लड़कों ने खेला"),
        ("kitabım", "kitapları okudum"),
        ("restarant", "That restuarant was shut"),
        ("resturant", "That restaurant was shut"),
        ("restaurant", "That resturant was shut"),
    ],
)
def test_a_search_matches_across_typos_slang_and_inflections(memory, asked, said):
    tell(memory, "a", said, "Something else.")
    assert [found.text for found in memory.user("u").search(asked)] == [said]


def test_the_weights_for_an_embedder_cover_every_other_signal():
    assert weights.WITHOUT_VECTORS.keys() < weights.WITH_VECTORS.keys()


@pytest.mark.parametrize(
    "remark", ["오늘 날씨 좋네", "나 왔어", "nice weather", "What is the capital of Peru?"]
)
def test_a_passing_remark_or_a_new_subject_does_not_fill_the_room(memory, remark):
    tell(memory, "a", "I have a capital plan for the weather.", "오늘 나 학교 왔어")
    crowd(memory)
    assert len(recalled(memory, remark)) < 400


@pytest.mark.parametrize(
    "question", ["ok so what did i get", "filling in a form, whats my postcode", "total what ive paid for it"]
)
def test_a_question_with_no_mark_is_one_too(memory, question):
    crowd(memory, 40)
    assert filler(40)[7]["content"] in recalled(memory, question, budget=3000)


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("tried the ethiopain resturant", "how much was the Ethiopian restaurant?"),
        ("tried the Ethiopian restaurant", "how much was the ethiopain resturant?"),
    ],
)
def test_a_misspelt_subject_brings_the_rest_of_its_burst(memory, said, question):
    crowd(memory)
    tell(memory, "a", said, "sooo good", "bit pricy tho", "like 45 each")
    text = recalled(memory, question)
    assert said in text
    assert "like 45 each" in text


def test_the_record_that_matches_comes_before_the_start_of_its_result(memory):
    crowd(memory)
    orders = [{"id": f"ORD-{7000 + n}", "tracking": f"1Z{n * 7919:08d}"} for n in range(200)]
    call = {"id": "1", "type": "function", "function": {"name": "orders", "arguments": "{}"}}
    messages = [
        user("Where is it?"),
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(orders)},
        assistant("On its way."),
    ]
    memory.conversation("a", user="u").add(messages, at=START)
    assert orders[77]["tracking"] in sent(memory, "What is the tracking number of ORD-7077?", budget=260)


@pytest.mark.parametrize("greeting", ["good morning :) hope you slept well", "Hi, hope you're doing well!"])
def test_a_good_wish_recalls_nothing(memory, greeting):
    tell(memory, "a", "I hope I sleep well, since a good morning is rare.")
    assert "<recalled>" not in sent(memory, greeting)


def test_plans_leave_room_to_a_question_that_only_names_their_day(memory):
    tomorrow = (NOW + timedelta(1)).date().isoformat()
    for n in range(40):
        tell(memory, str(n), f"I have a meeting with client {n} on {tomorrow} about the contract.")

    def plans(question):
        return sent(memory, question).partition("</recalled>")[0].count("a meeting")

    assert 0 < 2 * plans("What should I cook for dinner tomorrow?") <= plans("What do I have tomorrow?") + 1


def test_news_before_a_request_is_no_question_about_the_past(memory):
    memory.conversation("a", user="u").add(filler(900), at=NOW)
    request = recalled(memory, "I rescheduled the balak, so how can I use the time?", "a", budget=3000)
    question = recalled(memory, "I need it for a form, so when did I reschedule the balak?", "a", budget=3000)
    assert len(request) < len(question)


def test_a_question_that_was_asked_before_comes_with_its_answer(memory):
    crowd(memory)
    first = [user("Which shed has the ladder?"), assistant("Number 12.")]
    memory.conversation("first", user="u").add(first, at=START)
    for day in (1, 2):
        tell(memory, str(day), "Where is that ladder shed?", day=day)
    assert "Number 12." in recalled(memory, "ladder shed")


@pytest.mark.parametrize(
    "remark",
    [
        "It shows who I am, and how much I can do.",
        "I liked the recommendation that I got.",
        "Where is your balak?",
        "나 어제 언니랑 놀았는데 좀 피곤했어",
        "내가 가 보니까 사람이 많더라",
    ],
)
def test_a_remark_that_only_has_the_words_of_a_question_does_not_fill_the_room(memory, remark):
    crowd(memory, 40)
    tell(memory, "a", "Hello")
    assert len(recalled(memory, remark, "a", budget=3000)) < 600


@pytest.mark.parametrize("question", ["내가 고른 것은 비쌉니까", "내 주문 내역좀", "내가 산 거 말해봐"])
def test_a_korean_question_needs_no_mark(memory, question):
    crowd(memory, 40)
    assert filler(40)[7]["content"] in recalled(memory, question, budget=3000)
