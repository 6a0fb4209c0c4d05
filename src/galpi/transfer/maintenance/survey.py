"""Reading all that is stored of one user, to learn what is damaged or lost. Nothing here writes."""

from collections.abc import Iterator
from typing import NamedTuple

from galpi.context.trace import readable_traces
from galpi.session.damage import Address
from galpi.session.keys import PENDING_SPACE
from galpi.session.records import ConversationRecord, Record, messages_log, traces_log
from galpi.session.session import UserSession
from galpi.stores.contract import LOSSES, Scan, Slice
from galpi.transfer.maintenance.image import COPY_SPACE

_UNSEALED_SPACES = {COPY_SPACE, LOSSES, PENDING_SPACE}


class Survey(NamedTuple):
    """What is wrong with one user's data."""

    damaged: set[Address]
    miscounted: dict[str, str]  # by conversation: how its messages differ from its record
    losses: list[str]  # as the store itself noted them

    def findings(self) -> list[str]:
        return [
            *self.losses,
            *sorted(f"{address} is damaged" for address in self.damaged),
            *(f"conversation {id!r} {problem}" for id, problem in self.miscounted.items()),
        ]


def survey(session: UserSession) -> Survey:
    """Pass a session that has read nothing yet: a cache could hide what the store has lost."""
    logs, spaces = session.store.contents(session.user)
    [losses] = session.store.read(session.user, scans=[Scan(LOSSES)]).documents
    prefix = messages_log("")
    with session.damage.watching() as damaged:
        session.read()
        for kind in _kinds(Record):
            session.table(kind)
        for space in set(spaces) - _UNSEALED_SPACES:
            session.read(scans=[Scan(space)])
        conversations = set(session.table(ConversationRecord))
        for log in logs:
            if log.startswith(prefix):
                conversations.add(log.removeprefix(prefix))
            else:
                _read_log(session, log)
        problems = {id: _miscount(session, id) for id in sorted(conversations)}
    miscounted = {id: problem for id, problem in problems.items() if problem}
    return Survey(damaged, miscounted, [document.key for document in losses])


def _read_log(session: UserSession, log: str) -> None:
    [entries] = session.read([Slice(log)]).entries
    if log.startswith(traces_log("")):
        for position in dict(entries).keys() - readable_traces(entries):
            session.damage.note(Address(log, position))


def _kinds(base: type[Record]) -> Iterator[type[Record]]:
    for kind in base.__subclasses__():
        if hasattr(kind, "KIND"):
            yield kind
        yield from _kinds(kind)


def _miscount(session: UserSession, conversation: str) -> str | None:
    """A damaged message is named by itself, and may or may not be one that the record counts."""
    with session.damage.watching() as damaged:
        messages = session.log.at_one_moment(conversation)
    record = session.conversation(conversation)
    unreadable = {address.key for address in damaged if address.name == messages_log(conversation)}
    if messages and messages[-1].position >= record.next:
        return "has a message out of place, or has lost its record"
    count = sum(message.role != "system" for message in messages)
    if not count <= record.messages <= count + len(unreadable):
        return f"has {count:,} messages, but should have {record.messages:,}"
    if set(record.system) - unreadable - {message.position for message in messages}:
        return "has lost a system message"
    return None
