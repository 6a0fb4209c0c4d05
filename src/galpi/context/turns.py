"""A conversation's messages as whole turns, newest first."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from galpi.context.quotes import opening_cost, with_tags_escaped
from galpi.context.reasoning import KeptReasoning, has_reasoning, without_reasoning
from galpi.messages.calls import pairs, units
from galpi.messages.cost import MESSAGE_FRAME, cost, with_content
from galpi.messages.lookups import USED_UP, is_memory_result
from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.repair import NO_RESULT
from galpi.messages.tokenizer import Tokenizer


class PastTurn(Struct):
    """An earlier turn, as it would be sent and as it is stored."""

    messages: list[Message]  # none if it cannot be sent as messages: it has no question, or is far too long
    tokens: int
    stored: list[Message]
    stored_tokens: int
    shortened: bool = False
    shortened_to: int = 0  # the room, if it was cut to fit one

    def sent_as(self, messages: list[Message], tokenizer: Tokenizer, *, shortened: bool) -> "PastTurn":
        """The same turn, with other messages to send for it."""
        tokens = sending_cost(messages, tokenizer)
        return PastTurn(messages, tokens, self.stored, self.stored_tokens, shortened)


def sending_cost(messages: Sequence[Message], tokenizer: Tokenizer) -> int:
    """Their cost, with that of the notes which stand in for missing results."""
    tokens = sum(cost(message, tokenizer) for message in messages)
    for unit in units(messages):
        for _, result in pairs(unit):
            if result is None:
                tokens += cost(NO_RESULT, tokenizer)
    return tokens


def turns_backward(
    history: Iterable[Message], tokenizer: Tokenizer, budget: int, kept: KeptReasoning = "none"
) -> Iterator[PastTurn]:
    """Newest first. What the assistant said before the first question comes last, as a turn of its own.

    Unlike `split_turns_backward`, it counts in the same pass, and gives up on a turn that cannot fit.
    """
    tokenizer_name = tokenizer.name
    most_messages = budget // MESSAGE_FRAME
    turn: list[Message] = []
    tokens = 0
    plain = True  # all text, counted by this tokenizer: then it is sent as stored, at the stored cost
    for message in history:
        if message.role == "system":
            continue
        if message.role == "tool" and is_memory_result(message):
            message = with_content(message, USED_UP)
        content = message.content
        if type(content) is not str or escape_tags(content) is not content:
            message = with_tags_escaped(message)
        turn.append(message)
        tokens += message.tokens
        if message.tokenizer != tokenizer_name or type(message.content) is not str:
            plain = False

        if message.role == "user" and message.opens_turn:
            turn.reverse()
            if plain:
                yield PastTurn(turn, tokens, turn, tokens)
            else:
                sent = [without_reasoning(message, kept) for message in turn]
                yield PastTurn(sent, sending_cost(sent, tokenizer), turn, tokens)
            turn = []
            tokens = 0
            plain = True
        elif len(turn) > most_messages:
            yield PastTurn([], budget + 1, turn[::-1], tokens)  # cannot fit, so its start need not be found
            return
    if turn:
        turn.reverse()
        yield PastTurn([], opening_cost(turn, tokenizer), turn, tokens)


class KnownTurns:
    """A cache of the turns that earlier contexts found. It holds while the history is only added to."""

    def __init__(self) -> None:
        self._turns: list[PastTurn] = []  # newest first
        self._made_for: tuple[Tokenizer, KeptReasoning] | None = None

    def backward(
        self, history: Iterator[Message], tokenizer: Tokenizer, budget: int, kept: KeptReasoning = "none"
    ) -> Iterator[PastTurn]:
        """As `turns_backward`. Of the known turns only the newest is read again, since it may have grown."""
        made_for = (tokenizer, kept)
        known = self._turns if self._made_for == made_for else []
        self._made_for = made_for
        found: list[PastTurn] = []
        self._turns = found
        for turn in turns_backward(history, tokenizer, budget, kept):
            if not turn.messages:
                yield turn
                return
            found.append(turn)
            reached_known = len(known) > 1 and turn.stored[0].position == known[0].stored[0].position
            if not reached_known:
                yield turn
                continue
            older = known[1:]
            found += older
            yield turn
            yield from older
            _skip_past(history, older[-1].stored[0].position)


def _skip_past(history: Iterator[Message], position: int) -> None:
    next(message for message in history if message.position == position)


def with_reasoning(turns: list[PastTurn], room: int, tokenizer: Tokenizer) -> list[PastTurn] | None:
    """The turns with their reasoning back in, or None if that adds more than `room`."""
    restored = [
        turn.sent_as(turn.stored, tokenizer, shortened=False) if reasoning_in([turn]) else turn
        for turn in turns
    ]
    return restored if tokens_of(restored) - tokens_of(turns) <= room else None


def reasoning_in(turns: Iterable[PastTurn]) -> list[Message]:
    """The stored messages of these turns that hold reasoning. A turn that is sent as stored has none."""
    altered = [turn for turn in turns if turn.messages is not turn.stored]
    return [message for turn in altered for message in turn.stored if has_reasoning(message)]


def tokens_of(turns: Iterable[PastTurn]) -> int:
    return sum([turn.tokens for turn in turns])
