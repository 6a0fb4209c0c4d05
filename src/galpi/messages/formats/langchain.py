"""LangChain's messages. Reading them needs no LangChain."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from galpi.errors import InputError
from galpi.extras import needs_extra
from galpi.messages import limits
from galpi.messages.calls import arguments_of
from galpi.messages.formats import chat, responses
from galpi.messages.formats.content import known_part, read_content
from galpi.messages.formats.fields import optional, required, without
from galpi.messages.media import base64_of, data_url, media_type_of
from galpi.messages.message import Block, File, Image, Json, Message, Part, Role, Text, ToolCall, content_of
from galpi.messages.repair import repaired

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

_TYPES = ("human", "ai", "system", "tool", "function", "chat", "remove")
_FIELDS = (
    "type",
    "role",
    "content",
    "id",
    "name",
    "tool_calls",
    "invalid_tool_calls",
    "tool_call_id",
    "status",
)
_BESIDE_TEXT = (
    "name",
    "tool_calls",
    "invalid_tool_calls",
    "status",
    "additional_kwargs",
    "response_metadata",
)
_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use", "function_call")
_MEDIA_BLOCKS = ("image", "audio", "video", "file", "text-plain")
_STREAM_MARKS = ("index", "partial_json")


def fields_of(item: object) -> Mapping[str, Any] | None:
    """A LangChain message's fields: from the object, `model_dump`, `messages_to_dict` or `dumpd`."""
    if not isinstance(item, Mapping):
        return vars(item) if hasattr(item, "additional_kwargs") else None
    fields = item.get("kwargs" if "lc" in item else "data", item)
    if not isinstance(fields, Mapping) or "content" not in fields:
        return None
    kind = _type_of(fields) or _type_of(item)
    if not kind or (fields is item and "role" in item and "additional_kwargs" not in item):
        return None
    return {**fields, "type": kind}


def speaker_of(fields: Mapping[str, Any]) -> object:
    if (kind := _type_of(fields)) == "remove":
        raise InputError("a RemoveMessage is no message. To delete one, use chat.delete(id)")
    return fields.get("role") if kind == "chat" else kind


def read(fields: Mapping[str, Any], role: Role) -> Message:
    """What is sent to a model. Usage figures and a tool's artifact are not kept."""
    if _is_only_text(fields, role):
        id = fields.get("id")
        return Message(
            role, limits.clean_text(fields["content"]), source_id=limits.checked_id(id, "id") if id else None
        )
    data: Json = limits.plain_data({key: fields[key] for key in _FIELDS if fields.get(key) is not None})
    about = _mapping(fields.get("response_metadata"))
    content = data.get("content", "")
    if role == "assistant":
        content = content_of(_answer(data, _mapping(fields.get("additional_kwargs")), about))
    elif isinstance(content, list) and (role != "tool" or all(map(_is_block, content))):
        content = content_of([_said(block) for block in content])
    else:
        content = read_content(content, role)
    reasons = {about.get("finish_reason"), about.get("stop_reason"), about.get("done_reason")}
    return Message(
        role,
        content,
        name=optional(data, "name") or None,
        tool_call_id=optional(data, "tool_call_id") if role == "tool" else None,
        is_error=data.get("status") == "error",
        interrupted=not reasons.isdisjoint(("length", "max_tokens")),
        source_id=limits.checked_id(data["id"], "id") if data.get("id") else None,
    )


def _is_only_text(fields: Mapping[str, Any], role: Role) -> bool:
    return role != "tool" and type(fields.get("content")) is str and not any(map(fields.get, _BESIDE_TEXT))


def _type_of(fields: Mapping[str, Any]) -> str:
    kind = str(fields.get("type")).removesuffix("MessageChunk").lower()
    return kind if kind in _TYPES else ""


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _is_block(value: object) -> bool:
    return isinstance(value, str) or _mapping(value).get("type") in ("text", "image_url", *_MEDIA_BLOCKS)


def _said(block: object) -> Part:
    if media := _media(_mapping(block)):
        return media
    if isinstance(block, dict) and block.get("type") == "text":
        return Text(required(block, "text", str))
    content = read_content([_mapping(block).get("value", block)], "user")
    return Text(content) if isinstance(content, str) else content[0]


def _media(block: Mapping[str, Any]) -> Part | None:
    if block.get("type") not in _MEDIA_BLOCKS or "source" in block or "file" in block:
        return None
    data = dict(block)
    if isinstance(data.get("text"), str):
        return Text(data["text"])
    encoded = optional(data, "base64") or optional(data, "data")
    url = data_url(required(data, "mime_type", str), encoded) if encoded else optional(data, "url")
    file_id = "" if url else optional(data, "file_id") or required(data, "id", str)
    if data["type"] == "image":
        return Image(url, file_id)
    return File(url, file_id, optional(data | dict(_mapping(data.get("extras"))), "filename"))


def _answer(data: Json, more: Mapping[str, Any], about: Mapping[str, Any]) -> list[Part]:
    content = data.get("content") or more.get("refusal") or []
    blocks = content if isinstance(content, list) else [content]
    parts = [part for block in blocks if (part := _answer_part(block, about.get("model_provider")))]
    if reasoning := more.get("reasoning_content"):
        parts.insert(0, Block("chat", {"reasoning_content": limits.plain_data(reasoning)}))
    calls = [*data.get("tool_calls", ()), *data.get("invalid_tool_calls", ())]
    if not calls:  # as releases before `tool_calls` wrote them
        return parts + [chat.read_call(call) for call in limits.plain_data(more.get("tool_calls") or [])]
    item_ids: dict[Any, Any] = {
        b.get("call_id"): b.get("id") for b in map(_mapping, blocks) if b.get("type") == "function_call"
    }
    return parts + [_read_call(required({"call": call}, "call", dict), item_ids) for call in calls]


def _read_call(call: Json, item_ids: Json) -> ToolCall:
    id, arguments = optional(call, "id"), call.get("args") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    item_id = item_ids.get(id)
    return ToolCall(id, optional(call, "name"), text, extra={"responses": {"id": item_id}} if item_id else {})


def _answer_part(block: object, provider: object) -> Part | None:
    if isinstance(block, str):
        return Text(block)
    data = required({"block": block}, "block", dict)
    data = without(
        dict(_mapping(data.get("value"))) if data.get("type") == "non_standard" else data, *_STREAM_MARKS
    )
    kind = data.get("type")
    if not kind or kind in _CALL_BLOCKS:
        return None
    if kind == "text":
        item = {key: data[key] for key in ("id", "phase") if data.get(key) and provider == "openai"}
        return Text(optional(data, "text"), extra={"responses": item} if item else {})
    if kind == "reasoning":
        return _reasoning(data)
    if part := _media(data) or known_part(data):
        return part
    # LangChain's own renderings of a provider's built-in tools would suit no provider.
    return responses.read_item(data) if provider == "openai" and "server_tool" not in kind else None


def _reasoning(block: Json) -> Block | None:
    extras, text = _mapping(block.get("extras")), optional(block, "reasoning")
    if "signature" in extras:
        return Block("anthropic", {"type": "thinking", "thinking": text, "signature": extras["signature"]})
    if not block.get("id"):
        return Block("chat", {"reasoning_content": text}) if text else None
    summary = [without(piece, *_STREAM_MARKS) for piece in block.get("summary") or ()]
    summary = summary or [{"type": "summary_text", "text": text}][: bool(text)]
    return Block("responses", without(block, "reasoning", "extras") | dict(extras) | {"summary": summary})


def write(system: str, messages: Sequence[Message], *, running: bool = True) -> list["BaseMessage"]:
    """Any model may get these, so a provider's own blocks stay only in the running turn, which is its own."""
    start = max((n for n, message in enumerate(messages) if message.opens_turn), default=0)
    own = {id(part) for message in messages[start:] for part in message.parts if running}

    def carries(part: Image | File | Block, role: Role) -> bool:
        return id(part) in own if isinstance(part, Block) else role != "assistant"

    lead = [Message("system", system)] if system else []
    return list(converted([*lead, *repaired(messages, carries)]))


def converted(messages: Sequence[Message]) -> Iterator["BaseMessage"]:
    """One for one, with no repair."""
    with needs_extra("langchain"):
        from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
    for message in messages:
        fields: Json = {"content": _content(message), "name": message.name}
        if message.role == "assistant":
            calls = [{"id": c.id, "name": c.name, "args": arguments_of(c)} for c in message.tool_calls]
            more = {key: value for block in message.blocks("chat") for key, value in block.items()}
            yield AIMessage(**fields, tool_calls=calls, additional_kwargs=more)
        elif message.role == "tool":
            status = "error" if message.is_error else "success"
            yield ToolMessage(**fields, tool_call_id=message.tool_call_id or "", status=status)
        else:
            yield (HumanMessage if message.role == "user" else SystemMessage)(**fields)


def _content(message: Message) -> str | list[Json]:
    if isinstance(message.content, str):
        return message.content
    tied = any(message.blocks("responses"))  # an item's id is refused without the reasoning before it
    blocks = [block for part in message.content if (block := _block(part, message.role, tied))]
    return message.text if all(block.keys() == {"type", "text"} for block in blocks) else blocks


def _block(part: Part, role: Role, tied: bool) -> Json | None:
    item = part.extra.get("responses", {}) if tied else {}
    if isinstance(part, Text):
        return {"type": "text", "text": part.text} | {
            key: item[key] for key in ("id", "phase") if key in item
        }
    if isinstance(part, Block):
        return None if part.format == "chat" and role == "assistant" else dict(part.data)
    if isinstance(part, ToolCall):
        call = {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
        return call | {"id": item["id"]} if "id" in item else None
    media_type = media_type_of(part.url)
    source = {"base64": base64_of(part.url), "mime_type": media_type} if media_type else {"url": part.url}
    source = source if part.url else {"file_id": part.file_id}
    if isinstance(part, Image):
        return {"type": "image"} | source
    named: Json = {"extras": {"filename": part.filename}} if part.filename else {}
    return {"type": "audio" if media_type.startswith("audio/") else "file"} | source | named
