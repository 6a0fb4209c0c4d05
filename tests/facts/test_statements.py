"""Which of the user's words are chosen as facts, and how they are quoted."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi.text.own_words import own_sentences, scene_change
from galpi.text.statements import passages_in, quote, statements_in

MAIL = "Hi Sam,\n\nMy name is Dora Lind. I work at Fjord Bank and I live in Bergen.\n\nBest regards,\nDora"


def texts(*burst, question=None):
    return [statement.text for statement in statements_in(burst, question)]


@pytest.mark.parametrize(
    "said",
    [
        "I'm a Senior Marketing Specialist",
        "I'm also a yoga instructor.",
        "I live in a small flat.",
        "I use Vim.",
        "I switched to Emacs.",
        "I refuse to fly; only trains for me.",
        "I started eating meat again",
        "I'm allergic to kiwi, so what goes in a pavlova?",
        "My dentist is Dr. Okafor and I see her twice a year.",
        "나 한빛전자 다녀",
        "요즘 정형외과 다녀",
        "대구에 살아요",
        "강아지 키워. 이름은 초코야",
        "제 이름은 지민이에요",
        "저는 답변을 짧게 받는 걸 좋아해요",
    ],
)
def test_a_fact_is_the_users_own_sentence(said):
    assert texts(said) == [said]


@pytest.mark.parametrize(
    "said",
    [
        "Thanks, that helps a lot!",
        "What is the capital of Peru?",
        "Remember, staying positive matters!",
        "앞으로 유망한 직업 알려줘",
        "ㅋㅋㅋ 그러게",
        "주인공이 의사인데 부산에 살아",
        "",
    ],
)
def test_talk_that_says_nothing_of_the_user_is_not_chosen(said):
    assert texts(said) == []


def test_only_the_sentence_that_states_the_fact_is_quoted():
    assert texts("Hello there! I teach chemistry at a high school. Any tips for Monday?") == [
        "I teach chemistry at a high school."
    ]


def test_a_long_sentence_is_cut_at_a_clause():
    fact = "I have been a vegetarian for eleven years"
    rest = "so could you please put together a list of dishes that would be suitable for a large dinner party"
    assert texts(f"{fact}, {rest} on a cold and rainy evening?") == [fact + ","]


@pytest.mark.parametrize(
    "burst",
    [
        ["내 친구 있잖아", "간호사야", "대구 살아"],
        ["우리 애가 있는데", "땅콩 알러지 있어요"],
        ["so my sister", "works as a nurse", "lives in leeds"],
    ],
)
def test_a_burst_about_someone_else_is_quoted_whole(burst):
    [statement] = statements_in(burst)
    assert statement.text == " / ".join(burst)
    assert statement.messages == tuple(range(len(burst)))


def test_a_dropped_subject_is_quoted_however_long_the_burst():
    burst = ["내 친구 있잖아", *["대학병원 응급실에서 간호사로 일하고 있어"] * 5, "대구 살아"]
    quotes = [quote(passage.parts, burst) for passage in passages_in(burst)]
    assert len(quotes) > 1
    assert all(text.startswith("내 친구 있잖아 / ") for text in quotes)


def test_the_main_message_is_the_one_that_states_the_fact():
    [statement] = statements_in(["hello", "I work as a plumber.", "How do magnets work?"])
    assert statement.messages == (1,)
    assert statement.main == 1


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("알레르기 있으세요?", "네 땅콩이요"),
        ("Where do you live?", "Tromsø"),
        ("Do you have kids?", "Yes, two"),
    ],
)
def test_an_answer_keeps_its_question(question, answer):
    [statement] = statements_in([answer], f"Good. {question}")
    assert statement.question == question
    assert statement.text == answer


def test_a_sentence_that_stands_alone_needs_no_question():
    [statement] = statements_in(["I live in Leeds."], "How can I help?")
    assert statement.question is None


def test_an_answer_about_the_task_is_no_fact():
    assert texts("three", question="How many ideas would you like?") == []


@pytest.mark.parametrize(
    "burst",
    [
        [f"Help me answer this email.\n\n{MAIL}"],
        ["Help me answer this email.", "My name is Dora. I work at Fjord Bank."],
        [MAIL],
        ['She wrote "I am a nurse. I live in Leeds." and left.'],
        ["Translate to French: I am a nurse and I live in Leeds."],
        ["I am a nurse and I live in Leeds. Translate this into French."],
        ["```\nI am a nurse and I live in Leeds.\n```"],
        ["> I am a nurse and I live in Leeds."],
        ["| Ann | I am a nurse | I live in Leeds |"],
        ["Which is right?\nA) I am a nurse.\nB) I live in Leeds."],
        ["Suppose I change careers. I am a nurse. I live in Leeds."],
        ["Let's role-play. I am a nurse.", "I live in Leeds."],
        ["I am a nurse.", "just kidding"],
        ["I am a nurse and I live in Leeds. " * 100],
        ["이 메일에 답장 좀 써줘", "저는 한빛전자에 다니는 김수진입니다."],
        ["저는 간호사예요. 영어로 번역해줘"],
        ["상황극 하자. 나는 간호사야."],
    ],
)
def test_pasted_quoted_and_imagined_text_gives_no_fact(burst):
    assert texts(*burst) == []


def test_text_that_the_bot_asked_to_be_pasted_gives_no_fact():
    assert texts("I am a nurse and I live in Leeds.", question="Sure, paste it here.") == []


def test_the_users_own_words_before_a_paste_count():
    assert texts(f"I run a bakery in York. Help me answer this email.\n\n{MAIL}") == [
        "I run a bakery in York."
    ]


@pytest.mark.parametrize("said", ["Remember this: my locker is 14.", "Note: I am allergic to nuts."])
def test_a_colon_after_the_users_own_label_hands_over_nothing(said):
    assert own_sentences(said) == [said]


def test_a_recipe_with_paste_in_it_asks_for_no_text():
    assert texts("I am allergic to shrimp.", question="Stir in the shrimp paste.") == [
        "I am allergic to shrimp."
    ]


def test_a_title_in_quotes_stays_in_its_sentence():
    said = 'My favourite film is "Mamma Mia! Here We Go Again".'
    assert own_sentences(said) == [said]


@pytest.mark.parametrize(
    ("said", "change"),
    [
        ("Let's role-play a job interview.", "begins"),
        ("상황극 하자", "begins"),
        ("OK, stop the role-play.", "ends"),
        ("역할극은 이제 그만", "ends"),
        ("I love role-playing games.", None),
    ],
)
def test_a_role_play_begins_and_ends(said, change):
    assert scene_change(said) == change


@pytest.mark.parametrize(
    ("state", "change"),
    [("I work at a bank.", "I quit the bank last week."), ("나 대구 살아", "나 지난주에 울산으로 이사했어")],
)
def test_a_change_is_told_from_a_state(state, change):
    assert statements_in([state])[0].change < 0.5 < statements_in([change])[0].change


def test_a_huge_message_is_read_only_to_its_first_line():
    assert texts("I work as a translator.\n" + "x" * 10_000_000) == ["I work as a translator."]


PIECES = [
    "I live in Leeds",
    "my dog",
    "나 간호사야",
    "친구가",
    ". ",
    ", and ",
    "\n",
    '"',
    "?",
    " ",
    "\0",
    "\ud800",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), max_size=4))
def test_every_quote_is_verbatim(burst):
    for statement in statements_in(burst):
        assert statement.main in statement.messages
        quoted = [burst[index].replace("\n", " ") for index in statement.messages]
        for piece in re.split(" / | … ", statement.text):
            assert any(piece in message for message in quoted)
