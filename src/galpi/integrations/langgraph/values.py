"""A thread's values. Each is stored once in the thread's log, and checkpoints hold only its position."""

from collections.abc import Hashable, Iterable
from hashlib import blake2b
from typing import Any

import msgspec
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from msgspec import Struct
from pydantic import BaseModel

FANOUT = 16
_MESSAGES: set[type[BaseModel]] = {HumanMessage, AIMessage, ToolMessage, SystemMessage}
# A loaded message has every field set, so those of one class can share the set of their names.
_GIVEN: dict[type, set[str]] = {kind: set(kind.model_fields) for kind in _MESSAGES}
_set_fields, _set_given, _set_extras, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)
pack, unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode

Typed = tuple[str, bytes]  # as LangGraph's serializer writes a value


class Inline(Struct, array_like=True, tag="="):
    value: Typed


class Items(Struct, array_like=True, tag="list"):
    """A list as a tree, so that a longer list shares all but its end with a shorter one.

    `levels[0]` has the positions of the last items, `levels[1]` those of stored runs of FANOUT
    positions before them, `levels[2]` those of runs of runs, and so on.
    """

    levels: list[list[int]]


class Fields(Struct, array_like=True, tag="dict"):
    nodes: dict[str, "Node"]


Node = int | Inline | Items | Fields  # an int is a position


class Known:
    """What this process has seen of one thread's log."""

    def __init__(self, stamp: str) -> None:
        self.stamp, self.nbytes = stamp, 0
        self.entries: dict[int, bytes] = {}
        self.positions: dict[Hashable, int] = {}  # by `digest`, and by `shape_of`
        self.templates: dict[int, tuple[type, bytes]] = {}  # of messages that `cast` makes exactly

    def learn(self, entries: Iterable[tuple[int, bytes]]) -> None:
        for position, entry in entries:
            self.entries[position], self.positions[digest(entry)] = entry, position
            self.nbytes += 2 * len(entry) + 500  # with its mould, and the tables' own room


def digest(entry: bytes) -> bytes:
    return blake2b(entry, digest_size=20).digest()


def shape_of(value: Any) -> tuple[type, bytes] | None:
    """All of a message's content, at a fraction of the cost of serializing it. It shows changes in place."""
    if type(value) not in _MESSAGES or value.__pydantic_extra__:
        return None
    try:
        return type(value), pack(value.__dict__)
    except (TypeError, OverflowError, UnicodeError):
        return None


def cast(kind: type, packed: bytes) -> Any:
    """A message of its own for each reader, without validating again what was validated once."""
    message: Any = object.__new__(kind)
    _set_fields(message, unpack(packed))
    _set_given(message, _GIVEN[kind])
    _set_extras(message, {})
    _set_private(message, None)
    return message
