"""One turn, from taking the conversation's lease to its one commit.

`Turn` calls these in order: `try_begin` until the conversation is free, `context` and `extend` around each
model call, then `commit`, or `interrupt` if the caller failed.

A request id that comes again takes one of three routes:

- The earlier attempt finished. Its answer is replayed, and nothing is stored.
- It was interrupted. The turn is `RETRIED`, and resumes after the calls that the attempt stored.
- It was a replacement that failed. The turn is `REPLACED` again, and gets back the calls that were set aside.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from itertools import islice
from operator import is_

from msgspec import Struct
from msgspec.structs import replace

from galpi.context.context import Context, ContextPrefix
from galpi.context.reasoning import UNREPEATABLE, has_reasoning
from galpi.context.trace import encode_trace, totals
from galpi.engine import Engine
from galpi.errors import ConflictError, ErasedError
from galpi.facts.profile import Fact
from galpi.messages.calls import last_unit, waiting_calls
from galpi.messages.cost import counted
from galpi.messages.message import Message, detached
from galpi.privacy.masking.signed import with_signed
from galpi.session import attempts, expiry, records, rewriting
from galpi.session.appending import append, new_nonce, note_request
from galpi.session.leases import turn_lease
from galpi.session.lookup import PastRequest, past_request, request_scan
from galpi.session.session import Transaction, UserSession
from galpi.session.signed_reasoning import SignedReasoning
from galpi.stores.contract import Document, Scan
from galpi.summaries.coverage import full_window
from galpi.telemetry import Step
from galpi.turns import branches
from galpi.turns.composing import compose
from galpi.turns.matching import check_same_question
from galpi.turns.request import TurnRequest
from galpi.turns.resending import state_for_client, use_clients_copy
from galpi.turns.running import AfterCommit, note_running
from galpi.turns.state import TurnKind, TurnState, replaced_state, retried_state, state_for_question


class _Version(Struct, frozen=True):
    """A conversation's version, which any write to its messages changes."""

    life: tuple[str, datetime | None]  # changes when it or its user is erased
    next_position: int
    rewrites: int


class TurnRun:
    """Runs one `TurnRequest`. Between its methods it holds no lock, only the conversation's lease."""

    def __init__(self, engine: Engine, request: TurnRequest) -> None:
        self.step = Step("turn")
        self.engine = engine
        self.request = request
        self.request_id = request.id or ""  # generated when the turn begins, if the caller gave none
        self.lease = engine.sessions.leases.new(request.user, turn_lease(request.conversation))
        self.state = TurnState(TurnKind.NEW, [])
        self.answer: Message | None = None  # once it is stored, by this turn or by an earlier attempt
        self.replayed = False  # whether the answer is an earlier attempt's
        self.hidden: list[Fact] = []  # the facts that this turn hid, once it is stored
        self.after_commit: list[AfterCommit] = []  # what tools have asked for, which needs the stored turn
        self._conversation = request.conversation
        self._tokenizer = request.options.tokenizer
        self._question_nonce = ""
        self._previous: Message | None = None  # the stored message just before this turn
        self._prefix: ContextPrefix | None = None
        self._messages_in_prefix = 0
        self._context: Context | None = None  # the latest that was built
        self._is_context_current = False

    # 1. Begin: one read takes the lease and catches up with the store.

    def try_begin(self) -> str | None:
        """Begin the turn if the conversation is free. If not, return the lease holder to wait for."""
        with self._session() as session:
            snapshot = session.refresh(self._conversation, self.lease.claim, *self._request_scans())
            if snapshot.ahead is None:
                self.step.values["lease_wait_seconds"] = time.monotonic() - self.lease.began
                expiry.before_turn(session, self._conversation)
                self._begin(session, self._earlier_attempt(session, snapshot.documents))
        if snapshot.ahead:
            self.lease.limit_wait(snapshot.ahead)
        return snapshot.ahead

    def _begin(self, session: UserSession, earlier: PastRequest | None) -> None:
        self._asked_at = self.request.at or datetime.now(UTC)
        self.state = self._find_state(session, earlier)
        self.state.messages = [counted(message, self._tokenizer) for message in self.state.messages]
        self._version_at_start = self._version(session)
        if not self.request_id:
            # The id that the question will get, so that a plain turn needs no record of its request.
            self._question_nonce = new_nonce()
            self.request_id = f"{self._version_at_start.next_position}-{self._question_nonce}"
        self._previous = self._message_before_turn(session)
        if earlier and earlier.done:
            self.answer = earlier.messages[-1]
            self.replayed = True
            self.hidden = self.engine.forgetting.hidden_by(session, earlier.messages)
            self.lease.release()
        else:
            with self.step.part("context"):
                self._build_context(session)
            note_running(self)

    def _find_state(self, session: UserSession, earlier: PastRequest | None) -> TurnState:
        """Decide the turn's kind, and gather its messages so far."""
        request = self.request
        if earlier:
            state = retried_state(session, self._conversation, request.question, earlier)
        elif request.client:
            state = state_for_client(self.engine, session, self._conversation, request.client)
        elif request.replace is not None:
            state = replaced_state(session, self._conversation, request.question, request.replace)
        else:
            state = state_for_question(session, self._conversation, request.question or [])
        if state.kind is TurnKind.REPLACED and request.id:
            self._restore_failed_replacement(session, state)
        if state.kind is not TurnKind.NEW:
            reasoning = session.slot(SignedReasoning)
            state.messages = [reasoning.restored(self._conversation, message) for message in state.messages]
        if request.client:
            use_clients_copy(state, request.client.history)
        return state

    def _session(self) -> AbstractContextManager[UserSession]:
        return self.engine.session_for_turn(self.request.user, self._conversation)

    def _request_scans(self) -> list[Scan]:
        """What to read to learn whether this request id was used before."""
        return [request_scan(self._conversation, self.request_id)] if self.request_id else []

    def _earlier_attempt(self, session: UserSession, scanned: Sequence[list[Document]]) -> PastRequest | None:
        """What is stored under this request id already. `scanned` answers `_request_scans`."""
        if not self.request_id:
            return None
        earlier = past_request(session, self._conversation, self.request_id, scanned[0])
        question = self.request.question
        if earlier and question:
            first = earlier.messages[0].position
            before = session.log.stream(self._conversation, last=first - 1, backward=True)
            masked = self.engine.masking.messages(question, next(before, None))
            check_same_question(self.request_id, earlier.messages, question, masked)
        return earlier

    def _message_before_turn(self, session: UserSession) -> Message | None:
        """Masking needs it: after "What is the password?", a bare word is one."""
        stored = self.state.stored
        first = stored[0].position if stored else self._version_at_start.next_position
        for message in islice(session.log.newest_first(self._conversation), len(stored) + 1):
            if message.position < first:
                return message
        return None

    def _version(self, session: UserSession) -> _Version:
        record = session.conversation(self._conversation)
        return _Version((session.epoch, record.erased), record.next, record.rewrites)

    # 2. Run: the caller sends the context to its model, and adds tool calls and results.

    def context(self) -> Context:
        """What to send now. The prefix is built once, unless the calls outgrow the room kept for them."""
        if self._context and self._is_context_current:
            return self._context
        if self._prefix:
            calls = self._messages_for_model()[self._messages_in_prefix :]
            if self._prefix.suits(calls):
                return self._complete(self._prefix, calls)
        with self._session() as session:
            session.refresh(self._conversation)
            return self._build_context(session)

    def extend(self, messages: Sequence[Message]) -> None:
        """Add tool calls or results to the turn. Nothing is stored yet."""
        self.state.messages += [counted(self._stamped(message), self._tokenizer) for message in messages]
        self._is_context_current = False

    def masked_kinds(self) -> frozenset[str]:
        """The kinds of personal data that masking finds in the question."""
        mask = self.engine.masking.mask
        question = self.request.question
        return mask.messages(question, self._previous)[1] if mask and question else frozenset()

    def _build_context(self, session: UserSession) -> Context:
        messages = self._messages_for_model()
        self._prefix, calls = compose(
            self.engine,
            session,
            self._conversation,
            self.request.options,
            messages,
            superseded=self.state.stored,
            now=self._asked_at,
            loop=self._prefix.loop if self._prefix else None,
        )
        self._messages_in_prefix = len(messages) - len(calls)
        return self._complete(self._prefix, calls)

    def _complete(self, prefix: ContextPrefix, calls: Sequence[Message]) -> Context:
        self._context = prefix.completed(calls)
        self._is_context_current = True
        return self._context

    def _messages_for_model(self) -> list[Message]:
        messages = self.state.messages
        if not self.engine.masking.before_model:
            return messages
        return [*map(with_signed, messages, self.engine.masking.messages(messages, self._previous))]

    def _stamped(self, message: Message) -> Message:
        """Date a new message. If it has reasoning, note which context that was produced after."""
        prefix = self._prefix.fingerprint if self._prefix and has_reasoning(message) else None
        return replace(message, at=message.at or self.request.at or datetime.now(UTC), prefix=prefix)

    # 3. End: one commit stores the messages and the trace, and releases the lease.

    def commit(self, last_messages: Sequence[Message], *, done: bool) -> Message:
        """Store the turn, and return its stored answer. Unless `done`, it is marked as interrupted."""
        messages = [*self.state.messages, *map(self._stamped, last_messages)]
        if not done:
            messages[-1] = replace(messages[-1], interrupted=True)
        masked = self._masked_for_store(messages)

        def plan(transaction: Transaction) -> tuple[list[Message], bool]:
            return self._plan_commit(transaction, masked, done)

        with self.step.part("commit"), self._session() as session:
            with self.lease.lock:
                stored, self.replayed = session.update(plan, current=True)
                self.answer = detached(stored[-1])
                if self.replayed:
                    self.lease.release()
                else:
                    self.lease.end()  # the commit released it
            if not self.replayed:
                reasoning = session.slot(SignedReasoning)
                turn_is_open = not done or bool(self.answer.tool_calls)
                if turn_is_open:
                    reasoning.keep(self._conversation, messages, masked)
                else:
                    reasoning.drop(self._conversation)
                self.engine.written(session, self._conversation, stored[self.state.kept :])
                for action in self.after_commit:
                    action(session, stored[0])
            self.hidden = self.engine.forgetting.hidden_by(session, stored)
        return self.answer

    def interrupt(self, partial_answer: Sequence[Message]) -> None:
        """The caller failed. Keep the finished calls and the text so far, for a retry to resume from."""
        state = self.state
        if state.unstored and state.messages[-1].tool_calls:
            # These calls have no result, so nothing is known to have run.
            calls_start = len(state.messages) - len(last_unit(state.messages))
            del state.messages[max(state.kept, calls_start) :]
        if state.kind is TurnKind.REPLACED:
            self._set_failed_replacement_aside()
        elif partial_answer or any(message.role != "user" for message in state.unstored):
            self.commit(partial_answer, done=False)

    def report(self, error: BaseException | None) -> None:
        """Tell metrics and spans how the turn ended."""
        if not self.step.observed:
            return
        values = self.step.values
        if self.replayed:
            values["outcome"] = "replayed"
        elif self.answer is None:
            values["outcome"] = "failed"
        else:
            values["outcome"] = "interrupted" if self.answer.interrupted else "answered"
        if self._context and not self.replayed:
            sent, unabridged = totals(self._context.stored_trace)
            values |= {"tokens_sent": sent, "tokens_saved": unabridged - sent}
        self.step.end(error)

    def _masked_for_store(self, messages: list[Message]) -> list[Message]:
        settled = self.state.settled_results()
        fresh = [message for index, message in enumerate(messages) if index not in settled]
        masked = self.engine.masking.messages(fresh, self._previous, user=self.request.user)
        for index in settled:
            masked.insert(index, messages[index])
        if all(map(is_, masked, messages)):
            return masked
        # The model saw other text than is stored, so its reasoning cannot be sent again.
        return [replace(message, prefix=UNREPEATABLE) if message.prefix else message for message in masked]

    def _plan_commit(
        self, transaction: Transaction, masked: list[Message], done: bool
    ) -> tuple[list[Message], bool]:
        """Plan the commit. Returns the stored turn, and whether another attempt had stored it first."""
        session = transaction.session
        state = self.state
        transaction.get(records.ConversationRecord, self._conversation)  # plan again if it changes
        version = self._version(session)
        if version.life != self._version_at_start.life:
            raise ErasedError(
                "The conversation or its user was erased during this turn, which was not stored."
            )
        if version != self._version_at_start:  # the lease was lost, or something wrote without it
            earlier = self._earlier_attempt(session, session.read(scans=self._request_scans()).documents)
            adds_nothing = not done and not state.stored  # this attempt broke off too
            if earlier and (earlier.done or adds_nothing):
                transaction.watched.clear()
                return earlier.messages, True
            if earlier and not state.stored:  # it broke off meanwhile, and this attempt takes its place
                state = TurnState(TurnKind.RETRIED, masked, earlier.messages)

        kept, moved = _resolve_last_turn(transaction, self._conversation, state)
        new = [*moved, *masked[state.kept :]]
        added = append(transaction, self._conversation, new, self._asked_at, first_nonce=self._question_nonce)
        stored = [*kept, *added]
        self._record_request(transaction, stored[state.request_start :], done)
        self._record_trace(transaction, stored[-1].position)
        transaction.release = self.lease.claim
        return stored, False

    def _record_request(self, transaction: Transaction, own: list[Message], done: bool) -> None:
        """Note what this request stored, so that a retry finds it."""
        is_plain_turn = done and len(own) == 2 and own[0].id == self.request_id
        if not is_plain_turn:
            committed = records.Committed(own[0].position, own[-1].position, done)
            note_request(transaction, self._conversation, self.request_id, committed)

    def _record_trace(self, transaction: Transaction, position: int) -> None:
        built = self._context
        assert built
        transaction.entries[records.traces_log(self._conversation), position] = encode_trace(
            built.stored_trace
        )
        options = self.request.options
        budget = int(options.policy.budget) if options.stretches else options.budget
        scale = self.engine.tokenizer.per_token_of(self._tokenizer)  # summaries go by the stored counts
        record = transaction.conversation(self._conversation)
        record.budget = max(int(budget * scale), 1)
        record.full_window = full_window(built.stored_trace, position)

    def _set_failed_replacement_aside(self) -> None:
        """The old turn stands, so this one's finished calls wait outside the conversation."""
        state = self.state
        if not any(message.role == "tool" for message in state.unstored):
            return
        messages = self._masked_for_store(state.messages)

        def plan(transaction: Transaction) -> None:
            transaction.get(records.ConversationRecord, self._conversation)
            if self._version(transaction.session) == self._version_at_start:
                attempts.put(
                    transaction, self._conversation, self.request_id, messages[state.request_start :]
                )

        with self._session() as session:
            session.update(plan)
            session.slot(SignedReasoning).keep(self._conversation, state.messages, messages)

    def _restore_failed_replacement(self, session: UserSession, state: TurnState) -> None:
        """Add the calls and results that an earlier attempt at this replacement set aside."""
        if earlier := attempts.by_request(session, self._conversation).get(self.request_id):
            question = state.messages[state.request_start :]
            check_same_question(self.request_id, earlier, question, question)
            state.messages += earlier[len(question) :]


def _resolve_last_turn(
    transaction: Transaction, conversation: str, state: TurnState
) -> tuple[list[Message], list[Message]]:
    """Make way for a turn's new messages, by settling the stored turn that it follows or builds on.

    Returns the messages that stay in place, and those to store again because other turns came after them.
    """
    log = transaction.session.log
    newest = next(log.newest_first(conversation), None)
    if not state.stored and newest and newest.role == "assistant" and not newest.tool_calls:
        return [], []  # the usual case: a new turn after a finished one

    last_turn = log.last_turn(conversation)
    if [message.id for message in last_turn] == [message.id for message in state.stored]:
        kept = last_turn[: state.kept]
        drop = branches.move if state.keeps_branch else rewriting.remove
        drop(transaction, conversation, last_turn[state.kept :])
        if kept and kept[-1].interrupted:
            kept[-1] = replace(kept[-1], interrupted=False)
            rewriting.restate(transaction, conversation, kept[-1])
        return kept, []

    # The last turn is another one. Close it if it is open, and move this turn's stored part after it.
    if state.kind is TurnKind.REPLACED:
        raise ConflictError("The turn to replace is no longer the last one. Nothing was stored.")
    places = [(conversation, message.position) for message in state.stored]
    found = log.pick(places)
    if len(found) < len(places):
        raise ErasedError("The turn that this one continues was deleted meanwhile. Nothing was stored.")
    overtaken = [found[place] for place in places]
    rewriting.remove(transaction, conversation, overtaken)
    if last_turn and not last_turn[-1].interrupted and waiting_calls(last_turn):
        rewriting.restate(transaction, conversation, replace(last_turn[-1], interrupted=True))
    return [], [replace(message, interrupted=False) for message in overtaken[: state.kept]]
