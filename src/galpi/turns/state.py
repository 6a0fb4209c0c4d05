"""How a turn stands to what is stored: new, continued, retried or replaced. A function builds each."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from galpi.errors import ConflictError, InputError
from galpi.messages.calls import waiting_calls
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.session.lookup import PastRequest, turn_around
from galpi.session.session import UserSession
from galpi.turns.matching import matches_stored

_NEARBY = 4  # messages, which masking reads to judge a new one
_LONG_RESULT = 500  # tokens


class TurnKind(Enum):
    """What a turn does to the conversation."""

    NEW = auto()  # a question that follows the last turn
    CONTINUED = auto()  # results for the tool calls that the last turn ended with
    RETRIED = auto()  # a request id under which something is stored already
    REPLACED = auto()  # an edit or a regeneration; the old turn stands until this one commits


class TurnState(Struct):
    """A turn so far, and the stored turn that it builds on."""

    kind: TurnKind
    messages: list[Message]  # the turn as the model is to see it, unmasked
    stored: Sequence[Message] = ()  # the stored turn that it continues, retries or replaces
    kept: int = 0  # how many of `stored` stay; they are the first of `messages`
    request_start: int = 0  # where in `messages` this request's own begin
    keeps_branch: bool = False  # whether the stored messages that it replaces are kept in a branch

    @property
    def unstored(self) -> list[Message]:
        """The messages that a commit would add."""
        return self.messages[self.kept :]

    def settled_results(self) -> list[int]:
        """The indexes of long results that are as stored, so masked already, and far from any new message."""
        if self.kept <= _NEARBY:
            return []
        old = zip(self.messages, self.stored[: self.kept - _NEARBY], strict=False)
        return [
            index
            for index, (message, stored) in enumerate(old)
            if stored.role == "tool" and stored.tokens > _LONG_RESULT and message.content == stored.content
        ]


def state_for_question(session: UserSession, conversation: str, question: list[Message]) -> TurnState:
    """A user's message starts a new turn, and tool results continue the last one."""
    if question and question[0].role == "tool":
        return continued_state(session, conversation, question)
    return TurnState(TurnKind.NEW, question)


def continued_state(session: UserSession, conversation: str, question: list[Message]) -> TurnState:
    """Continue the last turn with the results of its waiting calls."""
    stored = session.log.last_turn(conversation)
    results = [message for message in question if message.role == "tool"]
    kept = len(stored)
    if kept > 1 and _is_partial_answer(stored[-1]) and stored[-2].role == "tool":
        kept -= 1
    if stored and stored[-1].interrupted and matches_stored(stored[kept - len(results) : kept], results):
        kept -= len(results)  # a failed attempt has stored them already
    if not (stored and stored[0].opens_turn and answers_waiting_calls(stored[:kept], results)):
        raise ConflictError(
            "No tool call is waiting for these results. It was answered, or its turn was closed."
        )
    return TurnState(TurnKind.CONTINUED, [*stored[:kept], *question], stored, kept, request_start=kept)


def retried_state(
    session: UserSession, conversation: str, question: list[Message] | None, earlier: PastRequest
) -> TurnState:
    """Resume after all that the earlier attempt stored, but for a partial answer.

    So tool calls that have their results are not made again. If that attempt finished, the state holds
    only the question, and the turn replays the stored answer.
    """
    first = earlier.messages[0].position
    before = [message for message in turn_around(session, conversation, first) if message.position < first]
    stored = [*before, *earlier.messages]
    messages = stored[:-1] if _is_partial_answer(stored[-1]) else stored[:]
    kept = len(messages)
    for index, unmasked in enumerate(question or (), len(before)):
        messages[index] = with_content(messages[index], unmasked.content)
    if earlier.done:
        question_length = len(question) if question else 1
        del messages[len(before) + question_length :]
    return TurnState(TurnKind.RETRIED, messages, stored, kept, request_start=len(before))


def replaced_state(
    session: UserSession, conversation: str, question: list[Message] | None, message_id: str
) -> TurnState:
    """Replace the last turn, which must hold that message. With no new question, the old one stays."""
    stored = session.log.last_turn(conversation)
    if not any(message_id in (message.id, message.source_id) for message in stored):
        raise ConflictError(
            f"The message {message_id!r} is not in the last turn, and only that can be replaced. "
            "Fork instead."
        )
    regenerated = TurnState(TurnKind.REPLACED, stored[:1], stored, kept=1)
    if question is None and stored[0].opens_turn:
        return regenerated
    if question is None or question[0].role == "tool":
        raise InputError("To replace this turn, give the user's question.")
    if stored[0].content == question[0].content and not question[0].metadata:
        return regenerated
    return TurnState(TurnKind.REPLACED, question, stored)


def answers_waiting_calls(messages: Sequence[Message], results: Sequence[Message]) -> bool:
    """Whether each result answers one of the calls that `messages` end with."""
    waiting = len(waiting_calls(messages))
    return waiting >= len(results) and len(waiting_calls([*messages, *results])) == waiting - len(results)


def _is_partial_answer(message: Message) -> bool:
    return message.interrupted and message.role == "assistant" and not message.tool_calls
