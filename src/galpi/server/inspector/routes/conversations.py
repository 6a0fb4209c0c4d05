"""A conversation: a page of its messages, its tokens per turn, and one turn's trace."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from galpi import Conversation, Memory, Message, Trace
from galpi.context.trace import Usage
from galpi.messages.turns import split_turns
from galpi.server.inspector.access import APPLICATION_ONLY, ReachedConversation, WholeStore
from galpi.server.inspector.charts import usage_chart
from galpi.server.inspector.highlighting import read_spans
from galpi.server.inspector.rendering import page, redirect
from galpi.turns.numbering import TurnNumbers, turn_numbers

PAGE = 30
CHARTED_TURNS = 120
QUOTING_PARTS = ("recent", "opening", "pins", "recalled")

router = APIRouter()


@router.get("/conversation", dependencies=APPLICATION_ONLY)
def conversation_page(
    request: Request,
    memory: WholeStore,
    chat: ReachedConversation,
    before: str | None = None,
    after: str | None = None,
    at: str | None = None,
    marks: str = "",
    done: Literal["saved", "deleted"] | None = None,
) -> Response:
    """`at` is a message to show among its neighbours, with its turn's trace. `marks` are places in it.

    `done` is what to confirm.
    """
    messages = _around(chat, at) if at else chat.messages(before=before, after=after, limit=PAGE)
    messages = messages or chat.messages(limit=PAGE)
    older = chat.messages(before=messages[0], limit=1) if messages else []
    newer = chat.messages(after=messages[-1], limit=1) if messages else []
    numbers = _turn_numbers(chat)
    shown = [numbers.at(message.position) for message in messages]
    usage = _usage_through(chat, numbers, shown)
    traced = {turn.turn: turn.message_id for turn in usage}
    if at:
        number = next((numbers.at(message.position) for message in messages if message.id == at), None)
    else:
        number = next((each for each in reversed(shown) if each in traced), None)
    selected = None if number is None else traced.get(number)
    trace = chat.trace(selected) if selected else None
    return page(
        request,
        "conversation",
        chat=chat,
        title=chat.title or chat.id,
        summary=chat.summary,
        turns=list(split_turns(messages)),
        numbers=numbers,
        number=number,
        at=at,
        marks=read_spans(marks),
        done=done,
        forks=_forks_with_old_text(memory, chat, at) if at and done == "saved" else [],
        older=messages[0].id if older else None,
        newer=messages[-1].id if newer else None,
        chart=usage_chart(usage),
        tokens={turn.message_id: turn.tokens for turn in usage},
        selected=selected,
        trace=trace,
        sent_as=_parts_by_message(trace) if trace else {},
    )


@router.post("/conversation/turn", dependencies=APPLICATION_ONLY)
def go_to_turn(request: Request, chat: ReachedConversation, turn: Annotated[int, Form()]) -> Response:
    """A number beyond either end leads to that end."""
    numbers = _turn_numbers(chat)
    return redirect(request, "/conversation", chat, at=numbers.question_of(min(max(turn, 1), numbers.count)))


def _turn_numbers(chat: Conversation) -> TurnNumbers:
    with chat._engine.session(chat.user) as session:
        session.refresh()
        return turn_numbers(session, chat.id)


def _parts_by_message(trace: Trace) -> dict[str, str]:
    """The part of the context that holds each of this conversation's earlier messages, if one does."""
    entries = [entry for entry in trace.entries if entry.part in QUOTING_PARTS and not entry.conversation]
    return {id: entry.part for entry in entries for id in entry.ids}


def _forks_with_old_text(memory: Memory, chat: Conversation, id: str) -> list[Conversation]:
    text = chat.message(id).text
    forks = [memory.conversation(fork, user=chat.user) for fork in chat.forks(id)]
    return [fork for fork in forks if fork.message(id).text != text]


def _around(chat: Conversation, id: str) -> list[Message]:
    """The message need not exist any more."""
    earlier = chat.messages(before=id, limit=PAGE // 2)
    if earlier:
        return earlier + chat.messages(after=earlier[-1], limit=PAGE - len(earlier))
    later = chat.messages(after=id, limit=PAGE)
    return chat.messages(before=later[0], limit=1) + later if later else []


def _usage_through(chat: Conversation, numbers: TurnNumbers, shown: list[int]) -> list[Usage]:
    """The latest turns if they reach back to those shown, so that the chart stays put; else those around."""
    latest = chat.usage(limit=CHARTED_TURNS)
    if len(latest) < CHARTED_TURNS or not shown or latest[0].turn <= shown[0]:
        return latest
    last = max(shown[-1], (shown[0] + shown[-1] + CHARTED_TURNS) // 2 - 1, CHARTED_TURNS)
    return chat.usage(before=numbers.question_of(last + 1), limit=CHARTED_TURNS)
