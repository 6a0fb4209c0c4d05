"""Times that a statement names, read from the day on which it was said."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi.text.dates import dated, times_in

SAID = datetime(2026, 3, 10, 12, tzinfo=UTC)  # a Tuesday


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("담주 목요일에 면접이야", "2026-03-19"),
        ("담주 금욜 5시까지 내야됨", "2026-03-20"),
        ("다다음주 화요일에 와주세요", "2026-03-24"),
        ("담달 10일 발표", "2026-04-10"),
        ("5월 첫째주 토욜 결혼식이래", "2026-05-02"),
        ("3주 뒤 오늘 수술함", "2026-03-31"),
        ("이틀 뒤에 출국해", "2026-03-12"),
        ("낼 병원 간다", "2026-03-11"),
        ("낼모레 시험", "2026-03-12"),
        ("금요일에 면접인데 준비를 못했어", "2026-03-13"),
        ("금요일에 면접 봤어", "2026-03-06"),
        ("금요일로 미뤘어", "2026-03-13"),
        ("토욜에 만나기로 했어", "2026-03-14"),
        ("14일에 이사해요", "2026-03-14"),
        ("14일에 이사했어요", "2026-02-14"),
        ("3/21(토) 집들이", "2026-03-21"),
        ("주말에 등산 갔다옴", "2026-03-07 to 2026-03-08"),
        ("내년 1월에 결혼해", "2027-01"),
        ("Remember that I signed the day before yesterday", "2026-03-08"),
        ("The interview is on the 14th.", "2026-03-14"),
        ("I paid on the 14th", "2026-02-14"),
        ("Dentist on Friday", "2026-03-13"),
        ("I signed on Friday", "2026-03-06"),
        ("On Friday I went home", "2026-03-06"),
        ("I booked a table for Friday", "2026-03-13"),
        ("I'm moving in two weeks", "2026-03-24"),
        ("exam next Tues", "2026-03-17"),
        ("Thursday next week works", "2026-03-19"),
        ("We leave a week from Friday", "2026-03-20"),
        ("It opens on the first Saturday of April", "2026-04-04"),
        ("Rent is due the 3rd of next month", "2026-04-03"),
        ("Party on Friday, March 20", "2026-03-20"),
        ("I'm flying on January 5", "2027-01-05"),
        ("I flew on October 5", "2025-10-05"),
        ("My sister is getting married June 6th", "2026-06-06"),
        ("exam on 3/20", "2026-03-20"),
        ("담주 목 3시", "2026-03-19"),
        ("I quit two weeks ago", "2026-02-24"),
    ],
)
def test_a_time_is_resolved_from_when_it_was_said(text, meant):
    assert [str(time.period) for time in times_in(text, SAID.date())] == [meant]


@pytest.mark.parametrize(
    "text",
    [
        "I wrote it in two weeks",
        "I live on the 14th floor",
        "I swim every Friday",
        "I work Monday to Friday",
        "Got tickets for the concert on Saturday",
        "Black Friday deals",
        "I was born on May 3",
        "It is hot in August",
        "this may help",
        "a few days ago",
        "The next week was worse",
        "See you on Tuesday",
        "매주 금요일에 수영해",
        "금요일에 운동함",
        "돈은 내가 낼 거야",
        "3일에 한 번 물 줘",
        "7일 안에 신청",
        "다음 주문은 취소",
        "주말에 등산 다녀요",
        "토요일은 집에 없습니다",
        "시간이 아까워",
    ],
)
def test_what_is_ambiguous_or_no_date_is_left_alone(text):
    assert dated(text, SAID) == text


def test_the_date_follows_the_users_own_words():
    assert dated("Dentist Tomorrow.", SAID) == "Dentist Tomorrow. (Tomorrow = 2026-03-11)"
    assert dated("Due 2026-04-01", SAID) == "Due 2026-04-01"


PIECES = "0 9999 999 12 31 / 년 월 일 전 뒤 담 주 달 첫째 토욜 이틀 "
PIECES += "in on the 5th may last next week years ago fri İ"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "])),
    st.sampled_from([date.min, date.max, SAID.date()]),
)
def test_no_text_or_day_makes_it_fail(pieces, day):
    text = "".join(pieces)
    assert all(time.words in text and str(time.period) for time in times_in(text, day))
