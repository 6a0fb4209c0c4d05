import pytest

from galpi import Policy, StoreError
from galpi.context.trace import StoredTrace, TraceRow, decode_trace, encode_trace
from tests.dialogue import say

SHEET = StoredTrace(
    3_000,
    90_000,
    [
        TraceRow("f", 40, ids=["0123456789ab", "ffffffffffff"]),
        TraceRow("f", 9, ids=["from an export"]),
        TraceRow("p", 12, ids=["7-0a1b2c3d"]),
        TraceRow("w", 1_500, 70_000, last=70_040, count=41),
        TraceRow("r", 20, 900, 75),
        TraceRow("r", 31, 12, 140, "지난 대화"),
        TraceRow("r", 8, 15, 31, "지난 대화"),
        TraceRow("r", 11, 3, 30),
        TraceRow("q", 9, 70_041),
    ],
    ["A note.", (3, 70)],
)


def test_a_trace_comes_back_whole():
    assert decode_trace(encode_trace(SHEET)) == SHEET


def test_a_damaged_trace_is_named():
    with pytest.raises(StoreError, match="trace is damaged"):
        decode_trace(encode_trace(SHEET)[:-9])


def test_an_endless_budget_can_be_stored(open_memory):
    chat = open_memory(policy=Policy.buffer(budget=10**30)).conversation("c", user="u")
    say(chat, "Hi")
    assert chat.usage()[0].budget > 10**15
