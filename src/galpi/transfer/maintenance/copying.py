"""Copying one store into another, a user at a time. Records stay as they are stored, so it needs no key."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from galpi.errors import ConflictError, InputError, StoreError
from galpi.session.cache import all_users
from galpi.session.shared import read_shared
from galpi.stores.contract import SHARED, Commit, Scan, Store
from galpi.transfer.maintenance.image import PartitionImage, RecordKey, read_image
from galpi.transfer.maintenance.origin import Origin

BATCH_RECORDS = 10_000
BATCH_BYTES = 16 * 2**20
_ADVICE = "Copy to an empty store, or use replace (--replace) to make the destination match the source."

ProgressCallback = Callable[[int, int], object]  # users done, and users in all
Changes = dict[RecordKey, bytes | None]


class CopyReport(Struct):
    """Counts of users."""

    copied: int = 0
    unchanged: int = 0  # up to date already
    erased: int = 0  # only in the destination, and erased by `replace`
    left: int = 0  # only in the destination, and left there


def copy_store(
    source: Store, target: Store, *, replace: bool = False, progress: ProgressCallback | None = None
) -> CopyReport:
    """Copy every user to `target`. With `replace`, also overwrite or erase what only the target has."""
    total = sum(1 for _ in all_users(source))
    if replace and not total:
        raise InputError("The source has no users, so replacing would only empty the destination. Check it.")
    settings = _settings(source)
    if not replace and settings != _settings(target):
        _require_only_copies(source, target)
    _copy_partition(source, target, SHARED, replace)
    report = CopyReport()
    for done, user in enumerate(all_users(source), 1):
        if _copy_partition(source, target, user, replace):
            report.copied += 1
        else:
            report.unchanged += 1
        if progress:
            progress(done, max(done, total))
    for user in all_users(target):
        if source.read(user).revision:
            continue
        if replace:
            target.erase(user)
            report.erased += 1
        else:
            report.left += 1
    if _settings(source) != settings:
        raise ConflictError("The source's key or retention changed during the copy. Run the copy again.")
    return report


def _settings(store: Store) -> list[bytes | None]:
    return list(read_shared(store, Scan("settings")).values())


def _require_only_copies(source: Store, target: Store) -> None:
    """Refuse a target with users of its own: the source's key or retention would cost them their data."""
    for user in all_users(target):
        origin = Origin.of(target, user)
        if not origin or origin.epoch != source.read(user).epoch:
            raise ConflictError(
                f"The stores differ in key or retention, and the destination has its own {_label(user)}. "
                + _ADVICE
            )


def _copy_partition(source: Store, target: Store, user: str, replace: bool) -> bool:
    """Make the target's partition equal to the source's. Returns whether anything had to be written."""
    origin = Origin.of(target, user)
    now = source.read(user)
    if origin == Origin(now.epoch, now.revision, complete=True):
        return False
    wanted = read_image(source, user)
    existing = read_image(target, user)
    if user != SHARED and not wanted.revision:  # erased since it was listed
        return False
    origin = Origin.of(target, user)  # again: it vouches only for what was read before it
    is_older_copy = origin and origin.epoch == wanted.epoch and origin.revision <= wanted.revision
    if not is_older_copy:
        if existing.records == wanted.records:
            return False
        if (
            existing.epoch == wanted.epoch
            and wanted.revision < existing.revision <= source.read(user).revision
        ):
            raise InputError("The source and the destination are the same store.")
        if existing.records and not replace:
            raise ConflictError(
                f"The destination has its own {_label(user)}, which the copy would overwrite. {_ADVICE}"
            )
        if existing.records:
            target.erase(user)  # a new epoch, so that no worker's cache looks current
            existing = PartitionImage(epoch="", revision=0, records={})
    if wanted.revision:
        _write_verified(target, user, wanted, existing)
    return True


def _write_verified(target: Store, user: str, wanted: PartitionImage, existing: PartitionImage) -> None:
    """Write the difference in batches, read it back, and only then mark the copy complete."""
    changes: Changes = dict.fromkeys(existing.records.keys() - wanted.records.keys())
    changes |= {key: value for key, value in wanted.records.items() if existing.records.get(key) != value}
    epoch = existing.epoch
    revision = existing.revision

    def commit(batch: Changes, complete: bool) -> tuple[str, int]:
        entries = [(log, at, value) for (log, at), value in batch.items() if isinstance(at, int)]
        documents = [(space, at, value) for (space, at), value in batch.items() if isinstance(at, str)]
        documents.append(Origin(wanted.epoch, wanted.revision, complete).document())
        purge = not existing.records.keys().isdisjoint(batch)
        receipt = target.commit(user, Commit(epoch, entries=entries, documents=documents, purge=purge))
        if receipt is None or receipt.revision != revision + 1:
            raise ConflictError(
                f"Another process is writing the destination's {_label(user)}. Stop it first."
            )
        return receipt

    for batch in _batches(changes):
        epoch, revision = commit(batch, complete=False)
    if read_image(target, user).records != wanted.records:
        raise StoreError(
            f"The destination's {_label(user)} differ from what was written. Run `galpi doctor`."
        )
    commit({}, complete=True)


def _batches(changes: Changes) -> Iterator[Changes]:
    batch: Changes = {}
    size = 0
    for key, value in changes.items():
        if len(batch) >= BATCH_RECORDS or size >= BATCH_BYTES:
            yield batch
            batch = {}
            size = 0
        batch[key] = value
        size += len(value or b"")
    if batch:
        yield batch


def _label(user: str) -> str:
    return "settings and audit records" if user == SHARED else f"records of user {user!r}"
