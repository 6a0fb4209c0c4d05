"""A conversation's messages as whole turns, newest first."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from galpi.context.quotes import opening_cost, with_tags_escaped
from galpi.context.reasoning import has_reasoning, without_reasoning
from galpi.messages.calls import pairs, units
from galpi.messages.cost import MESSAGE_FRAME, cost
from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.repair import NO_RESULT
from galpi.messages.tokenizer import Tokenizer


class PastTurn(Struct):
    messages: list[Message]  # as they would be sent
    tokens: int
    stored: list[Message]
    stored_tokens: int
    shrunk: bool = False

    def sent_as(self, messages: list[Message], tokenizer: Tokenizer, *, shrunk: bool) -> "PastTurn":
        return PastTurn(messages, sending_cost(messages, tokenizer), self.stored, self.stored_tokens, shrunk)


def sending_cost(messages: Sequence[Message], tokenizer: Tokenizer) -> int:
    """Their cost, with that of the notes which stand in for missing results."""
    missing = sum(result is None for unit in units(messages) for _, result in pairs(unit))
    total = sum(cost(message, tokenizer) for message in messages)
    return total + missing * cost(NO_RESULT, tokenizer) if missing else total


def turns_backward(history: Iterable[Message], tokenizer: Tokenizer, budget: int) -> Iterator[PastTurn]:
    """Newest first. What the assistant said before the first question comes last, as a turn of its own."""
    turn: list[Message] = []
    tokens, plain, name, longest = 0, True, tokenizer.name, budget // MESSAGE_FRAME
    for message in history:
        if message.role == "system":
            continue
        if type(text := message.content) is not str or escape_tags(text) is not text:
            message = with_tags_escaped(message)
        turn.append(message)
        tokens += message.tokens
        plain = plain and message.tokenizer == name and type(message.content) is str
        if message.role == "user" and message.opens_turn:
            turn.reverse()
            sent = turn if plain else [without_reasoning(message) for message in turn]
            yield PastTurn(sent, tokens if plain else sending_cost(sent, tokenizer), turn, tokens)
            turn, tokens, plain = [], 0, True
        elif len(turn) > longest:
            yield PastTurn([], budget + 1, turn[::-1], tokens)  # cannot fit, so its start need not be found
            return
    if turn:
        yield PastTurn([], opening_cost(turn[::-1], tokenizer), turn[::-1], tokens)


class KnownTurns:
    """The turns that earlier contexts found. It holds for as long as the history is only added to."""

    def __init__(self) -> None:
        self._turns: list[PastTurn] = []

    def backward(self, history: Iterator[Message], tokenizer: Tokenizer, budget: int) -> Iterator[PastTurn]:
        """As `turns_backward`. Of the known turns only the newest is read again, since it may have grown."""
        known, found = self._turns, list[PastTurn]()
        self._turns = found
        for turn in turns_backward(history, tokenizer, budget):
            if not turn.messages:
                yield turn
                return
            found.append(turn)
            if len(known) < 2 or turn.stored[0].position != known[0].stored[0].position:
                yield turn
                continue
            found += (older := known[1:])
            yield turn
            yield from older
            oldest = older[-1].stored[0].position
            next(message for message in history if message.position == oldest)


def with_reasoning(turns: list[PastTurn], room: int, tokenizer: Tokenizer) -> list[PastTurn] | None:
    """The turns with their reasoning back in, or None if that adds more than `room`."""
    whole = [
        turn.sent_as(turn.stored, tokenizer, shrunk=False) if reasoning_in([turn]) else turn for turn in turns
    ]
    return whole if tokens_of(whole) - tokens_of(turns) <= room else None


def reasoning_in(turns: Iterable[PastTurn]) -> list[Message]:
    return [m for turn in turns if turn.messages is not turn.stored for m in turn.stored if has_reasoning(m)]


def tokens_of(turns: Iterable[PastTurn]) -> int:
    return sum([turn.tokens for turn in turns])
