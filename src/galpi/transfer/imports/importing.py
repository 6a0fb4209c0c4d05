"""Importing one path: read, prepare, and commit in batches."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import TypeVar

from galpi.engine import Engine
from galpi.errors import ErasedError, InputError
from galpi.session import audit, erased_users
from galpi.session.session import Transaction
from galpi.transfer.exports.document import Export
from galpi.transfer.imports import restoring
from galpi.transfer.imports.entries import entries_in
from galpi.transfer.imports.files import Member, members_of
from galpi.transfer.imports.locating import find_target, with_erasure
from galpi.transfer.imports.preparing import PreparedConversation, prepare
from galpi.transfer.imports.report import ImportReport, Skip
from galpi.transfer.imports.storing import ImportOutcome, store
from galpi.transfer.imports.target import Aliases
from galpi.transfer.imports.transcript import Ignored, Options, Transcript, Unreadable

# Small conversations share a commit. The user's turns wait for one at most.
BATCH_MESSAGES = 2_000
BATCH_BYTES = 8 * 2**20
# More would hold up `close()` for minutes, and with a model would run up a bill unasked.
MOST_INDEXED_UNASKED = 20_000

T = TypeVar("T")


def import_path(
    engine: Engine,
    user: str,
    path: str | PathLike[str],
    options: Options,
    *,
    index: bool | None = None,
    dry_run: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> ImportReport:
    """Import every conversation in a file, folder or archive, and report what was done."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"The path must be a string or a Path, not {type(path).__name__}.")
    importer = _Importer(engine, user, options, ImportReport(dry_run))
    report = importer.report
    done = 0
    try:
        with members_of(Path(path).expanduser()) as (members, others):
            total = sum(member.size for member in members)
            for member in members:
                for _ in importer.read(member):
                    if progress:
                        progress(done + member.done, total)
                done += member.size
    finally:
        if index or (index is None and report.messages <= MOST_INDEXED_UNASKED):
            importer.start_background_work()
        elif not dry_run:
            report.unindexed = report.messages
            engine.worker.update_checkpoint(user)
    if report.failed and not importer.read_any:
        more = f" (and {len(report.failed) - 1:,} more)" if len(report.failed) > 1 else ""
        raise InputError(f"{report.failed[0]}{more}.")
    if others:
        report.skipped.append(Skip(str(path), "", "files that hold no conversations", others))
    return report


class _Importer:
    """One import in progress: it collects conversations into batches and commits them."""

    def __init__(self, engine: Engine, user: str, options: Options, report: ImportReport) -> None:
        self._engine = engine
        self._user = user
        self._options = options
        self.report = report
        self.read_any = False
        with engine.session(user) as session:
            session.ensure_loaded()
        self._erased = erased_users.last_erasure(engine.sessions.store, user)
        self._aliases = Aliases()
        self._file = self._epoch = ""
        self._taken_ids: dict[str, int] = {}  # two entries of one file are two conversations, however alike
        self._written: list[str] = []
        self._batch: list[PreparedConversation] = []
        self._batch_ids: set[str] = set()
        self._batch_messages = 0
        self._postponed: list[PreparedConversation] = []

    def read(self, member: Member) -> Iterator[None]:
        """Import one file. Yields after each commit, so that the caller can report progress."""
        self._file = member.name
        self._taken_ids = {}
        committed = 0
        only = self._options.only
        for place, item in entries_in(member, self._options):
            if isinstance(item, Unreadable):
                self.report.failed.append(Skip(self._file, place, item.cause))
            elif isinstance(item, Ignored):
                self._skip(place, item.what, item.count)
            elif isinstance(item, Export):
                if only is None:
                    self._restore_account(item)
            elif only is not None and item.id not in only:
                self._skip(place, "conversations that were not asked for", 1)
            else:
                self._add(place, item)
            if self._batch_messages >= BATCH_MESSAGES or member.done - committed >= BATCH_BYTES:
                self._commit()
                committed = member.done
                yield
        self._commit()
        self._batch = self._postponed
        self._postponed = []
        self._commit(last=True)
        yield

    def start_background_work(self) -> None:
        """Start indexing what was written. Done last, so that it does not start again after each batch."""
        if self._written and not self._engine.closed:
            with self._engine.session(self._user) as session:
                for conversation in self._written:
                    self._engine.written(session, conversation)

    def _add(self, place: str, source: Transcript) -> None:
        """Prepare a conversation and add it to the batch, or report why it is left out."""
        try:
            incoming = prepare(self._engine, self._user, place, source, self._options)
        except InputError as error:
            self.report.failed.append(Skip(self._file, place, str(error).rstrip(".")))
            return
        for what, count in source.left_out.items():
            self._skip(place, what, count)
        if not (incoming.messages or source.exported):
            self._skip(place, "conversations with no messages", 1)
            return
        self.read_any = True
        if source.id and source.unique_ids and source.id in self._batch_ids:
            self._commit()  # a file may have a conversation twice
        incoming.file = Path(self._file).name
        self._batch.append(incoming)
        self._batch_ids.add(source.id)
        self._batch_messages += len(incoming.messages)

    def _commit(self, *, last: bool = False) -> None:
        """Store the batch in one transaction. Unless it is the `last`, doubtful matches are postponed."""

        def plan(
            transaction: Transaction,
        ) -> tuple[list[ImportOutcome], dict[str, int], list[PreparedConversation]]:
            outcomes = []
            used_ids = dict[str, int]()
            postponed = []
            prefix = self._options.prefix
            self._aliases.catch_up(transaction.session)
            for incoming in self._batch:
                taken = used_ids if incoming.source.unique_ids else ChainMap(used_ids, self._taken_ids)
                target = find_target(transaction.session, incoming, prefix, taken, self._aliases)
                if self._erased:
                    target = with_erasure(transaction.session, target)
                if not (last or incoming.source.id) and target.imported_beyond(incoming.messages):
                    postponed.append(incoming)  # a later entry may be the whole of what this one only begins
                else:
                    outcomes.append(store(self._engine, transaction, incoming, target, prefix))
                    used_ids[target.id] = 0
                    if target.new_alias:
                        used_ids[target.new_alias] = 0
            return outcomes, used_ids, postponed

        if not self._batch:
            return
        outcomes, used_ids, postponed = self._apply(plan)
        self._postponed += postponed
        self._taken_ids |= used_ids
        for outcome in outcomes:
            self._count(outcome)
        self._batch = []
        self._batch_ids = set()
        self._batch_messages = 0

    def _restore_account(self, export: Export) -> None:
        """Restore the facts, consent and audit log of galpi's own export."""
        self._commit()
        engine = self._engine
        prefix = self._options.prefix
        self.read_any = True
        erased = self._erased.at if self._erased and not prefix else None
        if erased and export.exported_at <= erased:
            self._skip(
                "",
                "facts and consent of a user who was erased here, and stays erased unless it gets a prefix",
                len(export.facts) or 1,
            )
            return
        facts, sets_consent = self._apply(
            lambda transaction: restoring.account(engine, transaction, export, prefix)
        )
        self.report.facts += facts
        self._skip(
            "",
            "graph threads and stored items, which only `galpi copy` moves",
            len(export.threads + export.items),
        )
        if self.report.dry_run:
            return
        audit.restore(engine.sessions.store, self._user, export.audit)
        if sets_consent:
            audit.record(
                engine.sessions.store, self._user, f"{'give' if export.consent else 'withdraw'} consent"
            )

    def _apply(self, plan: Callable[[Transaction], T]) -> T:
        """Run `plan` in a transaction and commit it, unless this is a dry run."""

        def unless_erased(transaction: Transaction) -> T:
            if self._epoch not in ("", transaction.session.epoch):
                raise ErasedError(f"The user {self._user!r} was erased during the import, so it has stopped.")
            return plan(transaction)

        with self._engine.session(self._user) as session:
            if self.report.dry_run:
                session.refresh()
                return plan(Transaction(session))
            result = session.update(unless_erased)
            self._epoch = session.epoch
            return result

    def _count(self, outcome: ImportOutcome) -> None:
        """Add one conversation's outcome to the report."""
        report = self.report
        selection = outcome.selection
        report.messages += len(selection.new)
        report.known += selection.known
        report.facts += outcome.facts
        if outcome.existed and selection.new:
            report.extended += 1
        elif outcome.existed:
            report.unchanged += 1
        elif outcome.exists:
            report.conversations += 1
        if outcome.exists:
            report.ids.append(outcome.id)
        if selection.new and not report.dry_run:
            self._written.append(outcome.id)
        for reason, count in selection.skipped.items():
            self._skip(outcome.place, reason, count)

    def _skip(self, place: str, reason: str, count: int) -> None:
        if count:
            self.report.skipped.append(Skip(self._file, place, reason, count))
