"""A message's content, whose parts may come from any of the formats."""

import msgspec

from galpi.errors import InputError
from galpi.messages.formats import anthropic, chat, responses
from galpi.messages.formats.fields import leftovers, required, without
from galpi.messages.message import Block, Json, Message, Part, Role, Text, ToolCall, content_of


def read_content(content: object, role: Role) -> str | tuple[Part, ...]:
    """A string or a list of parts. What else a tool returns is kept as JSON text."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, dict) and (_is_part(content) or (role != "tool" and "type" in content)):
        content = [content]
    if role == "tool" and not (isinstance(content, list) and content and all(map(_is_part, content))):
        return msgspec.json.encode(content).decode()  # the tool's own data
    if not isinstance(content, list) or not all(isinstance(part, str | dict) for part in content):
        raise InputError(f"its content must be a string or a list of parts, not {content!r:.20}")
    return content_of([Text(part) if isinstance(part, str) else _read_part(part, role) for part in content])


def read_result(block: Json) -> Message:
    """Anthropic's `tool_result` block as a tool message."""
    return Message(
        "tool",
        read_content(block.get("content"), "tool"),
        tool_call_id=required(block, "tool_use_id", str),
        is_error=bool(block.get("is_error")),
        extra=leftovers("anthropic", block, "tool_use_id", "content", "is_error"),
    )


def known_part(data: Json) -> Part | None:
    """The part, read by whichever format knows its type. None if none does."""
    return chat.read_part(data) or responses.read_part(data) or anthropic.read_part(data)


def is_assistants(part: Part) -> bool:
    """Whether only the assistant can say it."""
    if isinstance(part, Block):
        return part.data.get("type") in anthropic.THINKING_TYPES
    return isinstance(part, ToolCall)


def is_result(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "tool_result"


def _is_part(value: object) -> bool:
    try:
        return isinstance(value, dict) and known_part(value) is not None
    except InputError:
        return False  # data that happens to say {"type": "file"}


def _read_part(data: Json, role: Role) -> Part:
    part = known_part(data)
    if part is None and role == "assistant" and data.get("type"):
        return Block("anthropic", without(data))  # a kind newer than this code must not cost the answer
    if part is None or (role != "assistant" and is_assistants(part)):
        raise InputError(f"a {role} message cannot hold a part of the type {data.get('type')!r:.40}")
    return part
