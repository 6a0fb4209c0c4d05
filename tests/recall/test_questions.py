from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi.messages.message import Message
from galpi.recall.question.query import query_for
from galpi.recall.text.small_talk import is_small_talk
from galpi.recall.text.terms import term_key
from galpi.text.dates import periods_in

TODAY = date(2026, 3, 11)  # a Wednesday
NOW = datetime(2026, 3, 11, tzinfo=UTC)
DATE_PIECES = "0 0000 0001 9999 999 12 31 - 년 월 일 전 in may years ago 작년 여름"


@pytest.mark.parametrize(
    ("question", "first", "last"),
    [
        ("what did I do yesterday?", "2026-03-10", "2026-03-10"),
        ("the day before yesterday", "2026-03-09", "2026-03-09"),
        ("in May", "2025-05-01", "2025-05-31"),
        ("in February", "2026-02-01", "2026-02-28"),
        ("in January last year", "2025-01-01", "2025-01-31"),
        ("on 3 June, 2023", "2023-06-03", "2023-06-03"),
        ("on June 3rd 2023", "2023-06-03", "2023-06-03"),
        ("October 2022", "2022-10-01", "2022-10-31"),
        ("2024-02-29에", "2024-02-29", "2024-02-29"),
        ("last week", "2026-03-02", "2026-03-08"),
        ("last weekend", "2026-03-07", "2026-03-08"),
        ("last Wednesday", "2026-03-04", "2026-03-04"),
        ("three days ago", "2026-03-08", "2026-03-08"),
        ("a couple of months ago", "2026-01-01", "2026-01-31"),
        ("in the past 2 weeks", "2026-02-25", "2026-03-11"),
        ("last summer", "2025-06-01", "2025-08-31"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("어제 뭐 먹었지?", "2026-03-10", "2026-03-10"),
        ("지난달에", "2026-02-01", "2026-02-28"),
        ("지난 주말에", "2026-03-07", "2026-03-08"),
        ("지난주 금요일에", "2026-03-06", "2026-03-06"),
        ("지난주 월요일에", "2026-03-02", "2026-03-02"),
        ("세 달 전에", "2025-12-01", "2025-12-31"),
        ("이틀 전", "2026-03-09", "2026-03-09"),
        ("작년 2월에", "2025-02-01", "2025-02-28"),
        ("12월 25일에", "2025-12-25", "2025-12-25"),
        ("재작년에", "2024-01-01", "2024-12-31"),
        ("昨日何を食べた", "2026-03-10", "2026-03-10"),
    ],
)
def test_a_named_time_becomes_a_period(question, first, last):
    assert periods_in(question, TODAY)[0] == [(date.fromisoformat(first), date.fromisoformat(last))]


@pytest.mark.parametrize(
    "question",
    ["May I ask?", "on February 31", "13월", "my last name", "지난 주문", "3개월 할부", "이제 그제야 알았다"],
)
def test_what_only_looks_like_a_time_is_none(question):
    assert periods_in(question, TODAY)[0] == []


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            [
                "0",
                "0000",
                "0001",
                "9999",
                "999",
                "12",
                "31",
                "-",
                "년",
                "월",
                "일",
                "전",
                "in",
                "may",
                "years",
                "ago",
                "작년",
                "여름",
            ]
        ),
        max_size=6,
    )
)
def test_any_date_gives_ordered_periods(words):
    for question in (" ".join(words), "".join(words)):
        assert all(since < until for since, until in query_for(question, [], NOW).periods)


@pytest.mark.parametrize(
    "text",
    [
        *("ok thanks", "Thank you so much!", "Hi, how are you?", "got it", "That makes sense.", "haha", "👍"),
        *(
            "good morning",
            "hey, how's it going?",
            "what's up?",
            "잘 지냈어?",
            "뭐해?",
            "고마워",
            "네 알겠습니다",
            "감사합니다!",
            "ㅋㅋㅋ",
            "안녕하세요",
            "좋은 하루 보내세요",
            "ありがとう",
        ),
    ],
)
def test_small_talk(text):
    assert is_small_talk(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "thanks, and my order number?",
            "what was it?",
            "was it good?",
            "ok, when?",
            "what's up with my order?",
            "내일 뭐해?",
            "Miami",
            "ham",
        ),
        *("고마워, 근데 내 생일 언제야?", "감사 보고서", "그건 언제였지?", "와이파이"),
    ],
)
def test_not_small_talk(text):
    assert not is_small_talk(text)


@pytest.mark.parametrize(
    ("question", "follows"),
    [
        ("그건 언제였지?", True),
        ("and the second one?", True),
        ("when?", True),
        ("Where is my passport?", False),
        ("Is it true that penguins migrate across frozen deserts?", False),
    ],
)
def test_only_a_follow_up_borrows_from_the_last_turn(question, follows):
    recent = [Message("user", "My kayak trips"), Message("assistant", "Yes?"), Message("tool", "zebra")]
    terms = query_for(question, recent, NOW).terms
    assert (term_key("kayak") in terms) == follows
    assert term_key("zebra") not in terms


def test_a_huge_question_is_read_at_both_ends():
    terms = query_for("kayak " + " ".join(map(str, range(200_000))) + " zebra", [], NOW).terms
    assert {term_key("kayak"), term_key("zebra")} <= set(terms)
    assert len(terms) < 500
