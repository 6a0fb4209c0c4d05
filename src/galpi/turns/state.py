"""How a question stands to what is stored: new, a continuation, a retry or a replacement."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from galpi.errors import ConflictError, ErasedError, InputError
from galpi.messages.calls import waiting_calls
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.messages.reading import read_messages
from galpi.messages.transcript import as_text
from galpi.session import attempts, rewriting
from galpi.session.lookup import turn_around
from galpi.session.session import Transaction, UserSession

_PLACEHOLDER = re.compile(r"\[masked [^\]]*\]")


class TurnState(Struct):
    running: list[Message]  # the turn so far, as the model is to see it
    stored: Sequence[Message] = ()  # the stored turn that it continues or replaces
    kept: int = 0  # how many of `stored` stay; they are the first of `running`
    asked: int = 0  # where in `running` this request's own messages begin
    replaces: bool = False


def read_question(value: object) -> list[Message]:
    """One user message; or tool results, which a user message may follow."""
    messages = read_messages(value)
    results = [message for message in messages if message.role == "tool"]
    said = messages[len(results) :]
    if any(message.role != "user" for message in said):
        raise InputError(
            "A question is the user's message, or the results of an open turn's tool calls. "
            "Pass system text as system=, and earlier messages to chat.add()."
        )
    if len(said) > 1:
        said = [with_content(said[0], tuple(part for message in said for part in message.parts))]
    if not (said[0].opens_turn if said else results):
        raise InputError("The question is empty.")
    # Whatever they came from, they are new here.
    return [
        replace(m, position=0, nonce="", interrupted=False) if m.position else m for m in (*results, *said)
    ]


def fresh_footing(session: UserSession, conversation: str, question: list[Message]) -> TurnState:
    if question[0].role != "tool":
        return TurnState(question)
    stored = session.log.last_turn(conversation)
    kept = len(stored) - (len(stored) > 1 and _is_partial_text(stored[-1]) and stored[-2].role == "tool")
    results = [message for message in question if message.role == "tool"]
    if stored and stored[-1].interrupted and matches_stored(stored[kept - len(results) : kept], results):
        kept -= len(results)  # a failed attempt has stored them already
    if not (stored and stored[0].opens_turn and answers_waiting_calls(stored[:kept], results)):
        raise ConflictError(
            "No tool call is waiting for these results. It was answered, or its turn was closed."
        )
    return TurnState([*stored[:kept], *question], stored, kept, asked=kept)


def replacing_footing(
    session: UserSession, conversation: str, question: list[Message] | None, id: str
) -> TurnState:
    stored = session.log.last_turn(conversation)
    if not any(id in (message.id, message.source_id) for message in stored):
        raise ConflictError(
            f"The message {id!r} is not in the last turn, and only that can be replaced. Fork instead."
        )
    if question is None and stored[0].opens_turn:
        return TurnState(stored[:1], stored, kept=1, replaces=True)
    if question is None or question[0].role == "tool":
        raise InputError("To replace this turn, give the user's question.")
    unchanged = stored[0].content == question[0].content and not question[0].metadata
    return TurnState(stored[:1] if unchanged else question, stored, kept=int(unchanged), replaces=True)


def resuming_footing(
    session: UserSession, conversation: str, past: list[Message], question: list[Message] | None
) -> TurnState:
    """All that the failed attempt stored stays, but for its partial text."""
    before = [
        m for m in turn_around(session, conversation, past[0].position) if m.position < past[0].position
    ]
    stored = [*before, *past]
    running = stored[: len(stored) - _is_partial_text(stored[-1])]
    for n, typed in enumerate(question or (), len(before)):
        running[n] = with_content(running[n], typed.content)  # what is stored may be masked
    return TurnState(running, stored, len(running), asked=len(before))


def resume_replacing(session: UserSession, conversation: str, found: TurnState, request_id: str) -> None:
    """Add the calls and results that a failed attempt at this replacement set aside."""
    if earlier := attempts.by_request(session, conversation).get(request_id):
        question = found.running[found.asked :]
        check_same(request_id, earlier, question, question)
        found.running += earlier[len(question) :]


def resolve_last_turn(
    transaction: Transaction, conversation: str, found: TurnState
) -> tuple[list[Message], list[Message]]:
    """Settle the stored turn that a new one follows, continues or replaces.

    Returns what stays in place, and what must be stored again because other turns came after it.
    """
    log, old = transaction.session.log, found.stored
    newest = next(log.newest_first(conversation), None)
    if not old and newest and newest.role == "assistant" and not newest.tool_calls:
        return [], []
    last = log.last_turn(conversation)
    if [message.id for message in last] == [message.id for message in old]:
        kept = last[: found.kept]
        rewriting.remove(transaction, conversation, last[found.kept :])
        if kept and kept[-1].interrupted:
            kept[-1] = replace(kept[-1], interrupted=False)
            rewriting.restate(transaction, conversation, kept[-1])
        return kept, []
    if found.replaces:
        raise ConflictError("The turn to replace is no longer the last one. Nothing was stored.")
    held = log.pick((conversation, message.position) for message in old)
    if len(held) < len(old):
        raise ErasedError("The turn that this one continues was deleted meanwhile. Nothing was stored.")
    current = [held[conversation, message.position] for message in old]
    rewriting.remove(transaction, conversation, current)
    if last and not last[-1].interrupted and waiting_calls(last):
        rewriting.restate(transaction, conversation, replace(last[-1], interrupted=True))
    return [], [replace(message, interrupted=False) for message in current[: found.kept]]


def answers_waiting_calls(messages: Sequence[Message], results: Sequence[Message]) -> bool:
    waiting = len(waiting_calls(messages))
    return waiting >= len(results) and len(waiting_calls([*messages, *results])) == waiting - len(results)


def check_same(
    request_id: str, stored: Sequence[Message], typed: Sequence[Message], masked: Sequence[Message]
) -> None:
    """A request must come again with its question. `masked` is as much of it as can be masked alone."""
    stored = stored[: len(typed)]
    if not matches_stored(stored, typed) or any(map(_masks_differently, stored, masked)):
        raise ConflictError(f"The request_id {request_id!r} was used for another question. Use a new one.")


def matches_stored(stored: Sequence[Message], typed: Sequence[Message]) -> bool:
    """Whether these were stored from those. Nothing of a masked value is kept, so it matches any."""
    return len(stored) == len(typed) and all(
        (old.role, old.tool_call_id) == (new.role, new.tool_call_id) and _matches(old, new)
        for old, new in zip(stored, typed, strict=True)
    )


def _matches(stored: Message, typed: Message) -> bool:
    first, *rest = _PLACEHOLDER.split(as_text(stored))
    if not rest:
        return stored.content == typed.content
    text, at = as_text(typed), len(first)
    for piece in rest:
        if (found := text.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return text.startswith(first) and text.endswith(rest[-1])


def _masks_differently(stored: Message, masked: Message) -> bool:
    """Only where both have as many placeholders: the rest of its turn may have caused more."""
    old, new = as_text(stored), as_text(masked)
    return old != new and len(_PLACEHOLDER.findall(old)) == len(_PLACEHOLDER.findall(new)) > 0


def _is_partial_text(message: Message) -> bool:
    return message.interrupted and message.role == "assistant" and not message.tool_calls
