"""The state of a turn whose client sends a message list: only what is new, or its whole history again."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from galpi.engine import Engine
from galpi.errors import ConflictError
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message
from galpi.messages.transcript import as_text
from galpi.session import erasures
from galpi.session.lookup import tombstones
from galpi.session.session import Transaction, UserSession
from galpi.turns import edits
from galpi.turns.alignment import Fit, SentHistory
from galpi.turns.matching import matches_stored
from galpi.turns.request import ClientMessages, trailing
from galpi.turns.state import TurnKind, TurnState, answers_waiting_calls, continued_state, replaced_state

_DIFFERS = (
    "The history that was sent differs from the stored one before its last turn. Send only the new "
    "message; or edit or delete the stored message first; or fork the conversation; or use a new "
    "conversation id. Nothing was stored."
)


def state_for_client(
    engine: Engine, session: UserSession, conversation: str, client: ClientMessages
) -> TurnState:
    """Work out the turn's kind from how the client's history compares with the stored one.

    Earlier messages that the store has never held are stored first, in a commit of their own.
    """
    comparison = _HistoryComparison(engine, session, conversation, client)
    if client.question[0].role == "tool":
        return comparison.state_for_results()
    return comparison.state_for_question()


def use_clients_copy(state: TurnState, history: Sequence[Message]) -> None:
    """Let the model see the running turn as the client holds it, since what is stored may be masked."""
    stored = state.messages[: state.request_start]
    for index, copy in zip(reversed(range(len(stored))), reversed(history), strict=False):
        if _shape(stored[index]) != _shape(copy):
            break
        state.messages[index] = _with_clients_content(stored[index], copy)
        if index and stored[index - 1].position + 1 != stored[index].position:
            break  # what the client holds in the gap may have been deleted
    question = next((message for message in reversed(history) if message.opens_turn), None)
    if stored and question and _says_the_same(stored[0], question):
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
        self._sent = self._sent_history(client.history)
        self._preamble_dropped = False

    def state_for_question(self) -> TurnState:
        question = self._client.question
        fit = self._fit(self._end)
        if self._replaces_last_turn(fit):
            return replaced_state(self._session, self._conversation, question, self._last_turn[0].id)
        if fit:
            results = trailing(self._client.history, "tool")
            if results and answers_waiting_calls(self._last_turn, results):
                self._store(results)
        elif self._reconcile():
            return self.state_for_question()
        return TurnState(TurnKind.NEW, question)

    def state_for_results(self) -> TurnState:
        results = self._client.question
        last_turn = self._last_turn
        kept = self._index_after_calls()
        goes_back = 0 < kept < len(last_turn)  # to calls that the stored turn has moved past
        if not self._fit(last_turn[kept].position if goes_back else self._end):
            if self._reconcile():
                return self.state_for_results()
        elif goes_back and answers_waiting_calls(last_turn[:kept], results):
            # A stored answer to these results stands if the new one fails.
            answered = any(m.role == "assistant" and not m.interrupted for m in last_turn[kept:])
            kind = TurnKind.REPLACED if answered else TurnKind.CONTINUED
            return TurnState(kind, [*last_turn[:kept], *results], last_turn, kept, request_start=kept)
        return continued_state(self._session, self._conversation, results)

    def _replaces_last_turn(self, fit: Fit) -> bool:
        """Whether the client edits or regenerates the last turn. `fit` is the fit with that turn."""
        if not self._last_turn:
            return False
        if self._client.replace_last:
            return self._fit_without_last_turn() is not Fit.NONE
        return fit is not Fit.WHOLE and self._fit_without_last_turn() > fit and self._shows_an_edit()

    def _index_after_calls(self) -> int:
        """Where in the stored turn the results belong, if the client sent their calls too. Otherwise 0."""
        if not self._client.history:
            return 0
        calls = self._client.history[-1]
        matching = (
            index
            for index, message in enumerate(self._last_turn, 1)
            if message.tool_calls and _says_the_same(message, calls)
        )
        return max(matching, default=0)

    def _sent_history(self, messages: Sequence[Message]) -> SentHistory:
        return SentHistory(messages, deletions=self._record.tombstones, start=self._start)

    def _fit(self, end: int) -> Fit:
        """How the client's history fits the stored messages before the position `end`."""
        return self._sent.fit(self._stored_before(end), end) if self._sent else Fit.WHOLE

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
        gap_start = previous + 1 if previous else self._start - self._sent.erased
        gap = end - gap_start
        in_gap = self._client.history[-gap:] if gap and not self._client.replace_last else ()
        if any(_says_the_same(question, sent) for sent in in_gap):
            return Fit.NONE  # it holds the last turn, which must not pass for one that was deleted
        return self._fit(end)

    def _shows_an_edit(self) -> bool:
        """Whether the history holds real turns. A preamble may come before every new message."""
        history = self._client.history
        if any(message.opens_turn for message in history[self._preamble_length() :]):
            return True
        is_asked_again = _says_the_same(self._last_turn[0], self._client.question[0])
        return is_asked_again and any(message.opens_turn for message in history)

    def _preamble_length(self) -> int:
        """How many leading messages galpi had no part in: a greeting, examples, or an erased conversation."""
        history = self._client.history
        supplied_end = self._record.supplied
        count = self._sent.count_erased()
        if supplied_end > self._start:
            supplied = history[count : count + supplied_end - self._start]
            if self._sent_history(supplied).fit(self._stored_before(supplied_end), supplied_end) is Fit.WHOLE:
                count += len(supplied)
        if count:
            return count
        greeting = takewhile(lambda message: message.role == "assistant" and not message.tool_calls, history)
        return len(list(greeting))

    def _reconcile(self) -> bool:
        """Deal with a history that does not fit. Returns whether to compare it again.

        It may begin with an erased conversation, go on past the stored messages, or open with a preamble.
        """
        if not self._preamble_dropped:
            if self._skip_erased():
                return True
            if self._store_unseen():
                return False
            if count := self._preamble_length():
                self._sent = self._sent_history(self._client.history[count:])
                self._preamble_dropped = True
                return True
        raise ConflictError(_DIFFERS)

    def _skip_erased(self) -> bool:
        """Whether the history turns out to begin with erased messages, which are passed over from now on."""
        if self._sent.erased:
            return False
        if found := erasures.of_conversation(self._session, self._conversation):
            self._sent.allow_for(found, self._engine.masked(self._client.history))
        return bool(self._sent.erased)

    def _store_unseen(self) -> bool:
        """Whether the history goes on past the stored messages. If so, the rest is stored."""
        if self._end == self._start:
            self._store(self._client.history[self._sent.count_erased() :], supplied=True)
            return True
        rest = self._sent.beyond(self._stored_before(self._end), self._end)
        if rest is not None:
            self._store(rest)
        return rest is not None

    def _store(self, messages: Sequence[Message], *, supplied: bool = False) -> None:
        """Commit messages of the client's history. `supplied` says that they precede the first turn."""

        def plan(transaction: Transaction) -> list[Message]:
            stored = edits.add(self._engine, transaction, self._conversation, [*messages], None)
            if supplied and stored:
                transaction.conversation(self._conversation).supplied = stored[-1].position + 1
            return stored

        self._engine.written(self._session, self._conversation, self._session.update(plan))


def _shape(message: Message) -> tuple[object, ...]:
    return message.role, message.tool_call_id, [(call.id, call.name) for call in message.tool_calls]


def _says_the_same(stored: Message, sent: Message) -> bool:
    """Like `matches_stored`, but by text alone, since a client may hold the parts in another form."""
    if _shape(stored) != _shape(sent):
        return False
    return matches_stored([with_content(stored, as_text(stored))], [with_content(sent, as_text(sent))])


def _with_clients_content(stored: Message, copy: Message) -> Message:
    """A copy that adds nothing is not used: clients drop the signatures that a provider wants back."""
    adds = as_text(stored) != as_text(copy) or any(isinstance(part, Block) for part in copy.parts)
    return with_content(stored, copy.content) if adds and not stored.edited_at else stored
