"""Caches that higher layers hang on a ledger or on a conversation's tail."""

from typing import Any, TypeVar

T = TypeVar("T")


class CacheSlots(dict[type, Any]):
    def of(self, kind: type[T]) -> T:
        """The one of its kind, made at first use."""
        if kind not in self:
            self[kind] = kind()
        attachment: T = self[kind]
        return attachment
