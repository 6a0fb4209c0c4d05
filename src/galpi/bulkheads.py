"""Keeping slow work apart: a time limit and a capacity for code that galpi cannot interrupt."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from galpi.forks import reset_now_and_in_children

T = TypeVar("T")

MOST_THREADS = 1024  # of one bulkhead or pool

_this_thread = threading.local()  # `pool` is set while it works for a `Pool`


class Bulkhead:
    """Runs calls to one model on threads of their own, so that a caller can stop waiting for one."""

    def __init__(self) -> None:
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._free_threads = threading.Semaphore(MOST_THREADS)

    def call(self, work: Callable[[], T], seconds: float) -> T:
        """The work's result, or `TimeoutError`. A call that is given up keeps its thread until it returns."""
        free_threads = self._free_threads
        if not free_threads.acquire(blocking=False):
            raise TimeoutError("Too many earlier calls have not returned.")
        outcome: Future[T] = Future()
        context = contextvars.copy_context()

        def run() -> None:
            try:
                outcome.set_result(context.run(work))
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                free_threads.release()

        # A daemon, so that a call which never returns does not keep the process from ending.
        threading.Thread(target=run, name="galpi-call", daemon=True).start()
        with _outside_pool():
            wait([outcome], seconds)
        if not outcome.done():
            raise TimeoutError(f"There was no answer within {seconds:g} seconds.")
        return outcome.result()


class Pool:
    """Runs work on so many threads at a time. One that waits on a `Bulkhead` does not count."""

    def __init__(self, size: int, name: str) -> None:
        self._executor = ThreadPoolExecutor(size + MOST_THREADS, name)
        self._lock = threading.Lock()
        self._queue: deque[Callable[[], None]] = deque()
        self._free_places = size

    def submit(self, work: Callable[[], None]) -> None:
        with self._lock:
            self._queue.append(work)
            self._start_next()

    def add_places(self, count: int) -> None:
        with self._lock:
            self._free_places += count
            self._start_next()

    def _start_next(self) -> None:
        if self._queue and self._free_places > 0:
            self._free_places -= 1
            self._executor.submit(self._serve, self._queue.popleft())

    def _serve(self, first: Callable[[], None]) -> None:
        _this_thread.pool = self
        work: Callable[[], None] | None = first
        try:
            while work:
                work()
                with self._lock:
                    work = self._queue.popleft() if self._queue and self._free_places >= 0 else None
        finally:
            self.add_places(1)


@contextmanager
def _outside_pool() -> Iterator[None]:
    """Lend this thread's place in its pool, if it has one, to other work."""
    pool: Pool | None = getattr(_this_thread, "pool", None)
    if pool:
        pool.add_places(1)
    try:
        yield
    finally:
        if pool:
            pool.add_places(-1)
