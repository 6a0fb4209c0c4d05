"""Repairs that only Responses needs. Its items refer to one another, and are refused when one is missing."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from galpi.messages.cost import with_content
from galpi.messages.formats.fields import without
from galpi.messages.message import Block, Json, Message, Part, Text, content_of
from galpi.messages.repair import NO_RESULT
from galpi.messages.turns import split_turns

# Built-in tools that the application runs, and the output that says that one did not finish.
# A computer's output is a screenshot, which cannot be made up, so its call is left out instead.
_INTERRUPTED: dict[str, Json | None] = {
    "shell_call": {"output": [{"stdout": "", "stderr": NO_RESULT.text, "outcome": {"type": "timeout"}}]},
    "local_shell_call": {"output": NO_RESULT.text},
    "apply_patch_call": {"status": "failed", "output": NO_RESULT.text},
    "computer_call": None,
}


def with_items_repaired(messages: Sequence[Message]) -> Sequence[Message]:
    """Each built-in call with its output, and reasoning and its items together or not at all."""
    if not any(_item_type(part) for m in messages if not isinstance(m.content, str) for part in m.content):
        return messages
    paired = [message for turn in split_turns(messages) for message in _with_outputs(turn)]
    return _without_lone_reasoning(list(map(_without_bare_reasoning, paired)))


def is_reasoning(part: Part) -> bool:
    return _item_type(part) == "reasoning"


def _item_type(part: Part) -> str:
    """The type of a verbatim Responses item. Empty for any other part."""
    return str(part.data.get("type")) if isinstance(part, Block) and part.format == "responses" else ""


def _call_id(item: Block) -> object:
    return item.data.get("call_id") or item.data.get("id")  # a local shell's output has it as its `id`


def _with_outputs(turn: list[Message]) -> Iterator[Message]:
    """The turn with an output for each built-in call, and no output that lacks its call."""
    items = [part for message in turn for part in message.parts if isinstance(part, Block)]
    present = {(_item_type(item), _call_id(item)) for item in items}

    def completed(part: Part) -> list[Part]:
        kind = _item_type(part)
        call = kind.removesuffix("_output")
        if call not in _INTERRUPTED or not isinstance(part, Block):
            return [part]
        id = _call_id(part)
        if (call, id) not in present:
            return []
        if (f"{call}_output", id) in present:
            return [part]
        if (fields := _INTERRUPTED[call]) is None:
            return []
        id_field = "id" if call == "local_shell_call" else "call_id"
        return [part, Block("responses", {"type": f"{call}_output", id_field: id} | fields)]

    for message in turn:
        yield _with_parts(message, [new for part in message.parts for new in completed(part)])


def _without_bare_reasoning(message: Message) -> Message:
    """Drop reasoning that is only an id, and with it the ids of the built-in calls that it led to."""
    parts: list[Part] = []
    lost = False
    for part in message.parts:
        if isinstance(part, Block) and is_reasoning(part):
            # The Agents SDK keeps other providers' reasoning in such items, and says whose it is.
            lost = not any(map(part.data.get, ("encrypted_content", "content", "provider_data")))
            parts += [] if lost else [part]
        elif not (lost and isinstance(part, Block) and _item_type(part).endswith("_call")):
            parts.append(part)
        elif "call_id" in part.data:  # a call that OpenAI ran itself has no other id, and is left out
            parts.append(replace(part, data=without(part.data, "id")))
    return _with_parts(message, parts)


def _without_lone_reasoning(messages: Sequence[Message]) -> list[Message]:
    """Drop reasoning that no item of the same answer follows."""
    kept: list[Message] = []
    followed = False
    for message in reversed(messages):
        if message.role != "assistant":
            followed = False
            kept.append(message)
            continue
        parts: list[Part] = []
        for part in reversed(message.parts):
            if followed or not is_reasoning(part):
                parts.append(part)
                followed = followed or _is_item(part)
        kept.append(_with_parts(message, parts[::-1]))
    return kept[::-1]


def _is_item(part: Part) -> bool:
    """Whether the part is written as an item of its own."""
    if isinstance(part, Block):
        return part.format == "responses"
    return not isinstance(part, Text) or bool(part.text.strip())


def _with_parts(message: Message, parts: list[Part]) -> Message:
    return message if tuple(parts) == message.parts else with_content(message, content_of(parts))
