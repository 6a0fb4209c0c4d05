"""Background work. Stored cursors say what is pending, so a crash loses none of it."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from msgspec import Struct

from galpi.forks import reset_now_and_in_children
from galpi.session.cache import SessionCache
from galpi.session.jobs import Effort, Job
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.telemetry import Step

GATHER_SECONDS = 0.5  # writes that come this close together are handled as one batch
IDLE_SECONDS = 5.0  # an idle thread keeps an unclosed Memory, and its connections, alive
FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 600.0
CLOSE_SECONDS = 5.0
LEASE_WAIT_SECONDS = 120.0
THREADS = 4
_CHECK = "check"  # follows each batch of writes, and schedules the jobs that have something to do

log = logging.getLogger("galpi")
Key = tuple[str, str]  # a user, and a job's name or _CHECK


class _Task(Struct):
    conversations: set[str]
    since: float  # its oldest write
    due: float = 0.0


class Worker:
    def __init__(self, sessions: SessionCache, jobs: Sequence[Job]) -> None:
        self._sessions, self._jobs = sessions, {job.name: job for job in jobs}
        self._stopped = False
        reset_now_and_in_children(self)

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._wanted, self._finished = threading.Condition(self._lock), threading.Condition(self._lock)
        self._waiting: dict[Key, _Task] = {}
        self._dues: list[tuple[float, Key]] = []  # a heap; an entry may have outlived its task
        self._running: set[Key] = set()
        self._failures: dict[Key, tuple[int, str]] = {}  # how many in a row, and the last error's type
        self._threads: set[threading.Thread] = set()
        self._idle = 0

    def notify(self, user: str, conversation: str) -> None:
        """The conversation was written to."""
        with self._lock:
            if task := self._waiting.get(key := (user, _CHECK)):
                task.conversations.add(conversation)
            elif not self._stopped:
                self._schedule(key, _Task({conversation}, time.monotonic()), GATHER_SECONDS)
                if self._dues[0][1] is key:
                    self._staff()

    def notes(self, user: str) -> list[str]:
        """Current failures, for a trace."""
        if not self._failures:
            return []
        return [
            f"Background work ({name}) failed with {failure[1]} (try {failure[0]}) and will be retried."
            for name in (_CHECK, *self._jobs)
            if (failure := self._failures.get((user, name)))
        ]

    def flush(self, users: Iterable[str]) -> None:
        """Run all that is pending for these users now, whichever process left it."""
        for user in users:
            with self._sessions.session(user) as session:
                session.refresh()
                conversations = set(session.table(ConversationRecord))
            for key in ((user, name) for name in self._jobs):
                with self._lock:
                    while key in self._running:
                        self._finished.wait()
                    task = self._waiting.pop(key, None) or self._waiting.get((user, _CHECK))
                    self._running.add(key)
                self._run(key, _Task(conversations, task.since if task else time.monotonic()), "flush")

    def close(self) -> None:
        """Stop, after the work that needs no model: a short-lived process would never get to it otherwise."""
        with self._lock:
            self._stopped = True
            self._wanted.notify_all()
            self._finished.wait_for(lambda: not self._running, CLOSE_SECONDS)
            tasks = [
                ((user, job), task)
                for (user, name), task in self._waiting.items()
                for job in (self._jobs if name == _CHECK else [name])
                if (user, job) not in self._running
            ]
            self._waiting.clear()
            ending = [] if self._running else list(self._threads)
        for thread in ending:
            thread.join()
        deadline = time.monotonic() + CLOSE_SECONDS
        for key, task in tasks:
            if time.monotonic() < deadline:
                self._run(key, task, "closing")

    def _schedule(self, key: Key, task: _Task, delay: float) -> None:
        if waiting := self._waiting.get(key):
            waiting.conversations |= task.conversations
        else:
            self._waiting[key] = _Task(set(task.conversations), task.since, due := time.monotonic() + delay)
            heappush(self._dues, (due, key))

    def _staff(self) -> None:
        """Have a thread watch for the next task."""
        if self._idle:
            self._wanted.notify()
        elif len(self._threads) <= min(len(self._running), THREADS - 1) and not self._stopped:
            thread = threading.Thread(target=self._serve, name="galpi-worker", daemon=True)
            thread.start()
            self._threads.add(thread)

    def _serve(self) -> None:
        while taken := self._take():
            self._run(*taken, "background")

    def _take(self) -> tuple[Key, _Task] | None:
        with self._lock:
            while not self._stopped:
                pause = self._dues[0][0] - time.monotonic() if self._dues else IDLE_SECONDS
                if pause > 0:
                    self._idle += 1
                    self._wanted.wait(pause)
                    self._idle -= 1
                    if pause == IDLE_SECONDS and not self._dues:
                        break
                    continue
                due, key = heappop(self._dues)
                if (task := self._waiting.get(key)) and task.due == due and key not in self._running:
                    self._running.add(key)
                    if self._dues and key[1] != _CHECK:  # a slow model must hold up no other work
                        self._staff()
                    return key, self._waiting.pop(key)
            if not self._stopped:  # else `close` waits for its end
                self._threads.remove(threading.current_thread())
            return None

    def _run(self, key: Key, task: _Task, effort: Effort) -> None:
        (user, name), retry_in = key, None
        try:
            session = self._sessions.session(user)
            if name == _CHECK:
                self._check(session, task)
            elif not self._run_leased(session, self._jobs[name], task, effort):
                retry_in = FIRST_RETRY_SECONDS
            self._failures.pop(key, None)
        except BaseException as error:  # the caller's model may raise anything, asyncio's CancelledError too
            if effort != "background" and not isinstance(error, Exception):
                raise
            if not self._stopped:
                retry_in = self._back_off(key, type(error).__name__)  # its message could quote a user
        finally:
            with self._lock:
                self._running.discard(key)
                if retry_in is not None:
                    later = self._waiting.pop(key, task)
                    self._schedule(key, _Task(task.conversations | later.conversations, task.since), retry_in)
                elif waiting := self._waiting.get(key):  # it may have fallen due meanwhile
                    heappush(self._dues, (waiting.due, key))
                if effort == "flush" and key in self._waiting:
                    self._staff()
                self._finished.notify_all()

    def _back_off(self, key: Key, error: str) -> float:
        count = self._failures.get(key, (0, ""))[0] + 1
        self._failures[key] = count, error
        pause = min(FIRST_RETRY_SECONDS * 2.0 ** min(count - 1, 20), LAST_RETRY_SECONDS)
        log.warning("Background work (%s) failed with %s; next try in %.0f s.", key[1], error, pause)
        return pause

    def _check(self, session: UserSession, task: _Task) -> None:
        for name, job in self._jobs.items():
            if _is_pending(session, job, task, "background"):
                with self._lock:
                    self._schedule((session.user, name), task, 0)

    def _run_leased(self, session: UserSession, job: Job, task: _Task, effort: Effort) -> bool:
        """False if another process is at the same job."""
        if not _is_pending(session, job, task, effort):
            return True
        lease = self._sessions.leases.new(session.user, "work/" + job.name)
        try:
            while True:
                with session:
                    if session.refresh(None, lease.claim).ahead is None:
                        break
                if effort != "flush" or time.monotonic() - lease.began > LEASE_WAIT_SECONDS:
                    return False
                time.sleep(0.05)
            with Step("background") as step:
                step.values["job"] = job.name
                job.run(session, task.conversations, effort)
                step.values["lag_seconds"] = time.monotonic() - task.since
            return True
        finally:
            lease.release()


def _is_pending(session: UserSession, job: Job, task: _Task, effort: Effort) -> bool:
    """From the cache, which has this process's writes. Those of others are checked where they were made."""
    with session:
        if not session.loaded:
            session.refresh()
        return job.pending(session, task.conversations, effort)
