"""What several formats have in common: times, ids and trees."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from decimal import Decimal

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.messages.message import Message
from galpi.transfer.imports.readers.clock import in_utc, typed_moment

_FIRST_MILLISECONDS = 1e11  # as seconds, the year 5138; as milliseconds, 1973


def time_of(value: object, zone: tzinfo) -> datetime | None:
    """From seconds or milliseconds since 1970, or from a date that is written out."""
    if not value:
        return None
    if not (isinstance(value, int | float | Decimal) or str(value).replace(".", "", 1).isdigit()):
        return in_utc(typed_moment(str(value)), zone)
    try:
        seconds = float(str(value))
        return datetime.fromtimestamp(seconds / 1000 if seconds >= _FIRST_MILLISECONDS else seconds, UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"the time {str(value)!r:.40} is out of range") from None


def branch_to(leaf: str, parents: Mapping[str, str | None]) -> list[str]:
    """The ids from the root to a leaf."""
    branch: dict[str, None] = {}
    node: str | None = leaf
    while node is not None and node in parents:
        if node in branch:
            raise InputError(f"the message {node!r:.60} is its own ancestor")
        branch[node] = None
        node = parents[node]
    return list(reversed(branch))


def last_leaf(parents: Mapping[str, str | None], times: Mapping[str, float]) -> str:
    """The newest message that has no reply. Among equals, the last in the file."""
    inner = set(parents.values())
    leaves = [id for id in parents if id not in inner] or list(parents)
    return max(reversed(leaves), key=lambda id: times.get(id, 0), default="")


def pieces_of(id: str, at: datetime | None, messages: Iterable[Message]) -> list[Message]:
    """One message of a source may hold calls, their results and an answer. Each needs an id."""
    return [replace(m, at=at, source_id=f"{id}+{n}" if n else id) for n, m in enumerate(messages)]
