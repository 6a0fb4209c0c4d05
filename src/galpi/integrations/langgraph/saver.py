"""LangGraph's checkpointer."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from galpi.errors import ErasedError, InputError
from galpi.framework_state import THREAD, BucketTransaction, open_buckets
from galpi.integrations.langgraph import checkpoints, pruning
from galpi.integrations.langgraph.owners import OwnedId, owner
from galpi.integrations.langgraph.thread import Thread
from galpi.integrations.langgraph.waiting import TaskWrites, WaitingWrites
from galpi.integrations.runs import EXAMPLE, required_id, setting
from galpi.memory import Memory
from galpi.messages.limits import checked_id
from galpi.threads import in_thread


class _AskedId(str):
    """A checkpoint id that was asked for, which a run may branch from. LangGraph hands it back to `put`."""


class GalpiSaver(BaseCheckpointSaver[int]):
    """Threads belong to the config's `user_id`, or to `user`."""

    def __init__(
        self, memory: Memory, *, user: str | None = None, serde: SerializerProtocol | None = None
    ) -> None:
        super().__init__(serde=serde)
        self._memory = memory
        self._user = None if user is None else checked_id(user, "user id")
        self._waiting = WaitingWrites()
        self._refused: deque[str] = deque(maxlen=1024)  # checkpoints that came after their thread's deletion
        self._cut_off: deque[tuple[str, str]] = deque(maxlen=1024)  # their threads, until a new run begins

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        namespace = _namespace(config)
        asked = setting(config, "checkpoint_id")
        with self._thread(config) as thread:
            if not namespace and _identity(thread) in self._cut_off:
                self._cut_off.remove(_identity(thread))  # a new run begins
            id = str(asked) if asked else checkpoints.latest_id(thread, namespace)
            found = checkpoints.load(thread, namespace, id, partial(self._config, thread)) if id else None
        if found and asked:
            found.config["configurable"]["checkpoint_id"] = _AskedId(asked)
        return found

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        user = self._owner(config)
        asked = setting(config, "checkpoint_id")
        namespace = setting(config, "checkpoint_ns")
        last = setting(before, "checkpoint_id")
        all_threads = setting(config, "thread_id") is None
        names = self._names(user) if all_threads else [required_id(config, "thread_id")]
        found = []
        for name in names:
            with self._open(user, name) as thread:
                for stored in checkpoints.find(thread, namespace, last, None if filter or asked else limit):
                    if asked in (None, stored.id) and self._matches(stored.metadata, filter):
                        found.append((stored.id, name, stored.namespace))
        for id, name, namespace in islice(sorted(found, reverse=True), limit):
            with self._open(user, name) as thread:
                loaded = checkpoints.load(thread, namespace, id, partial(self._config, thread))
            if loaded:
                yield loaded

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        namespace = _namespace(config)
        id = checked_id(checkpoint["id"], "checkpoint id")
        metadata = get_checkpoint_metadata(config, metadata)
        parent = setting(config, "checkpoint_id")
        parent = parent and str(parent)
        place = self._place(config)
        with self._thread(config) as thread, self._staying_deleted(thread, id, metadata):
            with self._waiting.awaiting(place, id), self._waiting.taken(place, [parent, id]) as writes:
                checkpoints.save(
                    thread,
                    checkpoint,
                    metadata,
                    namespace=namespace,
                    parent=parent,
                    parent_rule=_parent_rule(config),
                    writes=writes,
                )
            with self._waiting.taken(place, [id]) as late_writes:
                checkpoints.save_writes(thread, namespace, late_writes)
            return self._config(thread, namespace, id)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        namespace = _namespace(config)
        id = required_id(config, "checkpoint_id")
        place = self._place(config)
        self._waiting.add(place, TaskWrites(str(id), task_id, task_path, writes))
        if self._waiting.will_be_taken(place, id):
            return
        with self._thread(config) as thread:
            if self._waiting.has(place, id) and thread.has_checkpoint(namespace, id):
                with self._waiting.taken(place, [id]) as batches:
                    checkpoints.save_writes(thread, namespace, batches)

    def delete_thread(self, thread_id: str) -> None:
        self._remove(thread_id, "delete thread", pruning.drop)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        if strategy not in ("keep_latest", "delete"):
            raise InputError(f'The strategy is "keep_latest" or "delete", not {strategy!r:.40}.')
        for name in _listed(thread_ids):
            if strategy == "delete":
                self.delete_thread(name)
            else:
                self._remove(name, "prune thread", pruning.keep_latest)

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        runs = set(map(str, _listed(run_ids)))
        user = self._owner(var_child_runnable_config.get())
        for name in self._names(user) if runs else ():
            self._remove(name, "delete runs", partial(pruning.drop_runs, runs=runs))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        with self._thread(_config_for(source_thread_id)) as source:
            target = Thread(source.buckets, checked_id(target_thread_id, "thread_id"), self.serde)
            source.buckets.update(lambda transaction: pruning.copy(transaction, source, target))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await in_thread(lambda: self.get_tuple(config))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await in_thread(lambda: self.put(config, checkpoint, metadata, new_versions))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await in_thread(lambda: self.put_writes(config, writes, task_id, task_path))

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(lambda: self.delete_thread(thread_id))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await in_thread(lambda: self.prune(thread_ids, strategy=strategy))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await in_thread(lambda: self.delete_for_runs(run_ids))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await in_thread(lambda: self.copy_thread(source_thread_id, target_thread_id))

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while loaded := await in_thread(lambda: next(found, None)):
            yield loaded

    def _owner(self, config: RunnableConfig | None) -> str:
        user = owner(self._user, config)
        if user is None:
            raise InputError(
                f"A thread belongs to a user. Pass a config such as {EXAMPLE}, "
                "or use GalpiSaver(memory, user=...)."
            )
        return user

    def _place(self, config: RunnableConfig) -> tuple[str, str, str]:
        return self._owner(config), required_id(config, "thread_id"), _namespace(config)

    def _thread(self, config: RunnableConfig) -> AbstractContextManager[Thread]:
        return self._open(self._owner(config), required_id(config, "thread_id"))

    @contextmanager
    def _open(self, user: str, name: str) -> Iterator[Thread]:
        with open_buckets(self._memory, user) as buckets:
            yield Thread(buckets, name, self.serde)

    @contextmanager
    def _staying_deleted(self, thread: Thread, id: str, metadata: CheckpointMetadata) -> Iterator[None]:
        """Keep a run from storing a thread again that was deleted under it.

        To a subgraph, a deleted thread looks like a new one whose first checkpoint is on its way.
        Only the root learns which it is, before the subgraph stores its state or after. Once refused, it
        puts no more checkpoints, although its run may go on into further subgraphs.
        """
        root = (metadata.get("parents") or {}).get("")
        still_deleted = _identity(thread) in self._cut_off and not thread.bucket.mark
        if root and (root in self._refused or still_deleted):
            raise thread.deleted_error()
        try:
            yield
        except ErasedError:
            self._refused.append(id)
            if _identity(thread) not in self._cut_off:
                self._cut_off.append(_identity(thread))
            thread.buckets.update(lambda transaction: pruning.drop_if_rootless(transaction, thread))
            raise

    def _names(self, user: str) -> Sequence[str]:
        """The names of all the user's threads."""
        with open_buckets(self._memory, user) as buckets:
            buckets.refresh()
            return [id.removeprefix(THREAD) for id in buckets.records if id.startswith(THREAD)]

    def _config(self, thread: Thread, namespace: str, id: str) -> RunnableConfig:
        place = {"thread_id": thread.name, "checkpoint_ns": namespace, "checkpoint_id": id}
        if self._user is None:
            owned = place["thread_id"] = OwnedId(thread.name)
            owned.user = place["user_id"] = thread.buckets.user
        return {"configurable": place}

    def _matches(self, metadata: tuple[str, bytes], filter: dict[str, Any] | None) -> bool:
        found = self.serde.loads_typed(metadata) if filter else {}
        return all(found.get(key) == value for key, value in (filter or {}).items())

    def _remove(self, name: str, action: str, plan: Callable[[BucketTransaction, Thread], None]) -> None:
        """Commit a plan that removes from a thread, and audit it if it did."""
        with self._thread(_config_for(name)) as thread:

            def removes(transaction: BucketTransaction) -> bool:
                plan(transaction, thread)
                return transaction.purges

            if thread.buckets.update(removes):
                thread.buckets.audit(action, thread.name)


def _namespace(config: RunnableConfig) -> str:
    return setting(config, "checkpoint_ns") or ""


def _identity(thread: Thread) -> tuple[str, str]:
    return thread.buckets.user, thread.name


def _parent_rule(config: RunnableConfig) -> checkpoints.ParentRule:
    """A run continues from the latest checkpoint, unless it is a subgraph's or was asked to branch."""
    if "recursion_limit" not in config:  # no graph made it, and the application may put checkpoints anywhere
        return "any"
    branches = isinstance(setting(config, "checkpoint_id"), _AskedId)
    return "stored" if _namespace(config) or branches else "latest"


def _config_for(thread_id: str) -> RunnableConfig:
    """For the methods that take no config: the user is that of the run that calls them."""
    return {
        "configurable": {
            "thread_id": thread_id,
            "user_id": setting(var_child_runnable_config.get(), "user_id"),
        }
    }


def _listed(ids: Sequence[str]) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else ids
