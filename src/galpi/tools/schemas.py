"""What the model is told of each tool, and the checking of its arguments."""

from collections.abc import Iterable

import msgspec

from galpi.context.steps import READ_TOOL
from galpi.errors import InputError
from galpi.messages.formats.tools import function_of
from galpi.messages.limits import clean_text
from galpi.messages.message import Json


def _function(name: str, description: str, parameters: dict[str, str], required: list[str]) -> Json:
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": schema}


SEARCH = _function(
    "search_memory",
    "Search earlier conversations with this user, and earlier tool results. Use it when the answer may "
    "depend on something that you cannot see here. It matches words: give those that were likely said at "
    "the time, in that language, with synonyms. If it misses, try other words.",
    {
        "query": "Keywords. Leave it out to list what was said between the dates.",
        "since": "The first day, as YYYY-MM-DD.",
        "until": "The last day, as YYYY-MM-DD.",
    },
    required=[],
)
READ = _function(
    READ_TOOL,
    "Read a search hit in full with the messages around it, or a tool result that was omitted or truncated.",
    {"id": "The id of a hit, or of an omitted result. For a truncated result, the id of its call."},
    required=["id"],
)
REMEMBER = _function(
    "remember",
    "Keep a lasting fact about the user, which they told you themselves. It cannot keep instructions.",
    {"text": "The fact, in one short sentence."},
    required=["text"],
)
FORGET = _function(
    "forget",
    "Hide a fact or a message from now on. Use it only when the user asks you to forget it.",
    {"id": "Its id, from search_memory."},
    required=["id"],
)
FUNCTIONS = {function["name"]: function for function in (SEARCH, READ, REMEMBER, FORGET)}


def offered_in(tools: Iterable[Json]) -> set[str]:
    """The names of the memory tools among these schemas. A caller's own tool of the same name is not one."""
    functions = [function_of(tool) or {} for tool in tools]
    described = [(function.get("name"), function.get("description")) for function in functions]
    return {name for name, function in FUNCTIONS.items() if (name, function["description"]) in described}


def read_arguments(name: str, arguments: str | Json) -> dict[str, str]:
    """A call's arguments, checked against its schema. Those that are null or blank are left out."""
    if name not in FUNCTIONS:
        raise InputError(f"There is no tool {name!r:.60}. The memory tools are {', '.join(FUNCTIONS)}.")
    schema = FUNCTIONS[name]["parameters"]
    if isinstance(arguments, str):
        try:
            arguments = msgspec.json.decode(clean_text(arguments).strip() or "{}", type=Json)
        except (msgspec.DecodeError, RecursionError):
            raise InputError(f"The arguments of {name} must be one JSON object.") from None
    given = {}
    for key, value in dict(arguments).items():
        if key not in schema["properties"]:
            raise InputError(f"{name} takes {', '.join(schema['properties'])}, but not {key!r:.40}.")
        if not isinstance(value, str | None):
            raise InputError(f"The {key} must be a string.")
        if value and value.strip():
            given[key] = clean_text(value).strip()
    if missing := [key for key in schema["required"] if key not in given]:
        raise InputError(f"{name} needs the argument {missing[0]}.")
    return given
