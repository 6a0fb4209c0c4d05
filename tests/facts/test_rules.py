import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from galpi import Memory
from galpi.facts.rules.cues import Cues, may_ask_to_forget
from galpi.facts.rules.forgetting import forget_request
from galpi.facts.rules.reader import statements
from galpi.facts.rules.sentences import scene_change
from tests.dialogue import say
from tests.facts.cases import FOLDER, outcome, read_cases
from tests.shared_data import shared_path


def shares(cases):
    """Of the texts that facts must hold, those found; of those that they must not, those absent."""
    with Memory(":memory:") as memory:
        outcomes = [outcome(memory, f"user {n}", case) for n, case in enumerate(cases)]
    missed, wrong = (sum(len(result[column]) for result in outcomes) for column in (0, 1))
    holds, lacks = (sum(len(case[key]) for case in cases) for key in ("holds", "lacks"))
    return 1 - missed / holds, 1 - wrong / lacks


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.stem)
def test_phrasings(path):
    found, absent = shares(list(read_cases(path)))
    assert found >= 0.95
    assert absent == 1


def test_a_mention_that_changes_nothing_seldom_ends_a_fact():
    cases = [case for path in sorted(FOLDER.glob("changes/*.txt")) for case in read_cases(path)]
    mentions = [case for case in cases if all(text in case["messages"][0] for text in case["holds"])]
    kept, _ = shares([case for case in mentions if case["holds"]])
    assert kept >= 0.98


@pytest.mark.parametrize(
    ("fact", "ending", "mention"),
    [
        ("I live in Leeds.", "I left Leeds two years ago.", "I left Leeds at six this morning."),
        ("I live in Leeds.", "We moved out of Leeds in May.", "Living in York sounds exhausting."),
        ("I use Docker.", "I stopped using Docker.", "I stopped the Docker container."),
        ("I use Docker.", "I gave up on Docker.", "I gave up on Docker builds."),
        ("I work at Vantor.", "I resigned this morning.", "I resigned myself to the commute."),
        ("I have a dog.", "Our dog died last week.", "I left the dog with a sitter."),
        ("I'm allergic to eggs.", "I outgrew my egg allergy.", "I never outgrew my egg allergy."),
        ("나 가온물산 다녀", "어제 사표 냈어", "잘렸어 파일 끝부분이"),
        ("나 땅콩 알레르기 있어", "땅콩 알레르기는 다 나았어", "땅콩 알레르기는 안 나았어"),
    ],
)
def test_only_a_plain_ending_ends_a_fact(memory, fact, ending, mention):
    chat, user = memory.conversation("c", user="jimin"), memory.user("jimin")
    say(chat, fact, "OK")
    memory.flush()
    [held] = user.facts()
    say(chat, mention, "OK")
    memory.flush()
    assert user.facts() == [held]
    say(chat, ending, "OK")
    memory.flush()
    assert user.facts() == []


def test_the_evaluation_data():
    lines = shared_path("data/profile.jsonl").read_text(encoding="utf-8").splitlines()
    found, absent = shares([json.loads(line) for line in lines])
    assert found >= 0.8
    assert absent >= 0.95


@pytest.mark.parametrize("folder", ["locomo", "beam", "longmemeval", "korean"])
def test_ordinary_chat_holds_no_request_to_forget(folder):
    said = [
        message["content"]
        for path in shared_path(f"data/recall/{folder}").glob("*.json")
        for conversation in json.loads(path.read_text(encoding="utf-8"))["conversations"]
        for message in conversation["messages"]
    ]
    assert said
    assert [text for text in said if forget_request(text)] == []


def test_the_quick_looks_pass_all_that_the_rules_would_read(monkeypatch):
    def readings():
        return [
            (statements(text), scene_change(text), (may_ask_to_forget(text) or None) and forget_request(text))
            for text in said
        ]

    said = [text for path in FOLDER.rglob("*.txt") for case in read_cases(path) for text in case["messages"]]
    said += ["No more games.", "Stop the roleplays.", "Don't  remember that."]
    filtered = readings()
    monkeypatch.setattr(Cues, "__call__", lambda *_: True)
    assert filtered == readings()


WORDS = """I i am my name is a an the and , . ? : ( ) " ' - live in use not no longer forget that
    remember always from now on here user as 나 난 내 이름은 살아 살고 있어 중
    안 못 이야 고 라고 불러 잊어 줘 기억해 앞으로 써 에서 로 는 거 해 말고"""


@given(st.lists(st.sampled_from([*WORDS.split(), "\n"]) | st.text(max_size=3), max_size=12))
def test_any_text_can_be_read(words):
    text = " ".join(words)
    forget_request(text)
    assert all(fact.text or fact.effect == "retract" for fact in statements(text))


@pytest.mark.parametrize(
    "unit", ["I am a ", "나는 살고 ", '"', "“", "```", ": ", "a", " ", "\n", "forget that, ", "('"]
)
def test_a_megabyte_of_anything_is_read(unit):
    text = "I live in Oslo. " + unit * (1_000_000 // len(unit))
    assert [fact.text for fact in statements(text)] == ["Lives in Oslo"]
    forget_request(text)


@pytest.mark.parametrize("text", ["나 열심히 살아", "저 그럭저럭 살아요", "나 혼자 살아", "I live in fear"])
def test_a_way_to_live_is_no_home(text):
    assert statements(text) == []
