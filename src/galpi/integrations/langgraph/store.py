"""LangGraph's long-term store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
)

from galpi.errors import InputError
from galpi.framework_state import APPLICATION, open_buckets
from galpi.integrations.langgraph import items, matching
from galpi.integrations.langgraph.items import StoredItem
from galpi.integrations.langgraph.owners import owner
from galpi.memory import Memory
from galpi.messages import limits
from galpi.privacy.retention import FOREVER
from galpi.threads import in_thread


class _OwnedItem(NamedTuple):
    """An item, and the user in whose buckets it lies."""

    owner: str
    item: StoredItem


class GalpiStore(BaseStore):
    """Items belong to the run's `user_id`, or to `user`, or else to a user whom their namespace names.

    To find an unowned item, a user must name its whole namespace, unless it is under a prefix in `shared`.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        user: str | None = None,
        shared: Iterable[Sequence[str]] = (),
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._memory = memory
        self._user = None if user is None else limits.checked_id(user, "user id")
        self._shared = _checked_prefixes(shared)
        self._embeddings = ensure_embeddings(index["embed"]) if index and "embed" in index else None
        self._fields = index.get("fields") if index else None
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads come before the writes."""
        ops = list(ops)
        user = owner(self._user, var_child_runnable_config.get())
        if user == APPLICATION:
            raise InputError(f"The user id {APPLICATION!r} is reserved for items that belong to no user.")
        results = [None if isinstance(op, PutOp) else self._read(user, op) for op in ops]
        self._write(user, [op for op in ops if isinstance(op, PutOp)])
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(lambda: self.batch(ops))

    def _read(self, user: str | None, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(user, op)
        if isinstance(op, SearchOp):
            return self._search(user, op)
        copies = self._copies(user, op.namespace, op.key)
        if not copies:
            return None
        if op.refresh_ttl:
            self._renew(copies[:1])
        return Item(**_fields(copies[0].item))

    def _search(self, user: str | None, op: SearchOp) -> list[SearchItem]:
        found = self._under(user, op.namespace_prefix)
        if op.filter:
            found = [owned for owned in found if matching.admits(op.filter, owned.item.value)]
        found.sort(key=lambda owned: owned.item.updated_at, reverse=True)
        page = self._ranked(found, op.query)[op.offset : op.offset + op.limit]
        if op.refresh_ttl:
            self._renew([owned for owned, _ in page])
        return [SearchItem(**_fields(owned.item), score=score) for owned, score in page]

    def _ranked(
        self, found: list[_OwnedItem], query: str | None
    ) -> Sequence[tuple[_OwnedItem, float | None]]:
        """The items with their scores, best first. With no query, they keep their order."""
        if not (query and found):
            return [(owned, None) for owned in found]
        vector = matching.packed_vector(self._embeddings.embed_query(query)) if self._embeddings else b""
        scores = matching.scores([owned.item for owned in found], query, vector)
        return sorted(zip(found, scores, strict=True), key=lambda pair: -pair[1])

    def _namespaces(self, user: str | None, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        named = [label for condition in conditions for label in condition.path]
        found = {
            namespace[: op.max_depth]
            for namespace in {item.namespace for _, item in self._under(user, (), named)}
            if all(matching.fits(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _write(self, user: str | None, ops: Sequence[PutOp]) -> None:
        changes: dict[str, dict[str, StoredItem | None]] = defaultdict(dict)  # by owner, then by id
        last_puts = {(tuple(op.namespace), op.key): op for op in ops}
        for op in last_puts.values():
            item = None if op.value is None else self._new_item(op)
            id = items.id_of(op.namespace, op.key)
            holders = [copy.owner for copy in self._copies(user, op.namespace, op.key)]
            if item:
                changes[user or next(iter(holders), APPLICATION)][id] = item
            if item is None or user in op.namespace:  # a user's put only hides an item that is for all
                for holder in holders:
                    changes[holder].setdefault(id, None)
        self._embed([item for by_id in changes.values() for item in by_id.values() if item])
        for holder, by_id in changes.items():
            with open_buckets(self._memory, holder) as buckets:
                items.write(buckets, by_id)

    def _new_item(self, op: PutOp) -> StoredItem:
        value = limits.plain_data(op.value)
        if not isinstance(value, dict):
            raise InputError(f"An item's value must be a dict, not {type(op.value).__name__}.")
        if op.ttl is not None and not 0 < op.ttl * 60 < FOREVER.total_seconds():
            raise InputError(f"ttl must be a positive number of minutes, not {op.ttl!r}.")
        fields = self._fields if op.index is None else op.index or []
        now = datetime.now(UTC)
        return StoredItem(
            namespace=tuple(op.namespace),
            key=op.key,
            value=value,
            created_at=now,
            updated_at=now,
            minutes=op.ttl,
            fields=None if fields == ["$"] else fields,
        )

    def _embed(self, new: Sequence[StoredItem]) -> None:
        """Give a vector to each item that has text."""
        if not self._embeddings:
            return
        with_text = [item for item in new if item.text]
        if with_text:
            vectors = self._embeddings.embed_documents([item.text for item in with_text])
            for item, vector in zip(with_text, vectors, strict=True):
                item.vector = matching.packed_vector(vector)

    def _copies(self, user: str | None, namespace: Sequence[str], key: str) -> list[_OwnedItem]:
        """The items under this key that the call may see. The first hides the others."""
        found = []
        for holder in _owners_to_read(user, namespace):
            with open_buckets(self._memory, holder) as buckets:
                if item := items.get(buckets, items.id_of(namespace, key)):
                    found.append(_OwnedItem(holder, item))
        return self._visible(user, found, namespace)

    def _under(self, user: str | None, prefix: Sequence[str], named: Sequence[str] = ()) -> list[_OwnedItem]:
        """The items under a prefix that the call may see. `named` has the other labels that it gave."""
        labels = [*prefix, *named]
        found: dict[object, _OwnedItem] = {}
        for holder in _owners_to_read(user, labels):
            with open_buckets(self._memory, holder) as buckets:
                for item in items.under(buckets, prefix):
                    found.setdefault((item.namespace, item.key), _OwnedItem(holder, item))
        return self._visible(user, found.values(), labels)

    def _visible(
        self, user: str | None, found: Iterable[_OwnedItem], named: Sequence[str]
    ) -> list[_OwnedItem]:
        """Leave out what may be another user's. Any label that the call did not name may be a user's id."""
        is_user = cache(self._is_user)

        @cache
        def is_for_all(namespace: tuple[str, ...]) -> bool:
            is_shared = any(namespace[: len(prefix)] == prefix for prefix in self._shared)
            is_asked_for = is_shared or set(namespace) <= set(named)
            return is_asked_for and not any(map(is_user, _possible_ids(namespace)))

        return [
            owned
            for owned in found
            if user in (None, owned.owner, *owned.item.namespace) or is_for_all(owned.item.namespace)
        ]

    def _is_user(self, id: str) -> bool:
        with open_buckets(self._memory, id) as buckets:
            return buckets.user_exists()

    def _renew(self, used: Sequence[_OwnedItem]) -> None:
        for user in {owned.owner for owned in used}:
            with open_buckets(self._memory, user) as buckets:
                items.renew(buckets, [owned.item for owned in used if owned.owner == user])


def _checked_prefixes(shared: Iterable[Sequence[str]]) -> list[tuple[str, ...]]:
    prefixes = list(shared)
    if not all(isinstance(prefix, tuple | list) for prefix in prefixes):
        raise InputError('shared takes a list of namespaces, such as [("docs",)].')
    return list(map(tuple, prefixes))


def _owners_to_read(user: str | None, labels: Sequence[str]) -> list[str]:
    """Whose items a call sees, the first hiding the later. With no user, those that its namespace names."""
    users = [user] if user else _possible_ids(labels)
    return list(dict.fromkeys([*users, APPLICATION]))


def _possible_ids(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if 0 < len(label) <= limits.MAX_ID_CHARACTERS and label.isprintable()]


def _fields(item: StoredItem) -> dict[str, Any]:
    fields = {name: getattr(item, name) for name in ("namespace", "key", "created_at", "updated_at")}
    return fields | {"value": deepcopy(item.value)}
