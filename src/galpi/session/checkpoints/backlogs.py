"""Where a job has work left, known without a look at every conversation."""

from collections.abc import Callable

from galpi.session.changes import ChangeFeed
from galpi.session.checkpoints.records import Mark
from galpi.session.records import ConversationRecord, Record
from galpi.session.session import UserSession

_BYTES_PER_CONVERSATION = 100


class _Backlog:
    """The conversations that had work left when it was last looked at."""

    def __init__(self, kinds: tuple[type[Record], ...], basis: str) -> None:
        self.basis = basis
        self.feeds = [ChangeFeed(kind) for kind in kinds]
        self.left: list[str] = []

    def candidates(self, session: UserSession) -> list[str]:
        """Those, and the ones that have changed since."""
        changed = [id for feed in self.feeds for id in reversed(feed.pending(session))]
        return list(dict.fromkeys([*self.left, *changed]))


class Backlogs:
    """A session cache of the backlog of each job that has asked for one."""

    def __init__(self) -> None:
        self.by_job: dict[str, _Backlog] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_CONVERSATION * sum([len(backlog.left) for backlog in self.by_job.values()])

    def marks(self, session: UserSession) -> dict[str, Mark]:
        """For a checkpoint, from which the next process goes on."""
        return {
            job: Mark(session.revision, backlog.candidates(session), backlog.basis)
            for job, backlog in self.by_job.items()
        }


def backlog(
    session: UserSession, job: str, has_work: Callable[[str], object], *kinds: type[Record], basis: str = ""
) -> list[str]:
    """The conversations for which `has_work` is true, whichever process wrote them.

    It may become true only when the conversation's record changes, or its record of one of `kinds`, or when
    `basis` does. Then all conversations are looked at.
    """
    kinds = (ConversationRecord, *kinds)
    backlogs = session.slot(Backlogs).by_job
    if job not in backlogs or backlogs[job].basis != basis:
        session.activate_backlog(job, basis)
        backlogs[job] = _Backlog(kinds, basis)
    known = backlogs[job]
    tick = session.tick
    candidates = known.candidates(session)
    session.read_records(candidates, *kinds)
    known.left = list(filter(has_work, candidates))
    for feed in known.feeds:
        feed.advance(tick)
    return known.left
