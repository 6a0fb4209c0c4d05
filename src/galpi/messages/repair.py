"""From any list of messages to one that every provider accepts."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from galpi.messages.calls import pairs, units
from galpi.messages.cost import with_content
from galpi.messages.media import text_of
from galpi.messages.message import Block, File, Image, Message, Part, Role, Text, ToolCall, content_of

NO_RESULT = Message("tool", "[No result: the call was interrupted.]", is_error=True)
EMPTY_RESULT = "[empty]"

# Whether a format can carry a part in a message of some role.
Carries = Callable[[Image | File | Block, Role], bool]


def repaired(messages: Sequence[Message], carries: Carries, *, plain_ids: bool = False) -> list[Message]:
    """No empty message, no two neighbours of one role, each call with a unique id and one result."""
    if _is_plain_dialogue(messages):
        return list(messages)
    kept_messages = [kept for message in messages if (kept := sendable(message, carries))]
    used_ids: dict[str, int] = {}
    answered = [m for unit in units(kept_messages) for m in _answered(unit, used_ids, plain_ids)]
    return [
        message
        for role, run in groupby(answered, lambda message: message.role)
        for message in (run if role == "tool" else [_merged(list(run))])
    ]


def with_name_in_text(message: Message) -> Message:
    """The message with its speaker's name in its text, for where a name has no field."""
    return replace(with_text_before(f"{message.name}: ", message), name=None) if message.name else message


def with_text_before(text: str, message: Message) -> Message:
    if isinstance(message.content, str):
        return with_content(message, text + message.content)
    return with_content(message, (Text(text), *message.content))


def _is_plain_dialogue(messages: Sequence[Message]) -> bool:
    before = None
    for message in messages:
        role, content = message.role, message.content
        if role == before or role == "tool" or type(content) is not str or not content or content.isspace():
            return False
        before = role
    return True


def sendable(message: Message, carries: Carries) -> Message | None:
    parts: list[Part] = []
    for part in message.parts:
        if isinstance(part, Text):
            if part.text.strip():
                parts.append(part)
        elif isinstance(part, ToolCall) or carries(part, message.role):
            parts.append(part)
        elif not (isinstance(part, Block) and message.role == "assistant"):
            parts.append(_stand_in(part))
    if not parts:
        return with_content(message, EMPTY_RESULT) if message.role == "tool" else None
    return with_content(message, content_of(parts))


def _stand_in(part: Image | File | Block) -> Text:
    if isinstance(part, File):
        return Text(text_of(part) or f"[file not shown: {part.filename or 'unnamed'}]")
    return Text("[image not shown]" if isinstance(part, Image) else "[content not shown]")


def _answered(unit: list[Message], used_ids: dict[str, int], plain_ids: bool) -> Iterator[Message]:
    calls = pairs(unit)
    if not calls:
        yield from (message for message in unit if message.role != "tool")  # a result without its call
        return
    ids = [_unique(call.id, used_ids, plain_ids) for call, _ in calls]
    fresh = iter(ids)
    for message in unit:
        if message.role == "assistant":
            parts = (replace(p, id=next(fresh)) if isinstance(p, ToolCall) else p for p in message.parts)
            yield with_content(message, tuple(parts))
    for id, (_, result) in zip(ids, calls, strict=True):
        yield replace(result or NO_RESULT, tool_call_id=id)


def _unique(id: str, used: dict[str, int], plain: bool) -> str:
    id = base = (re.sub(r"[^a-zA-Z0-9_-]", "_", id) if plain else id) or "call"
    while id in used:
        used[base] += 1
        id = f"{base[:32]}_{used[base]}"  # OpenAI allows 40 characters
    used[id] = 1
    return id


def _merged(run: list[Message]) -> Message:
    if len(run) == 1:
        return run[0]
    if len({message.name for message in run}) > 1:
        run = [with_name_in_text(message) for message in run]
    if all(isinstance(message.content, str) for message in run):
        return with_content(run[0], "\n\n".join(message.text for message in run))
    return with_content(run[0], tuple(part for message in run for part in message.parts))
