"""The numbers of a conversation's turns: its stored questions, counted from 1."""

from bisect import bisect_right

from galpi.session.session import UserSession


class TurnNumbers:
    """A cache of where each turn starts, so that a long conversation is read through only once."""

    def __init__(self) -> None:
        self._rewrites = 0
        self._read_to = 0
        self._positions: list[int] = []
        self._ids: list[str] = []

    @property
    def count(self) -> int:
        return len(self._positions)

    def at(self, position: int) -> int:
        """The number of the turn that holds a position; 0 before the first question."""
        return bisect_right(self._positions, position)

    def question_of(self, number: int) -> str | None:
        """The id of that turn's question, if there is such a turn."""
        return self._ids[number - 1] if 1 <= number <= self.count else None

    def catch_up(self, session: UserSession, conversation: str) -> None:
        rewrites = session.conversation(conversation).rewrites
        if rewrites != self._rewrites:
            self._rewrites = rewrites
            self._read_to = 0
            self._positions = []
            self._ids = []
        for message in session.log.stream(conversation, self._read_to + 1):
            self._read_to = message.position
            if message.opens_turn:
                self._ids.append(message.id)
                self._positions.append(message.position)


def turn_numbers(session: UserSession, conversation: str) -> TurnNumbers:
    numbers = session.log.slot(conversation, TurnNumbers)
    numbers.catch_up(session, conversation)
    return numbers
