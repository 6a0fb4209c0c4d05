"""From whatever a caller holds to `Message`s. The formats tell themselves apart by their structure."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace

from galpi.errors import InputError
from galpi.messages import limits
from galpi.messages.formats import chat, langchain, responses
from galpi.messages.formats.content import is_assistants, is_result, known_part, read_content, read_result
from galpi.messages.formats.fields import CUT_OFF, leftovers, of_type, optional, required, transcript_of
from galpi.messages.message import Json, Message, Part, Role, content_of

ROLES: dict[str, Role] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_MESSAGE_FIELDS = (
    *("role", "content", "name", "tool_calls", "function_call", "tool_call_id", "is_error", "refusal"),
    *("at", "metadata", "interrupted", "parsed", *responses.ITEM_FIELDS, *chat.REASONING_FIELDS),
    *("model", "usage", "stop_reason", "stop_sequence"),  # these describe the response, not the message
)
# A shorter text is surely within the size limit: JSON takes at most six bytes for a character.
_SHORT = limits.MAX_MESSAGE_BYTES // 6
_ONE_MESSAGE = (str, bytes, Mapping)


def read_messages(value: object, role: Role = "user") -> list[Message]:
    """One message or many. Bare text and bare content parts are given `role`."""
    items = message_items(value)
    if len(items) == 1 and isinstance(items[0], str) and len(items[0]) < _SHORT:
        return [Message(role, limits.clean_text(items[0]))]
    messages: list[Message] = []
    follows_piece = False
    for number, item in enumerate(items, 1):
        try:
            for message, is_piece in _read_item(item, role):
                # The items of a response, or the blocks of a content list, make one message.
                if is_piece and follows_piece and messages[-1].role == message.role:
                    messages[-1] = replace(messages[-1], content=messages[-1].parts + message.parts)
                else:
                    messages.append(message)
                follows_piece = is_piece
        except InputError as error:
            raise InputError(f"Cannot read message {number}: {str(error).rstrip('.')}.") from None
    for message in messages:
        if type(message.content) is not str or len(message.content) >= _SHORT or message.extra:
            limits.check_size(len(msgspec.json.encode(message)))
    return messages


def message_items(value: object) -> list[object]:
    """One message or many as a list, with each item still as the caller gave it."""
    if type(value) is list and len(value) <= limits.MAX_MESSAGES_PER_CALL:
        return value.copy()
    is_one = isinstance(value, _ONE_MESSAGE) or hasattr(value, "model_dump")
    if is_one or _is_pair(value, tuple) or not isinstance(value, Iterable):
        return [value]
    items = list(islice(value, limits.MAX_MESSAGES_PER_CALL + 1))
    if len(items) > limits.MAX_MESSAGES_PER_CALL:
        raise InputError(f"One call takes at most {limits.MAX_MESSAGES_PER_CALL:,} messages. Split the list.")
    return items


def _is_pair(value: Any, kind: Any) -> bool:
    """Whether it looks like (role, content)."""
    return isinstance(value, kind) and len(value) == 2 and isinstance(value[0], str)


def _read_item(item: Any, role: Role) -> Iterable[tuple[Message, bool]]:
    """Each message in the item, and whether it is only a piece of one."""
    if type(item) is dict and len(item) == 2 and "role" in item and type(item.get("content")) is str:
        return [(Message(role_named(item["role"]), limits.clean_text(item["content"])), False)]
    if isinstance(item, Message):
        return [(_checked_copy(item), False)]
    if isinstance(item, str):
        return [(Message(role, limits.clean_text(item)), False)]
    if fields := langchain.fields_of(item):
        return [(langchain.read(fields, role_named(langchain.speaker_of(fields))), False)]
    if _is_pair(item, tuple | list):
        item = {"role": item[0], "content": item[1]}
    data = limits.plain_data(item)
    if not isinstance(data, dict):
        raise InputError(f"expected a string, a dict, a (role, text) pair or an SDK object, not {item!r:.40}")
    return _read_object(data, role)


def _checked_copy(message: Message) -> Message:
    """A validated copy. A caller may have built or changed it, so its types and count are not trusted."""
    try:
        data = limits.plain_data(msgspec.to_builtins(replace(message, tokens=0, tokenizer="")))
        copy = msgspec.convert(data, Message)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(str(error)) from None
    return replace(copy, at=limits.checked_time(copy.at, "at")) if copy.at else copy


def _read_object(data: Json, role: Role) -> Iterator[tuple[Message, bool]]:
    """As `_read_item`, for a JSON object: a response, a message, a tool's result or a content part."""
    kind = data.get("type")
    if whole := _read_response(data):
        yield from ((message, False) for message in whole)
    elif "role" in data and kind != "additional_tools":
        is_item = kind == "message" and data["role"] == "assistant" and "model" not in data
        yield from ((message, is_item) for message in _read_message(data))
    elif kind == "tool_result":
        yield read_result(data), False
    elif kind in responses.RESULT_TYPES:
        content = read_content(data.get("output"), "tool")
        extra = leftovers("responses", data, "call_id", "output")
        yield Message("tool", content, tool_call_id=optional(data, "call_id"), extra=extra), False
    elif part := known_part(data):
        yield Message("assistant" if is_assistants(part) else role, content_of([part])), True
    elif kind and (part := responses.read_item(data)):
        yield Message("assistant", (part,)), True
    else:
        raise InputError(f"it has no 'role', only the fields {', '.join(islice(data, 8)) or 'none'}")


def _read_response(data: Json) -> list[Message]:
    """The answer in a whole response object. One cut at its length limit is marked as interrupted."""
    choices = data.get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        data = choices[0]
    if isinstance(data.get("message"), dict) and "role" not in data:
        messages = read_messages(data["message"], "assistant")
        cut = data.get("finish_reason") in CUT_OFF
    elif data.get("object") == "response":
        messages = read_messages(required(data, "output", list), "assistant")
        cut = data.get("status") == "incomplete"
    else:
        return []
    *earlier, last = messages or [Message("assistant")]
    return [*earlier, replace(last, interrupted=cut)]


def _read_message(data: Json) -> Iterator[Message]:
    """An object with a role. Anthropic's tool results, held in a user message, become messages too."""
    role = role_named(data["role"])
    content = data.get("content")
    at = _read_time(data["at"]) if data.get("at") is not None else None
    if "content" not in data and (role != "assistant" or "text" in data or "parts" in data):
        raise InputError("it has no 'content'")
    if is_result(content):
        content = [content]
    if role == "user" and isinstance(content, list) and any(map(is_result, content)):
        yield from (replace(read_result(block), at=at) for block in content if is_result(block))
        content = [block for block in content if not is_result(block)]
        if not content:
            return
    yield Message(
        role,
        _read_assistant_content(data) if role == "assistant" else read_content(content, role),
        name=optional(data, "name") or None,
        tool_call_id=optional(data, "tool_call_id") if role == "tool" else None,
        is_error=bool(data.get("is_error")),
        extra=leftovers("chat", data, *_MESSAGE_FIELDS),
        at=at,
        metadata=limits.checked_metadata(data["metadata"]) if data.get("metadata") else {},
        interrupted=bool(data.get("interrupted")) or data.get("stop_reason") in CUT_OFF,
        source_id=_source_id(data),
    )


def _source_id(data: Json) -> str | None:
    """The application's id for the message. The id of a provider's response is not one."""
    if data.get("type") == "message" or data.get("id") in (None, ""):
        return None
    return limits.checked_id(data["id"], "id")


def _read_assistant_content(data: Json) -> str | tuple[Part, ...]:
    """An assistant message's reasoning, text and tool calls, in that order."""
    content = read_content(data.get("content") or transcript_of(data), "assistant")
    parts = list(Message("assistant", content).parts)
    if not parts and data.get("refusal"):
        parts = [chat.refusal(required(data, "refusal", str))]
    is_responses_item = "phase" in data or (data.get("type") == "message" and "model" not in data)
    if is_responses_item and (item := {key: data[key] for key in responses.ITEM_FIELDS if data.get(key)}):
        parts = [
            replace(part, extra=part.extra | {"responses": part.extra.get("responses", {}) | item})
            for part in parts
        ]
    if reasoning := chat.read_reasoning(data):
        parts.insert(0, reasoning)
    calls = required(data, "tool_calls", list) if data.get("tool_calls") else []
    if data.get("function_call"):
        calls.append({"function": data["function_call"]})
    parts += [chat.read_call(of_type(call, "call", dict)) for call in calls]
    return content_of(parts)


def _read_time(value: object) -> datetime:
    try:
        return limits.checked_time(datetime.fromisoformat(str(value)), "at")
    except ValueError:
        raise InputError(
            f"'at' must be a time with its zone, such as 2026-03-02T14:05+09:00, not {value!r:.40}"
        ) from None


def role_named(name: object) -> Role:
    """The role for any of its usual names, such as "human" or "model"."""
    role = ROLES.get(name.strip().lower()) if isinstance(name, str) else None
    if role:
        return role
    raise InputError(f"the role {name!r:.40} is not one of {', '.join(ROLES)}")
