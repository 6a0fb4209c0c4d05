"""ChatGPT's data export. `mapping` is a tree, and times cannot order it."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from galpi.errors import InputError
from galpi.messages.message import Json, Message, ToolCall
from galpi.messages.reading import role_named
from galpi.transfer.imports.readers.fields import branch_to, last_leaf, time_of
from galpi.transfer.imports.transcript import (
    CITATIONS,
    EMPTY,
    MEDIA,
    OTHER_BRANCHES,
    REASONING,
    Ignored,
    Options,
    Transcript,
)
from galpi.transfer.imports.values import as_json

Time = Decimal | float | None
_REASONING_TYPES = ("thoughts", "reasoning_recap")
# ChatGPT draws citations and widgets from marks in private-use characters: a kind, then its arguments.
# Older exports cite as 【3†source】.
_MARK = re.compile(r"(?P<space> ?)(?:\ue200(?P<body>[^\ue200\ue201]*)\ue201|【\d+(?::\d+)?†[^【】]*】)")
_ARGUMENT_SEPARATOR = "\ue202"
_SPAN_MARK = re.compile("[\ue200-\ue206]")  # around a cited span, or left by an answer that was cut off


class _Author(Struct):
    """Who wrote a message. A tool's result has the tool's name."""

    role: str
    name: str | None = None


class _Content(Struct):
    """A message's body. Its type decides which field holds the text."""

    content_type: str = "text"
    parts: list[Any] | None = None
    text: str | None = None  # code, its output, a quoted page, an error
    result: str | None = None  # a page that was browsed


class _Metadata(Struct):
    """The parts of a message's metadata that matter here."""

    is_visually_hidden_from_conversation: bool | None = None
    attachments: list[Json] | None = None


class _ChatGptMessage(Struct):
    """A message as exported. With a `recipient` other than "all", it is a tool call."""

    author: _Author
    content: _Content | None = None
    create_time: Time = None
    recipient: str | None = None
    metadata: _Metadata | None = None


class _Node(Struct):
    """A node of the message tree. The root has no message."""

    message: _ChatGptMessage | None = None
    parent: str | None = None


class _ChatGptConversation(Struct):
    """One entry of `conversations.json`."""

    mapping: dict[str, _Node] | None = None
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: Time = None
    is_do_not_remember: bool | None = None


def read(entry: object, options: Options) -> Transcript | Ignored:
    source = msgspec.convert(entry, _ChatGptConversation)
    if not (nodes := source.mapping):
        if source.id or source.conversation_id or source.title:
            return Ignored("conversations with no 'mapping', and so no messages")
        raise InputError("it is no ChatGPT conversation: it has no 'mapping'")
    transcript = Transcript(
        id=source.conversation_id or source.id or "",
        title=source.title or "",
        created=time_of(source.create_time, options.zone),
        unique_ids=bool(source.conversation_id or source.id),
        isolated=bool(source.is_do_not_remember),
    )
    branch = _active_branch(nodes, source.current_node)
    for id in branch:
        if message := nodes[id].message:
            _add(transcript, id, message, options)
    transcript.abandoned = frozenset(id for id in nodes.keys() - branch if nodes[id].message)
    transcript.left_out[OTHER_BRANCHES] += len(transcript.abandoned)
    return transcript


def _active_branch(nodes: dict[str, _Node], current: str | None) -> list[str]:
    """The node ids from the root to the message that was last shown."""
    parents = {id: node.parent for id, node in nodes.items()}
    if current is None or current not in nodes:
        times = {id: float(node.message.create_time or 0) for id, node in nodes.items() if node.message}
        current = last_leaf(parents, times)
    return branch_to(current, parents)


def _add(transcript: Transcript, id: str, message: _ChatGptMessage, options: Options) -> None:
    """Add a message to the transcript, or count why it is left out."""
    content = message.content or _Content()
    metadata = message.metadata or _Metadata()
    role = role_named(message.author.role)
    left_out = transcript.left_out
    messages = transcript.messages
    open_calls = messages[-1].tool_calls if role == "tool" and messages else ()
    if metadata.is_visually_hidden_from_conversation and not open_calls:
        left_out["hidden messages"] += 1
        return
    if content.content_type in _REASONING_TYPES:
        left_out[REASONING] += 1
        return
    text = _text(content, metadata, left_out)
    if role != "user":
        text = _without_marks(text, left_out)
    at = time_of(message.create_time, options.zone)
    if role == "assistant" and message.recipient not in (None, "", "all"):
        messages.append(Message(role, (_call(id, str(message.recipient), text),), at=at, source_id=id))
    elif text.strip() or open_calls:
        call = open_calls[0].id if open_calls else None
        messages.append(Message(role, text, message.author.name, call, at=at, source_id=id))
    elif content.parts is not None or content.text is not None or message.content is None:
        left_out[EMPTY] += 1
    else:
        left_out[f"messages of the type {content.content_type!r:.40}"] += 1


def _without_marks(text: str, left_out: Counter[str]) -> str:
    """The text as ChatGPT showed it, less its citations and widgets."""

    def shown(mark: re.Match[str]) -> str:
        if label := _label(*(mark["body"] or "").split(_ARGUMENT_SEPARATOR)):
            return mark["space"] + label
        left_out[CITATIONS] += 1
        return ""

    return _SPAN_MARK.sub("", _MARK.sub(shown, text))


def _label(kind: str, first: str = "", *rest: str) -> str:
    """The words that a mark stands for in its sentence, if any."""
    if kind.endswith("entity"):  # its argument is a name, or ["category", "name", ...]
        try:
            return str(msgspec.json.decode(first, type=list)[1])
        except (msgspec.DecodeError, IndexError):
            return first
    if kind in ("url", "link", "link_title", "video"):
        address = next((argument for argument in rest if argument.startswith("http")), None)
        return f"{first} ({address})" if address else first
    return ""


def _call(id: str, tool: str, input: str) -> ToolCall:
    """Providers take no dot in a tool's name, and only an object as its arguments."""
    name = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in tool)
    return ToolCall(id, name[:64], input if input.startswith("{") else as_json({"input": input}))


def _text(content: _Content, metadata: _Metadata, left_out: Counter[str]) -> str:
    """A message's text, with a placeholder for each image and file."""
    lines = [content.text or content.result or ""]
    for part in content.parts or ():
        if isinstance(part, str):
            lines.append(part)
        elif isinstance(part, dict) and isinstance(part.get("text"), str):
            lines.append(part["text"])  # the transcription of a voice
        elif part:
            left_out[MEDIA] += 1
            if isinstance(part, dict) and part.get("content_type") == "image_asset_pointer":
                lines.append("[image]")
    for file in metadata.attachments or ():
        if not str(file.get("mime_type") or file.get("mimeType")).startswith("image/"):
            left_out[MEDIA] += 1
            lines.append(f"[file {file.get('name') or 'unnamed'}]")
    return "\n".join(filter(None, lines))
