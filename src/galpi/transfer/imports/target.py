"""The stored conversation that an import writes to, and what earlier imports noted about it."""

from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Self

import msgspec
from msgspec import Struct, field

from galpi.messages.message import Message
from galpi.messages.transcript import as_text
from galpi.session.lookup import tombstones
from galpi.session.record_cache import decoded
from galpi.session.records import IMPORT_ALIASES, LAST_IMPORTS, ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan
from galpi.transfer.imports.preparing import PreparedConversation

_EVERY_LENGTH = 32  # an opening is hashed at each length up to this, then at powers of two
_ZONE_STEP = timedelta(minutes=15)


class Opening(Struct, array_like=True):
    """A fingerprint of a conversation's first messages.

    It tells apart conversations that have no id and begin alike, even once their messages have expired.
    """

    checks: bytes = b""  # a byte of each digest, as far as no mask has touched the text
    at: datetime | None = None

    @classmethod
    def of(cls, incoming: PreparedConversation) -> Self:
        unmasked = 0
        for original, masked in zip(
            incoming.source.messages[:_EVERY_LENGTH], incoming.messages, strict=False
        ):
            if original.content != masked.content:
                break
            if original.role != "system":
                unmasked += 1
        first_bytes = "".join(digest[:2] for digest in opening_digests(incoming)[:unmasked])
        # A time on the whole conversation may be that of saving it.
        at = None if incoming.source.created else incoming.messages[0].at
        return cls(bytes.fromhex(first_bytes), at)

    def differs_from(self, other: Self) -> bool:
        """Whether the two must belong to different conversations."""
        if not (self.checks.startswith(other.checks) or other.checks.startswith(self.checks)):
            return True
        apart = abs(self.at - other.at) if self.at and other.at else timedelta()
        return apart.days > 0 or bool(apart % _ZONE_STEP)  # more than a change of time zone explains


def opening_digests(incoming: PreparedConversation) -> list[str]:
    """Hashes of the first 1, 2, 3... masked messages. A longer export has the same ones, and more."""
    digest = blake2b(digest_size=6)
    digests = []
    count = 0
    for message in incoming.messages:
        digest.update(f"{message.id}\0{message.name}\0{as_text(message)}\0".encode())
        if message.role == "system":
            continue
        count += 1
        if count <= _EVERY_LENGTH or count.bit_count() == 1:
            digests.append(digest.hexdigest())
    return digests or [digest.hexdigest()]


class LastImport(Struct, array_like=True):
    """The last message that was imported into a conversation.

    This record outlives expiry, so that importing the file again does not undo it. It goes with an erasure.
    """

    id: str
    at: datetime | None
    opening: Opening = field(default_factory=Opening)
    exported_at: datetime | None = None  # of galpi's own export

    def ended_with(self, message: Message) -> bool:
        return self.id in (message.source_id, message.id)


class Target(Struct):
    """What the store holds, or once held, under the conversation id that an import may write to."""

    id: str
    record: ConversationRecord
    stored: dict[str, Message] = {}  # by galpi's id and by the source's
    deleted: dict[str, int] = {}  # the position of each deleted message, by id
    last_import: LastImport | None = None
    new_alias: str = ""  # a digest of the text, by which a later import is to find it

    @classmethod
    def read(cls, session: UserSession, id: str) -> Self:
        if is_free(session, id):
            return cls(id, session.conversation(id))
        stored = {key: m for m in session.log.stream(id) for key in (m.id, m.source_id) if key}
        documents = session.read(scans=[Scan(LAST_IMPORTS, id, id)]).documents[0]
        return cls(
            id=id,
            record=session.conversation(id),
            stored=stored,
            deleted=tombstones(session, id),
            last_import=decoded(documents[0].value, LastImport) if documents else None,
        )

    def copy_of(self, message: Message) -> Message | None:
        """The stored message with this message's id, if there is one."""
        return self.stored.get(message.id) or self.stored.get(message.source_id or "")

    def was_deleted(self, message: Message) -> bool:
        return message.id in self.deleted or message.source_id in self.deleted

    def imported_beyond(self, messages: list[Message]) -> bool:
        """Whether the last import ended with a message that is not one of these."""
        return self.last_import is not None and not any(map(self.last_import.ended_with, messages))

    def stored_from(self, ids: frozenset[str]) -> list[Message]:
        """The stored messages that came from the source's messages with these ids."""
        return [m for key, m in self.stored.items() if key == m.source_id and source_message_id(key) in ids]


def is_free(session: UserSession, id: str) -> bool:
    """Whether no message was ever stored under this conversation id."""
    return session.conversation(id).next == 1


def source_message_id(id: str) -> str:
    """The source's own id for a message. One that a reader split has pieces `id+1`, `id+2`..."""
    return id.partition("+")[0]


def all_last_imports(session: UserSession) -> dict[str, LastImport]:
    """The last import into each of the user's conversations, by conversation id."""
    documents = session.read(scans=[Scan(LAST_IMPORTS)]).documents[0]
    return {document.key: decoded(document.value, LastImport) for document in documents}


class Aliases:
    """The conversation that each digest of a file's text stands for.

    A digest is never an id, because ids outlive erasure and a digest would confirm a guess of the text.
    """

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._revision = 0

    def catch_up(self, session: UserSession) -> None:
        snapshot = session.read(scans=[Scan(IMPORT_ALIASES, since=self._revision)])
        self._ids |= {document.key: decoded(document.value, str) for document in snapshot.documents[0]}
        self._revision = snapshot.revision

    def resolve(self, alias: str) -> str:
        return self._ids.get(alias, alias)


def set_alias(transaction: Transaction, alias: str, conversation: str) -> None:
    transaction.documents[IMPORT_ALIASES, alias] = msgspec.json.encode(conversation)


def set_last_import(transaction: Transaction, conversation: str, last_import: LastImport) -> None:
    transaction.documents[LAST_IMPORTS, conversation] = msgspec.json.encode(last_import)
