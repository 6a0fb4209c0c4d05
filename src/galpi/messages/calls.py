"""Tool calls and their results. Ids repeat in real logs, so a result answers only the calls before it."""

from collections.abc import Iterator, Sequence

import msgspec

from galpi.messages.message import Json, Message, ToolCall


def arguments_of(call: ToolCall) -> Json:
    """The arguments as an object, even where the model wrote something else."""
    try:
        return msgspec.json.decode(call.arguments or "{}", type=Json)
    except (msgspec.DecodeError, RecursionError):
        return {"input": call.arguments}


def units(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Group messages into units, which are kept or dropped whole.

    Tool calls and their results are one unit. Any other message is its own.
    """
    unit: list[Message] = []
    for message in messages:
        # Some logs give each of several parallel calls a message of its own.
        joins = message.role == "tool" or bool(message.tool_calls and unit and unit[-1].tool_calls)
        if unit and not (joins and unit[0].tool_calls):
            yield unit
            unit = []
        unit.append(message)
    if unit:
        yield unit


def last_unit(messages: Sequence[Message]) -> list[Message]:
    """The last of `units`, without reading the others."""
    start = len(messages)
    while start and messages[start - 1].role == "tool":
        start -= 1
    first_result = start
    while start and messages[start - 1].tool_calls:
        start -= 1
    has_calls = start < first_result
    return list(messages[start:] if has_calls else messages[-1:])


def pairs(unit: Sequence[Message]) -> list[tuple[ToolCall, Message | None]]:
    """Each call of a unit with its result. Where ids repeat or are missing, order decides."""
    results: dict[str, list[Message]] = {}
    for message in reversed(unit):
        if message.role == "tool":
            results.setdefault(message.tool_call_id or "", []).append(message)
    paired = []
    for message in unit:
        for call in message.tool_calls:
            candidates = results.get(call.id) or results.get("")
            paired.append((call, candidates.pop() if candidates else None))
    return paired


def waiting_calls(messages: Sequence[Message]) -> list[ToolCall]:
    """The calls at the end of these messages that have no result yet."""
    return [call for call, result in pairs(last_unit(messages)) if result is None]
