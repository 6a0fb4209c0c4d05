"""One commit in the making."""

from copy import copy
from typing import TYPE_CHECKING, Literal, TypeVar, cast

from msgspec import Struct

from galpi.messages.message import Message
from galpi.session.records import Account, ConversationRecord, Record
from galpi.stores.contract import Claim

if TYPE_CHECKING:
    from galpi.session.session import UserSession

R = TypeVar("R", bound=Record)
Cause = Literal["deleted", "edited", "muted", "expired", "erased"]


class Removal(Struct, frozen=True):
    """Content that is going. All that was derived from it must go in the same commit."""

    conversation: str
    cause: Cause
    positions: frozenset[int] | None = None  # None: the whole conversation

    def covers(self, position: int) -> bool:
        return self.positions is None or position in self.positions


class Transaction:
    """It applies only if no record that it watches or writes has changed since the plan began."""

    def __init__(self, session: "UserSession") -> None:
        self.session = session
        self.records: dict[str, Record | None] = {}
        self.watched: set[str] = set()
        self.entries: dict[tuple[str, int], bytes | None] = {}
        self.documents: dict[tuple[str, str], bytes | None] = {}
        self.drop_logs: list[str] = []
        self.drop_spaces: list[str] = []
        self.appended: dict[str, list[tuple[Message, int]]] = {}  # with their sizes, for the cache
        self.release: Claim | None = None
        self.purge = False

    def get(self, kind: type[R], id: str) -> R | None:
        """The record as this change would leave it. Watches it."""
        self.watched.add(key := f"{kind.KIND}/{id}")
        return (
            cast("R | None", self.records[key]) if key in self.records else self.session.table(kind).get(id)
        )

    def put(self, id: str, record: R) -> R:
        self.records[f"{record.KIND}/{id}"] = record
        return record

    def remove(self, kind: type[Record], id: str) -> None:
        self.records[f"{kind.KIND}/{id}"] = None

    def edit(self, kind: type[R], id: str) -> R:
        """A copy of the record, or a new one, which is written as it stands when the plan returns."""
        if (record := self.records.get(f"{kind.KIND}/{id}")) is not None:
            return cast(R, record)
        return self.put(id, copy(self.get(kind, id) or kind()))

    def conversation(self, conversation: str) -> ConversationRecord:
        return self.edit(ConversationRecord, conversation)

    def exclusive(self) -> None:
        """Conflict with every other exclusive change of this user, and with no turn.

        Whatever removes content is exclusive, and so must be whatever stores something derived from
        content. Then neither can miss the other.
        """
        self.edit(Account, "")

    def announce(self, removal: Removal) -> None:
        self.exclusive()
        self.purge = True
        for hook in self.session.common.removal_hooks:
            hook(self, removal)
