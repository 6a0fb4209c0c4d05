"""Anthropic Messages."""

import base64
import json
from collections.abc import Sequence

from galpi.messages.calls import arguments_of
from galpi.messages.formats.fields import leftovers, optional, required, without
from galpi.messages.formats.tools import NO_PARAMETERS, cache_mark_of, function_of
from galpi.messages.media import base64_of, data_url, media_type_of, text_of
from galpi.messages.message import Block, File, Format, Image, Json, Message, Part, Role, Text, ToolCall
from galpi.messages.repair import repaired, with_name_in_text

THINKING_TYPES = ("thinking", "redacted_thinking")
LONGEST_CALL_ID = 64
_BLOCK_TYPES = (*THINKING_TYPES, "search_result", "container_upload", "tool_reference", "browser_state")


def read_part(block: Json) -> Part | None:
    """A content part of this format. None if its type is not one of this format's."""
    kind = str(block.get("type"))
    if kind in ("image", "document"):
        return _read_media(block)
    if kind == "tool_use":
        arguments = json.dumps(block.get("input") or {}, ensure_ascii=False)
        extra = leftovers("anthropic", block, "id", "name", "input")
        return ToolCall(required(block, "id", str), required(block, "name", str), arguments, extra=extra)
    if kind in _BLOCK_TYPES or kind.endswith(("_tool_use", "_tool_result")):
        return Block("anthropic", without(block))
    return None


def _read_media(block: Json) -> Part:
    """An image or a document. One with a source of an unknown kind is kept verbatim."""
    source = required(block, "source", dict)
    url = ""
    file_id = ""
    extra: dict[Format, Json] = leftovers("anthropic", block, "source", "title")
    match source.get("type"):
        case "base64":
            url = data_url(required(source, "media_type", str), required(source, "data", str))
        case "text":
            url = data_url("text/plain", base64.b64encode(required(source, "data", str).encode()).decode())
        case "url":
            url = required(source, "url", str)
        case "file":
            file_id = required(source, "file_id", str)
            extra.setdefault("anthropic", {})  # says whose upload it is
        case _:
            return Block("anthropic", without(block))
    if block["type"] == "image":
        return Image(url, file_id, extra=extra)
    return File(url, file_id, optional(block, "title"), extra=extra)


def write(system: str, messages: Sequence[Message], tools: Sequence[Json]) -> Json:
    """The fields of a request, ready to pass to the SDK."""
    written: list[Json] = []
    for message in repaired(messages, _carries, plain_ids=True, longest_id=LONGEST_CALL_ID):
        role = "assistant" if message.role == "assistant" else "user"
        if not written or written[-1]["role"] != role:
            written.append({"role": role, "content": []})
        if message.role == "tool":
            written[-1]["content"].append(_result(message))
        else:
            written[-1]["content"] += map(_block, with_name_in_text(message).parts)
    request = {"system": system, "messages": written, "tools": list(map(_tool, tools))}
    return {key: value for key, value in request.items() if value or key == "messages"}


def blocks_of(answer: Message) -> list[Json]:
    """An assistant message's content, with no repair."""
    parts = [
        part for part in answer.parts if isinstance(part, Text | ToolCall) or _carries(part, "assistant")
    ]
    return list(map(_block, parts))


def lacks_signature(block: object) -> bool:
    """Whether it is thinking that Anthropic would refuse: another server's, or a stream's that was cut."""
    return isinstance(block, dict) and block.get("type") == "thinking" and not block.get("signature")


def _carries(part: Image | File | Block, role: Role) -> bool:
    """Whether this format can send the part in a message of this role."""
    if isinstance(part, Block):
        return part.format == "anthropic" and not lacks_signature(part.data)
    if role == "assistant" or (part.file_id and "anthropic" not in part.extra):
        return False
    return isinstance(part, Image) or media_type_of(part.url) in ("", "application/pdf", "text/plain")


def _result(message: Message) -> Json:
    content = message.content if isinstance(message.content, str) else list(map(_block, message.content))
    result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": content}
    return result | {"is_error": True} if message.is_error else result


def _block(part: Part) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}  # its citations may point at documents now left out
    if isinstance(part, Block):
        return dict(part.data)
    own = part.extra.get("anthropic", {})
    if isinstance(part, ToolCall):
        return own | {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments_of(part)}
    if isinstance(part, Image):
        return own | {"type": "image", "source": _source(part)}
    document = own | {"type": "document", "source": _source(part)}
    if part.filename:
        document["title"] = part.filename
    return document


def _source(part: Image | File) -> Json:
    if part.file_id:
        return {"type": "file", "file_id": part.file_id}
    if isinstance(part, File) and (text := text_of(part)) is not None:
        return {"type": "text", "media_type": "text/plain", "data": text}
    if media_type := media_type_of(part.url):
        return {"type": "base64", "media_type": media_type, "data": base64_of(part.url)}
    return {"type": "url", "url": part.url}


def _tool(tool: Json) -> Json:
    """A tool schema of any format in this one."""
    function = None if "input_schema" in tool else function_of(tool)
    if function is None:
        return dict(tool)
    schema = function.get("parameters") or NO_PARAMETERS
    return without(function, "parameters", "strict") | {"input_schema": schema} | cache_mark_of(tool)
