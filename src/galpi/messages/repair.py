"""From any list of messages to one that every provider accepts."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from galpi.messages.calls import pairs, units
from galpi.messages.cost import with_content
from galpi.messages.media import text_of
from galpi.messages.message import Block, File, Image, Message, Part, Role, Text, ToolCall, content_of

NO_RESULT = Message("tool", "[No result: the call was interrupted.]", is_error=True)
EMPTY_RESULT = "[empty]"
LONGEST_CALL_ID = 40  # in Chat Completions, the strictest format
_SIGNED_ID = "__thought__"  # LiteLLM keeps Gemini's signature in the id, which must then stay whole

# Whether a format can carry a part in a message of some role.
Carries = Callable[[Image | File | Block, Role], bool]


def repaired(
    messages: Sequence[Message],
    carries: Carries,
    *,
    plain_ids: bool = False,
    longest_id: int = LONGEST_CALL_ID,
) -> list[Message]:
    """The messages with none empty, no two neighbours of one role, and one result for each call.

    Each call gets a unique id. With `plain_ids`, ids hold only letters, digits, `_` and `-`.
    """
    if _is_plain_dialogue(messages):
        return list(messages)
    kept = [sent for message in messages if (sent := sendable(message, carries))]
    ids = _CallIds(plain_ids, longest_id)
    answered: list[Message] = []
    for unit in units(kept):
        if unit[0].tool_calls:
            answered += _with_one_result_each(unit, ids)
        elif unit[0].role != "tool":  # a result without its call is left out
            answered += unit
    alternating: list[Message] = []
    for role, run in groupby(answered, lambda message: message.role):
        if role == "tool":
            alternating += run
        else:
            alternating.append(_merged(list(run)))
    return alternating


def with_name_in_text(message: Message) -> Message:
    """The message with its speaker's name in its text, for where a name has no field."""
    if not message.name or message.role == "tool":
        return message
    if message.role == "assistant" and not isinstance(message.content, str):
        return _with_name_in_answer(message)
    return replace(with_text_before(f"{message.name}: ", message), name=None)


def _with_name_in_answer(message: Message) -> Message:
    """The name goes in its first text. An answer with a provider's own blocks must go back unchanged."""
    parts = list(message.parts)
    if not any(isinstance(part, Block) and part.format != "chat" for part in parts):
        for index, part in enumerate(parts):
            if isinstance(part, Text):
                parts[index] = replace(part, text=f"{message.name}: {part.text}")
                break
    return replace(with_content(message, tuple(parts)), name=None)


def with_text_before(text: str, message: Message) -> Message:
    """The message with `text` put before its content."""
    if isinstance(message.content, str):
        return with_content(message, text + message.content)
    return with_content(message, (Text(text), *message.content))


def _is_plain_dialogue(messages: Sequence[Message]) -> bool:
    """Whether the messages are only text and alternate in role, and so need no repair."""
    previous_role = None
    for message in messages:
        role = message.role
        content = message.content
        if role == previous_role or role == "tool":
            return False
        if type(content) is not str or not content or content.isspace():
            return False
        previous_role = role
    return True


def sendable(message: Message, carries: Carries) -> Message | None:
    """The message with a placeholder for each part that the format cannot carry. None if it is empty."""
    if isinstance(message.content, str) and message.content.strip():
        return message
    parts: list[Part] = []
    for part in message.parts:
        if isinstance(part, Text):
            if part.text.strip():
                parts.append(part)
        elif isinstance(part, ToolCall) or carries(part, message.role):
            parts.append(part)
        elif not (isinstance(part, Block) and message.role == "assistant"):
            parts.append(_placeholder(part))
    if all(map(_is_only_reasoning, parts)):
        return with_content(message, EMPTY_RESULT) if message.role == "tool" else None
    return with_content(message, content_of(parts))


def _is_only_reasoning(part: Part) -> bool:
    """Whether it is Chat's reasoning, which is no content for a message by itself."""
    return (
        isinstance(part, Block) and part.format == "chat" and part.data.get("type", "thinking") == "thinking"
    )


def _placeholder(part: Image | File | Block) -> Text:
    if isinstance(part, File):
        return Text(text_of(part) or f"[file not shown: {part.filename or 'unnamed'}]")
    return Text("[image not shown]" if isinstance(part, Image) else "[content not shown]")


def _with_one_result_each(unit: list[Message], call_ids: "_CallIds") -> Iterator[Message]:
    """A unit's calls under unique ids, and then one result for each, in the same order."""
    calls = pairs(unit)
    ids = [call_ids.unique(call.id) for call, _ in calls]
    next_ids = iter(ids)
    for message in unit:
        if message.role == "assistant":
            parts = (replace(p, id=next(next_ids)) if isinstance(p, ToolCall) else p for p in message.parts)
            yield with_content(message, tuple(parts))
    for id, (_, result) in zip(ids, calls, strict=True):
        yield replace(result or NO_RESULT, tool_call_id=id)


class _CallIds:
    """Gives each call of one request an id that the format takes, and that no other call has."""

    def __init__(self, plain: bool, longest: int) -> None:
        self._plain = plain
        self._longest = longest
        self._used: dict[str, int] = {}  # the last number given to each id

    def unique(self, id: str) -> str:
        base = id or "call"
        if self._plain:
            base = re.sub(r"[^a-zA-Z0-9_-]", "_", base)
        if len(base) > self._longest and _SIGNED_ID not in base:
            base = f"{base[:23]}_{zlib.crc32(base.encode()):08x}"
        id = base
        while id in self._used:
            self._used[base] += 1
            id = f"{base[:32]}_{self._used[base]}"
        self._used[id] = 1
        return id


def _merged(run: list[Message]) -> Message:
    """Neighbours of one role as one message. If their speakers differ, the names move into the text."""
    if len(run) == 1:
        return run[0]
    if len({message.name for message in run}) > 1:
        run = [with_name_in_text(message) for message in run]
    if all(isinstance(message.content, str) for message in run):
        return with_content(run[0], "\n\n".join(message.text for message in run))
    return with_content(run[0], tuple(part for message in run for part in message.parts))
