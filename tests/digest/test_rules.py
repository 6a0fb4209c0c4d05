import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from galpi import Memory
from galpi.digest.rules.cues import may_ask_to_forget
from galpi.digest.rules.forgetting import forget_request
from galpi.digest.rules.reader import statements
from tests.digest.cases import FOLDER, outcome, read_cases
from tests.shared_data import shared_path


def shares(cases, *, quoting_counts=False):
    """Of the texts that facts must hold, those found; of those that they must not, those absent."""
    with Memory(":memory:") as memory:
        outcomes = [outcome(memory, f"user {n}", case) for n, case in enumerate(cases)]
    missed, wrong = (sum(len(result[column]) for result in outcomes) for column in (0, 1 + quoting_counts))
    holds, lacks = (sum(len(case[key]) for case in cases) for key in ("holds", "lacks"))
    return 1 - missed / holds, 1 - wrong / lacks


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.stem)
def test_phrasings(path):
    found, absent = shares(list(read_cases(path)))
    assert found >= 0.95
    assert absent == 1


def test_indirect_changes_end_a_fact_or_are_quoted_beside_it():
    cases = [case for path in sorted(FOLDER.glob("changes/*.txt")) for case in read_cases(path)]
    found, flagged = shares(cases, quoting_counts=True)
    assert found >= 0.83
    assert flagged >= 0.92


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


def test_the_quick_look_passes_every_request_to_forget():
    said = [text for path in FOLDER.glob("*.txt") for case in read_cases(path) for text in case["messages"]]
    requests = [text for text in said if forget_request(text)]
    assert len(requests) > 100
    assert [text for text in requests if not may_ask_to_forget(text)] == []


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
