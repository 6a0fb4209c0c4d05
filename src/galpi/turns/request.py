"""What a caller asked of a turn, and which footing that gives it."""

from collections.abc import Sequence

from msgspec import Struct

from galpi.engine import Engine
from galpi.messages.message import Message
from galpi.session.appending import new_nonce
from galpi.session.lookup import Earlier, past_request, request_scan
from galpi.session.session import UserSession
from galpi.stores.contract import Document, Scan
from galpi.turns import state as footing
from galpi.turns import unfinished
from galpi.turns.resending import Resent, resent_footing, use_clients_copy
from galpi.turns.state import TurnState


class TurnRequest(Struct):
    user: str
    conversation: str
    question: list[Message] | None  # None regenerates the answer
    id: str | None = None
    replace: str | None = None
    resent: Resent | None = None
    nonce: str = ""  # the question's, if the id was made from it

    def scans(self) -> list[Scan]:
        """What to read for `earlier`."""
        return [request_scan(self.conversation, self.id)] if self.id else []

    def name_after(self, position: int) -> None:
        """With the id of its question, a plain turn needs no record of its request."""
        self.nonce = new_nonce()
        self.id = f"{position}-{self.nonce}"

    def earlier(
        self, engine: Engine, session: UserSession, found: Sequence[list[Document]]
    ) -> Earlier | None:
        if not (self.id and (earlier := past_request(session, self.conversation, self.id, found[0]))):
            return None
        if self.question:
            before = session.log.stream(
                self.conversation, last=earlier.messages[0].position - 1, backward=True
            )
            masked = engine.masked(self.question, next(before, None))
            footing.check_same(self.id, earlier.messages, self.question, masked)
        return earlier

    def find_footing(self, engine: Engine, session: UserSession, earlier: Earlier | None) -> TurnState:
        conversation, question = self.conversation, self.question
        if earlier:
            found = footing.resuming_footing(session, conversation, earlier.messages, question)
            if earlier.done:
                del found.running[found.asked + len(question or [None]) :]
        elif self.resent:
            found = resent_footing(engine, session, conversation, self.resent)
        elif self.replace is not None:
            found = footing.replacing_footing(session, conversation, question, self.replace)
        else:
            found = footing.fresh_footing(session, conversation, question or [])
        if found.replaces and self.id:
            footing.resume_replacing(session, conversation, found, self.id)
        if found.kept:
            unfinished.restore_reasoning(session, conversation, found)
        if self.resent:
            use_clients_copy(found, self.resent.history)
        return found
