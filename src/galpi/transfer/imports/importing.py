"""Importing one path: read, prepare, and commit in batches."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import TypeVar

from galpi.engine import Engine
from galpi.errors import ErasedError, InputError
from galpi.session import audit, erasures
from galpi.session.session import Transaction
from galpi.transfer.exports.document import Export
from galpi.transfer.imports import restoring
from galpi.transfer.imports.entries import found_in
from galpi.transfer.imports.files import Member, members_of
from galpi.transfer.imports.placing import home_of, with_erasure
from galpi.transfer.imports.preparing import Prepared, prepared
from galpi.transfer.imports.report import ImportReport, Skip
from galpi.transfer.imports.storing import Outcome, store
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
    if not isinstance(path, str | PathLike):
        raise InputError(f"The path must be a string or a Path, not {type(path).__name__}.")
    importer = _Importer(engine, user, options, ImportReport(dry_run))
    report, done = importer.report, 0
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
    if report.failed and not importer.read_any:
        more = f" (and {len(report.failed) - 1:,} more)" if len(report.failed) > 1 else ""
        raise InputError(f"{report.failed[0]}{more}.")
    if others:
        report.skipped.append(Skip(str(path), "", "files that hold no conversations", others))
    return report


class _Importer:
    def __init__(self, engine: Engine, user: str, options: Options, report: ImportReport) -> None:
        self._engine, self._user, self._options, self.report = engine, user, options, report
        self.read_any = False
        self._erased = erasures.OfUser(engine.sessions.store, user)
        self._file = self._epoch = ""
        self._placed: dict[str, int] = {}  # two entries of one file are two conversations, however alike
        self._written: list[str] = []
        self._batch: list[Prepared] = []
        self._batch_ids: set[str] = set()
        self._batch_messages = 0
        self._postponed: list[Prepared] = []

    def read(self, member: Member) -> Iterator[None]:
        """Yields after each commit."""
        self._file, self._placed, committed = member.name, {}, 0
        only = self._options.only
        for place, found in found_in(member, self._options):
            if isinstance(found, Unreadable):
                self.report.failed.append(Skip(self._file, place, found.cause))
            elif isinstance(found, Ignored):
                self._skip(place, found.what, found.count)
            elif isinstance(found, Export):
                if only is None:
                    self._restore_account(found)
            elif only is not None and found.id not in only:
                self._skip(place, "conversations that were not asked for", 1)
            else:
                self._add(place, found)
            if self._batch_messages >= BATCH_MESSAGES or member.done - committed >= BATCH_BYTES:
                self._commit()
                committed = member.done
                yield
        self._commit()
        self._batch, self._postponed = self._postponed, []
        self._commit(last=True)
        yield

    def start_background_work(self) -> None:
        """Only now, so that indexing neither slows the import nor starts again after each batch."""
        if self._written and not self._engine.closed:
            with self._engine.session(self._user) as session:
                for conversation in self._written:
                    self._engine.written(session, conversation)

    def _add(self, place: str, source: Transcript) -> None:
        try:
            entry = prepared(self._engine, self._user, place, source, self._options)
        except InputError as error:
            self.report.failed.append(Skip(self._file, place, str(error).rstrip(".")))
            return
        for what, count in source.left_out.items():
            self._skip(place, what, count)
        if not (entry.messages or source.exported):
            self._skip(place, "conversations with no messages", 1)
            return
        self.read_any = True
        if source.id and source.unique_ids and source.id in self._batch_ids:
            self._commit()  # a file may have a conversation twice
        self._batch.append(entry)
        self._batch_ids.add(source.id)
        self._batch_messages += len(entry.messages)

    def _commit(self, *, last: bool = False) -> None:
        def plan(transaction: Transaction) -> tuple[list[Outcome], dict[str, int], list[Prepared]]:
            outcomes, placed, postponed, prefix = [], dict[str, int](), [], self._options.prefix
            for entry in self._batch:
                taken = placed if entry.source.unique_ids else ChainMap(placed, self._placed)
                held = with_erasure(home_of(transaction.session, entry, prefix, taken), entry, self._erased)
                if not (last or entry.source.id) and held.goes_beyond(entry.messages):
                    postponed.append(entry)  # a later entry may be the whole of what this one only begins
                else:
                    outcomes.append(store(self._engine, transaction, entry, held, prefix))
                    placed[held.id] = 0
            return outcomes, placed, postponed

        if not self._batch:
            return
        outcomes, placed, postponed = self._apply(plan)
        self._postponed += postponed
        self._placed |= placed
        for outcome in outcomes:
            self._count(outcome)
        self._batch, self._batch_ids, self._batch_messages = [], set(), 0

    def _restore_account(self, export: Export) -> None:
        self._commit()
        engine, prefix, self.read_any = self._engine, self._options.prefix, True
        if not prefix and (erased := self._erased.at) and export.exported_at <= erased:
            self._skip(
                "",
                "facts and consent of a user who was erased here, and stays erased unless it gets a prefix",
                len(export.facts) or 1,
            )
            return
        facts, consents = self._apply(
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
        if consents:
            audit.record(
                engine.sessions.store, self._user, f"{'give' if export.consent else 'withdraw'} consent"
            )

    def _apply(self, plan: Callable[[Transaction], T]) -> T:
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

    def _count(self, outcome: Outcome) -> None:
        report, sifted = self.report, outcome.sifted
        report.messages += len(sifted.new)
        report.known += sifted.known
        report.facts += outcome.facts
        report.conversations += outcome.exists and not outcome.existed
        report.extended += outcome.existed and bool(sifted.new)
        report.unchanged += outcome.existed and not sifted.new
        report.ids += [outcome.id] * outcome.exists
        self._written += [outcome.id] * bool(sifted.new and not report.dry_run)
        for reason, count in sifted.skipped.items():
            self._skip(outcome.place, reason, count)

    def _skip(self, place: str, reason: str, count: int) -> None:
        if count:
            self.report.skipped.append(Skip(self._file, place, reason, count))
