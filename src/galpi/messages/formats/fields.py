"""Reading the fields of a wire format's objects."""

from collections.abc import Mapping
from typing import TypeVar

from galpi.errors import InputError
from galpi.messages.message import Format, Json
from galpi.messages.model_traits import CacheField

T = TypeVar("T")

# These describe a request, not a message, so they are never stored.
CACHE_FIELDS: tuple[CacheField, ...] = ("cache_control", "prompt_cache_breakpoint")
# The reasons that providers give when a limit or a filter ends an answer early.
CUT_OFF = (
    "length",
    "max_tokens",
    "model_context_window_exceeded",
    "model_length",
    "content_filter",
    "refusal",
)


def required(data: Json, key: str, kind: type[T]) -> T:
    """The field, which must be there and of this type."""
    return of_type(data.get(key), key, kind)


def of_type(value: object, name: str, kind: type[T]) -> T:
    """The value, which must be of this type. `name` is its field's, for the error."""
    if not isinstance(value, kind):
        found = "missing" if value is None else f"a {type(value).__name__}"
        raise InputError(f"the field {name!r} must be a {kind.__name__}, but is {found}")
    return value


def optional(data: Json, key: str) -> str:
    """A string field, which is empty if it is missing."""
    return "" if data.get(key) is None else required(data, key, str)


def without(data: Json, *known: str) -> Json:
    """A copy without these fields, and without cache marks."""
    return {key: value for key, value in data.items() if key not in known and key not in CACHE_FIELDS}


def leftovers(format: Format, data: Json, *known: str) -> dict[Format, Json]:
    """The fields that galpi has no place for, to keep under the format's name."""
    rest = {k: v for k, v in without(data, "type", *known).items() if v is not None and v != []}
    return {format: rest} if rest else {}


def transcript_of(message: Mapping[str, object]) -> str:
    """The words of an answer that was spoken. Empty for any other."""
    audio = message.get("audio")
    return optional(audio, "transcript") if isinstance(audio, dict) else ""
