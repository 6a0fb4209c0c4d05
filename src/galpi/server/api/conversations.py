"""A user's conversations."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime, timedelta
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

import galpi
from galpi.server.access import Chat, OneUser, caller_of
from galpi.server.api.shapes import PAGE, Cursor, Given, Json, Limit, bad_cursor, mirrored, page, paged
from galpi.user import ConversationInfo

MOST_FORKS_IN_HEADER = 20  # proxies refuse long headers

router = APIRouter(prefix="/v1/users/{user:id}/conversations", tags=["conversations"])


class Conversation(BaseModel):
    """A conversation's details, without its messages."""

    id: str
    title: str
    metadata: Json
    summary: str


class Retention(Given):
    """Spans are seconds, or ISO 8601 durations such as "P30D"."""

    ttl: timedelta | None = None
    max_age: timedelta | None = None
    max_turns: int | None = Field(None, le=10**9)
    facts: timedelta | None = None


class ConversationUpdate(Given):
    """The details of a conversation to change."""

    title: str | None = None
    metadata: Json | None = Field(None, description="Replaces the old as a whole.")
    retention: Retention | None = Field(None, description="Only the application may set it.")


class Fork(Given):
    """A request to copy a conversation under a new id."""

    id: str = Field(description="The new conversation's.")
    at_message: str | None = Field(None, description="The last message to copy.")


@router.get("", response_model=paged(mirrored(ConversationInfo)))
def list_conversations(user: OneUser, limit: Limit = PAGE, cursor: Cursor = None) -> object:
    """Newest first."""
    return page(user.conversations(limit + 1, None if cursor is None else _place(cursor)), limit, _cursor)


@router.get("/{conversation:id}")
def get_conversation(chat: Chat) -> Conversation:
    """Its title, metadata and summary."""
    if not chat.exists():
        raise galpi.NotFoundError(f"There is no conversation {chat.id!r}.")
    return _described(chat)


@router.patch("/{conversation:id}")
def update_conversation(request: Request, chat: Chat, update: ConversationUpdate) -> Conversation:
    """Set what is given and leave the rest. It makes the conversation if need be."""
    retention = None
    if update.retention:
        caller_of(request).allow(None)  # or a user could lift the store's rule
        retention = galpi.Retention(**dict(update.retention))
    chat.update(update.title, update.metadata, retention)
    return _described(chat)


@router.post("/{conversation:id}/forks", status_code=201)
def fork(chat: Chat, new: Fork) -> Conversation:
    """Copy the conversation, or its start."""
    return _described(chat.fork(new.id, new.at_message))


@router.get("/{conversation:id}/forks")
def list_forks(chat: Chat) -> list[str]:
    """The ids of the forks that hold copies of its messages, also after it was erased."""
    return chat.forks()


@router.delete("/{conversation:id}", status_code=204)
def erase_conversation(response: Response, chat: Chat) -> None:
    """Delete the conversation and all that was derived from it.

    If forks still hold its text, the header `X-Galpi-Forks` has the first 20 ids, percent-encoded.
    """
    if forks := chat.erase()[:MOST_FORKS_IN_HEADER]:
        response.headers["X-Galpi-Forks"] = ", ".join(quote(fork, safe="") for fork in forks)


def _described(chat: galpi.Conversation) -> Conversation:
    return Conversation(id=chat.id, title=chat.title, metadata=chat.metadata, summary=chat.summary)


def _cursor(last: ConversationInfo) -> str:
    """Its place, not just its id: it may be written to or erased before the next page is read."""
    return urlsafe_b64encode(msgspec.msgpack.encode((last.updated_at, last.id))).decode()


def _place(cursor: str) -> ConversationInfo:
    try:
        at, id = msgspec.msgpack.decode(urlsafe_b64decode(cursor), type=tuple[datetime, str])
    except (ValueError, msgspec.DecodeError):
        raise bad_cursor() from None
    if at.tzinfo is None:
        raise bad_cursor()
    return ConversationInfo(id, "", at, at, 0, {})
