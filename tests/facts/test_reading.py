"""What becomes a fact with no model, by subject."""

import pytest

from tests.dialogue import A, U
from tests.facts.profiles import facts, sent, tell


def listed(memory):
    memory.flush()
    return memory.user("jimin").facts()


@pytest.mark.parametrize(
    "text", ["I'm a Senior Marketing Specialist", "I work for free", "저는 크롬을 잘 안써버릇해서"]
)
def test_a_fact_is_the_users_words_or_nothing(memory, text):
    tell(memory, text)
    assert facts(memory) in ([], [text])


@pytest.mark.parametrize(
    "said",
    [
        ["I'm a pharmacist.", "I'm also a yoga instructor."],
        ["나 한빛전자 다녀", "요즘 정형외과 다녀"],
        ["I live in Leeds.", "I live in a small flat."],
        ["I live in Leeds.", "I moved to Linux."],
        ["I live in Leeds.", "My sister moved to York."],
        ["I'm a nurse and I live in Leeds.", "I moved to York."],
        ["나 대구 살아", "아파트로 이사했어"],
        ["제 이름은 지민이에요", "강아지 키워. 이름은 초코야"],
        ["제 이름은 지민이에요", "전 모바일이라 파일이 안 열려요"],
        ["Always answer in German.", "Always write code comments in English."],
    ],
)
def test_when_unsure_the_older_statement_holds(memory, said):
    tell(memory, *said)
    assert facts(memory)[0] == said[0]
    assert facts(memory) == facts(memory, history=True)


@pytest.mark.parametrize(
    "said",
    [
        ["I live in Leeds.", "I moved to York last week."],
        ["나 대구 살아", "나 대전으로 이사했어"],
        ["I work at Acme.", "I work at Globex now."],
        ["나 한빛전자 다녀", "나 퇴사했어"],
        ["My name is Sam.", "I changed my name to Robin."],
        ["Always answer in German.", "From now on reply in French."],
        ["앞으로 항상 존댓말로 답해 줘", "이제부터 반말로 해"],
        ["I'm a pharmacist.", "I'm a pharmacist!"],
    ],
)
def test_a_plain_change_or_a_repeat_ends_the_older_statement(memory, said):
    tell(memory, *said)
    assert (facts(memory), facts(memory, history=True)) == (said[1:], said)


def test_pasted_text_makes_no_fact(memory):
    mail = "Hi Sam,\nMy name is Dana Whitlock. I work at Norwood. I moved to Denver.\nBest regards,\nDana"
    tell(memory, "I live in Leeds.", f"Help me answer this email.\n\n{mail}")
    assert facts(memory) == ["I live in Leeds."]


def test_role_play_makes_no_fact_until_it_ends(memory):
    tell(memory, "Let's role-play.", "I live in Gondor.", "OK, stop the role-play.", "I live in Leeds.")
    assert facts(memory) == ["I live in Leeds."]


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    ("burst", "subject"),
    [
        (["내 친구 있잖아", "간호사야", "대구 살아"], "친구"),
        (["우리 애가 있는데", "땅콩 알러지 있어요"], "애가"),
    ],
)
def test_a_burst_is_read_and_quoted_as_one(memory, chat, burst, subject, one_by_one):
    for messages in [[text] for text in burst] if one_by_one else [burst]:
        chat.add([U(text) for text in messages])
        memory.flush()
    [fact] = facts(memory, history=True)
    assert subject in fact
    assert burst[-1] in fact


def test_a_fact_keeps_its_id_when_its_burst_grows(memory, chat):
    chat.add(U("I live in Leeds."))
    [before] = listed(memory)
    chat.add(U("What is the capital of Peru?"))
    assert listed(memory) == [before]


def test_an_answer_keeps_its_question_and_goes_with_it(memory, chat):
    _, question, _ = chat.add([U("저녁 추천해 줘"), A("알레르기 있으세요?"), U("네 땅콩이요")])
    assert facts(memory) == ["알레르기 있으세요? → 네 땅콩이요"]
    chat.delete(question)
    assert "알레르기" not in str(facts(memory))


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (["Remember that I don't own a car."], "I don't own a car."),
        (["The gate sticks. Remember that."], "The gate sticks."),
        (["The gate sticks.", "Please remember that"], "The gate sticks."),
        (["기억해 줘: 주차는 B3"], "주차는 B3"),
        (["대문이 뻑뻑해", "그거 꼭 기억해 줘"], "대문이 뻑뻑해"),
    ],
)
def test_what_the_user_asks_to_have_remembered_crosses_conversations(memory, said, kept):
    tell(memory, *said)
    assert facts(memory) == [kept]
    assert kept in sent(memory, "new")


@pytest.mark.parametrize("text", ["Remember, staying positive matters!", "그 식당 국물이 짰던 걸로 기억해요"])
def test_the_word_remember_is_no_request(memory, text):
    tell(memory, text)
    assert sent(memory, "new") == "Hello"


@pytest.mark.parametrize(
    "text",
    [
        "앞으로 유망한 직업 알려줘",
        "Which is safe?\nA) Always reply to unknown senders\nB) Never use one password twice",
        "Always reply to unknown senders",
        "앞으로 연락하지 마",
        "Just this once, always use tables.",
    ],
)
def test_these_are_no_standing_instructions(memory, text):
    tell(memory, text)
    assert not any(fact.instruction for fact in listed(memory))


@pytest.mark.parametrize(
    ("text", "instruction"),
    [
        ("Refactor billing. Never edit src/legacy.", "Never edit src/legacy."),
        ("고마워. 앞으로 결론부터 말해", "앞으로 결론부터 말해"),
    ],
)
def test_a_standing_instruction_is_found_inside_a_request(memory, text, instruction):
    tell(memory, text)
    assert [fact.text for fact in listed(memory) if fact.instruction] == [instruction]


@pytest.mark.parametrize(
    "text", ["i have cancer", "I am HIV positive", "나 임신했어", "비행기는 절대 안 타", "어제 헤어졌다"]
)
def test_health_refusals_and_endings_are_kept_even_if_doubtful(memory, text):
    tell(memory, text)
    assert facts(memory) == [text]


@pytest.mark.parametrize(
    "text", ["I'm Sam", "I have two kids", "I'm married", "지민이라고 합니다", "강아지 키워"]
)
def test_a_few_words_on_who_the_user_is_are_kept(memory, text):
    tell(memory, text)
    assert facts(memory) == [text]


@pytest.mark.parametrize(
    ("request_", "pasted"),
    [
        ("Help me answer this email.", "Hello, my name is Anna. I work at Volvo. I live in Lund."),
        ("메일 답장 좀 써줘", "안녕하세요. 저는 부산에 살고 있는 간호사입니다."),
    ],
)
def test_a_text_that_is_pasted_a_turn_after_the_request_states_nothing(memory, chat, request_, pasted):
    chat.add([U(request_), A("Sure, go ahead."), U(pasted), A("Here it is.")])
    assert facts(memory) == []
    tell(memory, "I live in Leeds.")
    assert facts(memory) == ["I live in Leeds."]


def test_the_lines_of_one_message_are_read_as_a_burst(memory):
    tell(memory, "so my brother\nhe's a cop\nlives in Ohio")
    assert facts(memory) == ["so my brother he's a cop lives in Ohio"]


@pytest.mark.parametrize(
    ("question", "answer", "is_kept"),
    [
        ("Where are you based?", "Lisbon", True),
        ("Are you allergic to anything?", "Just penicillin", True),
        ("알레르기가 있으면 알려주세요.", "우유요", True),
        ("Would you like more on diabetes?", "ok", False),
        ("회사 근처로 찾아볼까요?", "네", False),
    ],
)
def test_a_bare_answer_is_kept_if_it_tells_of_the_user(memory, chat, question, answer, is_kept):
    chat.add([U("Hello"), A(question), U(answer), A("I see.")])
    assert facts(memory) == ([f"{question} → {answer}"] if is_kept else [])
