"""Claude's data export. One of its messages holds a whole turn of calls, results and text."""

import base64
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from galpi.messages.media import data_url
from galpi.messages.message import File, Message, Part, Text, ToolCall, content_of
from galpi.messages.reading import role_named
from galpi.transfer.imports.readers.fields import branch_to, last_leaf, pieces_of, time_of
from galpi.transfer.imports.transcript import EMPTY, MEDIA, OTHER_BRANCHES, REASONING, Options, Transcript
from galpi.transfer.imports.values import as_json


class _ContentBlock(Struct):
    """A piece of a message: text, reasoning, a tool call or its result."""

    type: str = "text"
    text: str | None = None
    id: str | None = None
    tool_use_id: str | None = None
    name: str | None = None
    input: Any = None
    content: Any = None
    is_error: bool | None = None


class _Attachment(Struct):
    """An attached file. The export has its text at most, never its bytes."""

    file_name: str | None = None
    extracted_content: str | None = None


class _ClaudeMessage(Struct):
    """A message as exported."""

    sender: str
    uuid: str = ""
    text: str | None = None
    content: list[_ContentBlock] | str | None = None
    created_at: str | None = None
    parent_message_uuid: str | None = None
    attachments: list[_Attachment] | None = None
    files: list[_Attachment] | None = None


class _ClaudeConversation(Struct):
    """One entry of `conversations.json`."""

    chat_messages: list[_ClaudeMessage] | None
    uuid: str | None = None
    name: str | None = None
    created_at: str | None = None
    current_leaf_message_uuid: str | None = None


def read(entry: object, options: Options) -> Transcript:
    source = msgspec.convert(entry, _ClaudeConversation)
    nodes = {message.uuid or f"#{n}": message for n, message in enumerate(source.chat_messages or (), 1)}
    branch = _active_branch(nodes, source.current_leaf_message_uuid, options)
    transcript = Transcript(
        id=source.uuid or "",
        title=source.name or "",
        created=time_of(source.created_at, options.zone),
        unique_ids=bool(source.uuid),
        abandoned=frozenset(nodes.keys() - branch),
    )
    transcript.left_out[OTHER_BRANCHES] += len(transcript.abandoned)
    for id in branch:
        at = time_of(nodes[id].created_at, options.zone)
        pieces = pieces_of(id, at, _messages(nodes[id], transcript.left_out))
        if not pieces:
            transcript.left_out[EMPTY] += 1
        transcript.messages += pieces
    return transcript


def _active_branch(nodes: dict[str, _ClaudeMessage], current: str | None, options: Options) -> list[str]:
    """The message ids from the first to the one that was last shown."""
    parents = {id: message.parent_message_uuid for id, message in nodes.items()}
    if not any(parent in nodes for parent in parents.values()):
        return list(nodes)  # older exports name no parents
    times = {id: at.timestamp() for id, s in nodes.items() if (at := time_of(s.created_at, options.zone))}
    return branch_to(current if current and current in nodes else last_leaf(parents, times), parents)


def _messages(message: _ClaudeMessage, left_out: Counter[str]) -> Iterator[Message]:
    """Split an exported message into galpi's messages, at each tool result."""
    role = role_named(message.sender)
    blocks = (
        [_ContentBlock(text=message.content)] if isinstance(message.content, str) else message.content or []
    )
    if not any(block.text or block.type != "text" for block in blocks):
        blocks = [_ContentBlock(text=message.text)]
    parts: list[Part] = []
    for block in blocks:
        if block.type == "tool_use":
            parts.append(ToolCall(block.id or "", block.name or "tool", as_json(block.input or {})))
        elif block.type == "tool_result":
            if parts:
                yield Message(role, content_of(parts))
            yield Message("tool", _result(block.content), block.name, block.tool_use_id, bool(block.is_error))
            parts = []
        elif block.text and block.text.strip():
            parts.append(Text(block.text))
        elif block.type != "text":
            left_out[REASONING if "thinking" in block.type else f"blocks of the type {block.type!r:.40}"] += 1
    parts += _files(message, left_out)
    if parts:
        yield Message(role, content_of(parts))


def _result(content: Any) -> str:
    blocks = content if isinstance(content, list) else [content or ""]
    return "\n".join(
        as_json(block.get("text") if isinstance(block, dict) and block.get("type") == "text" else block)
        for block in blocks
    )


def _files(message: _ClaudeMessage, left_out: Counter[str]) -> list[Part]:
    """The attachments whose text was exported, then a placeholder for each of the others."""
    read = [file for file in message.attachments or () if file.extracted_content]
    unread = {file.file_name: None for file in (*(message.attachments or ()), *(message.files or ()))}
    names = [name for name in unread if all(name != file.file_name for file in read)]
    left_out[MEDIA] += len(names)
    return [*map(_attachment, read), *(Text(f"[file {name or 'unnamed'}]") for name in names)]


def _attachment(file: _Attachment) -> File:
    encoded = base64.b64encode((file.extracted_content or "").encode()).decode()
    return File(data_url("text/plain", encoded), filename=file.file_name or "")
