"""Caches that higher layers keep in a user's session, or beside a conversation's cached messages."""

from typing import Any, TypeVar

T = TypeVar("T")


class CacheSlots(dict[type, Any]):
    """One cache of each class."""

    def of(self, kind: type[T]) -> T:
        """The one of its kind, made at first use."""
        if kind not in self:
            self[kind] = kind()
        slot: T = self[kind]
        return slot
