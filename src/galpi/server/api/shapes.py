"""What several routes take and give."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

import msgspec
from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, create_model

import galpi
from galpi.messages.message import File, Image

T = TypeVar("T")
Json = dict[str, Any]

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Messages = Annotated[
    str | Json | list[Json | str],
    Field(description="Text, a message or a list of messages, in OpenAI's or Anthropic's format."),
]
PAGE = 100


class Given(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Page(BaseModel, Generic[T]):
    """One page of a list."""

    items: list[T]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


def mirrored(kind: type[msgspec.Struct]) -> Any:
    """A response model with the fields of one of the library's records."""
    fields: Json = {f.name: f.type for f in msgspec.structs.fields(kind)}
    return create_model(kind.__name__, __doc__=kind.__doc__, **fields)


def paged(model: Any) -> Any:
    return Page[model]


def page(items: Sequence[T], limit: int, cursor_after: Callable[[T], str]) -> Json:
    """Give it one item more than `limit`, if there is one."""
    return {"items": items[:limit], "next": cursor_after(items[limit - 1]) if len(items) > limit else None}


def page_of_list(items: Sequence[object], limit: int, cursor: str | None) -> Json:
    if not (cursor is None or (cursor.isascii() and cursor.isdigit() and len(cursor) < 20)):
        raise bad_cursor()
    start = int(cursor or 0)
    return page(items[start : start + limit + 1], limit, lambda _: str(start + limit))


def bad_cursor() -> galpi.InputError:
    return galpi.InputError("The cursor must be the `next` of an earlier page.")


class ToolCall(BaseModel):
    """A model's call of a tool."""

    id: str
    name: str
    arguments: str


class Message(BaseModel):
    """A stored message."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    role: str
    text: str
    at: datetime
    name: str | None
    tool_calls: list[ToolCall]
    tool_call_id: str | None
    attachments: list[Json] = Field([], description="Images and files, each with its `url` or `file_id`.")
    metadata: Json
    interrupted: bool
    edited_at: datetime | None

    @classmethod
    def of(cls, message: galpi.Message) -> Self:
        shown = cls.model_validate(message, from_attributes=True)
        shown.attachments = msgspec.to_builtins([p for p in message.parts if isinstance(p, Image | File)])
        return shown


class TraceLine(BaseModel):
    """A quoted line, and where it came from."""

    text: str
    conversation: str | None
    message_id: str | None


class TraceEntry(BaseModel):
    """One part of a context: whether it was sent, and why."""

    part: str
    sent: bool
    tokens: int
    reason: str
    messages: int
    ids: list[str]
    conversation: str | None
    score: float | None
    text: str
    changed: bool
    content: str
    lines: list[TraceLine]


class Trace(BaseModel):
    """How a context's budget was spent, and the OpenAI Chat messages that it came to."""

    budget: int
    tokens: int
    unabridged: int
    saved: int
    entries: list[TraceEntry]
    notes: list[str]
    messages: list[Json]
