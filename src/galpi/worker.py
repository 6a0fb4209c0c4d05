"""Runs background jobs. `galpi.session.jobs` says what a job is, and how to add one.

1. A write calls `notify`, which schedules a check of that user. Later writes join the same check.
2. The check asks each job whether it has work, and schedules those that do.
3. A thread of the job's lane runs it, under a lease if it calls a model. If it raises, it is tried again.
4. A checkpoint may follow, which notes for a cold process how far the jobs have got.

The schedule lives only in memory. Jobs tell their work from stored records, so a crash loses none of it:
the user's next write, in any process and any conversation, has it checked again.
"""

import logging
import threading
import time
import traceback
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush, nlargest
from typing import NamedTuple

from msgspec import Struct

from galpi.forks import reset_now_and_in_children
from galpi.session.cache import SessionCache
from galpi.session.changes import ChangeFeed
from galpi.session.checkpoints.job import CheckpointJob
from galpi.session.jobs import Effort, Job, LocalJob, WaitsForModel
from galpi.session.leases import Lease
from galpi.session.partial_reads import KEYS_PER_READ
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.telemetry import Step

GATHER_SECONDS = 0.5  # writes that come this close together are handled as one batch
IDLE_SECONDS = 5.0  # an idle thread keeps an unclosed Memory, and its connections, alive
FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 600.0
CLOSE_SECONDS = 5.0
LEASE_WAIT_SECONDS = 120.0
THREADS = 4  # of each lane
RESUMED_CONVERSATIONS = 8
LOGGED_FRAMES = 12
_LEASE_POLL_SECONDS = 0.05
_CHECK = "check"  # follows each batch of writes, and schedules the jobs that have something to do

log = logging.getLogger("galpi")
_RunKey = tuple[str, str]  # a user, and a job's name or _CHECK


class _Writes(Struct):
    """The batch of writes that one run of a job, or one check, is for."""

    conversations: set[str]
    since: float  # the time of the oldest
    due: float = 0.0  # when the run is to start, once it is scheduled


class _Failure(NamedTuple):
    """How often in a row a run has failed, and how."""

    tries: int
    error_type: str  # never its message, which could quote a user


class _Lane:
    """The threads for runs that wait on the same thing, so that a slow model holds up no other work."""

    def __init__(self, lock: threading.RLock) -> None:
        self.work_arrived = threading.Condition(lock)
        self.due_times: list[tuple[float, _RunKey]] = []  # a heap; the schedule says which still count
        self.threads: set[threading.Thread] = set()
        self.idle_threads = 0  # waiting for a run to fall due
        self.busy_threads = 0


class _SeenWrites:
    """A session cache that notices the writes of other processes, which may have ended before their work."""

    nbytes = 0

    def __init__(self) -> None:
        self._changes = ChangeFeed(ConversationRecord)

    def take_latest(self, session: UserSession) -> list[str]:
        """The last few conversations that were written to since the previous call."""
        changed = self._changes.take(session)
        return nlargest(RESUMED_CONVERSATIONS, changed, key=lambda id: session.conversation(id).written)


class Worker:
    """A schedule of runs, at most one for each user and job, and the threads that work it off."""

    def __init__(self, sessions: SessionCache, jobs: Sequence[Job | LocalJob]) -> None:
        self._sessions = sessions
        self._checkpoint = CheckpointJob()
        self._jobs = {job.name: job for job in [*jobs, self._checkpoint]}
        self._stopped = False
        reset_now_and_in_children(self)

    def reset(self) -> None:
        """Start with no schedule and no threads, as a forked process must."""
        self._lock = threading.RLock()
        self._run_finished = threading.Condition(self._lock)
        self._scheduled: dict[_RunKey, _Writes] = {}
        self._running: set[_RunKey] = set()
        self._failures: dict[_RunKey, _Failure] = {}
        waits_for = {name: _waits_for(job) for name, job in self._jobs.items()} | {_CHECK: None}
        lanes = {waited: _Lane(self._lock) for waited in waits_for.values()}
        self._lanes = {name: lanes[waited] for name, waited in waits_for.items()}  # by the name of a run

    def notify(self, user: str, conversation: str) -> None:
        """Note that the conversation was written to."""
        key = (user, _CHECK)
        with self._lock:
            if writes := self._scheduled.get(key):
                writes.conversations.add(conversation)
            elif not self._stopped:
                self._schedule(key, _Writes({conversation}, time.monotonic()), GATHER_SECONDS)

    def update_checkpoint(self, user: str) -> None:
        """Note a write that calls for no other background work, but may leave the checkpoint behind."""
        with self._lock:
            if not self._stopped:
                self._schedule((user, CheckpointJob.name), _Writes(set(), time.monotonic()), GATHER_SECONDS)

    def notes(self, user: str) -> list[str]:
        """The user's current failures, as sentences for a trace."""
        if not self._failures:
            return []
        return [
            f"Background work ({name}) failed with {failure.error_type} (try {failure.tries}) "
            "and will be retried."
            for name in (_CHECK, *self._jobs)
            if (failure := self._failures.get((user, name)))
        ]

    def flush(self, users: Iterable[str]) -> bool:
        """Run all that is pending for these users on the calling thread. Returns whether all got done."""
        done = True
        for user in users:
            with self._sessions.session(user) as session:
                session.refresh()
                conversations = set(session.table(ConversationRecord))
            for name in self._jobs:
                key = (user, name)
                with self._lock:
                    while key in self._running:
                        self._run_finished.wait()
                    writes = self._scheduled.pop(key, None) or self._scheduled.get((user, _CHECK))
                    self._running.add(key)
                since = writes.since if writes else time.monotonic()
                if not self._run(key, _Writes(conversations, since), "flush"):
                    done = False
        return done

    def close(self) -> None:
        """Stop, after the work that needs no model: a short-lived process would never get to it otherwise."""
        with self._lock:
            self._stopped = True
            lanes = set(self._lanes.values())
            for lane in lanes:
                lane.work_arrived.notify_all()
            self._run_finished.wait_for(lambda: not self._running, CLOSE_SECONDS)
            remaining = [
                ((user, job_name), writes)
                for (user, name), writes in self._scheduled.items()
                for job_name in (self._jobs if name == _CHECK else [name])
                if (user, job_name) not in self._running and job_name != CheckpointJob.name
            ]
            users = {user for user, _ in [*self._scheduled, *self._running]}
            self._scheduled.clear()
            ending_threads = [] if self._running else [thread for lane in lanes for thread in lane.threads]
        for thread in ending_threads:
            thread.join()
        self._run_while_closing(remaining)
        # Last, to note how far the others got, and with time of their own: a cold start depends on them.
        now = time.monotonic()
        self._run_while_closing([((user, CheckpointJob.name), _Writes(set(), now)) for user in users])

    # Running

    def _run_while_closing(self, runs: list[tuple[_RunKey, _Writes]]) -> None:
        deadline = time.monotonic() + CLOSE_SECONDS
        for key, writes in runs:
            if time.monotonic() < deadline:
                self._run(key, writes, "closing")

    def _run(self, key: _RunKey, writes: _Writes, effort: Effort) -> bool:
        """Run one check or job. If it failed or another process had its lease, schedule it again: False."""
        user, name = key
        retry_in = None
        try:
            session = self._sessions.session(user)
            if name == _CHECK:
                self._check(session, writes)
            elif not self._run_job(session, self._jobs[name], writes, effort):
                retry_in = FIRST_RETRY_SECONDS
            elif effort == "background":
                self._schedule_if_pending(session, self._checkpoint, writes)
            self._failures.pop(key, None)
        except BaseException as error:  # the caller's model may raise anything, asyncio's CancelledError too
            if effort != "background" and not isinstance(error, Exception):
                raise
            if not self._stopped:
                retry_in = self._back_off(key, error)
        finally:
            with self._lock:
                self._running.discard(key)
                self._reschedule(key, writes, retry_in)
                if effort == "flush" and key in self._scheduled:
                    self._wake_thread(self._lanes[name])
                self._run_finished.notify_all()
        return retry_in is None

    def _check(self, session: UserSession, writes: _Writes) -> None:
        """Run the local jobs, and schedule each other job that has work."""
        with session:
            session.ensure_loaded()
            writes.conversations.update(session.slot(_SeenWrites).take_latest(session))
            session.read_conversations(writes.conversations)
            is_far_behind = self._is_far_behind(session)
        if is_far_behind:
            session.read_all_records()
        for job in self._jobs.values():
            if isinstance(job, LocalJob):
                _run_local(session, job)
            else:
                self._schedule_if_pending(session, job, writes)

    def _is_far_behind(self, session: UserSession) -> bool:
        """Whether a job was left so much work, as by an import, that its records must be read in slices."""
        checkpoint = session.checkpoint()
        marks = checkpoint.marks if checkpoint else {}
        return any(len(mark.left) > KEYS_PER_READ for name, mark in marks.items() if name in self._jobs)

    def _schedule_if_pending(self, session: UserSession, job: Job, writes: _Writes) -> None:
        if _is_pending(session, job, writes, "background"):
            with self._lock:
                self._schedule((session.user, job.name), writes, 0)

    def _run_job(self, session: UserSession, job: Job | LocalJob, writes: _Writes, effort: Effort) -> bool:
        """Run the job if it has work. False if another process is at the same job."""
        if isinstance(job, LocalJob):
            if effort != "closing":
                _run_local(session, job)
            return True
        if not _is_pending(session, job, writes, effort):
            return True
        if not _waits_for(job):  # its commits are checked, and doing it twice costs only some time
            with session:
                session.refresh()
            _run_traced(session, job, writes, effort)
            return True
        lease = self._sessions.leases.new(session.user, "work/" + job.name)
        try:
            if not _acquire(session, lease, wait=effort == "flush"):
                return False
            _run_traced(session, job, writes, effort)
            return True
        finally:
            lease.release()

    def _back_off(self, key: _RunKey, error: BaseException) -> float:
        """Record and log a failure. Returns the seconds until the next try, which double each time."""
        error_type = type(error).__name__
        earlier = self._failures.get(key)
        tries = earlier.tries + 1 if earlier else 1
        self._failures[key] = _Failure(tries, error_type)
        pause = min(FIRST_RETRY_SECONDS * 2.0 ** min(tries - 1, 20), LAST_RETRY_SECONDS)
        _, name = key
        log.warning(
            "Background work (%s) failed with %s; next try in %.0f s. It was raised at:\n%s",
            name,
            error_type,
            pause,
            _where_raised(error),
        )
        return pause

    # The schedule. Call these with the lock held.

    def _schedule(self, key: _RunKey, writes: _Writes, delay: float) -> None:
        """Schedule a run, or add the writes to the one that is scheduled already."""
        if scheduled := self._scheduled.get(key):
            scheduled.conversations |= writes.conversations
        else:
            due = time.monotonic() + delay
            self._scheduled[key] = _Writes(set(writes.conversations), writes.since, due)
            lane = self._lane_of(key)
            heappush(lane.due_times, (due, key))
            _, first_due = lane.due_times[0]
            if first_due is key or not lane.idle_threads:
                self._wake_thread(lane)

    def _reschedule(self, key: _RunKey, writes: _Writes, retry_in: float | None) -> None:
        """After a run: schedule its retry, or queue the next run, which may have fallen due meanwhile."""
        if retry_in is not None:
            later = self._scheduled.pop(key, writes)
            self._schedule(key, _Writes(writes.conversations | later.conversations, writes.since), retry_in)
        elif scheduled := self._scheduled.get(key):
            heappush(self._lane_of(key).due_times, (scheduled.due, key))

    # Threads

    def _lane_of(self, key: _RunKey) -> _Lane:
        _, name = key
        return self._lanes[name]

    def _wake_thread(self, lane: _Lane) -> None:
        """Have a thread watch for the lane's next run: an idle one, or a new one if all are busy."""
        if lane.idle_threads:
            lane.work_arrived.notify()
            return
        all_busy = len(lane.threads) <= lane.busy_threads
        if all_busy and len(lane.threads) < THREADS and not self._stopped:
            thread = threading.Thread(target=self._serve, args=(lane,), name="galpi-worker", daemon=True)
            thread.start()
            lane.threads.add(thread)

    def _serve(self, lane: _Lane) -> None:
        while run := self._next_run(lane):
            key, writes = run
            _, name = key
            is_long = name != _CHECK  # a check is quick, so this thread is soon free for what follows
            with self._lock:
                if is_long:
                    lane.busy_threads += 1
                    if lane.due_times:
                        self._wake_thread(lane)
            self._run(key, writes, "background")
            with self._lock:
                if is_long:
                    lane.busy_threads -= 1

    def _next_run(self, lane: _Lane) -> tuple[_RunKey, _Writes] | None:
        """Wait until a run falls due, and mark it as running. None if the calling thread should end."""
        with self._lock:
            while not self._stopped:
                pause = lane.due_times[0][0] - time.monotonic() if lane.due_times else IDLE_SECONDS
                if pause > 0:
                    lane.idle_threads += 1
                    lane.work_arrived.wait(pause)
                    lane.idle_threads -= 1
                    if pause == IDLE_SECONDS and not lane.due_times:
                        break
                    continue
                due, key = heappop(lane.due_times)
                writes = self._scheduled.get(key)
                if writes and writes.due == due and key not in self._running:
                    self._running.add(key)
                    return key, self._scheduled.pop(key)
            if not self._stopped:  # else `close` waits for its end
                lane.threads.remove(threading.current_thread())
            return None


def _waits_for(job: Job | LocalJob) -> str | None:
    return job.waits_for if isinstance(job, WaitsForModel) else None


def _where_raised(error: BaseException) -> str:
    """The innermost frames of its traceback, with no source, values or message: those could quote a user."""
    frames = list(traceback.walk_tb(error.__traceback__))[-LOGGED_FRAMES:]
    return "\n".join(
        f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
        for frame, line in frames
    )


def _is_pending(session: UserSession, job: Job, writes: _Writes, effort: Effort) -> bool:
    """From the cache, which has this process's writes. Those of others are checked where they were made."""
    with session:
        session.ensure_loaded()
        return job.pending(session, writes.conversations, effort)


def _run_traced(session: UserSession, job: Job, writes: _Writes, effort: Effort) -> None:
    with Step("background") as step:
        step.values["job"] = job.name
        job.run(session, writes.conversations, effort)
        step.values["lag_seconds"] = time.monotonic() - writes.since


def _run_local(session: UserSession, job: LocalJob) -> None:
    with session:
        session.ensure_loaded()
        job.run(session)


def _acquire(session: UserSession, lease: Lease, *, wait: bool) -> bool:
    """Claim the lease. False if another process has it, or with `wait`, still has it after a long while."""
    while True:
        with session:
            ahead = session.refresh(claim=lease.claim).ahead
        if ahead is None:
            return True
        lease.limit_wait(ahead)
        if not wait or time.monotonic() - lease.began > LEASE_WAIT_SECONDS:
            return False
        time.sleep(_LEASE_POLL_SECONDS)
