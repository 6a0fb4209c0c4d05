"""The footing of a turn whose client sends a message list: only what is new, or its whole history again."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from galpi.engine import Engine
from galpi.errors import ConflictError, InputError
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message
from galpi.messages.reading import read_messages
from galpi.messages.transcript import as_text
from galpi.session import erasures
from galpi.session.lookup import tombstones
from galpi.session.session import Transaction, UserSession
from galpi.turns import edits
from galpi.turns import state as footing
from galpi.turns.alignment import Fit, SentHistory
from galpi.turns.state import TurnState

_DIFFERS = (
    "The history that was sent differs from the stored one before its last turn. Send only the new "
    "message; or edit or delete the stored message first; or fork the conversation; or use a new "
    "conversation id. Nothing was stored."
)


class Resent(Struct, frozen=True):
    system: str | None
    history: list[Message]  # all before the question, a running turn's calls included
    question: list[Message]
    replace_last: bool


def read_resent(value: object, replace_last: bool) -> Resent:
    messages = read_messages(value)
    system = [message.text for message in messages if message.role == "system"]
    said = [message for message in messages if message.role != "system"]
    if not said or said[-1].role == "assistant":
        raise InputError("The last message must be the user's, or a tool result.")
    start = len(said) - len(_last_run(said, said[-1].role))
    question = footing.read_question(said[start:])
    return Resent("\n\n".join(system) if system else None, said[:start], question, replace_last)


def resent_footing(engine: Engine, session: UserSession, conversation: str, resent: Resent) -> TurnState:
    """Earlier messages that the store has never held are stored first, in a commit of their own."""
    standing = _Standing(engine, session, conversation, resent)
    return standing.for_results() if resent.question[0].role == "tool" else standing.for_question()


def use_clients_copy(found: TurnState, history: Sequence[Message]) -> None:
    """Let the model see the running turn as the client holds it, since what is stored may be masked."""
    stored = found.running[: found.asked]
    for n, copy in zip(reversed(range(len(stored))), reversed(history), strict=False):
        if _shape(stored[n]) != _shape(copy):
            break
        found.running[n] = _as_held(stored[n], copy)
        if n and stored[n - 1].position + 1 != stored[n].position:
            break  # what the client holds in the gap may have been deleted
    asked = next((message for message in reversed(history) if message.opens_turn), None)
    if stored and asked and _says_the_same(stored[0], asked):
        found.running[0] = _as_held(stored[0], asked)


class _Standing:
    def __init__(self, engine: Engine, session: UserSession, conversation: str, resent: Resent) -> None:
        self._engine, self._session, self._conversation = engine, session, conversation
        self._head, self._resent = session.conversation(conversation), resent
        self._sent = self._reading(resent.history)
        self._last = session.log.last_turn(conversation)
        self._start, self._end = self._head.start, self._head.next
        self._preamble_is_off = False

    def for_question(self) -> TurnState:
        question, last = self._resent.question, self._last
        follows = self._fit(self._end)
        if last and (self._resent.replace_last or follows is not Fit.WHOLE):
            replaces = self._fit_without_last_turn()
            if replaces and (self._resent.replace_last or (replaces > follows and self._shows_an_edit())):
                return footing.replacing_footing(self._session, self._conversation, question, last[0].id)
        if not follows:
            if self._reads_otherwise():
                return self.for_question()
        elif (results := _last_run(self._resent.history, "tool")) and footing.answers_waiting_calls(
            last, results
        ):
            self._store(results)
        return TurnState(question)

    def for_results(self) -> TurnState:
        question, last = self._resent.question, self._last
        kept = self._after_the_calls()
        if not self._fit(last[kept].position if 0 < kept < len(last) else self._end):
            if self._reads_otherwise():
                return self.for_results()
        elif 0 < kept < len(last) and footing.answers_waiting_calls(last[:kept], question):
            return TurnState(
                [*last[:kept], *question], last, kept, asked=kept, replaces=self._goes_back(kept)
            )
        return footing.fresh_footing(self._session, self._conversation, question)

    def _after_the_calls(self) -> int:
        """Where in the stored turn the results belong, if the client sent their calls too. Otherwise 0."""
        calls = self._resent.history[-1:]
        places = (
            n for n, m in enumerate(self._last, 1) if m.tool_calls and calls and _says_the_same(m, *calls)
        )
        return max(places, default=0)

    def _goes_back(self, kept: int) -> bool:
        """Whether an answer to these results is stored, which then stands if the new one fails."""
        return any(m.role == "assistant" and not m.interrupted for m in self._last[kept:])

    def _reading(self, messages: Sequence[Message]) -> SentHistory:
        return SentHistory(messages, deletions=self._head.tombstones, start=self._head.start)

    def _fit(self, end: int) -> Fit:
        return self._sent.fit(self._before(end), end) if self._sent else Fit.WHOLE

    def _before(self, end: int) -> Iterator[Message]:
        return (m for m in self._session.log.newest_first(self._conversation) if m.position < end)

    def _fit_without_last_turn(self) -> Fit:
        question = self._last[0]
        end, before = question.position, next((m.position for m in self._before(question.position)), 0)
        if before and before + 1 < end:
            # A replaced turn leaves a gap too, but a client that still holds it is on another branch.
            deleted = tombstones(self._session, self._conversation).values()
            end = max([before, *(position for position in deleted if position < end)]) + 1
        gap = end - (before + 1 if before else self._start - self._sent.erased)
        in_gap = self._resent.history[-gap:] if gap and not self._resent.replace_last else ()
        if any(_says_the_same(question, sent) for sent in in_gap):
            return Fit.NONE  # it holds the last turn, which must not pass for one that was deleted
        return self._fit(end)

    def _shows_an_edit(self) -> bool:
        """A preamble does not: the client may send it before every new message."""
        history = self._resent.history
        if any(message.opens_turn for message in history[self._preamble() :]):
            return True
        is_asked_again = _says_the_same(self._last[0], self._resent.question[0])
        return is_asked_again and any(message.opens_turn for message in history)

    def _preamble(self) -> int:
        """How many leading messages galpi had no part in: a greeting, examples, or an erased conversation."""
        history, supplied = self._resent.history, self._head.supplied
        count = self._sent.count_erased()
        if supplied > self._start:
            brought = history[count : count + supplied - self._start]
            if self._reading(brought).fit(self._before(supplied), supplied) is Fit.WHOLE:
                count += len(brought)
        return count or len(list(takewhile(lambda m: m.role == "assistant" and not m.tool_calls, history)))

    def _reads_otherwise(self) -> bool:
        """Settle a history that does not fit: find another way to read it, or store what is new in it."""
        if not self._preamble_is_off:
            if self._finds_erased():
                return True
            if self._adopts_the_rest():
                return False
            if count := self._preamble():
                self._sent, self._preamble_is_off = self._reading(self._resent.history[count:]), True
                return True
        raise ConflictError(_DIFFERS)

    def _finds_erased(self) -> bool:
        if self._sent.erased or not (found := erasures.of_conversation(self._session, self._conversation)):
            return False
        self._sent.allow_for(found, self._engine.masked(self._resent.history))
        return bool(self._sent.erased)

    def _adopts_the_rest(self) -> bool:
        if self._end == self._start:
            self._store(self._resent.history[self._sent.count_erased() :], supplied=True)
        elif (rest := self._sent.beyond(self._before(self._end), self._end)) is not None:
            self._store(rest)
        else:
            return False
        return True

    def _store(self, messages: Sequence[Message], *, supplied: bool = False) -> None:
        engine, conversation = self._engine, self._conversation

        def plan(transaction: Transaction) -> list[Message]:
            stored = edits.add(engine, transaction, conversation, [*messages], None)
            if supplied and stored:
                transaction.conversation(conversation).supplied = stored[-1].position + 1
            return stored

        engine.written(self._session, conversation, self._session.update(plan))


def _last_run(messages: Sequence[Message], role: str) -> list[Message]:
    return list(takewhile(lambda message: message.role == role, reversed(messages)))[::-1]


def _shape(message: Message) -> tuple[object, ...]:
    return message.role, message.tool_call_id, [(call.id, call.name) for call in message.tool_calls]


def _says_the_same(stored: Message, sent: Message) -> bool:
    stored_text, sent_text = (with_content(message, as_text(message)) for message in (stored, sent))
    return _shape(stored) == _shape(sent) and footing.matches_stored([stored_text], [sent_text])


def _as_held(stored: Message, copy: Message) -> Message:
    """A copy that adds nothing is not used: clients drop the signatures that a provider wants back."""
    adds = as_text(stored) != as_text(copy) or any(isinstance(part, Block) for part in copy.parts)
    return with_content(stored, copy.content) if adds and not stored.edited_at else stored
