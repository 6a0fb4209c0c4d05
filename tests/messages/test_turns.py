from galpi import Message
from galpi.messages import turns

GREETING = [Message("assistant", "Hello.")]
FIRST = [Message("user", "One?"), Message("user", " "), Message("assistant", "One.")]
SECOND = [Message("user", "Two?"), Message("system", "Be brief."), Message("assistant", "Two.")]
ALL = GREETING + FIRST + SECOND


def test_both_directions_find_the_same_turns():
    assert list(turns.split_turns(ALL)) == [GREETING, FIRST, SECOND]
    assert list(turns.split_turns_backward(reversed(ALL))) == [SECOND, FIRST, GREETING]


def test_the_last_turn_is_found_without_reading_further_back():
    newest_first = reversed(ALL)
    assert turns.last_turn(newest_first) == SECOND
    assert next(newest_first) is FIRST[-1]
    assert turns.last_turn([]) == []


def test_where_the_last_turn_starts():
    assert ALL[turns.last_turn_start(ALL) :] == SECOND
    assert turns.last_turn_start(GREETING, default=1) == 1


def test_the_rest_of_a_turn_ends_at_the_next_question():
    assert list(turns.rest_of_turn(FIRST[1:] + SECOND)) == FIRST[1:]


def test_system_messages_can_be_left_out():
    assert list(turns.without_system(SECOND)) == [SECOND[0], SECOND[2]]
