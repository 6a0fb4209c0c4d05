"""Stated limits, and the checks that turn a caller's values into plain, storable data."""

from collections.abc import Awaitable, Iterable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from math import isfinite
from typing import Any
from uuid import UUID

import msgspec

from galpi.errors import InputError
from galpi.messages.message import Json

MAX_ID_CHARACTERS = 256
MAX_TITLE_CHARACTERS = 1_000
MAX_MESSAGE_BYTES = 32 * 2**20
MAX_METADATA_BYTES = 2**20
MAX_MESSAGES_PER_CALL = 1_000_000
MAX_NESTING = 100
_MAX_DIGITS = 4_300  # Python refuses to print or parse a longer number
_TOO_LONG = 10**_MAX_DIGITS
_ENDLESS = 2**53  # as a count it means no limit, and every store can hold it


def checked_id(value: object, what: str) -> str:
    """The value as an id. Whole numbers and UUIDs become strings. `what` names the value in errors."""
    _check_digits(value, f"The {what}")
    if isinstance(value, int | UUID) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"The {what} must be a non-empty string, not {value!r:.40}.")
    if len(value) > MAX_ID_CHARACTERS:
        raise InputError(f"The {what} has {len(value):,} characters; the limit is {MAX_ID_CHARACTERS}.")
    id = clean_text(value)
    if "\0" in value or id != value:
        raise InputError(f"The {what} holds a NUL or a lone surrogate, which an id cannot.")
    return id


def checked_count(value: object, what: str, least: int = 0) -> int:
    """The value as a whole number of at least `least`."""
    if isinstance(value, int) and value < least:
        _check_digits(value, what)
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r:.40}.")
    return min(value, _ENDLESS)


def checked_time(value: object, what: str) -> datetime:
    """The value in UTC. A datetime with no time zone is refused."""
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise InputError(f"{what} must be a datetime with a time zone, such as datetime.now(UTC).")
    try:
        return value.astimezone(UTC)
    except OverflowError:
        raise InputError(f"{what} lies outside the years 1 to 9999 in UTC.") from None


def checked_text(value: object, what: str) -> str:
    """The value as a string that can be stored."""
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {type(value).__name__}.")
    return clean_text(value)


def checked_list(value: object, what: str) -> list[object]:
    """None is no item, and a string or a dict is one."""
    if value is None:
        return []
    if not isinstance(value, Iterable):
        raise InputError(f"{what} must be a list, not {type(value).__name__}.")
    return [value] if isinstance(value, str | Mapping) else list(value)


def checked_metadata(value: object) -> Json:
    """A copy of the value as a JSON object within the size limit."""
    if not isinstance(value, Mapping):
        raise InputError(f"Metadata must be a dict, not {type(value).__name__}.")
    metadata: Json = plain_data(value)
    check_size(len(msgspec.json.encode(metadata)), MAX_METADATA_BYTES, "Metadata")
    return metadata


def check_size(size: int, limit: int = MAX_MESSAGE_BYTES, what: str = "A message") -> None:
    """Raise if `size`, in bytes, is over the limit."""
    if size > limit:
        raise InputError(f"{what} takes {size:,} bytes or more; the limit is {limit >> 20} MiB.")


def clean_text(text: str) -> str:
    """The text as an exact `str`, with each lone surrogate as U+FFFD."""
    check_size(len(text))
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text if type(text) is str else str.__str__(text)


def plain_data(value: Any, depth: int = 0) -> Any:
    """A copy made only of JSON's types. SDK objects become dicts."""
    kind = type(value)
    if kind is str and value.isascii() and len(value) <= MAX_MESSAGE_BYTES:
        return value
    if kind is dict and depth < MAX_NESTING:  # the usual, ahead of slower checks
        return _plain_dict(value, depth + 1)
    if isinstance(value, str):
        return clean_text(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        _check_digits(value, "A number")
        return int(value)
    if isinstance(value, float) and isfinite(value):
        return float(value)
    if depth >= MAX_NESTING:
        raise InputError(f"The data is nested more than {MAX_NESTING} levels deep, or contains itself.")
    if isinstance(value, Mapping):
        return _plain_dict(value, depth + 1)
    if isinstance(value, list | tuple):
        return [plain_data(item, depth + 1) for item in value]
    if hasattr(value, "model_dump"):
        return plain_data(value.model_dump(exclude_none=True, by_alias=True, warnings=False), depth)
    if isinstance(value, date | UUID | Decimal):
        return msgspec.to_builtins(value)
    if isinstance(value, Awaitable):
        raise InputError(f"a {type(value).__name__} was given in place of its result. Await it first.")
    raise InputError(
        f"{value if isinstance(value, float) else type(value).__name__} cannot be stored as JSON."
    )


def _check_digits(value: object, what: str) -> None:
    if isinstance(value, int) and abs(value) >= _TOO_LONG:
        raise InputError(f"{what} has more than {_MAX_DIGITS:,} digits.")


def _plain_dict(value: Mapping[Any, Any], depth: int) -> Json:
    return {
        key if type(key) is str and key.isascii() else _plain_key(key): plain_data(item, depth)
        for key, item in value.items()
    }


def _plain_key(key: object) -> str:
    _check_digits(key, "A key")
    return clean_text(str(key))
