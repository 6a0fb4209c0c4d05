import os
import subprocess
import sys

import pytest

from galpi import InputError
from tests.imports import samples
from tests.imports.samples import skipped, texts

ALL = ["WINDOWS", "ANDROID", "IOS", "IOS_24", "IOS_ENGLISH", "MAC"]


@pytest.mark.parametrize("windows_file", [False, True])
@pytest.mark.parametrize("name", ALL)
def test_each_export_gives_the_same_messages(memory, bring, name, windows_file):
    text = getattr(samples, name)
    report = bring("\ufeff" + text.replace("\n", "\r\n") if windows_file else text, speaker="지민")
    messages = memory.conversation(report.ids[0], user="jimin").messages()
    assert [(m.role, m.name, f"{m.at:%d %H:%M %Z}", m.text) for m in messages] == [
        ("user", "지민", "02 05:05 UTC", "안녕\n둘째 줄 : 그대로\n\n넷째 줄"),
        ("assistant", "서준", "02 03:05 UTC", "나는 부산에 살아"),
        ("user", "지민", "02 15:05 UTC", "나는 대전에 살아"),
    ]
    assert [(skip.reason[:7], skip.count) for skip in report.skipped] == [("notices", 1)]


def test_only_the_named_user_makes_facts(memory, bring):
    bring(samples.WINDOWS, speaker="서준")
    memory.flush()
    facts = " ".join(fact.text for fact in memory.user("jimin").facts(history=True))
    assert "부산" in facts
    assert "대전" not in facts


@pytest.mark.parametrize("speaker", [None, "민수"])
def test_an_unknown_user_gets_the_names_to_choose_from(bring, speaker):
    with pytest.raises(InputError, match=r"chat\.json: .*'지민', '서준'"):
        bring(samples.WINDOWS, speaker=speaker)


@pytest.mark.parametrize(
    "text", [samples.WINDOWS.replace("동아리", "서준"), samples.ANDROID.replace("지민 :", "회원님 :")]
)
def test_a_file_that_shows_whose_it_is_needs_no_speaker(memory, bring, text):
    bring(text)
    assert [role for role, _ in samples.said(memory)] == ["user", "assistant", "user"]


@pytest.mark.parametrize("line", ["2026년 3월 5일 오후 3:00, 강남역에서 봅니다", "date,user,message"])
def test_a_typed_line_that_looks_like_a_notice_or_a_header_stays_text(memory, bring, line):
    bring(samples.ANDROID.replace("넷째 줄", f"{line}\n꼭 와"), speaker="지민")
    assert texts(memory)[0].endswith(f"{line}\n꼭 와")


def test_a_notice_ends_the_message_before_it(memory, bring):
    report = bring(samples.ANDROID + "2026년 3월 3일 오전 1:00, 서준님이 나갔습니다.\n", speaker="지민")
    assert (texts(memory)[-1], skipped(report, "notices")) == ("나는 대전에 살아", 2)


def test_a_room_is_known_when_it_is_renamed_or_exported_from_another_device(memory, bring):
    renamed = samples.WINDOWS.replace("동아리", "등산").replace("서준", "준이") + "[준이] [오전 1:00] 응\n"
    added = [bring(text, speaker="지민").messages for text in (samples.WINDOWS, samples.IOS, renamed)]
    assert (added, len(texts(memory))) == ([3, 0, 1], 4)
    again = bring(samples.IOS, speaker="지민")
    memory.conversation(again.ids[0], user="jimin").erase()
    assert (again.messages, bring(renamed, speaker="지민").messages) == (0, 0)


def test_a_greeting_sent_to_two_rooms_does_not_join_them(bring):
    greeting = " 님과 카카오톡 대화\n2026년 1월 1일 오전 9:00, 지민 : 새해 복 많이 받아\n"
    assert [bring(friend + greeting, speaker="지민").conversations for friend in ("서준", "민수")] == [1, 1]


def test_pasted_chats_and_typed_dates_stay_text(memory, bring):
    pasted = "[서준] [오후 1:00] 붙여 넣은 말\n2026년 5월 5일 화요일"
    bring(samples.IOS.replace("넷째 줄", pasted), speaker="지민")
    assert texts(memory)[0].endswith(pasted)


def test_a_later_export_that_starts_later_extends_the_room(memory, bring):
    bring(samples.ANDROID, speaker="지민")
    later = "동아리 4 님과 카카오톡 대화\n" + samples.ANDROID.splitlines()[-1] + "\n"
    report = bring(later + "2026년 3월 3일 오전 12:05, 지민 : 응\n" * 2, "other.txt", speaker="지민")
    assert (report.extended, report.messages, report.known) == (1, 2, 1)
    assert texts(memory)[2:] == ["나는 대전에 살아", "응", "응"]


def test_lines_before_the_first_message_are_counted(bring):
    assert skipped(bring("메모\n" + samples.IOS, speaker="지민"), "no message") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (samples.MAC.replace("2026-03-03", "3/4/2026"), "line 8: the date '3/4/2026 00:05:00' is unclear"),
        (samples.MAC.replace('"나는 대전에 살아"', "응, 그래"), "line 8: it has more fields"),
        (samples.MAC.rstrip('"\n'), "line 8: unexpected end of data"),
        (samples.ANDROID.replace("3월 3일", "2월 30일"), "line 14: there is no such date"),
        ("[지민] [오후 2:05] 안녕", "line 1: a message comes before any line that gives its date"),
    ],
)
def test_a_broken_export_names_the_line_and_stores_nothing(memory, bring, text, cause):
    with pytest.raises(InputError, match=cause):
        bring(text, speaker="지민")
    assert memory.users() == []


def test_a_legacy_encoding_must_be_named(memory, tmp_path):
    (path := tmp_path / "chat.csv").write_bytes(samples.MAC.encode("cp949"))
    with pytest.raises(InputError, match="--encoding cp949"):
        memory.user("지민").import_(path)
    assert memory.user("지민").import_(path, encoding="cp949").messages == 3


@pytest.mark.parametrize("date", ["2026.3.2 14:05", "2026-03-02 오후 2:05:00", "2 Mar 2026 2:05 PM"])
def test_a_csv_that_a_spreadsheet_has_saved_again(memory, bring, date):
    report = bring(f"3월\n\n;Message;Note;User;Date\n; 안녕, 응;x;지민;{date}\n;;;;\n", speaker="지민")
    [message] = memory.conversation(report.ids[0], user="jimin").messages()
    assert (message.name, message.text, message.at.timestamp()) == ("지민", "안녕, 응", samples.START)


@pytest.mark.parametrize("name", ALL[:-1])
def test_a_terminals_colour_codes_do_not_hide_where_a_message_starts(memory, bring, name):
    coloured = "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in getattr(samples, name).splitlines())
    bring(coloured, speaker="지민")
    assert texts(memory)[1:] == ["나는 부산에 살아", "나는 대전에 살아"]


@pytest.mark.parametrize(("zone", "hours"), [("America/New_York", "18 17"), ("KST-9", "4 4")])
def test_the_machines_own_time_zone_follows_daylight_saving(tmp_path, zone, hours):
    path = tmp_path / "talk.txt"
    path.write_text("".join(f"2026년 {month}월 2일 오후 1:00, me : 안녕\n" for month in (1, 7)), "utf-8")
    program = """if True:
        import sys, galpi
        memory = galpi.Memory(":memory:")
        [id] = memory.user("me").import_(sys.argv[1]).ids
        print(*(message.at.hour for message in memory.conversation(id, user="me").messages()))
    """
    printed = subprocess.check_output([sys.executable, "-c", program, path], env=os.environ | {"TZ": zone})
    assert printed.decode().strip() == hours


def test_a_machine_whose_zone_has_no_name_opens_a_memory():
    program = "import galpi; print(galpi.Memory(':memory:').users())"
    nameless = os.environ | {"TZ": "EST5EDT,M3.2.0,M11.1.0"}
    assert subprocess.check_output([sys.executable, "-c", program], env=nameless).strip() == b"[]"


def speakers(memory, report):
    return [(m.role, m.name, m.text) for m in memory.conversation(report.ids[0], user="jimin").messages()]


def test_older_english_exports_put_the_time_first(memory, bring):
    report = bring(
        "KakaoTalk Chats with Sam\nDate Saved : 9:00AM, June 5, 2014\n\n4:05PM, June 3, 2014\n"
        "4:05PM, June 3, 2014, Sam : hello\nagain\n\n12:10AM, June 4, 2014\n12:10AM, June 4, 2014, Jo : hi\n"
    )
    assert speakers(memory, report) == [("assistant", "Sam", "hello\nagain"), ("user", "Jo", "hi")]
    times = [f"{m.at:%m-%d %H:%M}" for m in memory.conversation(report.ids[0], user="jimin").messages()]
    assert times == ["06-03 07:05", "06-03 15:10"]
    assert not report.skipped


@pytest.mark.parametrize(
    "title",
    [
        "김 서준 with KakaoTalk Chats",
        "김 서준 님과 카카오톡 대화-1.txt",
        "KakaoTalk Chats with 김 서준.txt",
        "김\u00a0서준\u00a0님과\u00a0카카오톡\u00a0대화",
    ],
)
def test_each_form_of_title_names_the_room_and_so_its_owner(memory, bring, title):
    report = bring(
        f"{title}\n2026년 3월 2일 오후 2:05, 지민 : 안녕\n2026년 3월 2일 오후 2:06, 김 서준 : 응\n"
    )
    assert speakers(memory, report) == [("user", "지민", "안녕"), ("assistant", "김 서준", "응")]
    assert memory.conversation(report.ids[0], user="jimin").title == "김 서준"
    assert not report.skipped


def test_a_star_counts_everyone_as_the_user_though_the_owner_is_known(memory, bring):
    report = bring(samples.WINDOWS.replace("동아리", "서준"), speaker="*")
    assert {role for role, _, _ in speakers(memory, report)} == {"user"}
