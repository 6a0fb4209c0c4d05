"""OpenAI Chat Completions, which most other servers speak too."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from galpi.messages.formats.anthropic import lacks_signature
from galpi.messages.formats.fields import leftovers, optional, required, without
from galpi.messages.formats.tools import cache_mark_of, function_of
from galpi.messages.limits import plain_data
from galpi.messages.media import base64_of, data_url, media_type_of
from galpi.messages.message import Block, File, Image, Json, Message, Part, Role, Text, ToolCall
from galpi.messages.repair import repaired, sendable

# Reasoning, as compatible servers attach it to a message and want it back within the turn.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")
_AUDIO_FORMATS = {"audio/wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}
_NOT_IN_NAMES = re.compile(r"[\s<|\\/>]")


def read_part(part: Json) -> Part | None:
    """A content part of this format. None if its type is not one of this format's."""
    match part.get("type"):
        case "text":
            return Text(required(part, "text", str), extra=leftovers("anthropic", part, "text"))
        case "refusal":
            return refusal(required(part, "refusal", str))
        case "image_url":
            image = part.get("image_url")
            if not isinstance(image, dict):
                image = {"url": image}
            return Image(required(image, "url", str), detail=optional(image, "detail"))
        case "input_audio" if "input_audio" in part:
            audio = required(part, "input_audio", dict)
            return File(data_url("audio/" + required(audio, "format", str), required(audio, "data", str)))
        case "file":
            return read_file(required(part, "file", dict))
        case "video_url" | "audio_url":
            return Block("chat", without(part))
        case "thinking" if isinstance(part.get("thinking"), list):  # Mistral's; Anthropic's is a string
            return Block("chat", without(part))
    return None


def refusal(text: str) -> Text:
    """The words with which a model declined. They are sent back as plain text."""
    return Text(text, extra={"chat": {"refusal": True}})


def is_refusal(answer: Message) -> bool:
    return any(part.extra.get("chat", {}).get("refusal") for part in answer.parts)


def read_reasoning(message: Mapping[str, Any]) -> Block | None:
    """The reasoning among an answer's fields. An empty `reasoning_content` counts: DeepSeek wants it back."""
    fields = {key: message[key] for key in REASONING_FIELDS if message.get(key)}
    if message.get("reasoning_content") == "":
        fields["reasoning_content"] = ""
    return Block("chat", plain_data(fields)) if fields else None


def reasoning_fields(message: Message) -> Json:
    """The reverse of `read_reasoning`, less any thinking that lacks its signature."""
    fields = {
        key: value for data in message.blocks("chat") if "type" not in data for key, value in data.items()
    }
    blocks = fields.pop("thinking_blocks", None)
    if isinstance(blocks, list) and (signed := [block for block in blocks if not lacks_signature(block)]):
        fields["thinking_blocks"] = signed
    return fields


def read_file(file: Json) -> File:
    """A file part's fields, which Responses shares. Bare base64 gets its type from the file's name."""
    url = optional(file, "file_data")
    filename = optional(file, "filename")
    if url and not url.startswith("data:"):
        from mimetypes import guess_type

        url = data_url(guess_type(filename)[0] or "application/octet-stream", url)
    return File(url or optional(file, "file_url"), optional(file, "file_id"), filename)


def read_call(call: Json) -> ToolCall:
    """One entry of `tool_calls`."""
    custom = call.get("type") == "custom"
    body = required(call, "custom" if custom else "function", dict)
    arguments = body.get("input" if custom else "arguments", "")
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    extra = leftovers("chat", call, "id", "function", "custom", "index")
    return ToolCall(optional(call, "id"), required(body, "name", str), arguments, custom, extra=extra)


def write(system: str, messages: Sequence[Message], tools: Sequence[Json]) -> Json:
    """The fields of a request, ready to pass to the SDK."""
    written = write_messages(system, messages)
    return {"messages": written, "tools": list(map(_tool, tools))} if tools else {"messages": written}


def write_messages(system: str, messages: Sequence[Message]) -> list[Json]:
    """A request's `messages`, repaired, with the system text first."""
    written: list[Json] = [{"role": "system", "content": system}] if system else []
    for message in repaired(messages, _carries):
        if type(message.content) is str and message.name is None and message.tool_call_id is None:
            written.append({"role": message.role, "content": message.content})  # the usual, and quicker
        else:
            written.append(_message(message))
    return written


def write_alone(message: Message) -> Json:
    """One message for a record, which unlike a context neither joins neighbours nor renames calls."""
    kept = None if isinstance(message.content, str) else sendable(message, _carries)
    if kept:
        return _message(kept)
    return _message(replace(message, content="")) | {"content": message.text}


def _carries(part: Image | File | Block, role: Role) -> bool:
    """Whether this format can send the part in a message of this role."""
    if isinstance(part, Block):
        return part.format == "chat" and role != "tool"
    if role != "user":
        return False
    if isinstance(part, Image):
        return bool(part.url)
    if part.file_id:
        return "anthropic" not in part.extra
    return media_type_of(part.url) in ("application/pdf", *_AUDIO_FORMATS)


def _message(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.text}
    written: Json = {"role": message.role, "content": message.text or None}
    if message.name:
        written["name"] = _NOT_IN_NAMES.sub("_", message.name)[:64]
    if message.role == "user" and not isinstance(message.content, str):
        written["content"] = [_part(part) for part in message.content if not isinstance(part, ToolCall)]
    elif calls := message.tool_calls:
        written["tool_calls"] = list(map(_call, calls))
    if message.role == "assistant":
        written |= reasoning_fields(message)
        if thinking := [dict(data) for data in message.blocks("chat") if data.get("type") == "thinking"]:
            written["content"] = [*thinking, _part(Text(message.text))] if message.text else thinking
    return written


def _part(part: Text | Image | File | Block) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Image):
        image = {"url": part.url}
        if part.detail:
            image["detail"] = part.detail
        return {"type": "image_url", "image_url": image}
    if isinstance(part, Block):
        return dict(part.data)
    if audio := _AUDIO_FORMATS.get(media_type_of(part.url)):
        return {"type": "input_audio", "input_audio": {"data": base64_of(part.url), "format": audio}}
    return {"type": "file", "file": file_fields(part)}


def file_fields(file: File) -> Json:
    """The reverse of `read_file`."""
    if file.file_id:
        return {"file_id": file.file_id}
    return {"filename": file.filename or "file.pdf", "file_data": file.url}


def _call(call: ToolCall) -> Json:
    if call.custom:
        return {"id": call.id, "type": "custom", "custom": {"name": call.name, "input": call.arguments}}
    function = {"name": call.name, "arguments": call.arguments or "{}"}
    return {**call.extra.get("chat", {}), "id": call.id, "type": "function", "function": function}


def _tool(tool: Json) -> Json:
    """A tool schema of any format in this one."""
    function = function_of(tool)
    return {"type": "function", "function": function} | cache_mark_of(tool) if function else dict(tool)
