"""Finding damage and unsafe settings. Nothing here writes."""

from collections.abc import Iterator

from galpi.errors import StoreError
from galpi.session.cache import SessionCache
from galpi.session.records import ConversationRecord, messages_log
from galpi.session.rows import message_in
from galpi.session.session import UserSession
from galpi.stores.contract import Scan, Slice
from galpi.transfer.maintenance.image import COPY_SPACE
from galpi.transfer.maintenance.origin import Origin


def findings(sessions: SessionCache) -> list[str]:
    found = sessions.store.check()
    settings = sessions.settings.reload()
    if settings.encrypting or settings.previous_key:
        found.append("A change of key is unfinished. Run `galpi encrypt` or `galpi rotate-key` again.")
    try:
        for user in sessions.users():
            found += _user_findings(sessions, user)
    except StoreError as error:
        found.append(f"Not every user could be checked. {error}")
    return found


def _user_findings(sessions: SessionCache, user: str) -> list[str]:
    try:
        if (origin := Origin.of(sessions.store, user)) and not origin.complete:
            return [f"User {user!r} is only partly copied. Run `galpi copy` again."]
        # A session of its own: a cached one could hide what the store has lost.
        with sessions.uncached_session(user) as session:
            return [f"User {user!r}: {problem}." for problem in _problems(session)]
    except StoreError as error:
        return [f"User {user!r} cannot be read. {error}"]


def _problems(session: UserSession) -> Iterator[str]:
    """Reads every record, since in an encrypted store that also authenticates it."""
    logs, spaces = session.store.contents(session.user)
    for space in set(spaces) - {COPY_SPACE}:
        session.read(scans=[Scan(space)])
    prefix = messages_log("")
    for log in sorted({*logs, *map(messages_log, session.table(ConversationRecord))}):
        entries = session.read([Slice(log)]).entries[0]
        if log.startswith(prefix):
            conversation = log.removeprefix(prefix)
            if problem := _conversation_problem(session.conversation(conversation), entries):
                yield f"conversation {conversation!r} {problem}"


def _conversation_problem(record: ConversationRecord, entries: list[tuple[int, bytes]]) -> str | None:
    messages = [message_in(value) for _, value in entries]
    if any(m.position != at or at >= record.next for m, (at, _) in zip(messages, entries, strict=True)):
        return "has a message out of place"
    count = sum(message.role != "system" for message in messages)
    return (
        None if count == record.messages else f"has {count:,} messages, but should have {record.messages:,}"
    )
