"""A turn's dealings with the store: taking the lease, finding its footing, and its one commit."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from operator import is_

import msgspec
from msgspec.structs import replace

from galpi.context.context import Context, Frame
from galpi.context.reasoning import UNREPEATABLE, has_reasoning
from galpi.context.sheets import packed
from galpi.context.trace import totals
from galpi.errors import BudgetError, ErasedError
from galpi.ledger import attempts, records
from galpi.ledger.appending import append, new_nonce
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.lookup import past_request, request_scan
from galpi.messages.calls import last_unit
from galpi.messages.cost import counted
from galpi.messages.message import Message, detached
from galpi.privacy.masking.signed import with_signed
from galpi.runtime import footing, unfinished
from galpi.runtime.composing import Brief, compose
from galpi.runtime.engine import Engine
from galpi.runtime.footing import Footing, clear_way
from galpi.runtime.resending import Resent, resent_footing, use_clients_copy
from galpi.stores.contract import Document
from galpi.telemetry import Step


class Exchange:
    def __init__(
        self,
        engine: Engine,
        user: str,
        conversation: str,
        question: list[Message] | None,
        brief: Brief,
        request_id: str | None,
        replace: str | None,
        resent: Resent | None = None,
    ) -> None:
        self.step, self._resent = Step("turn"), resent
        self.engine, self.user, self.conversation = engine, user, conversation
        self.question, self.brief, self.replace = question, brief, replace
        self.request_id, self._nonce = request_id or "", "" if request_id else new_nonce()
        self.lease = engine.shelf.leases.new(user, "turn/" + conversation)
        self.footing = Footing([])
        self.answer: Message | None = None  # once it is stored, by this turn or by an earlier one
        self.replayed = False
        self._previous: Message | None = None  # the stored message before this turn's new ones
        self._frame: Frame | None = None
        self._framed = 0  # how many running messages the frame covers
        self._context: Context | None = None

    def attempt(self) -> str | None:
        """Begin if the conversation is free. If not, name the holder to wait for."""
        scans = [request_scan(self.conversation, self.request_id)] if self.request_id else []
        with self.engine.ledger(self.user) as ledger:
            seen = ledger.refresh(self.conversation, self.lease.claim, *scans)
            if seen.ahead is None:
                self.step.values["lease_wait_seconds"] = time.monotonic() - self.lease.began
                self._begin(ledger, seen.documents[0] if scans else None)
        return seen.ahead

    def context(self) -> Context:
        if self._context is None:
            calls = self._visible()[self._framed :]
            with suppress(BudgetError):
                self._context = self._frame.completed(calls, self.brief.tokenizer) if self._frame else None
        if self._context is None:  # the calls alone have outgrown the room that was held for them
            with self.engine.ledger(self.user) as ledger:
                ledger.refresh(self.conversation)
                return self._compose(ledger)
        return self._context

    def masked_kinds(self) -> frozenset[str]:
        mask = self.engine.mask
        return mask.messages(self.question, self._previous)[1] if mask and self.question else frozenset()

    def extend(self, messages: Sequence[Message]) -> None:
        self.footing.running += [counted(self._stamped(m), self.brief.tokenizer) for m in messages]
        self._context = None

    def commit(self, ending: Sequence[Message], *, done: bool) -> Message:
        """Store the turn with these last messages, and release the lease."""
        running = [*self.footing.running, *map(self._stamped, ending)]
        if not done:
            running[-1] = replace(running[-1], interrupted=True)
        masked = self._storable(running)
        with self.step.part("commit"), self.engine.ledger(self.user) as ledger:
            with self.lease.lock:
                stored = ledger.update(lambda change: self._plan(change, running, masked, done), current=True)
                self.answer = detached(stored[-1])
                if self.replayed:
                    self.lease.release()
                else:
                    self.lease.end()
            if not self.replayed:
                self.engine.written(ledger, self.conversation, stored[self.footing.kept :])
        return self.answer

    def interrupt(self, partial_text: Sequence[Message]) -> None:
        """Keep the finished calls and the text so far, if there are any."""
        running, kept = self.footing.running, self.footing.kept
        if len(running) > kept and running[-1].tool_calls:  # no result, so nothing is known to have run
            del running[max(kept, len(running) - len(last_unit(running))) :]
        if self.footing.replaces:  # the old answer stands
            if any(message.role == "tool" for message in running[kept:]):
                own = [*map(with_signed, running, self._storable(running))][self.footing.asked :]
                with self.engine.ledger(self.user) as ledger:
                    ledger.update(lambda change: self._plan_setting_aside(change, own))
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
            sent, unabridged = totals(context.sheet)
            values |= {"tokens_sent": sent, "tokens_saved": unabridged - sent}
        self.step.end(error)

    def _begin(self, ledger: Ledger, request: list[Document] | None) -> None:
        conversation = self.conversation
        self.brief = replace(self.brief, now=datetime.now(UTC))  # it may have waited for earlier turns
        past = None if request is None else self._past(ledger, request)
        if past and past[1]:
            self.answer, self.replayed = past[0][-1], True
            self.footing = footing.resuming_footing(ledger, conversation, past[0], self.question)
            del self.footing.running[self.footing.asked + len(self.question or [None]) :]
            self.lease.release()
        elif past:
            self.footing = footing.resuming_footing(ledger, conversation, past[0], self.question)
        elif self._resent:
            self.footing = resent_footing(self.engine, ledger, conversation, self._resent)
        elif self.replace is not None:
            self.footing = footing.replacing_footing(ledger, conversation, self.question, self.replace)
        else:
            self.footing = footing.fresh_footing(ledger, conversation, self.question or [])
        if self.footing.replaces and self.request_id:
            footing.resume_replacing(ledger, conversation, self.footing, self.request_id)
        if self.footing.kept:
            unfinished.restore_reasoning(ledger, conversation, self.footing)
        if self._resent:
            use_clients_copy(self.footing, self._resent.history)
        head = ledger.head(conversation)
        self._seen = ledger.epoch, head.erased, head.next, head.rewrites
        self.request_id = self.request_id or f"{head.next}-{self._nonce}"
        first = self.footing.stored[0].position if self.footing.stored else head.next
        latest = islice(ledger.log.newest_first(conversation), len(self.footing.stored) + 1)
        self._previous = next((message for message in latest if message.position < first), None)
        if not self.replayed:
            with self.step.part("context"):
                self._compose(ledger)

    def _past(self, ledger: Ledger, request: list[Document]) -> tuple[list[Message], bool] | None:
        past = past_request(ledger, self.conversation, self.request_id, request)
        if past and self.question:
            before = ledger.log.stream(self.conversation, last=past[0][0].position - 1, backward=True)
            masked = self.engine.masked(self.question, next(before, None))
            footing.check_same(self.request_id, past[0], self.question, masked)
        return past

    def _storable(self, running: list[Message]) -> list[Message]:
        masked = self.engine.masked(running, self._previous)
        if all(map(is_, masked, running)):
            return masked
        return [replace(m, prefix=UNREPEATABLE) if m.prefix else m for m in masked]

    def _visible(self) -> list[Message]:
        mask, running = self.engine.mask, self.footing.running
        if not (mask and mask.before_model):
            return running
        return [*map(with_signed, running, self.engine.masked(running, self._previous))]

    def _compose(self, ledger: Ledger) -> Context:
        running = self._visible()
        self._frame, calls = compose(
            self.engine, ledger, self.conversation, self.brief, running, self.footing.stored
        )
        self._framed = len(running) - len(calls)
        self._context = self._frame.completed(calls, self.brief.tokenizer)
        return self._context

    def _stamped(self, message: Message) -> Message:
        prefix = self._frame.fingerprint if self._frame and has_reasoning(message) else None
        return replace(message, at=message.at or datetime.now(UTC), prefix=prefix)

    def _plan(
        self, change: Change, typed: list[Message], running: list[Message], done: bool
    ) -> list[Message]:
        ledger, conversation, found = change.ledger, self.conversation, self.footing
        head = change.get(records.Head, conversation) or records.Head()
        if (ledger.epoch, head.erased) != self._seen[:2]:
            raise ErasedError(
                "The conversation or its user was erased during this turn, which was not stored."
            )
        if (head.next, head.rewrites) != self._seen[2:]:  # the lease was lost, or something wrote without it
            request = ledger.read(scans=[request_scan(conversation, self.request_id)]).documents[0]
            past = self._past(ledger, request)
            if past and (past[1] or not (done or found.stored)):
                self.replayed = True
                change.watched.clear()
                return past[0]
            if past and not found.stored:  # a second attempt broke off meanwhile, and this one replaces it
                found = Footing(running, past[0])
        kept, moved = clear_way(change, conversation, found)
        new = [*moved, *running[found.kept :]]
        stored = [*kept, *append(change, conversation, new, self.brief.now, first_nonce=self._nonce)]
        if not done or stored[-1].tool_calls:
            unfinished.keep_reasoning(change, conversation, typed, stored)
        own = stored[found.asked :]
        if not (done and len(own) == 2 and own[0].id == self.request_id):
            request_record = records.Request(own[0].position, own[-1].position, done)
            change.documents[records.requests_space(conversation), self.request_id] = msgspec.json.encode(
                request_record
            )
        if sheet := self._context.sheet if self._context else self._frame and self._frame.sheet:
            change.entries[records.traces_log(conversation), stored[-1].position] = packed(sheet)
        change.head(conversation).budget = self.brief.budget
        change.release = self.lease.claim
        return stored

    def _plan_setting_aside(self, change: Change, own: list[Message]) -> None:
        head = change.get(records.Head, self.conversation) or records.Head()
        if (change.ledger.epoch, head.erased, head.next, head.rewrites) == self._seen:
            attempts.put(change, self.conversation, self.request_id, own)
