"""A turn's dealings with the store, from taking the lease to its one commit."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from operator import is_

from msgspec.structs import replace

from galpi.context.context import Context, ContextPrefix
from galpi.context.reasoning import UNREPEATABLE, has_reasoning
from galpi.context.trace import totals
from galpi.engine import Engine
from galpi.errors import BudgetError
from galpi.messages.calls import last_unit
from galpi.messages.cost import counted
from galpi.messages.message import Message, detached
from galpi.privacy.masking.signed import with_signed
from galpi.session import attempts
from galpi.session.lookup import Earlier
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.telemetry import Step
from galpi.turns.committing import Ending, moment_of
from galpi.turns.composing import ContextOptions, compose
from galpi.turns.request import TurnRequest
from galpi.turns.state import TurnState


class TurnRun:
    def __init__(self, engine: Engine, request: TurnRequest, context_options: ContextOptions) -> None:
        self.step = Step("turn")
        self.engine, self.request, self.context_options = engine, request, context_options
        self.lease = engine.sessions.leases.new(request.user, "turn/" + request.conversation)
        self.footing = TurnState([])
        self.answer: Message | None = None  # once it is stored, by this turn or by an earlier one
        self.replayed = False
        self._previous: Message | None = None  # the stored message before this turn's new ones
        self._frame: ContextPrefix | None = None
        self._framed = 0  # how many running messages the frame covers
        self._context: Context | None = None

    def attempt(self) -> str | None:
        """Begin if the conversation is free. If not, name the holder to wait for."""
        request = self.request
        with self.engine.session(request.user) as session:
            seen = session.refresh(request.conversation, self.lease.claim, *request.scans())
            if seen.ahead is None:
                self.step.values["lease_wait_seconds"] = time.monotonic() - self.lease.began
                self._begin(session, request.earlier(self.engine, session, seen.documents))
        return seen.ahead

    def context(self) -> Context:
        if self._context is None:
            calls = self._visible()[self._framed :]
            with suppress(BudgetError):
                self._context = (
                    self._frame.completed(calls, self.context_options.tokenizer) if self._frame else None
                )
        if self._context is None:  # the calls alone have outgrown the room that was held for them
            with self.engine.session(self.request.user) as session:
                session.refresh(self.request.conversation)
                return self._compose(session)
        return self._context

    def masked_kinds(self) -> frozenset[str]:
        mask, question = self.engine.mask, self.request.question
        return mask.messages(question, self._previous)[1] if mask and question else frozenset()

    def extend(self, messages: Sequence[Message]) -> None:
        self.footing.running += [counted(self._stamped(m), self.context_options.tokenizer) for m in messages]
        self._context = None

    def commit(self, ending: Sequence[Message], *, done: bool) -> Message:
        """Store the turn with these last messages, and release the lease."""
        running = [*self.footing.running, *map(self._stamped, ending)]
        if not done:
            running[-1] = replace(running[-1], interrupted=True)
        request, built = self.request, self._context or self._frame
        assert built
        turn = Ending(
            self.engine,
            request,
            self.footing,
            self._began,
            self.context_options.now,
            running,
            self._storable(running),
            done,
            built.stored_trace,
            self.lease.claim,
        )
        with self.step.part("commit"), self.engine.session(request.user) as session:
            with self.lease.lock:
                stored, self.replayed = session.update(turn.plan, current=True)
                self.answer = detached(stored[-1])
                if self.replayed:
                    self.lease.release()
                else:
                    self.lease.end()
            if not self.replayed:
                self.engine.written(session, request.conversation, stored[self.footing.kept :])
        return self.answer

    def interrupt(self, partial_text: Sequence[Message]) -> None:
        """Keep the finished calls and the text so far, if there are any."""
        running, kept = self.footing.running, self.footing.kept
        if len(running) > kept and running[-1].tool_calls:  # no result, so nothing is known to have run
            del running[max(kept, len(running) - len(last_unit(running))) :]
        if self.footing.replaces:  # the old answer stands
            if any(message.role == "tool" for message in running[kept:]):
                own = [*map(with_signed, running, self._storable(running))][self.footing.asked :]
                with self.engine.session(self.request.user) as session:
                    session.update(lambda transaction: self._set_aside(transaction, own))
        elif partial_text or any(message.role != "user" for message in running[kept:]):
            self.commit(partial_text, done=False)

    def report(self, error: BaseException | None) -> None:
        """Tell observers how the turn ended."""
        if not self.step.observed:
            return
        values, context = self.step.values, None if self.replayed else self._context
        if self.answer is None or self.replayed:
            values["outcome"] = "replayed" if self.replayed else "failed"
        else:
            values["outcome"] = "interrupted" if self.answer.interrupted else "answered"
        if context:
            sent, unabridged = totals(context.stored_trace)
            values |= {"tokens_sent": sent, "tokens_saved": unabridged - sent}
        self.step.end(error)

    def _begin(self, session: UserSession, earlier: Earlier | None) -> None:
        request = self.request
        self.context_options = replace(
            self.context_options, now=datetime.now(UTC)
        )  # it may have waited for earlier turns
        self.footing = request.find_footing(self.engine, session, earlier)
        self._began = moment_of(session, request.conversation)
        if not request.id:
            request.name_after(self._began.next)
        stored = self.footing.stored
        first = stored[0].position if stored else self._began.next
        latest = islice(session.log.newest_first(request.conversation), len(stored) + 1)
        self._previous = next((message for message in latest if message.position < first), None)
        if earlier and earlier.done:
            self.answer, self.replayed = earlier.messages[-1], True
            self.lease.release()
        else:
            with self.step.part("context"):
                self._compose(session)

    def _storable(self, running: list[Message]) -> list[Message]:
        masked = self.engine.masked_for(self.request.user, running, self._previous)
        if all(map(is_, masked, running)):
            return masked
        return [replace(m, prefix=UNREPEATABLE) if m.prefix else m for m in masked]

    def _visible(self) -> list[Message]:
        mask, running = self.engine.mask, self.footing.running
        if not (mask and mask.before_model):
            return running
        return [*map(with_signed, running, self.engine.masked(running, self._previous))]

    def _compose(self, session: UserSession) -> Context:
        running = self._visible()
        self._frame, calls = compose(
            self.engine,
            session,
            self.request.conversation,
            self.context_options,
            running,
            self.footing.stored,
        )
        self._framed = len(running) - len(calls)
        self._context = self._frame.completed(calls, self.context_options.tokenizer)
        return self._context

    def _stamped(self, message: Message) -> Message:
        prefix = self._frame.fingerprint if self._frame and has_reasoning(message) else None
        return replace(message, at=message.at or datetime.now(UTC), prefix=prefix)

    def _set_aside(self, transaction: Transaction, own: list[Message]) -> None:
        conversation = self.request.conversation
        transaction.get(ConversationRecord, conversation)
        if self.request.id and moment_of(transaction.session, conversation) == self._began:
            attempts.put(transaction, conversation, self.request.id, own)
