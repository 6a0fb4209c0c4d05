"""What messages and tools cost: an upper bound that holds in every wire format."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from galpi.messages.calls import arguments_of
from galpi.messages.media import file_tokens, image_tokens, media_in, media_tokens
from galpi.messages.message import File, Image, Json, Message, Part, Text, ToolCall
from galpi.messages.tokenizer import Tokenizer

# A frame is the tokens that a provider adds around a piece of content.
CONTEXT_FRAME = 3  # opens the answer
MESSAGE_FRAME = 4
NAME_FRAME = 2
PART_FRAME = 1
MEDIA_FRAME = 12  # also covers the note that stands in where a format cannot carry the part
CALL_FRAME = 12
RESULT_FRAME = 8
TOOL_FRAME = 8
STAND_IN_OUTPUT = 40  # of the note that is sent for a built-in call with no output


def cost(message: Message, tokenizer: Tokenizer) -> int:
    """The tokens that a message takes in a prompt. A count noted by the same tokenizer is reused."""
    if message.tokenizer == tokenizer.name:
        return message.tokens
    total = MESSAGE_FRAME
    if message.role == "tool":
        total += RESULT_FRAME
    elif message.name:
        total += NAME_FRAME + tokenizer.count(message.name)
    if isinstance(message.content, str):
        return total + tokenizer.count(message.content)
    return total + sum(_part_cost(part, tokenizer) for part in message.content)


def counted(message: Message, tokenizer: Tokenizer) -> Message:
    """The message with its cost noted on it."""
    if message.tokenizer == tokenizer.name:
        return message
    return replace(message, tokens=cost(message, tokenizer), tokenizer=tokenizer.name)


def with_content(message: Message, content: str | tuple[Part, ...]) -> Message:
    """The message with other content, and so without its count."""
    return replace(message, content=content, tokens=0, tokenizer="")


def tools_cost(tools: Sequence[Json], tokenizer: Tokenizer) -> int:
    """The tokens that tool schemas take in a prompt."""
    return sum(TOOL_FRAME + tokenizer.recount(_spaced_json(tool)) for tool in tools)


def _part_cost(part: Part, tokenizer: Tokenizer) -> int:
    count = tokenizer.count
    if isinstance(part, Text):
        return PART_FRAME + count(part.text)
    if isinstance(part, ToolCall):
        as_written = count(part.arguments)
        as_object = count(_spaced_json(arguments_of(part)))
        return CALL_FRAME + count(part.name) + max(as_written, as_object)
    if isinstance(part, Image):
        return MEDIA_FRAME + image_tokens(part, tokenizer)
    if isinstance(part, File):
        described = part.filename + (_spaced_json(part.extra) if part.extra else "")
        return MEDIA_FRAME + count(described) + file_tokens(part, tokenizer)
    readable, hidden_tokens = _without_media(part.data, tokenizer)
    kind = str(part.data.get("type"))
    stand_in = STAND_IN_OUTPUT if kind.endswith(("shell_call", "patch_call")) else 0
    return MEDIA_FRAME + stand_in + count(_spaced_json(readable)) + hidden_tokens


def _without_media(value: Any, tokenizer: Tokenizer) -> tuple[Any, int]:
    """The text in a provider's block, and the cost of the rest: its media and encrypted data."""
    if isinstance(value, list):
        pairs = [_without_media(inner, tokenizer) for inner in value]
        return [text for text, _ in pairs], sum(tokens for _, tokens in pairs)
    if not isinstance(value, dict):
        return value, 0
    readable = {}
    hidden_tokens = 0
    for key, inner in value.items():
        if media := media_in(value, key):
            hidden_tokens += media_tokens(media, tokenizer)
        elif isinstance(inner, str) and _is_encrypted(value, key):
            hidden_tokens += len(inner) // 4  # it is billed as the text that it hides
        else:
            readable[key], tokens = _without_media(inner, tokenizer)
            hidden_tokens += tokens
    return readable, hidden_tokens


def _is_encrypted(holder: Json, key: str) -> bool:
    if key == "data":
        return holder.get("type") in ("redacted_thinking", "reasoning.encrypted")
    return key.startswith("encrypted_") or key.lower().endswith("signature")


def _spaced_json(value: Any) -> str:
    """JSON on one line with a space after each comma and colon, which costs more than the compact form."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
