"""Tool schemas, given in any of the three formats."""

from collections.abc import Iterable

from galpi.errors import InputError
from galpi.messages.formats.fields import without
from galpi.messages.limits import checked_list, plain_data
from galpi.messages.message import Json

NO_PARAMETERS = {"type": "object", "properties": {}}
_FUNCTION_FIELDS = ("name", "description", "parameters", "strict")


def read_tools(tools: Iterable[object] | None) -> list[Json]:
    """A caller's tool schemas as plain dicts, each still in its own format."""
    schemas: list[Json] = plain_data(checked_list(tools, "tools")) if tools else []
    if not all(isinstance(schema, dict) for schema in schemas):
        raise InputError("tools must be a list of tool schemas (dicts), as the provider's SDK takes them.")
    return schemas


def function_of(tool: Json) -> Json | None:
    """A function's name, description and parameters. None for a tool that one provider builds in."""
    if isinstance(tool.get("function"), dict):
        return without(tool["function"])
    if "input_schema" in tool or tool.get("type", "function") == "function":
        fields = {**tool, "parameters": tool.get("input_schema") or tool.get("parameters")}
        return {key: fields[key] for key in _FUNCTION_FIELDS if fields.get(key) is not None}
    return None


def cache_mark_of(tool: Json) -> Json:
    """The `cache_control` field that the caller put on the tool or on its function, if any."""
    function = tool.get("function")
    mark = tool.get("cache_control") or (
        function.get("cache_control") if isinstance(function, dict) else None
    )
    return {"cache_control": mark} if mark else {}
