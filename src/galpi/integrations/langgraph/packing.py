"""From a graph's values to nodes and log entries, and back."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import msgspec
from langgraph.checkpoint.serde.base import SerializerProtocol

from galpi.integrations.langgraph.values import (
    FANOUT,
    Fields,
    Inline,
    Items,
    Known,
    Node,
    cast,
    digest,
    pack,
    shape_of,
    unpack,
)

_SMALL = 48  # bytes; a value below it is cheaper to repeat than to refer to
_DEPTH = 3  # of dicts that are searched for lists


class Packer:
    """For one commit. What it adds becomes known only once that has been applied."""

    def __init__(self, serde: SerializerProtocol, known: Known, next: int) -> None:
        self._serde, self._known, self.next = serde, known, next
        self.entries: dict[int, bytes] = {}
        self._positions: dict[Hashable, int] = {}

    def node(self, value: Any, depth: int = 0) -> Node:
        if _is_divisible(value):
            known = map(self._known.positions.get, map(shape_of, value))
            return self._tree(
                [self._item(item) if n is None else n for n, item in zip(known, value, strict=True)]
            )
        if depth < _DEPTH and type(value) is dict and _holds_lists(value):
            return Fields({key: self.node(item, depth + 1) for key, item in value.items()})
        if shape_of(value):
            return self._item(value)
        typed = self._serde.dumps_typed(value)
        return Inline(typed) if len(typed[1]) < _SMALL else self._stored(pack(typed))

    def settle(self) -> None:
        self._known.learn(self.entries.items())
        self._known.positions.update(self._positions)

    def _item(self, value: Any) -> int:
        shape = shape_of(value)
        if (position := self._known.positions.get(shape)) is None:
            position = self._stored(pack(self._serde.dumps_typed(value)))
            if shape:
                self._positions[shape] = position
        return position

    def _tree(self, positions: list[int]) -> Items:
        levels = []
        while positions:
            whole = len(positions) - len(positions) % FANOUT
            levels.append(positions[whole:])
            positions = [self._stored(pack(positions[n : n + FANOUT])) for n in range(0, whole, FANOUT)]
        return Items(levels)

    def _stored(self, entry: bytes) -> int:
        key = digest(entry)
        position = self._known.positions.get(key, self._positions.get(key))
        if position is None:
            position = self._positions[key] = self.next
            self.entries[position] = entry
            self.next += 1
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
    def __init__(
        self, serde: SerializerProtocol, known: Known, fetch: Callable[[Iterable[int]], None]
    ) -> None:
        """`fetch` makes entries known."""
        self._serde, self._known, self._fetch = serde, known, fetch

    def value(self, node: Node) -> Any:
        if isinstance(node, Inline):
            return self._serde.loads_typed(node.value)
        if isinstance(node, Fields):
            return {key: self.value(inner) for key, inner in node.nodes.items()}
        positions = [node] if isinstance(node, int) else self._leaves(node, set())
        self._fetch(positions)
        templates = self._known.templates
        items = [cast(*templates[n]) if n in templates else self._loaded(n) for n in positions]
        return items[0] if isinstance(node, int) else items

    def note_used(self, node: Node, used: set[int]) -> None:
        """Add the positions that a node needs."""
        if isinstance(node, int):
            used.add(node)
        elif isinstance(node, Items):
            used.update(self._leaves(node, used))
        elif isinstance(node, Fields):
            for inner in node.nodes.values():
                self.note_used(inner, used)

    def _leaves(self, tree: Items, seen: set[int]) -> list[int]:
        positions: list[int] = []
        for level in reversed(tree.levels):
            self._fetch(positions)
            seen.update(positions)
            positions = [n for run in positions for n in unpack(self._known.entries[run])] + level
        return positions

    def _loaded(self, position: int) -> Any:
        kind, data = msgspec.msgpack.decode(self._known.entries[position], type=tuple[str, bytes])
        value = self._serde.loads_typed((kind, data))
        if shape := shape_of(value):
            self._known.positions[shape] = position
            if unpack(shape[1]) == value.__dict__:
                self._known.templates[position] = shape
        return value
