"""What a store holds, or once held, under a conversation id."""

from datetime import datetime
from typing import Self

import msgspec
from msgspec import Struct, field

from galpi.messages.message import Message
from galpi.session.lookup import tombstones
from galpi.session.record_cache import decoded
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan
from galpi.transfer.imports.openings import Opening

_MARKS = "imported"
_ALIASES = "imported-as"


class Mark(Struct, array_like=True):
    """The last message that was imported. It outlives expiry and erasure, so that they are not undone."""

    id: str
    at: datetime | None
    opening: Opening = field(default_factory=Opening)
    exported_at: datetime | None = None  # of galpi's own export

    def is_on(self, message: Message) -> bool:
        return self.id in (message.source_id, message.id)


class Held(Struct):
    id: str
    record: ConversationRecord
    stored: dict[str, Message] = {}  # by galpi's id and by the source's
    deleted: dict[str, int] = {}
    mark: Mark | None = None
    new_alias: str = ""  # the id that the file alone would have led to

    @classmethod
    def read(cls, session: UserSession, id: str) -> Self:
        if is_free(session, id):
            return cls(id, session.conversation(id))
        stored = {key: m for m in session.log.stream(id) for key in (m.id, m.source_id) if key}
        marks = session.read(scans=[Scan(_MARKS, id, id)]).documents[0]
        mark = decoded(marks[0].value, Mark) if marks else None
        return cls(id, session.conversation(id), stored, tombstones(session, id), mark)

    def copy_of(self, message: Message) -> Message | None:
        return self.stored.get(message.id) or self.stored.get(message.source_id or "")

    def was_deleted(self, message: Message) -> bool:
        return message.id in self.deleted or message.source_id in self.deleted

    def goes_beyond(self, messages: list[Message]) -> bool:
        """Whether the last import ended with a message that is not one of these."""
        return self.mark is not None and not any(map(self.mark.is_on, messages))

    def among(self, ids: frozenset[str]) -> list[Message]:
        """The stored messages that came from these of the source's."""
        return [m for key, m in self.stored.items() if key == m.source_id and whole_id(key) in ids]


def is_free(session: UserSession, id: str) -> bool:
    return session.conversation(id).next == 1


def whole_id(id: str) -> str:
    """The source's id of the message that this is a piece of."""
    return id.partition("+")[0]


def all_marks(session: UserSession) -> dict[str, Mark]:
    return {mark.key: decoded(mark.value, Mark) for mark in session.read(scans=[Scan(_MARKS)]).documents[0]}


def all_aliases(session: UserSession) -> dict[str, str]:
    return {one.key: decoded(one.value, str) for one in session.read(scans=[Scan(_ALIASES)]).documents[0]}


def set_alias(transaction: Transaction, alias: str, conversation: str) -> None:
    transaction.documents[_ALIASES, alias] = msgspec.json.encode(conversation)


def set_mark(transaction: Transaction, conversation: str, mark: Mark) -> None:
    transaction.documents[_MARKS, conversation] = msgspec.json.encode(mark)
