"""OpenAI Responses. The items of one answer are held as one assistant message."""

from collections.abc import Sequence

from galpi.messages.formats.chat import file_fields, read_file
from galpi.messages.formats.fields import leftovers, optional, required, without
from galpi.messages.formats.responses_repair import is_reasoning, with_items_repaired
from galpi.messages.formats.tools import NO_PARAMETERS, function_of
from galpi.messages.media import media_type_of
from galpi.messages.message import Block, File, Image, Json, Message, Part, Role, Text, ToolCall
from galpi.messages.repair import repaired, with_name_in_text

RESULT_TYPES = ("function_call_output", "custom_tool_call_output")
ITEM_FIELDS = ("id", "status", "phase")
LONGEST_CALL_ID = 64
# Items whose id is optional.
_WITHOUT_IDS = (
    *("reasoning", "compaction", "compaction_trigger", "configuration_update"),
    *("tool_search_call", "tool_search_output", "additional_tools"),
)
_VIDEO_TYPE = "input_video_reference"


def read_part(part: Json) -> Part | None:
    """A content part of this format. None if its type is not one of this format's."""
    match part.get("type"):
        case "input_text" | "output_text":
            return Text(required(part, "text", str), extra=leftovers("responses", part, "text", "parsed"))
        case "input_image":
            return Image(optional(part, "image_url"), optional(part, "file_id"), optional(part, "detail"))
        case "input_file":
            return read_file(part)
        case "input_audio":
            return _read_audio(part)
    return Block("responses", without(part)) if part.get("type") == _VIDEO_TYPE else None


def _read_audio(part: Json) -> File:
    """A sound by link or upload. Its other fields say that it goes back as a sound."""
    file_id = optional(part, "file_id")
    url = "" if file_id else required(part, "audio_url", str)
    return File(url, file_id, extra={"responses": without(part, "audio_url", "file_id")})


def read_item(item: Json) -> Part | None:
    """An output item other than a message, as a part of the assistant's message."""
    if item["type"] in ("function_call", "custom_tool_call"):
        custom = item["type"] == "custom_tool_call"
        arguments = optional(item, "input" if custom else "arguments")
        extra = leftovers("responses", item, "call_id", "name", "arguments", "input", "parsed_arguments")
        return ToolCall(
            required(item, "call_id", str), required(item, "name", str), arguments, custom, extra=extra
        )
    if "content" in item and item["type"] != "reasoning":
        return None
    known = item["type"] in _WITHOUT_IDS or "id" in item or "call_id" in item or "approval_request_id" in item
    return Block("responses", without(item)) if known else None


def write(system: str, messages: Sequence[Message], tools: Sequence[Json]) -> Json:
    """The fields of a request, ready to pass to the SDK."""
    sent = repaired(with_items_repaired(messages), _carries, longest_id=LONGEST_CALL_ID)
    items = items_of(list(map(with_name_in_text, sent)))
    request = {"instructions": system, "input": items, "tools": list(map(_tool, tools))}
    return {key: value for key, value in request.items() if value or key == "input"}


def items_of(messages: Sequence[Message]) -> list[Json]:
    """The messages as input items, as they are, with no repair."""
    items: list[Json] = []
    custom_call_ids: set[str] = set()
    for message in messages:
        if message.role == "assistant" and message.content and isinstance(message.content, str):
            items.append({"role": "assistant", "content": message.content})
        elif message.role == "assistant":
            items += _output_items(message)
            custom_call_ids.update(call.id for call in message.tool_calls if call.custom)
        elif message.role == "tool":
            is_custom = message.tool_call_id in custom_call_ids
            kind = "custom_tool_call_output" if is_custom else "function_call_output"
            items.append({"type": kind, "call_id": message.tool_call_id, "output": _content(message)})
        else:
            items.append({"role": message.role, "content": _content(with_name_in_text(message))})
    return items


def _carries(part: Image | File | Block, role: Role) -> bool:
    """Whether this format can send the part in a message of this role."""
    if isinstance(part, Block):
        return part.format == "responses" and (role == "assistant" or part.data.get("type") == _VIDEO_TYPE)
    if role == "assistant" or (part.file_id and "anthropic" in part.extra):
        return False
    return "responses" in part.extra or not media_type_of(part.url).startswith(("audio/", "text/"))


def _output_items(message: Message) -> list[Json]:
    """An assistant message as the items that the API gave for it."""
    # An item's id ties it to the reasoning before it, and is refused without that reasoning.
    keep_ids = any(map(is_reasoning, message.parts))
    items: list[Json] = []
    for part in message.parts:
        if isinstance(part, Block):
            items.append(dict(part.data))
        elif isinstance(part, ToolCall):
            items.append(call_item(part, keep_ids))
        elif isinstance(part, Text) and keep_ids and "id" in part.extra.get("responses", {}):
            _add_text_with_id(items, part)
        elif isinstance(part, Text):
            _add_text(items, part)
    return items


def call_item(call: ToolCall, keep_id: bool) -> Json:
    own = call.extra.get("responses", {})
    if not keep_id:
        own = without(own, "id", "status")
    kind = "custom_tool_call" if call.custom else "function_call"
    key = "input" if call.custom else "arguments"
    return own | {"type": kind, "call_id": call.id, "name": call.name, key: call.arguments or "{}"}


def _add_text_with_id(items: list[Json], part: Text) -> None:
    """Add the text to the last item if it came from that one, or else to a new message item."""
    own = part.extra["responses"]
    last = items[-1] if items else {}
    if last.get("id") != own["id"] or last.get("type") != "message":
        fields = {key: own[key] for key in ITEM_FIELDS if key in own}
        items.append({"type": "message", "role": "assistant", "status": "completed", "content": []} | fields)
    text = {"type": "output_text", "text": part.text, "annotations": own.get("annotations", [])}
    items[-1]["content"].append(text)


def _add_text(items: list[Json], part: Text) -> None:
    """Add the text to the last item if that is plain text of the same phase, or else as a new item."""
    own = part.extra.get("responses", {})
    last = items[-1] if items else {}
    if isinstance(last.get("content"), str) and last.get("phase") == own.get("phase"):
        last["content"] += "\n" + part.text
    else:
        phase = {"phase": own["phase"]} if "phase" in own else {}
        items.append({"role": "assistant", "content": part.text} | phase)


def _content(message: Message) -> str | list[Json]:
    if isinstance(message.content, str):
        return message.content
    return [_part(part) for part in message.content if not isinstance(part, ToolCall)]


def _part(part: Text | Image | File | Block) -> Json:
    if isinstance(part, Block):
        return dict(part.data)
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if isinstance(part, Image):
        source = {"image_url": part.url} if part.url else {"file_id": part.file_id}
        return {"type": "input_image", "detail": part.detail or "auto"} | source
    if audio := part.extra.get("responses"):
        return audio | ({"audio_url": part.url} if part.url else {"file_id": part.file_id})
    linked = part.url and not media_type_of(part.url)
    return {"type": "input_file"} | ({"file_url": part.url} if linked else file_fields(part))


def _tool(tool: Json) -> Json:
    """A tool schema of any format in this one."""
    function = function_of(tool)
    if function is None or ("function" not in tool and tool.get("type") == "function"):
        return tool
    # Unlike the other formats, this one is strict unless told otherwise.
    return {"type": "function", "parameters": NO_PARAMETERS, "strict": False} | function
