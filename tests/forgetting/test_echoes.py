import pytest

from galpi.facts.forgetting.echoes import clue_for

# A statement, texts that repeat it, and texts that only share a word with it.
CASES = [
    (
        "I take sertraline every morning",
        ["Since you take sertraline, avoid alcohol.", '{"drug": "Sertraline_50"}'],
        ["Take a walk every morning.", "I take the bus."],
    ),
    (
        "I work at a bank",
        ["As a bank employee you get a discount.", "How is work at the bank?"],
        ["The river bank flooded.", "How do I open a bank account?", "That should work."],
    ),
    (
        "I'm a nurse",
        ["As a nurse, you know this.", "I am still a nurse."],
        ["Nurse the plant back to health."],
    ),
    ("My dog is called Max", ["How is Max?"], ["Set the max speed.", "It is called a hot dog."]),
    ("I'm allergic to peanuts", ["Try peanut-free bars."], ["Cats make some people allergic."]),
    ("My locker is 7731", ["It was 7731."], ["Call 177310.", "A locker costs little."]),
    ("My wife is pregnant", ["Good luck with your pregnancy."], ["A pregnant pause."]),
    ("I have diabetes", ["With your diabetes, eat less sugar."], ["I have a question."]),
    ("나 매일 아침 설트랄린 먹어", ["설트랄린을 드시니 술은 피하세요."], ["매일 아침 사과를 먹어 보세요."]),
    ("저는 간호사입니다", ["간호사로 일하시니 피곤하시겠어요."], ["저는 잘 모르겠습니다."]),
    ("땅콩 알레르기 있어요", ["땅콩은 빼고 추천할게요."], ["꽃가루 알레르기는 봄에 심해요.", "시간 있어요?"]),
    ("나 은행 다녀", ["은행 다녀서 바쁘시죠?"], ["은행 영업시간 알려줘", "잘 다녀와"]),
]


@pytest.mark.parametrize(("statement", "repeats", "unrelated"), CASES)
def test_a_repeat_is_told_from_a_shared_word(statement, repeats, unrelated):
    clue = clue_for(statement)
    assert [text for text in [*repeats, *unrelated] if clue.is_in(text)] == repeats
