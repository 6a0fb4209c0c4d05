"""Finding damage and unsafe settings. Nothing here writes."""

from collections.abc import Iterator

from galpi.errors import StoreError
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import Head, messages_log
from galpi.ledger.rows import message_in
from galpi.ledger.shelf import Shelf
from galpi.maintenance.image import COPY_SPACE
from galpi.maintenance.origin import Origin
from galpi.stores.contract import Scan, Slice


def findings(shelf: Shelf) -> list[str]:
    found = shelf.store.check()
    settings = shelf.settings.reload()
    if settings.encrypting or settings.previous_key:
        found.append("A change of key is unfinished. Run `galpi encrypt` or `galpi rotate-key` again.")
    try:
        for user in shelf.users():
            found += _user_findings(shelf, user)
    except StoreError as error:
        found.append(f"Not every user could be checked. {error}")
    return found


def _user_findings(shelf: Shelf, user: str) -> list[str]:
    try:
        if (origin := Origin.of(shelf.store, user)) and not origin.complete:
            return [f"User {user!r} is only partly copied. Run `galpi copy` again."]
        # A ledger of its own: a cached one could hide what the store has lost.
        with Ledger(user, shelf.common) as ledger:
            return [f"User {user!r}: {problem}." for problem in _problems(ledger)]
    except StoreError as error:
        return [f"User {user!r} cannot be read. {error}"]


def _problems(ledger: Ledger) -> Iterator[str]:
    """Reads every record, since in an encrypted store that also authenticates it."""
    logs, spaces = ledger.common.store.contents(ledger.user)
    for space in set(spaces) - {COPY_SPACE}:
        ledger.read(scans=[Scan(space)])
    prefix = messages_log("")
    for log in sorted({*logs, *map(messages_log, ledger.table(Head))}):
        entries = ledger.read([Slice(log)]).entries[0]
        if log.startswith(prefix):
            conversation = log.removeprefix(prefix)
            if problem := _conversation_problem(ledger.head(conversation), entries):
                yield f"conversation {conversation!r} {problem}"


def _conversation_problem(head: Head, entries: list[tuple[int, bytes]]) -> str | None:
    messages = [message_in(value) for _, value in entries]
    if any(m.position != at or at >= head.next for m, (at, _) in zip(messages, entries, strict=True)):
        return "has a message out of place"
    count = sum(message.role != "system" for message in messages)
    return None if count == head.messages else f"has {count:,} messages, but should have {head.messages:,}"
