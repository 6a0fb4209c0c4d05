"""Reading all that is stored of one user, to learn what is damaged or lost. Nothing here writes."""

from collections.abc import Iterator
from typing import NamedTuple

from galpi.context.trace import readable_traces
from galpi.messages.message import Message
from galpi.session.damage import Address, damaged_message_id
from galpi.session.keys import PENDING_SPACE
from galpi.session.log import Place
from galpi.session.media import stored_media
from galpi.session.records import ConversationRecord, Record, media_log, messages_log, traces_log
from galpi.session.rows import message_or_none
from galpi.session.session import UserSession
from galpi.stores.contract import LOSSES, Scan, Slice
from galpi.transfer.maintenance.image import COPY_SPACE

_UNSEALED_SPACES = {COPY_SPACE, LOSSES, PENDING_SPACE}


class Survey(NamedTuple):
    """What is wrong with one user's data."""

    damaged: set[Address]
    miscounted: dict[str, str]  # by conversation: how its messages differ from its record
    losses: list[str]  # as the store itself noted them
    without_media: list[Place]  # the messages whose image or file is lost or damaged

    def findings(self) -> list[str]:
        return [
            *self.losses,
            *sorted(f"{address} is damaged" for address in self.damaged),
            *(f"conversation {id!r} {problem}" for id, problem in self.miscounted.items()),
            *(
                f"message {damaged_message_id(position)} of conversation {id!r} has lost an image or file"
                for id, position in self.without_media
                if (media_log(id), position) not in self.damaged
            ),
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
        found = Survey(damaged, {}, [document.key for document in losses], [])
        for id in sorted(conversations):
            messages = session.log.at_one_moment(id)
            if problem := _miscount(
                session.conversation(id), messages, _positions(damaged, messages_log(id))
            ):
                found.miscounted[id] = problem
            found.without_media.extend((id, m.position) for m in messages if _lacks_media(session, id, m))
    return found


def _positions(damaged: set[Address], log: str) -> set[int]:
    return {int(key) for name, key in damaged if name == log}


def _lacks_media(session: UserSession, conversation: str, message: Message) -> bool:
    if not any(stored_media(message)):
        return False
    places = [
        Slice(log(conversation), message.position, message.position) for log in (messages_log, media_log)
    ]
    still_there, media = session.read(places).entries
    if not still_there or message_or_none(still_there[0][1]) != message:  # deleted or edited meanwhile
        return False
    return not media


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


def _miscount(record: ConversationRecord, messages: list[Message], unreadable: set[int]) -> str | None:
    """A damaged message is named by itself, and may or may not be one that the record counts."""
    if messages and messages[-1].position >= record.next:
        return "has a message out of place, or has lost its record"
    count = sum(message.role != "system" for message in messages)
    if not count <= record.messages <= count + len(unreadable):
        return f"has {count:,} messages, but should have {record.messages:,}"
    if set(record.system) - unreadable - {message.position for message in messages}:
        return "has lost a system message"
    return None
