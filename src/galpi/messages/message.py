"""The one message type. Every wire format is read into it and written from it."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import astuple, replace

Role = Literal["system", "user", "assistant", "tool"]
Format = Literal["chat", "responses", "anthropic"]
Json = dict[str, Any]

_SEALS = ("signature", "encrypted_content", "thought_signature", "thoughtSignature")


class _Part(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What every part of a message has."""

    # Fields that only one wire format knows, under that format's name.
    extra: dict[Format, Json] = field(default_factory=dict)


class Text(_Part, frozen=True, tag="text"):
    """A text part of a message."""

    text: str


class StoredMedia(Struct, frozen=True, array_like=True):
    """Stands for the data of an image or file that has not been read from the store. No caller gets one."""

    position: int  # of its message
    digest: str
    pixels: tuple[int, int] | None  # an image's width and height, 0 if unknown
    tokens: int  # of any other file


class Image(_Part, frozen=True, tag="image"):
    """An image by URL (`data:` too), or by the id of an upload to one provider."""

    url: str = ""
    file_id: str = ""
    detail: str = ""
    stored: StoredMedia | None = None


class File(_Part, frozen=True, tag="file"):
    """A document or a sound, by URL (`data:` too) or by the id of an upload to one provider."""

    url: str = ""
    file_id: str = ""
    filename: str = ""
    stored: StoredMedia | None = None


class ToolCall(_Part, frozen=True, tag="call"):
    """The model's request to run a tool."""

    id: str
    name: str
    arguments: str  # as the model wrote them: usually JSON
    custom: bool = False  # OpenAI's free-text kind of tool


class Block(_Part, frozen=True, tag="block"):
    """Content that only its own provider understands, such as signed reasoning. Kept verbatim."""

    format: Format
    data: Json
    stored: tuple[StoredMedia, ...] = ()


Part = Text | Image | File | ToolCall | Block


class Message(Struct, frozen=True, omit_defaults=True):
    """One message. Plain text is a `str`; anything richer is a tuple of parts in their original order."""

    role: Role
    content: str | tuple[Part, ...] = ""
    name: str | None = None
    tool_call_id: str | None = None
    is_error: bool = False
    extra: dict[Format, Json] = field(default_factory=dict)

    at: datetime | None = None  # when it was said
    metadata: Json = field(default_factory=dict)
    interrupted: bool = False
    source_id: str | None = None  # its id in the application or export that it came from

    # Set when it is stored.
    position: int = field(default=0, name="n")  # counts from 1 in its conversation and is never reused
    nonce: str = ""
    tokens: int = 0
    tokenizer: str = field(default="", name="by")
    offset: int = 0  # tokens stored before it
    prefix: int | None = None  # a fingerprint of what a signed block was produced after
    edited_at: datetime | None = None  # when its content was last replaced

    @property
    def id(self) -> str:
        """Unique in its conversation. Until it is stored, the id that it came with, if any."""
        return f"{self.position}-{self.nonce}" if self.nonce else self.source_id or ""

    @property
    def parts(self) -> tuple[Part, ...]:
        """The content as parts, even if it is plain text."""
        if isinstance(self.content, str):
            return (Text(self.content),) if self.content else ()
        return self.content

    @property
    def text(self) -> str:
        """Its text parts, joined."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if isinstance(part, Text))

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The calls among its parts."""
        if isinstance(self.content, str):
            return ()
        return tuple(part for part in self.content if isinstance(part, ToolCall))

    @property
    def opens_turn(self) -> bool:
        """A turn runs from one user message that says something to the next."""
        if self.role != "user":
            return False
        if isinstance(self.content, str):
            return bool(self.content.strip())
        return any(not isinstance(part, Text) or part.text.strip() for part in self.content)

    def blocks(self, format: Format) -> Iterator[Json]:
        """The data of its `Block` parts in one provider's format."""
        return (part.data for part in self.parts if isinstance(part, Block) and part.format == format)


class EditedMessage(Message, frozen=True):
    """What `Conversation.edit` returns. It equals the stored `Message`."""

    forks: tuple[str, ...] = ()  # the ids of the forks that still hold its earlier text

    def __eq__(self, other: object) -> bool:
        shared = len(Message.__struct_fields__)
        return isinstance(other, Message) and astuple(self)[:shared] == astuple(other)[:shared]

    def __ne__(self, other: object) -> bool:
        return not self == other


def content_of(parts: Sequence[Part]) -> str | tuple[Part, ...]:
    """Parts as a message holds them: a lone plain text becomes a string."""
    if len(parts) == 1 and isinstance(parts[0], Text) and not parts[0].extra:
        return parts[0].text
    return tuple(parts) or ""


def is_signed(part: Part) -> bool:
    """Whether it is reasoning that its provider refuses once it is changed."""
    if not isinstance(part, Block):
        return False
    return part.data.get("type") in ("thinking", "reasoning") or _holds_seal(part.data)


def _holds_seal(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(value.get, _SEALS)) or any(map(_holds_seal, value.values()))
    return isinstance(value, list) and any(map(_holds_seal, value))


def detached(message: Message) -> Message:
    """A copy that a caller may change without changing a cache."""
    if message.metadata or message.extra or not isinstance(message.content, str):
        return deepcopy(message)
    return replace(message, metadata={}, extra={})
