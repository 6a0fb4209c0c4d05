"""LangGraph's long-term store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import cache
from typing import Any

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
from galpi.integrations.langgraph import catalog, items, matching
from galpi.integrations.langgraph.items import Entry
from galpi.integrations.langgraph.owners import owner, session_of
from galpi.memory import Memory
from galpi.messages import limits
from galpi.privacy.retention import FOREVER
from galpi.session.buckets import APPLICATION
from galpi.threads import in_thread

Held = tuple[str, Entry]  # with its user


class GalpiStore(BaseStore):
    """Items belong to the run's `user_id`, or to `user`, or else to a user whom their namespace names.

    A user finds an item that was put for no user by its whole namespace, or under a prefix in `shared`.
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
        self._memory, self._user = memory, None if user is None else limits.checked_id(user, "user id")
        self._shared = _checked_prefixes(shared)
        self._embeddings = ensure_embeddings(index["embed"]) if index and "embed" in index else None
        self._fields = index.get("fields") if index else None
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads come before the writes."""
        ops, user = list(ops), owner(self._user, var_child_runnable_config.get())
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
        held = self._holders(user, op.namespace, op.key)[:1]
        self._renew(held if op.refresh_ttl else [])
        return Item(**_fields(held[0][1])) if held else None

    def _search(self, user: str | None, op: SearchOp) -> list[SearchItem]:
        found = self._under(user, op.namespace_prefix)
        if op.filter:
            found = [held for held in found if matching.admits(op.filter, held[1].value)]
        found.sort(key=lambda held: held[1].updated_at, reverse=True)
        ranked: list[tuple[Held, float | None]] = [(held, None) for held in found]
        if op.query and found:
            vector = (
                matching.packed_vector(self._embeddings.embed_query(op.query)) if self._embeddings else b""
            )
            scores = matching.scores([entry for _, entry in found], op.query, vector)
            ranked = [*sorted(zip(found, scores, strict=True), key=lambda pair: -pair[1])]
        page = ranked[op.offset : op.offset + op.limit]
        self._renew([held for held, _ in page if op.refresh_ttl])
        return [SearchItem(**_fields(entry), score=score) for (_, entry), score in page]

    def _namespaces(self, user: str | None, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        named = [label for condition in conditions for label in condition.path]
        found = {
            namespace[: op.max_depth]
            for namespace in {entry.namespace for _, entry in self._under(user, (), named)}
            if all(matching.fits(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _write(self, user: str | None, ops: Sequence[PutOp]) -> None:
        changes: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for op in {(tuple(op.namespace), op.key): op for op in ops}.values():
            entry = None if op.value is None else self._entry(op)
            id = items.id_of(op.namespace, op.key)
            holders = [holder for holder, _ in self._holders(user, op.namespace, op.key)]
            if entry:
                changes[user or next(iter(holders), APPLICATION)][id] = entry
            if entry is None or user in op.namespace:  # a user's put only hides an item that is for all
                for holder in holders:
                    changes[holder].setdefault(id, None)
        self._embed([entry for entries in changes.values() for entry in entries.values() if entry])
        for holder, entries in changes.items():
            with session_of(self._memory, holder) as session:
                items.write(session, entries)
                session.slot(catalog.Catalog).drop_changed(session)

    def _entry(self, op: PutOp) -> Entry:
        if not isinstance(value := limits.plain_data(op.value), dict):
            raise InputError(f"An item's value must be a dict, not {type(op.value).__name__}.")
        if op.ttl is not None and not 0 < op.ttl * 60 < FOREVER.total_seconds():
            raise InputError(f"ttl must be a positive number of minutes, not {op.ttl!r}.")
        fields, now = self._fields if op.index is None else op.index or [], datetime.now(UTC)
        return Entry(
            tuple(op.namespace), op.key, value, now, now, op.ttl, None if fields == ["$"] else fields
        )

    def _embed(self, entries: Sequence[Entry]) -> None:
        if self._embeddings and (worded := [(e, text) for e in entries if (text := e.text)]):
            vectors = self._embeddings.embed_documents([text for _, text in worded])
            for (entry, _), vector in zip(worded, vectors, strict=True):
                entry.vector = matching.packed_vector(vector)

    def _holders(self, user: str | None, namespace: Sequence[str], key: str) -> list[Held]:
        held = []
        for holder in _reach(user, namespace):
            with session_of(self._memory, holder) as session:
                if entry := items.get(session, items.id_of(namespace, key)):
                    held.append((holder, entry))
        return self._visible(user, held, namespace)

    def _under(self, user: str | None, prefix: Sequence[str], named: Sequence[str] = ()) -> list[Held]:
        found: dict[object, Held] = {}
        for holder in _reach(user, [*prefix, *named]):
            with session_of(self._memory, holder) as session:
                for entry in catalog.under(session, prefix):
                    found.setdefault((entry.namespace, entry.key), (holder, entry))
        return self._visible(user, found.values(), [*prefix, *named])

    def _visible(self, user: str | None, found: Iterable[Held], named: Sequence[str]) -> list[Held]:
        """Without what may be another's: a label that the call did not name may be a user who is to come."""
        is_user = cache(self._is_user)

        @cache
        def is_for_all(namespace: tuple[str, ...]) -> bool:
            is_shared = any(namespace[: len(prefix)] == prefix for prefix in self._shared)
            is_asked_for = is_shared or set(namespace) <= set(named)
            return is_asked_for and not any(map(is_user, _possible_ids(namespace)))

        return [
            (holder, entry)
            for holder, entry in found
            if user in (None, holder, *entry.namespace) or is_for_all(entry.namespace)
        ]

    def _is_user(self, id: str) -> bool:
        with session_of(self._memory, id) as session:
            session.refresh()
            return bool(session.revision)

    def _renew(self, held: Sequence[Held]) -> None:
        for user in {user for user, _ in held}:
            with session_of(self._memory, user) as session:
                items.renew(session, [entry for holder, entry in held if holder == user])


def _checked_prefixes(shared: Iterable[Sequence[str]]) -> list[tuple[str, ...]]:
    prefixes = list(shared)
    if not all(isinstance(prefix, tuple | list) for prefix in prefixes):
        raise InputError('shared takes a list of namespaces, such as [("docs",)].')
    return list(map(tuple, prefixes))


def _reach(user: str | None, labels: Sequence[str]) -> list[str]:
    """Whose items a call sees, the first hiding the later. With no user, those that its namespace names."""
    return list(dict.fromkeys([*([user] if user else _possible_ids(labels)), APPLICATION]))


def _possible_ids(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if 0 < len(label) <= limits.MAX_ID_CHARACTERS and label.isprintable()]


def _fields(entry: Entry) -> dict[str, Any]:
    fields = {name: getattr(entry, name) for name in ("namespace", "key", "created_at", "updated_at")}
    return fields | {"value": deepcopy(entry.value)}
