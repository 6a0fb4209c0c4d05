"""The state of a turn whose client sends a message list: only what is new, or its whole history again."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, takewhile

from msgspec.structs import replace

from galpi.engine import Engine
from galpi.errors import ConflictError, ErasedError
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message
from galpi.messages.transcript import as_text
from galpi.session import erasures, muting, rewriting
from galpi.session.appending import new_nonce
from galpi.session.lookup import tombstones
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.turns import branches, edits
from galpi.turns.alignment import Fit, SentHistory
from galpi.turns.departure import Departure, FromBranches, find_departure
from galpi.turns.matching import says_the_same, shape
from galpi.turns.request import ClientMessages, trailing
from galpi.turns.state import (
    TurnKind,
    TurnState,
    answers_waiting_calls,
    continued_state,
    replaced_state,
    state_for_question,
)

_MOST_FIRST_ATTEMPTS = 16
_ERASED = (
    "An earlier conversation under this id was erased or has expired, and the history that was sent is not "
    "that of the new one. Send only what was said since, or use a new conversation id. Nothing was stored."
)


def state_for_client(
    engine: Engine, session: UserSession, conversation: str, client: ClientMessages
) -> TurnState:
    """Work out the turn's kind from how the client's history compares with the stored one.

    What differs before the last turn is brought in line first, in a commit of its own.
    """
    comparison = _HistoryComparison(engine, session, conversation, client)
    if client.question[0].role == "tool":
        return comparison.state_for_results()
    return comparison.state_for_question()


def use_clients_copy(state: TurnState, history: Sequence[Message]) -> None:
    """Let the model see the running turn as the client holds it, since what is stored may be masked."""
    stored = state.messages[: state.request_start]
    for index, copy in zip(reversed(range(len(stored))), reversed(history), strict=False):
        if shape(stored[index]) != shape(copy):
            break
        state.messages[index] = _with_clients_content(stored[index], copy)
        if index and stored[index - 1].position + 1 != stored[index].position:
            break  # what the client holds in the gap may have been deleted
    question = next((message for message in reversed(history) if message.opens_turn), None)
    if stored and question and says_the_same(stored[0], question):
        state.messages[0] = _with_clients_content(stored[0], question)


class _HistoryComparison:
    """A client's history beside the stored conversation."""

    def __init__(
        self, engine: Engine, session: UserSession, conversation: str, client: ClientMessages
    ) -> None:
        self._engine = engine
        self._session = session
        self._conversation = conversation
        self._client = client
        self._record = session.conversation(conversation)
        self._last_turn = session.log.last_turn(conversation)
        self._start = self._record.start
        self._end = self._record.next
        self._sent = SentHistory(client.history, self._record)

    def state_for_question(self) -> TurnState:
        return self._fitting_question() or self._follow_client(self._fitting_question)

    def state_for_results(self) -> TurnState:
        return self._fitting_results() or self._follow_client(self._fitting_results)

    def _fitting_question(self) -> TurnState | None:
        """The turn's state, if the history fits with the last turn or without it."""
        client = self._client
        fit = self._fit(self._end)
        if self._replaces_last_turn(fit):
            state = replaced_state(self._session, self._conversation, client.question, self._last_turn[0].id)
            return replace(state, keeps_branch=not client.replace_last)
        if not fit:
            return None
        results = trailing(client.history, "tool")
        if results and answers_waiting_calls(self._last_turn, results):
            self._apply(Departure(unseen=results))
        elif fit is Fit.LATEST and (attempts := self._earlier_first_turns()):
            self._apply(Departure(left=attempts))
        return TurnState(TurnKind.NEW, client.question)

    def _fitting_results(self) -> TurnState | None:
        results = self._client.question
        last_turn = self._last_turn
        kept = self._index_after_calls()
        goes_back = 0 < kept < len(last_turn)  # to calls that the stored turn has moved past
        if self._sent and not self._fit(last_turn[kept].position if goes_back else self._end):
            return None
        if goes_back and answers_waiting_calls(last_turn[:kept], results):
            # A stored answer to these results stands if the new one fails.
            answered = any(m.role == "assistant" and not m.interrupted for m in last_turn[kept:])
            kind = TurnKind.REPLACED if answered else TurnKind.CONTINUED
            messages = [*last_turn[:kept], *results]
            return TurnState(kind, messages, last_turn, kept, request_start=kept, keeps_branch=answered)
        return continued_state(self._session, self._conversation, results)

    def _follow_client(self, fitting: Callable[[], TurnState | None]) -> TurnState:
        """Deal with a history that goes on past the stored one, has a preamble, or departs from it."""
        history = self._client.history
        if self._end == self._start:
            if len(_greeting(history)) < len(history):
                self._refuse_after_erasure()
            self._apply(Departure(unseen=history), supplied=not self._client.whole_history)
        else:
            if (count := self._preamble_length()) and not self._goes_beyond():
                self._sent = SentHistory(history[count:], self._record)
                if state := fitting():
                    return state
            self._apply(self._departure())
        return state_for_question(self._session, self._conversation, self._client.question)

    def _goes_beyond(self) -> bool:
        return self._sent.goes_beyond(self._stored_before(self._end), self._end)

    def _departure(self) -> Departure:
        client = self._client
        stored = list(self._session.log.stream(self._conversation))
        kept = branches.all_kept(self._session, self._conversation)
        kept_texts = {(m.role, as_text(m)) for m in kept}
        branched = FromBranches(
            kept={index for index, m in enumerate(client.history) if (m.role, as_text(m)) in kept_texts},
            deleted=branches.deleted_among(self._session, self._conversation, client.history),
        )
        departure = find_departure(
            stored,
            self._record,
            client.history,
            branched,
            deleted_positions=set(tombstones(self._session, self._conversation).values()),
            whole_history=client.whole_history,
        )
        departure.left = [message for message in departure.left if message.role != "system"]
        if departure.left and client.question[0].role == "tool" and not self._index_after_calls():
            raise ConflictError("Another turn has followed the one that these results belong to.")
        if (departure.unseen or departure.rewritten) and not departure.opens_alike:
            self._refuse_after_erasure()
        if departure.unseen:  # they may be known from a branch that the client returns to
            known = [*kept, *departure.left]
            times = {(m.role, as_text(m)): m.at for m in known}
            departure.unseen = [
                replace(m, at=m.at or times.get((m.role, as_text(m)))) for m in departure.unseen
            ]
            departure.forgotten = [m for m in known if m.position in self._record.muted]
        return departure

    def _refuse_after_erasure(self) -> None:
        """Nothing is kept by which to tell an erased history from another, so neither may come in."""
        if erasures.had_an_earlier_life(self._session, self._conversation):
            raise ErasedError(_ERASED)

    def _replaces_last_turn(self, fit: Fit) -> bool:
        """Whether the client edits or regenerates the last turn. `fit` is the fit with that turn."""
        if not self._last_turn:
            return False
        if self._client.replace_last:
            return self._fit_without_last_turn() is not Fit.NONE
        return fit is not Fit.WHOLE and self._fit_without_last_turn() > fit and self._shows_an_edit()

    def _earlier_first_turns(self) -> list[Message]:
        """The attempts before the history's only turn, if it turns out to have regenerated the first.

        When it came, alone, it could not be told from a new question.
        """
        if self._record.turns > _MOST_FIRST_ATTEMPTS or sum(m.opens_turn for m in self._client.history) != 1:
            return []
        question = self._last_turn[0]
        earlier = [m for m in self._stored_before(question.position) if m.role != "system"][::-1]
        is_asked_again = all(says_the_same(m, question) for m in earlier if m.opens_turn)
        return earlier if is_asked_again and earlier and earlier[0].opens_turn else []

    def _index_after_calls(self) -> int:
        """Where in the stored turn the results belong, if the client sent their calls too. Otherwise 0."""
        if not self._client.history:
            return 0
        calls = self._client.history[-1]
        matching = (
            index
            for index, message in enumerate(self._last_turn, 1)
            if message.tool_calls and says_the_same(message, calls)
        )
        return max(matching, default=0)

    def _fit(self, end: int) -> Fit:
        """How the client's history fits the stored messages before the position `end`."""
        history = self._client.history
        if not self._client.whole_history:
            return self._sent.fit(self._stored_before(end), end) if self._sent else Fit.WHOLE
        fit = self._sent.fit(self._stored_before(end), end)
        if fit is Fit.LATEST:  # a filter may have cut the history's start, unless this is the start
            first = next(self._session.log.stream(self._conversation))
            return Fit.NONE if says_the_same(first, history[0]) else fit
        return fit

    def _stored_before(self, end: int) -> Iterator[Message]:
        return (m for m in self._session.log.newest_first(self._conversation) if m.position < end)

    def _fit_without_last_turn(self) -> Fit:
        question = self._last_turn[0]
        end = question.position
        previous = next((message.position for message in self._stored_before(end)), 0)
        if previous and previous + 1 < end:
            # A replaced turn leaves a gap too, but a client that still holds it is on another branch.
            deleted = tombstones(self._session, self._conversation).values()
            end = max([previous, *(position for position in deleted if position < end)]) + 1
        gap = self._sent.gap_between(previous + 1 if previous else self._start, end)
        in_gap = self._client.history[-gap:] if gap and not self._client.replace_last else ()
        fit = self._fit(end)
        if fit and in_gap:  # what is stored must not pass for something that was deleted
            held = [*self._last_turn, *branches.all_kept(self._session, self._conversation)]
            if any(says_the_same(message, sent) for sent in in_gap for message in held):
                return Fit.NONE
        return fit

    def _shows_an_edit(self) -> bool:
        """Whether the history holds real turns. A preamble may come before every new message."""
        history = self._client.history
        if self._client.whole_history:
            return True
        if any(message.opens_turn for message in history[self._preamble_length() :]):
            return True
        is_asked_again = says_the_same(self._last_turn[0], self._client.question[0])
        return is_asked_again and any(message.opens_turn for message in history)

    def _preamble_length(self) -> int:
        """How many leading messages galpi had no part in: a greeting, or examples."""
        history = self._client.history
        end = self._record.supplied
        if end > self._start:
            supplied = history[: end - self._start]
            if SentHistory(supplied, self._record).fit(self._stored_before(end), end) is Fit.WHOLE:
                return len(supplied)
        return len(_greeting(history))

    def _apply(self, departure: Departure, *, supplied: bool = False) -> None:
        """Commit the differences. `supplied` says that the unseen messages precede the first turn."""
        engine = self._engine
        conversation = self._conversation

        def plan(transaction: Transaction) -> tuple[list[Message], list[Message]]:
            record = transaction.get(ConversationRecord, conversation) or ConversationRecord()
            if record.rewrites != self._record.rewrites:
                raise ConflictError("The conversation was changed meanwhile. Send the request again.")
            if departure.rewritten:
                branches.keep(transaction, conversation, [old for old, _ in departure.rewritten])
            rewritten = [self._rewrite(transaction, old, copy) for old, copy in departure.rewritten]
            branches.move(transaction, conversation, departure.left)
            added = self._add_unseen(transaction, departure)
            if supplied and added:
                transaction.conversation(conversation).supplied = added[-1].position + 1
            forgotten = [m for m in rewritten if m.position in record.muted]
            forgotten += [m for m in added if any(says_the_same(old, m) for old in departure.forgotten)]
            if forgotten:
                muting.mute(transaction, conversation, [message.position for message in forgotten])
            return rewritten, added

        rewritten, added = self._session.update(plan)
        engine.written(self._session, conversation, added)
        for message in rewritten:
            engine.forgetting.on_edited(self._session, conversation, message)

    def _add_unseen(self, transaction: Transaction, departure: Departure) -> list[Message]:
        """Store them. Each that was deleted leaves a gap instead, so that the next history fits."""
        conversation = self._conversation
        added = []
        for is_deleted, run in groupby(
            enumerate(departure.unseen), lambda item: item[0] in departure.deleted
        ):
            messages = [message for _, message in run]
            if is_deleted:
                _leave_gap(transaction, conversation, len(messages))
            else:
                added += edits.add(self._engine, transaction, conversation, messages, None)
        return added

    def _rewrite(self, transaction: Transaction, old: Message, copy: Message) -> Message:
        """Give a stored message the client's text. It keeps its id and its time."""
        before = self._session.log.stream(self._conversation, last=old.position - 1, backward=True)
        new = replace(with_content(old, copy.content), extra=copy.extra, interrupted=False)
        [masked] = self._engine.masking.messages([new], next(before, None), user=self._session.user)
        return rewriting.edit(transaction, self._conversation, old, masked)


def _leave_gap(transaction: Transaction, conversation: str, size: int) -> None:
    """Use up the next positions, as if messages had been stored there and deleted."""
    record = transaction.conversation(conversation)
    positions = range(record.next, record.next + size)
    record.next += size
    rewriting.note_rewrite(transaction, conversation, positions)
    for position in positions:
        rewriting.add_tombstone(transaction, conversation, f"{position}-{new_nonce()}", position)


def _greeting(history: Sequence[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role == "assistant" and not message.tool_calls, history))


def _with_clients_content(stored: Message, copy: Message) -> Message:
    """A copy that adds nothing is not used: clients drop the signatures that a provider wants back."""
    adds = as_text(stored) != as_text(copy) or any(isinstance(part, Block) for part in copy.parts)
    return with_content(stored, copy.content) if adds and not stored.edited_at else stored
