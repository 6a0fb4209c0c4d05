"""What a caller asked of a turn, and which footing that gives it."""

from collections.abc import Sequence

from msgspec import Struct

from galpi.ledger.appending import new_nonce
from galpi.ledger.ledger import Ledger
from galpi.ledger.lookup import Earlier, past_request, request_scan
from galpi.messages.message import Message
from galpi.runtime import footing, unfinished
from galpi.runtime.engine import Engine
from galpi.runtime.footing import Footing
from galpi.runtime.resending import Resent, resent_footing, use_clients_copy
from galpi.stores.contract import Document, Scan


class Request(Struct):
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

    def earlier(self, engine: Engine, ledger: Ledger, found: Sequence[list[Document]]) -> Earlier | None:
        if not (self.id and (earlier := past_request(ledger, self.conversation, self.id, found[0]))):
            return None
        if self.question:
            before = ledger.log.stream(
                self.conversation, last=earlier.messages[0].position - 1, backward=True
            )
            masked = engine.masked(self.question, next(before, None))
            footing.check_same(self.id, earlier.messages, self.question, masked)
        return earlier

    def find_footing(self, engine: Engine, ledger: Ledger, earlier: Earlier | None) -> Footing:
        conversation, question = self.conversation, self.question
        if earlier:
            found = footing.resuming_footing(ledger, conversation, earlier.messages, question)
            if earlier.done:
                del found.running[found.asked + len(question or [None]) :]
        elif self.resent:
            found = resent_footing(engine, ledger, conversation, self.resent)
        elif self.replace is not None:
            found = footing.replacing_footing(ledger, conversation, question, self.replace)
        else:
            found = footing.fresh_footing(ledger, conversation, question or [])
        if found.replaces and self.id:
            footing.resume_replacing(ledger, conversation, found, self.id)
        if found.kept:
            unfinished.restore_reasoning(ledger, conversation, found)
        if self.resent:
            use_clients_copy(found, self.resent.history)
        return found
