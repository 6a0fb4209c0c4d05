"""The plan of a turn's one commit."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from galpi.context.sheets import packed
from galpi.context.trace import Sheet
from galpi.errors import ErasedError
from galpi.ledger import records
from galpi.ledger.appending import append, note_request
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.messages.message import Message
from galpi.runtime import unfinished
from galpi.runtime.engine import Engine
from galpi.runtime.footing import Footing, clear_way
from galpi.runtime.request import Request
from galpi.stores.contract import Claim


class Moment(NamedTuple):
    """It differs after any write to the conversation's messages."""

    life: tuple[str, datetime | None]  # differs after an erasure
    next: int
    rewrites: int


def moment_of(ledger: Ledger, conversation: str) -> Moment:
    head = ledger.head(conversation)
    return Moment((ledger.epoch, head.erased), head.next, head.rewrites)


class Ending(Struct):
    """A turn that is ready to be stored."""

    engine: Engine
    request: Request
    footing: Footing
    began: Moment
    asked_at: datetime
    typed: list[Message]
    masked: list[Message]
    done: bool
    sheet: Sheet
    claim: Claim

    def plan(self, change: Change) -> tuple[list[Message], bool]:
        """The stored turn, and whether it is another attempt's, which came first."""
        ledger, request, found = change.ledger, self.request, self.footing
        change.get(records.Head, request.conversation)
        if (now := moment_of(ledger, request.conversation)) != self.began:
            if now.life != self.began.life:
                raise ErasedError(
                    "The conversation or its user was erased during this turn, which was not stored."
                )
            # The lease was lost, or something wrote without it.
            earlier = request.earlier(self.engine, ledger, ledger.read(scans=request.scans()).documents)
            if earlier and (earlier.done or not (self.done or found.stored)):
                change.watched.clear()
                return earlier.messages, True
            if earlier and not found.stored:  # it broke off meanwhile, and this attempt replaces it
                found = Footing(self.masked, earlier.messages)
        return self._store(change, found), False

    def _store(self, change: Change, found: Footing) -> list[Message]:
        request, conversation = self.request, self.request.conversation
        kept, moved = clear_way(change, conversation, found)
        new = [*moved, *self.masked[found.kept :]]
        stored = [*kept, *append(change, conversation, new, self.asked_at, first_nonce=request.nonce)]
        if stored[-1].tool_calls or (not self.done and any(message.tool_calls for message in stored)):
            unfinished.keep_reasoning(change, conversation, self.typed, stored)
        own = stored[found.asked :]
        if request.id and not (self.done and len(own) == 2 and own[0].id == request.id):
            record = records.Committed(own[0].position, own[-1].position, self.done)
            note_request(change, conversation, request.id, record)
        change.entries[records.traces_log(conversation), stored[-1].position] = packed(self.sheet)
        change.head(conversation).budget = self.sheet.budget
        change.release = self.claim
        return stored
