"""Keeping or dropping messages by role, name and id."""

from collections.abc import Collection

from galpi.messages.calls import units
from galpi.messages.cost import with_content
from galpi.messages.limits import checked_list
from galpi.messages.message import Message, ToolCall, content_of
from galpi.messages.reading import role_named

Names = str | Collection[str] | None
Criteria = set[tuple[str, str | None]]  # such as ("role", "user") and ("name", "jimin")


def read_criteria(roles: Names, names: Names, ids: Names) -> Criteria:
    criteria: Criteria = {("role", role_named(role)) for role in _strings(roles)}
    criteria |= {("name", name) for name in _strings(names)}
    criteria |= {("id", id) for id in _strings(ids)}
    return criteria


def filter_messages(messages: list[Message], include: Criteria, exclude: Criteria) -> list[Message]:
    """The messages that meet any criterion of `include`, if it has some, and none of `exclude`."""

    def passes(message: Message) -> bool:
        own = {("role", message.role), ("name", message.name), ("id", message.id)}
        if include and not own & include:
            return False
        return not own & exclude

    kept: list[Message] = []
    for unit in units(messages):
        passed = list(filter(passes, unit))
        if len(passed) < len(unit):  # calls and results go together; words said beside a call stay
            passed = [_without_calls(m) for m in passed if m.role == "assistant" and m.text]
        kept += passed
    return kept


def _strings(values: Names) -> list[str]:
    return [str(value) for value in checked_list(values, "A filter")]


def _without_calls(message: Message) -> Message:
    parts = [part for part in message.parts if not isinstance(part, ToolCall)]
    return with_content(message, content_of(parts))
