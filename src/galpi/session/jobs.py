"""What the background worker runs."""

from collections.abc import Collection
from typing import Literal, Protocol

from galpi.session.session import UserSession

# "closing": do only what is quick and needs no model. "flush": do all that is pending.
Effort = Literal["background", "closing", "flush"]


class Job(Protocol):
    """One kind of derived data. It runs for one user at a time, in one process at a time."""

    name: str

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        """A cheap check, with the session locked and current. It follows every batch of writes."""

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        """Called with the session unlocked. To be tried again later, with back-off, raise."""
