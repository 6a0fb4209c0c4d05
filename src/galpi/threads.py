"""How the async interface runs the one sync implementation."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar, cast
from weakref import WeakValueDictionary

from galpi.bulkheads import Pool
from galpi.forks import reset_now_and_in_children

T = TypeVar("T")


class _AsyncCaller:
    """An async caller, as the threads that work for it see it."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.awaiting: asyncio.Task[object] | None = None
        self.gone = False

    async def await_(self, result: Awaitable[T]) -> T:
        self.awaiting = asyncio.current_task()
        if self.gone:
            self.leave()
        return await result

    def leave(self) -> None:
        self.gone = True
        if self.awaiting:
            self.awaiting.cancel()


_caller: contextvars.ContextVar[_AsyncCaller | None] = contextvars.ContextVar("caller", default=None)
_orders: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()


class _Pools:
    """Slow models have threads of their own, so they cannot keep a commit waiting."""

    def reset(self) -> None:
        self.store = Pool(32, "galpi-store")
        self.model = ThreadPoolExecutor(1024, "galpi-model")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        """For a user's async function when the caller is not async."""
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="galpi-loop", daemon=True).start()
            return self._loop


_pools = _Pools()
reset_now_and_in_children(_pools)


class _Uncancellable(asyncio.Future[tuple[object, BaseException | None]]):
    """A task that is cancelled while it awaits this is cancelled once it is done."""

    def cancel(self, msg: object = None) -> bool:
        return False


async def in_thread(work: Callable[[], T]) -> T:
    """Run store work to its end. A cancellation takes effect after it, so its outcome is never unknown."""
    outcome = _Uncancellable()
    context = contextvars.copy_context()

    def run() -> None:
        try:
            settle = partial(outcome.set_result, (context.run(work), None))
        except BaseException as error:
            settle = partial(outcome.set_result, (None, error))
        outcome.get_loop().call_soon_threadsafe(settle)

    _pools.store.submit(run)
    result, failure = await outcome
    if failure is not None:
        raise failure
    return cast(T, result)


async def in_model_thread(work: Callable[[], T]) -> T:
    """Wait for a model without blocking the loop. A cancellation takes effect at once."""
    context = contextvars.copy_context()
    caller = _AsyncCaller()
    context.run(_caller.set, caller)
    try:
        return await asyncio.wrap_future(_pools.model.submit(context.run, work))
    finally:
        caller.leave()


async def in_model_threads(items: Generator[T, None, None]) -> AsyncGenerator[T, None]:
    """Iterate without blocking the loop. A cancellation takes effect at once."""
    context = contextvars.copy_context()
    caller = _AsyncCaller()
    end = object()
    context.run(_caller.set, caller)
    step: Future[object] | None = None
    try:
        while True:
            step = _pools.model.submit(context.run, lambda: next(items, end))
            if (item := await asyncio.wrap_future(step)) is end:
                step = None
                return
            yield cast(T, item)
    finally:
        caller.leave()
        if step:
            step.add_done_callback(lambda _: _pools.model.submit(context.run, items.close))


def awaited(result: Awaitable[T]) -> T:
    """Await from a thread: on the async caller's loop if there is one, since its clients are bound to it."""

    async def wait() -> T:
        return await result

    if caller := _caller.get():
        return asyncio.run_coroutine_threadsafe(caller.await_(result), caller.loop).result()
    return asyncio.run_coroutine_threadsafe(wait(), _pools.loop).result()


async def signalled(signal: Future[None], seconds: float) -> None:
    """Wait without holding a thread."""
    waiter = asyncio.wrap_future(signal)
    try:
        await asyncio.wait([waiter], timeout=seconds)
    finally:
        waiter.cancel()


def in_order(key: Hashable) -> asyncio.Lock:
    """Tasks pass this in the order that they came, which threads would not keep."""
    return _orders.setdefault((asyncio.get_running_loop(), key), asyncio.Lock())
