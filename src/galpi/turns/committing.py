"""The plan of a turn's one commit."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from galpi.context.trace import StoredTrace, encode_trace
from galpi.engine import Engine
from galpi.errors import ErasedError
from galpi.messages.message import Message
from galpi.session import records
from galpi.session.appending import append, note_request
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Claim
from galpi.turns import unfinished
from galpi.turns.request import TurnRequest
from galpi.turns.state import TurnState, resolve_last_turn


class Moment(NamedTuple):
    """It differs after any write to the conversation's messages."""

    life: tuple[str, datetime | None]  # differs after an erasure
    next: int
    rewrites: int


def moment_of(session: UserSession, conversation: str) -> Moment:
    record = session.conversation(conversation)
    return Moment((session.epoch, record.erased), record.next, record.rewrites)


class Ending(Struct):
    """A turn that is ready to be stored."""

    engine: Engine
    request: TurnRequest
    footing: TurnState
    began: Moment
    asked_at: datetime
    typed: list[Message]
    masked: list[Message]
    done: bool
    stored_trace: StoredTrace
    claim: Claim

    def plan(self, transaction: Transaction) -> tuple[list[Message], bool]:
        """The stored turn, and whether it is another attempt's, which came first."""
        session, request, found = transaction.session, self.request, self.footing
        transaction.get(records.ConversationRecord, request.conversation)
        if (now := moment_of(session, request.conversation)) != self.began:
            if now.life != self.began.life:
                raise ErasedError(
                    "The conversation or its user was erased during this turn, which was not stored."
                )
            # The lease was lost, or something wrote without it.
            earlier = request.earlier(self.engine, session, session.read(scans=request.scans()).documents)
            if earlier and (earlier.done or not (self.done or found.stored)):
                transaction.watched.clear()
                return earlier.messages, True
            if earlier and not found.stored:  # it broke off meanwhile, and this attempt replaces it
                found = TurnState(self.masked, earlier.messages)
        return self._store(transaction, found), False

    def _store(self, transaction: Transaction, found: TurnState) -> list[Message]:
        request, conversation = self.request, self.request.conversation
        kept, moved = resolve_last_turn(transaction, conversation, found)
        new = [*moved, *self.masked[found.kept :]]
        stored = [*kept, *append(transaction, conversation, new, self.asked_at, first_nonce=request.nonce)]
        if stored[-1].tool_calls or (not self.done and any(message.tool_calls for message in stored)):
            unfinished.keep_reasoning(transaction, conversation, self.typed, stored)
        own = stored[found.asked :]
        if request.id and not (self.done and len(own) == 2 and own[0].id == request.id):
            record = records.Committed(own[0].position, own[-1].position, self.done)
            note_request(transaction, conversation, request.id, record)
        transaction.entries[records.traces_log(conversation), stored[-1].position] = encode_trace(
            self.stored_trace
        )
        transaction.conversation(conversation).budget = self.stored_trace.budget
        transaction.release = self.claim
        return stored
