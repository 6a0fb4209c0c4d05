"""Open WebUI's export: a tree under `history`.

From version 0.10 an answer is a list of Responses items in `output`. Before, its reasoning and calls sat in
`<details>` inside the text.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from galpi.errors import InputError
from galpi.messages.formats.content import read_content
from galpi.messages.message import Image, Json, Message, Part, Text, ToolCall, content_of
from galpi.messages.reading import role_named
from galpi.transfer.imports.readers.fields import branch_to, last_leaf, pieces_of, time_of
from galpi.transfer.imports.transcript import (
    CITATIONS,
    EMPTY,
    MEDIA,
    OTHER_BRANCHES,
    REASONING,
    Options,
    Transcript,
)
from galpi.transfer.imports.values import as_json, with_floats

Time = Decimal | float | None
_UUID_DIGITS = 32
_DETAILS = re.compile(
    r'<details(?P<attributes>(?:\s+[\w-]+="[^"]*")*?\s+type="(?P<type>reasoning|tool_calls)"'
    r'(?:\s+[\w-]+="[^"]*")*)\s*>(?P<body>.*?)(?:</details>|\Z)',
    re.DOTALL,
)
_UNTYPED_REASONING = re.compile(r"\A\s*<details(?=>\s*<summary>\s*(?:Thought|Thinking|Reasoning)\b)")


class _WebUiMessage(Struct):
    """A message as exported."""

    role: str = ""
    id: str | None = None
    content: str | list[Json] | None = None
    parent: str | None = field(default=None, name="parentId")
    timestamp: Time = None
    files: list[Json] | None = None
    output: list[Json] | None = None
    sources: list[object] | None = None


class _MessageTree(Struct):
    """The messages of every branch, and the id of the one that was last shown."""

    messages: dict[str, _WebUiMessage] = field(default_factory=dict)
    current: str | None = field(default=None, name="currentId")


class _Chat(Struct):
    """One exported chat, or the database row around it."""

    id: str | None = None
    title: str | None = None
    history: _MessageTree | None = None
    messages: list[_WebUiMessage] | None = None
    params: Json | None = None
    timestamp: Time = None
    created_at: Time = None
    chat: "_Chat | None" = None  # an export of all chats wraps each in its database row


def read(entry: object, options: Options) -> Transcript:
    row = msgspec.convert(entry, _Chat)
    chat = row.chat or row
    nodes, branch = _active_branch(chat, options)
    # The export of one chat has no id, but that of its first message will do if it is a UUID.
    own_id = row.id or chat.id or next((id for id in branch[:1] if len(id) >= _UUID_DIGITS), "")
    transcript = Transcript(
        id=own_id,
        title=row.title or chat.title or "",
        created=time_of(row.created_at or chat.timestamp, options.zone),
        unique_ids=bool(own_id),
        abandoned=frozenset(nodes.keys() - branch),
    )
    transcript.left_out[OTHER_BRANCHES] += len(transcript.abandoned)
    if isinstance(system := (chat.params or {}).get("system"), str) and system.strip() and branch:
        transcript.messages.append(Message("system", system, source_id="system"))
    for id in branch:
        at = time_of(nodes[id].timestamp, options.zone)
        pieces = pieces_of(id, at, _messages(nodes[id], transcript.left_out))
        if not pieces:
            transcript.left_out[EMPTY] += 1
        transcript.messages += pieces
    return transcript


def _active_branch(chat: _Chat, options: Options) -> tuple[dict[str, _WebUiMessage], list[str]]:
    """All messages by id, and the ids on the branch that was last shown."""
    if chat.history is None and chat.messages is None:
        raise InputError("it is no chat of Open WebUI: it has no 'history'")
    if not (chat.history and (nodes := chat.history.messages)):
        nodes = {message.id or f"#{n}": message for n, message in enumerate(chat.messages or (), 1)}
        return nodes, list(nodes)
    parents = {id: message.parent for id, message in nodes.items()}
    times = {id: at.timestamp() for id, s in nodes.items() if (at := time_of(s.timestamp, options.zone))}
    current = chat.history.current
    return nodes, branch_to(current if current and current in nodes else last_leaf(parents, times), parents)


def _messages(message: _WebUiMessage, left_out: Counter[str]) -> Iterator[Message]:
    """Split an exported message into galpi's messages, at each tool call."""
    left_out[CITATIONS] += len(message.sources or ())
    if message.output:
        answer = list(_output_messages(with_floats(message.output), left_out))
        yield from answer
        if any(said.role == "assistant" and said.text for said in answer):
            message = replace(message, content="")  # it repeats the output
        elif answer and isinstance(message.content, str):
            message = replace(message, content=_DETAILS.sub("", message.content).strip())
    if not (message.content or message.files):
        return
    role = role_named(message.role)
    if isinstance(message.content, list):
        yield Message(role, read_content(with_floats(message.content), role))
        return
    text = message.content or ""
    start = 0
    parts = list[Part]()
    if role == "assistant":
        text = _UNTYPED_REASONING.sub('<details type="reasoning"', text)
    for details in _DETAILS.finditer(text if role == "assistant" else ""):
        parts += _text(text[start : details.start()].strip())
        start = details.end()
        if details["type"] == "reasoning":
            left_out[REASONING] += 1
            continue
        call, result = _call(details)
        yield Message(role, (*parts, call))
        if result:
            yield Message("tool", result, call.name, call.id)
        parts = []
    parts += _text(text[start:].strip() if start else text)
    parts += [_file(file, left_out) for file in message.files or ()]
    if parts:
        yield Message(role, content_of(parts))


def _output_messages(output: list[Json], left_out: Counter[str]) -> Iterator[Message]:
    """An answer's items as messages: what the model said and called, then the results, and so on."""
    parts: list[Part] = []
    for item in output:
        result = None
        match item.get("type"):
            case "message":
                parts += _item_parts(item.get("content"), left_out)
            case "function_call":
                name = str(item.get("name") or "tool")
                parts.append(ToolCall(_call_id(item), name, as_json(item.get("arguments") or {})))
            case "function_call_output":
                result = _item_parts(item.get("output"), left_out)
                result += [_file(file, left_out) for file in item.get("files") or ()]
            case "open_webui:code_interpreter":
                parts.append(
                    ToolCall(_call_id(item), "code_interpreter", as_json({"code": item.get("code")}))
                )
                result = _text(as_json(item.get("output") or ""))
            case "reasoning":
                left_out[REASONING] += 1
            case other:
                left_out[f"parts of an answer of the type {other!r:.40}"] += 1
        if result is not None:
            if parts:
                yield Message("assistant", content_of(parts))
            parts = []
            yield Message("tool", content_of(result), tool_call_id=_call_id(item))
    if parts:
        yield Message("assistant", content_of(parts))


def _call_id(item: Json) -> str:
    return str(item.get("call_id") or item.get("id") or "")


def _item_parts(content: object, left_out: Counter[str]) -> list[Part]:
    """The text and images of an item, whose content is a list of parts or one value."""
    parts: list[Part] = []
    for part in content if isinstance(content, list) else [content or ""]:
        if not isinstance(part, dict):
            parts += _text(as_json(part))
        elif "image_url" in part:
            parts.append(_file({"type": "image", "url": part["image_url"]}, left_out))
        else:
            parts += _text(as_json(part.get("text", part.get("refusal", part))))
    return parts


def _text(text: str) -> list[Part]:
    return [Text(text)] if text.strip() else []


def _call(details: re.Match[str]) -> tuple[ToolCall, str]:
    """The tool call in a `<details>` element, and its result."""
    attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', details["attributes"]))
    result = attributes.get("result") or details["body"].rpartition("</summary>")[2].strip()
    name = html.unescape(attributes.get("name", "tool"))
    arguments = _unquoted(attributes.get("arguments") or "{}")
    return ToolCall(attributes.get("id", ""), name, arguments), _unquoted(result)


def _unquoted(attribute: str) -> str:
    """Values are written as JSON, even those that are JSON already."""
    text = html.unescape(attribute)
    try:
        return as_json(msgspec.json.decode(text))
    except msgspec.DecodeError:
        return text


def _file(file: Json, left_out: Counter[str]) -> Part:
    if str(file.get("url")).startswith("data:image/"):
        return Image(file["url"])
    left_out[MEDIA] += 1
    return Text("[image]" if file.get("type") == "image" else f"[file {file.get('name') or 'unnamed'}]")
