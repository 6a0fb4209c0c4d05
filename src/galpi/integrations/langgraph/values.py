"""How a graph's values are packed into a thread's log, and unpacked again.

Each value is stored once. A checkpoint holds only nodes, which refer to the log's entries by position.
"""

from collections.abc import Callable, Hashable, Iterable
from hashlib import blake2b
from typing import Any

import msgspec
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from msgspec import Struct
from pydantic import BaseModel

FANOUT = 16
_SMALL = 48  # bytes; a value below it is cheaper to repeat than to refer to
_DEPTH = 3  # of dicts that are searched for lists

_MESSAGES: set[type[BaseModel]] = {HumanMessage, AIMessage, ToolMessage, SystemMessage}
# A loaded message has every field set, so those of one class can share the set of their names.
_FIELD_NAMES: dict[type, set[str]] = {kind: set(kind.model_fields) for kind in _MESSAGES}
_NO_TEXT = {"content": None}
_set_fields = vars(BaseModel)["__dict__"].__set__
_set_field_names = vars(BaseModel)["__pydantic_fields_set__"].__set__
_set_extras = vars(BaseModel)["__pydantic_extra__"].__set__
_set_private = vars(BaseModel)["__pydantic_private__"].__set__

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder().decode

Typed = tuple[str, bytes]  # as LangGraph's serializer writes a value
# A message's class, its text, and its other fields packed. Every copy of the message shares that one text,
# so it is hashed once and compared by identity.
PackedMessage = tuple[type, str | None, bytes]


class InlineNode(Struct, array_like=True, tag="="):
    """A small value, kept in the checkpoint itself."""

    value: Typed


class ListNode(Struct, array_like=True, tag="list"):
    """A list as a tree, so that a longer list shares all but its end with a shorter one.

    `levels[0]` has the positions of the last items, `levels[1]` those of stored runs of FANOUT
    positions before them, `levels[2]` those of runs of runs, and so on.
    """

    levels: list[list[int]]


class DictNode(Struct, array_like=True, tag="dict"):
    """A dict whose values are packed one by one."""

    nodes: dict[str, "Node"]


Node = int | InlineNode | ListNode | DictNode  # an int is a position


class LogCache:
    """What this process has seen of one thread's log."""

    def __init__(self, stamp: str) -> None:
        self.stamp = stamp
        self.nbytes = 0
        self.entries: dict[int, bytes] = {}
        self.positions: dict[Hashable, int] = {}  # by `_digest`, and by `_pack_message`
        self.templates: dict[int, PackedMessage] = {}  # of messages that `_rebuild_message` makes exactly

    def add(self, entries: Iterable[tuple[int, bytes]]) -> None:
        for position, entry in entries:
            self.entries[position] = entry
            self.positions[_digest(entry)] = position
            self.nbytes += 2 * len(entry) + 500  # with its template, and the tables' own room


def _digest(entry: bytes) -> bytes:
    return blake2b(entry, digest_size=20).digest()


def _pack_message(value: Any) -> PackedMessage | None:
    """All of a message's content, to know it again at a fraction of the cost of serializing it.

    None for a value that is no plain message.
    """
    if type(value) not in _MESSAGES or value.__pydantic_extra__:
        return None
    fields = value.__dict__
    text = fields.get("content")
    try:
        if type(text) is str:
            return type(value), text, pack(fields | _NO_TEXT)
        return type(value), None, pack(fields)
    except (TypeError, OverflowError, UnicodeError):
        return None


def _rebuild_message(kind: type, text: str | None, packed: bytes) -> Any:
    """A message of its own for each reader, without validating again what was validated once."""
    fields = unpack(packed)
    if text is not None:
        fields["content"] = text
    message: Any = object.__new__(kind)
    _set_fields(message, fields)
    _set_field_names(message, _FIELD_NAMES[kind])
    _set_extras(message, {})
    _set_private(message, None)
    return message


class Packer:
    """Turns values into nodes for one commit, and collects the log entries that are new."""

    def __init__(self, serde: SerializerProtocol, log: LogCache, next_position: int) -> None:
        self._serde = serde
        self._log = log
        self.next_position = next_position
        self.entries: dict[int, bytes] = {}
        self._positions: dict[Hashable, int] = {}

    def node(self, value: Any, depth: int = 0) -> Node:
        if _is_divisible(value):
            cached = map(self._log.positions.get, map(_pack_message, value))  # quick, as most are stored
            return self._tree(
                [self._item(item) if n is None else n for n, item in zip(cached, value, strict=True)]
            )
        if depth < _DEPTH and type(value) is dict and _holds_lists(value):
            return DictNode({key: self.node(item, depth + 1) for key, item in value.items()})
        if _pack_message(value):
            return self._item(value)
        typed = self._serde.dumps_typed(value)
        return InlineNode(typed) if len(typed[1]) < _SMALL else self._store(pack(typed))

    def committed(self) -> None:
        """Add the new entries to the cache, now that they are stored."""
        self._log.add(self.entries.items())
        self._log.positions.update(self._positions)

    def _item(self, value: Any) -> int:
        """The position of a value that has an entry of its own."""
        packed = _pack_message(value)
        position = self._log.positions.get(packed)
        if position is None:
            position = self._store(pack(self._serde.dumps_typed(value)))
            if packed:
                self._positions[packed] = position
        return position

    def _tree(self, positions: list[int]) -> ListNode:
        levels = []
        while positions:
            whole = len(positions) - len(positions) % FANOUT
            levels.append(positions[whole:])
            positions = [self._store(pack(positions[n : n + FANOUT])) for n in range(0, whole, FANOUT)]
        return ListNode(levels)

    def _store(self, entry: bytes) -> int:
        """The position of an entry, which is added if the log lacks it."""
        key = _digest(entry)
        position = self._log.positions.get(key, self._positions.get(key))
        if position is None:
            position = self._positions[key] = self.next_position
            self.entries[position] = entry
            self.next_position += 1
        return position


def _is_divisible(value: Any) -> bool:
    """Whether it is a list whose items are worth an entry each."""
    return type(value) is list and any(
        len(item) >= _SMALL if isinstance(item, str) else not isinstance(item, int | float | None)
        for item in value
    )


def _holds_lists(value: dict[Any, Any]) -> bool:
    named = all(type(key) is str for key in value)
    return named and any(_is_divisible(v) or (type(v) is dict and _holds_lists(v)) for v in value.values())


class Unpacker:
    """Turns nodes back into values."""

    def __init__(
        self, serde: SerializerProtocol, log: LogCache, fetch: Callable[[Iterable[int]], None]
    ) -> None:
        """`fetch` reads the entries at some positions into the cache."""
        self._serde = serde
        self._log = log
        self._fetch = fetch

    def value(self, node: Node) -> Any:
        if isinstance(node, InlineNode):
            return self._serde.loads_typed(node.value)
        if isinstance(node, DictNode):
            return {key: self.value(inner) for key, inner in node.nodes.items()}
        positions = [node] if isinstance(node, int) else self._leaves(node, set())
        self._fetch(positions)
        templates = self._log.templates
        items = [_rebuild_message(*templates[n]) if n in templates else self._load(n) for n in positions]
        return items[0] if isinstance(node, int) else items

    def collect_positions(self, node: Node, used: set[int]) -> None:
        """Add to `used` the positions that a node needs."""
        if isinstance(node, int):
            used.add(node)
        elif isinstance(node, ListNode):
            used.update(self._leaves(node, used))
        elif isinstance(node, DictNode):
            for inner in node.nodes.values():
                self.collect_positions(inner, used)

    def _leaves(self, tree: ListNode, seen: set[int]) -> list[int]:
        """The positions of a list's items. Those of the tree's inner entries are added to `seen`."""
        positions: list[int] = []
        for level in reversed(tree.levels):
            self._fetch(positions)
            seen.update(positions)
            positions = [n for run in positions for n in unpack(self._log.entries[run])] + level
        return positions

    def _load(self, position: int) -> Any:
        kind, data = msgspec.msgpack.decode(self._log.entries[position], type=tuple[str, bytes])
        value = self._serde.loads_typed((kind, data))
        if packed := _pack_message(value):
            self._log.positions.pop(packed, None)  # or the key would keep an equal text, not this one
            self._log.positions[packed] = position
            if _rebuild_message(*packed).__dict__ == value.__dict__:
                self._log.templates[position] = packed
        return value
