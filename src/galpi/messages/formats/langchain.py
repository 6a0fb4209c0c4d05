"""LangChain's messages. Reading them needs no LangChain."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from galpi.errors import InputError
from galpi.extras import needs_extra
from galpi.messages import limits
from galpi.messages.calls import arguments_of
from galpi.messages.formats import anthropic, chat, responses
from galpi.messages.formats.content import known_part, read_content
from galpi.messages.formats.fields import CUT_OFF, of_type, optional, required, transcript_of, without
from galpi.messages.media import base64_of, data_url, media_type_of
from galpi.messages.message import (
    Block,
    File,
    Format,
    Image,
    Json,
    Message,
    Part,
    Role,
    Text,
    ToolCall,
    content_of,
)
from galpi.messages.repair import repaired
from galpi.messages.turns import last_turn_start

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
_GEMINI_SIGNATURES = "__gemini_function_call_thought_signatures__"  # by the call's id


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
    """The name of the message's role, as LangChain gives it."""
    if (kind := _type_of(fields)) == "remove":
        raise InputError("a RemoveMessage is no message. To delete one, use chat.delete(id)")
    return fields.get("role") if kind == "chat" else kind


def read(fields: Mapping[str, Any], role: Role) -> Message:
    """The message, with what is sent to a model. Usage figures and a tool's artifact are not kept."""
    if _is_only_text(fields, role):
        id = fields.get("id")
        source_id = limits.checked_id(id, "id") if id else None
        return Message(role, limits.clean_text(fields["content"]), source_id=source_id)
    data: Json = limits.plain_data({key: fields[key] for key in _FIELDS if fields.get(key) is not None})
    response_metadata = _mapping(fields.get("response_metadata"))
    content = data.get("content", "")
    if role == "assistant":
        content = content_of(
            _answer_parts(data, _mapping(fields.get("additional_kwargs")), response_metadata)
        )
    elif isinstance(content, list) and (role != "tool" or all(map(_is_block, content))):
        content = content_of([_input_part(block) for block in content])
    else:
        content = read_content(content, role)
    reasons = [response_metadata.get(key) for key in ("finish_reason", "stop_reason", "done_reason")]
    return Message(
        role,
        content,
        name=optional(data, "name") or None,
        tool_call_id=optional(data, "tool_call_id") if role == "tool" else None,
        is_error=data.get("status") == "error",
        interrupted=any(str(reason).lower() in CUT_OFF for reason in reasons),
        source_id=limits.checked_id(data["id"], "id") if data.get("id") else None,
    )


def _is_only_text(fields: Mapping[str, Any], role: Role) -> bool:
    return role != "tool" and type(fields.get("content")) is str and not any(map(fields.get, _BESIDE_TEXT))


def _type_of(fields: Mapping[str, Any]) -> str:
    """LangChain's type of the message, the same for a streamed chunk. Empty if it has none."""
    kind = str(fields.get("type")).removesuffix("MessageChunk").lower()
    return kind if kind in _TYPES else ""


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _is_block(value: object) -> bool:
    return isinstance(value, str) or _mapping(value).get("type") in ("text", "image_url", *_MEDIA_BLOCKS)


def _input_part(block: object) -> Part:
    """A content block of a user, system or tool message."""
    if media := _media(_mapping(block)):
        return media
    if isinstance(block, dict) and block.get("type") == "text":
        return Text(required(block, "text", str))
    content = read_content([_mapping(block).get("value", block)], "user")
    return Text(content) if isinstance(content, str) else content[0]


def _media(block: Mapping[str, Any]) -> Part | None:
    """One of LangChain's standard media blocks. None for any other block, such as a provider's own."""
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


def _answer_parts(
    data: Json, additional: Mapping[str, Any], response_metadata: Mapping[str, Any]
) -> list[Part]:
    """An AI message's reasoning, content and tool calls, in that order."""
    content = (
        data.get("content") or additional.get("refusal") or limits.clean_text(transcript_of(additional)) or []
    )
    blocks = content if isinstance(content, list) else [content]
    provider = response_metadata.get("model_provider")
    parts = [part for block in blocks if (part := _answer_part(block, provider))]
    if isinstance(phase := additional.get("phase"), str):
        parts = [_with_phase(part, phase) for part in parts]
    if _mapping(additional.get("reasoning")).get("id"):  # a Responses item, in LangChain's older layout
        parts.insert(0, Block("responses", limits.plain_data(additional["reasoning"])))
    elif reasoning := chat.read_reasoning(additional):
        parts.insert(0, reasoning)
    calls = [*data.get("tool_calls", ()), *data.get("invalid_tool_calls", ())]
    if not calls:  # as releases before `tool_calls` wrote them
        return parts + [
            chat.read_call(call) for call in limits.plain_data(additional.get("tool_calls") or [])
        ]
    item_ids: dict[Any, Any] = {
        b.get("call_id"): b.get("id") for b in map(_mapping, blocks) if b.get("type") == "function_call"
    }
    signatures = _mapping(additional.get(_GEMINI_SIGNATURES))
    return parts + [_read_call(of_type(call, "call", dict), item_ids, signatures) for call in calls]


def _with_phase(part: Part, phase: str) -> Part:
    if not isinstance(part, Text):
        return part
    return Text(
        part.text, extra=part.extra | {"responses": {"phase": phase} | part.extra.get("responses", {})}
    )


def _read_call(call: Json, item_ids: Json, signatures: Mapping[str, Any]) -> ToolCall:
    """A tool call, with the id of its Responses item and its Gemini signature. Both are by the call's id."""
    id = optional(call, "id")
    arguments = call.get("args") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    extra: dict[Format, Json] = {}
    if item_id := item_ids.get(id):
        extra["responses"] = {"id": item_id}
    if isinstance(signature := signatures.get(id), str):
        extra["chat"] = {"extra_content": {"google": {"thought_signature": signature}}}
    return ToolCall(id, optional(call, "name"), text, extra=extra)


def _answer_part(block: object, provider: object) -> Part | None:
    """A content block of an AI message. None for a call, which `tool_calls` repeats."""
    if isinstance(block, str):
        return Text(block)
    data = of_type(block, "block", dict)
    if data.get("type") == "non_standard":
        data = dict(_mapping(data.get("value")))
    data = without(data, *_STREAM_MARKS)
    kind = data.get("type")
    if not kind or kind in _CALL_BLOCKS:
        return None
    if kind == "text":
        return _answer_text(data, provider)
    if kind == "reasoning":
        return _reasoning(data)
    if part := _media(data) or known_part(data):
        return part
    # LangChain's own renderings of a provider's built-in tools would suit no provider.
    return responses.read_item(data) if provider == "openai" and "server_tool" not in kind else None


def _answer_text(block: Json, provider: object) -> Text:
    """A text block, with its Responses id and phase, or its Gemini signature."""
    fields = dict(_mapping(block.get("extras"))) | block
    keys = ("id", "phase") if provider == "openai" else ("phase",)
    extra: dict[Format, Json] = {}
    if item := {key: fields[key] for key in keys if fields.get(key)}:
        extra["responses"] = item
    if fields.get("signature"):
        extra["chat"] = {"signature": fields["signature"]}
    return Text(optional(block, "text"), extra=extra)


def _reasoning(block: Json) -> Block | None:
    """LangChain's reasoning block, back in the format of the provider that it came from."""
    extras = _mapping(block.get("extras"))
    text = optional(block, "reasoning")
    if "signature" in extras:
        return Block("anthropic", {"type": "thinking", "thinking": text, "signature": extras["signature"]})
    if not block.get("id"):
        return Block("chat", {"reasoning_content": text}) if text else None
    summary = [without(piece, *_STREAM_MARKS) for piece in block.get("summary") or ()]
    if text and not summary:
        summary = [{"type": "summary_text", "text": text}]
    return Block("responses", without(block, "reasoning", "extras") | dict(extras) | {"summary": summary})


def write(system: str, messages: Sequence[Message], *, running: bool = True) -> list["BaseMessage"]:
    """The messages, repaired, as LangChain's.

    Any model may get them, so a provider's own blocks stay only in the running turn, which that model wrote.
    """
    running_turn = messages[last_turn_start(messages) :] if running else []
    running_parts = {id(part) for message in running_turn for part in message.parts}

    def carries(part: Image | File | Block, role: Role) -> bool:
        if not isinstance(part, Block):
            return role != "assistant"
        if part.format == "anthropic" and anthropic.lacks_signature(part.data):
            return False
        return id(part) in running_parts or "reasoning_content" in part.data  # other models ignore that field

    lead = [Message("system", system)] if system else []
    return list(converted([*lead, *repaired(messages, carries)]))


def converted(messages: Sequence[Message]) -> Iterator["BaseMessage"]:
    """The messages as LangChain's, one for one, with no repair."""
    with needs_extra("langchain"):
        from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
    for message in messages:
        fields: Json = {"content": _content(message), "name": message.name}
        if message.role == "assistant":
            calls = [{"id": c.id, "name": c.name, "args": arguments_of(c)} for c in message.tool_calls]
            yield AIMessage(**fields, tool_calls=calls, additional_kwargs=_additional_kwargs(message))
        elif message.role == "tool":
            status = "error" if message.is_error else "success"
            yield ToolMessage(**fields, tool_call_id=message.tool_call_id or "", status=status)
        elif message.role == "user":
            yield HumanMessage(**fields)
        else:
            yield SystemMessage(**fields)


def _additional_kwargs(answer: Message) -> Json:
    """What LangChain's models keep beside an answer's content: reasoning, its phase, Gemini's signatures."""
    additional = chat.reasoning_fields(answer)
    for part in answer.parts:
        if phase := part.extra.get("responses", {}).get("phase"):
            additional["phase"] = phase
        google = _mapping(_mapping(part.extra.get("chat", {}).get("extra_content")).get("google"))
        if isinstance(part, ToolCall) and google.get("thought_signature"):
            additional.setdefault(_GEMINI_SIGNATURES, {})[part.id] = google["thought_signature"]
    return additional


def _content(message: Message) -> str | list[Json]:
    if isinstance(message.content, str):
        return message.content
    keep_ids = any(message.blocks("responses"))  # an item's id is refused without the reasoning before it
    blocks = [block for part in message.content if (block := _block(part, keep_ids))]
    return message.text if all(block.keys() == {"type", "text"} for block in blocks) else blocks


def _block(part: Part, keep_ids: bool) -> Json | None:
    """The part as a content block. None if it goes in another field of the message."""
    item = part.extra.get("responses", {}) if keep_ids else {}
    if isinstance(part, Text):
        text: Json = {"type": "text", "text": part.text}
        if "id" in item:
            text["id"] = item["id"]
        if phase := part.extra.get("responses", {}).get("phase"):
            text["phase"] = phase
        if signature := part.extra.get("chat", {}).get("signature"):
            text["extras"] = {"signature": signature}
        return text
    if isinstance(part, Block):
        return None if part.format == "chat" and "type" not in part.data else dict(part.data)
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
