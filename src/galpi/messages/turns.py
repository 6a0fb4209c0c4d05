"""Where turns begin and end.

A turn runs from one message that `opens_turn` to the next. Messages before the first of those, such as a
greeting, are a turn too. System messages stay where they are, unless `without_system` takes them out.
"""

from collections.abc import Iterable, Iterator, Sequence

from galpi.messages.message import Message


def without_system(messages: Iterable[Message]) -> Iterator[Message]:
    """The dialogue alone."""
    return (message for message in messages if message.role != "system")


def split_turns(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Group messages into turns, oldest first. Reads one message past each turn that it yields."""
    turn: list[Message] = []
    for message in messages:
        if turn and message.opens_turn:
            yield turn
            turn = []
        turn.append(message)
    if turn:
        yield turn


def split_turns_backward(newest_first: Iterable[Message]) -> Iterator[list[Message]]:
    """Group messages into turns, newest turn first, each in the order it was said. Never reads ahead."""
    turn: list[Message] = []
    for message in newest_first:
        turn.append(message)
        if message.opens_turn:
            yield turn[::-1]
            turn = []
    if turn:
        yield turn[::-1]


def last_turn(newest_first: Iterable[Message]) -> list[Message]:
    """The newest turn, in the order it was said. Empty if there are no messages."""
    return next(split_turns_backward(newest_first), [])


def last_turn_start(messages: Sequence[Message], default: int = 0) -> int:
    """The index of the last message that opens a turn, or `default` if none does."""
    for index in reversed(range(len(messages))):
        if messages[index].opens_turn:
            return index
    return default


def rest_of_turn(following: Iterable[Message]) -> Iterator[Message]:
    """Of the messages after some message, those that are still in its turn."""
    for message in following:
        if message.opens_turn:
            return
        yield message
