"""A conversation: a page of its messages, its tokens per turn, and one turn's trace."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from galpi import Conversation, Memory, Message
from galpi.context.trace import Usage
from galpi.messages.turns import split_turns
from galpi.server.inspector.access import APPLICATION_ONLY, ReachedConversation, WholeStore
from galpi.server.inspector.charts import usage_chart
from galpi.server.inspector.highlighting import read_spans
from galpi.server.inspector.rendering import page

PAGE = 30
CHARTED_TURNS = 120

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
    usage = _usage_through(chat, messages, newer)
    turns = list(split_turns(messages))
    tokens = {turn.message_id: turn.tokens for turn in usage}
    candidates = _rest_of_turn(turns, at) if at else [message.id for message in reversed(messages)]
    selected = next((id for id in candidates if id in tokens), None)
    return page(
        request,
        "conversation",
        chat=chat,
        title=chat.title or chat.id,
        summary=chat.summary,
        turns=turns,
        at=at,
        marks=read_spans(marks),
        done=done,
        forks=_forks_with_old_text(memory, chat, at) if at and done == "saved" else [],
        older=messages[0].id if older else None,
        newer=messages[-1].id if newer else None,
        chart=usage_chart(usage),
        tokens=tokens,
        selected=selected,
        trace=chat.trace(selected) if selected else None,
    )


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


def _rest_of_turn(turns: list[list[Message]], id: str) -> list[str]:
    """The ids from this message to the end of its turn."""
    for turn in turns:
        ids = [message.id for message in turn]
        if id in ids:
            return ids[ids.index(id) :]
    return []


def _usage_through(chat: Conversation, shown: list[Message], newer: list[Message]) -> list[Usage]:
    """The latest turns if they reach back to this page, so that the chart stays put; else up to this page."""
    latest = chat.usage(limit=CHARTED_TURNS)
    if (
        not newer
        or len(latest) < CHARTED_TURNS
        or chat.message(latest[0].message_id).position <= shown[0].position
    ):
        return latest
    return chat.usage(before=newer[0], limit=CHARTED_TURNS)
