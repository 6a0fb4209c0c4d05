"""The two kinds of background job.

To add one, write a class of either kind beside the data that it derives, and add it to the list that
`Engine` gives to the `Worker`. The worker does the rest: batching, threads, leases and retries.

A job that stores something made from messages has two more duties, so that nothing outlives a deletion: it
calls `transaction.exclusive()` when it stores, and gives `Engine` an `on_removal` hook that drops it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Literal, Protocol

from galpi.session.session import UserSession

# How much a job should do.
#   "background": what is worth doing now, on a worker thread
#   "closing": only what is quick and needs no model, as the `Memory` closes
#   "flush": all that is pending, while the caller waits
Effort = Literal["background", "closing", "flush"]


class WaitsForModel:
    """The base of a `Job` that calls a model. It runs on threads that only that model's jobs use."""

    waits_for: Literal["model", "embedder"] | None = "model"


class Job(Protocol):
    """Derives something from a user's conversations and stores it, such as a summary.

    One that waits for a model runs under a lease, so for each user in one process at a time. Any other may
    run in several at once. It must tell what is left to do from stored records, and check them in its
    commit, since another process may have done the work, or crashed before it could.
    `conversations` are those that were written to, by any process, or all of the user's in a flush.
    """

    name: str  # unique; it names the lease, and the job in logs and metrics

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        """Whether there is work. Called with the session locked after each batch of writes, so be quick."""

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        """Do the work. Called with the session unlocked. Raise to be tried again later, with back-off."""


class LocalJob(ABC):
    """Brings one of this process's caches up to date between turns. It stores nothing."""

    name: str

    @abstractmethod
    def run(self, session: UserSession) -> None:
        """Called with the session locked, after each batch of writes and in a flush, so be quick."""
