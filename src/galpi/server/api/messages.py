"""A conversation's stored messages."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, Field

from galpi.server.access import Chat, IdempotencyKey
from galpi.server.api.shapes import PAGE, Cursor, Given, Json, Limit, Message, Messages, Page, Trace

router = APIRouter(prefix="/v1/users/{user:id}/conversations/{conversation:id}/messages", tags=["messages"])


class NewMessages(Given):
    """Messages to append to a conversation."""

    messages: Messages
    at: AwareDatetime | None = None


class MessageEdit(Given):
    """A stored message's new text or metadata."""

    text: str | None = None
    metadata: Json | None = None


class EditedMessage(Message):
    """A message after an edit."""

    forks: list[str] = Field(description="The ids of the forks that still hold its earlier text.")


@router.get("")
def list_messages(
    chat: Chat,
    role: Literal["system", "user", "assistant", "tool"] | None = None,
    name: str | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    after: Annotated[str | None, Query(description="A message id. Pages then run forward from it.")] = None,
    limit: Limit = PAGE,
    cursor: Cursor = None,
) -> Page[Message]:
    """Each page is oldest first. The first page holds the newest messages, and later ones go back."""
    before, after = (cursor, None) if after is None else (None, cursor or after)
    found = chat.messages(
        role=role, name=name, since=since, until=until, before=before, after=after, limit=limit + 1
    )
    shown, edge = (found[-limit:], 0) if after is None else (found[:limit], -1)
    return Page(items=list(map(Message.of, shown)), next=shown[edge].id if len(found) > limit else None)


@router.post("", status_code=201)
def add_messages(chat: Chat, new: NewMessages, idempotency_key: IdempotencyKey = None) -> list[Message]:
    """Append messages in one commit. `at` is when they were said."""
    return list(map(Message.of, chat.add(new.messages, at=new.at, request_id=idempotency_key)))


@router.get("/{message:id}")
def get_message(chat: Chat, message: str) -> Message:
    """One message."""
    return Message.of(chat.message(message))


@router.patch("/{message:id}")
def edit_message(chat: Chat, message: str, edit: MessageEdit) -> EditedMessage:
    """Replace its text, its metadata or both."""
    return EditedMessage.of(chat.edit(message, edit.text, edit.metadata))


@router.delete("/{message:id}", status_code=204)
def delete_message(chat: Chat, message: str) -> None:
    """Delete it and all that was derived from it. A tool call and its results go together."""
    chat.delete(message)


@router.put("/{message:id}/pin", status_code=204)
def pin(chat: Chat, message: str) -> None:
    """Put it in every context."""
    chat.pin(message)


@router.delete("/{message:id}/pin", status_code=204)
def unpin(chat: Chat, message: str) -> None:
    """Stop putting it in every context."""
    chat.pin(message, False)


@router.get("/{message:id}/trace", response_model=Trace)
def get_trace(chat: Chat, message: str) -> object:
    """What the context held in this message's turn, and why."""
    return chat.trace(message)
