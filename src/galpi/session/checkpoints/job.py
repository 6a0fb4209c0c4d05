"""Storing a checkpoint, and keeping erased conversations out of it."""

from collections.abc import Collection, Iterable, Sequence
from heapq import nlargest

from msgspec.structs import replace

from galpi.session.checkpoints import pages
from galpi.session.checkpoints.backlogs import Backlogs
from galpi.session.checkpoints.pages import Entry, MissingPageError
from galpi.session.checkpoints.records import Checkpoint, Mark
from galpi.session.jobs import Effort
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession

MANY_CONVERSATIONS = 64
LATEST_ACTIVE = 16  # conversations: a process may have ended before its work on them
SAVED_READS = 128  # records that a new checkpoint must spare a cold process
_MOST_COMMITS_BEHIND = 2_048  # for the mark of a job that not every process has
_BYTES_PER_KEY = 100


class CheckpointJob:
    """Stores a checkpoint for a user with many conversations, whenever the last one has fallen behind."""

    name = "checkpoint"

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        if not session.is_partial and len(session.table(ConversationRecord)) < MANY_CONVERSATIONS:
            return False
        stored = session.stored_checkpoint()
        if stored is None or session.slot(_NewerRecords).count(session, stored.revision) >= SAVED_READS:
            return True
        marks = session.slot(Backlogs).marks(session)
        return any(_is_much_further(mark, stored.marks.get(job)) for job, mark in marks.items())

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        def plan(transaction: Transaction) -> None:
            if self.pending(session, conversations, effort):  # not if the user was erased meanwhile
                _write(transaction)

        with session:
            session.update(plan)


def after_all_removals(transaction: Transaction, removals: Sequence[Removal]) -> None:
    """Take erased conversations out of the checkpoint. Their empty records are newer, and so active."""
    erased = {removal.conversation for removal in removals if removal.positions is None}
    if not erased:
        return
    stored = transaction.get(Checkpoint, "")
    if stored is None:
        drop_checkpoint(transaction)  # a damaged one may have left pages
        return
    try:
        kept = _without(transaction, stored, erased)
    except MissingPageError:
        drop_checkpoint(transaction)
        return
    if kept != stored:
        transaction.put("", kept)


def drop_checkpoint(transaction: Transaction) -> None:
    """Delete it with its pages. The job makes it anew."""
    if transaction.get(Checkpoint, ""):
        transaction.remove(Checkpoint, "")
    transaction.drop_spaces.append(pages.SPACE)


def _without(transaction: Transaction, checkpoint: Checkpoint, erased: set[str]) -> Checkpoint:
    def others(ids: Iterable[str]) -> list[str]:
        return [id for id in ids if id not in erased]

    return replace(
        checkpoint,
        active=tuple(others(checkpoint.active)),
        pages=pages.rewrite(transaction, checkpoint.pages, dict.fromkeys(erased)),
        isolated=checkpoint.isolated - erased,
        forks={id: checkpoint.forks[id] for id in others(checkpoint.forks)},
        marks={job: replace(mark, left=others(mark.left)) for job, mark in checkpoint.marks.items()},
    )


class _NewerRecords:
    """A session cache of the records that were written after the stored checkpoint."""

    def __init__(self) -> None:
        self._revisions: dict[str, int] = {}  # by key
        self._tick = 0

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_KEY * len(self._revisions)

    def count(self, session: UserSession, after: int) -> int:
        known = self._revisions | session.revisions_since(self._tick)
        self._revisions = {key: revision for key, revision in known.items() if revision > after}
        self._tick = session.tick
        return len(self._revisions)


def _is_much_further(mark: Mark, stored: Mark | None) -> bool:
    if stored is None or stored.basis != mark.basis or mark.revision - stored.revision > _MOST_COMMITS_BEHIND:
        return True
    return len(stored.left) - len(mark.left) >= SAVED_READS // 4


def _write(transaction: Transaction) -> None:
    transaction.exclusive()
    transaction.get(Checkpoint, "")  # so that reading a later one starts this plan again
    session = transaction.session
    old = session.stored_checkpoint()
    try:
        new = _following(transaction, old)
    except MissingPageError:
        if session.stored_checkpoint() is not old:
            return
        session.activate_all()
        new = _following(transaction, None)
    transaction.put("", new)


def _following(transaction: Transaction, old: Checkpoint | None) -> Checkpoint:
    """The old checkpoint, brought up to date with the active conversations. With none, all are active."""
    session = transaction.session
    revision = session.revision
    active = session.active_conversations()
    if old is None:
        old = Checkpoint()
        transaction.drop_spaces.append(pages.SPACE)
    entries = {id: Entry.of(id, record) if record.exists else None for id, record in active.items()}
    retried = [id for id, record in active.items() if record.attempts]
    isolated = [id for id, record in active.items() if record.isolated]
    rules = {record.retention for record in active.values()}
    latest = nlargest(LATEST_ACTIVE, active, key=lambda id: active[id].written)
    marks = old.marks | session.slot(Backlogs).marks(session)
    forks = old.forks | {id: record.ancestors for id, record in active.items()}
    return Checkpoint(
        epoch=session.epoch,
        revision=revision,
        active=tuple({*retried, *latest}),
        pages=pages.rewrite(transaction, old.pages, entries),
        isolated=old.isolated.difference(active).union(isolated),
        has_rule_for_facts=old.has_rule_for_facts or any(rule and rule.facts for rule in rules),
        forks={id: ancestors for id, ancestors in forks.items() if ancestors},
        marks=marks,
    )
