"""The footing of a turn whose client sends a message list: only what is new, or its whole history again."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from galpi.errors import ConflictError, InputError
from galpi.ledger import erasures
from galpi.ledger.ledger import Ledger
from galpi.ledger.lookup import tombstones
from galpi.messages.cost import with_content
from galpi.messages.message import Block, Message
from galpi.messages.reading import read_messages
from galpi.messages.transcript import as_text
from galpi.runtime import changes, footing
from galpi.runtime.alignment import Fit, SentHistory
from galpi.runtime.engine import Engine
from galpi.runtime.footing import Footing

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


def resent_footing(engine: Engine, ledger: Ledger, conversation: str, resent: Resent) -> Footing:
    """Earlier messages that the store has never held are stored first, in a commit of their own."""
    standing = _Standing(engine, ledger, conversation, resent)
    return standing.for_results() if resent.question[0].role == "tool" else standing.for_question()


def use_clients_copy(found: Footing, history: Sequence[Message]) -> None:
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
    def __init__(self, engine: Engine, ledger: Ledger, conversation: str, resent: Resent) -> None:
        self._engine, self._ledger, self._conversation = engine, ledger, conversation
        head = ledger.head(conversation)
        self._resent = resent
        self._sent = SentHistory(resent.history, deletions=head.tombstones, start=head.start)
        self._last = ledger.log.last_turn(conversation)
        self._start, self._end = head.start, head.next

    def for_question(self) -> Footing:
        question, last = self._resent.question, self._last
        follows = self._fit(self._end)
        if last and (self._resent.replace_last or follows is not Fit.WHOLE):
            replaces = self._fit_without_last_turn()
            if replaces and (self._resent.replace_last or replaces > follows):
                return footing.replacing_footing(self._ledger, self._conversation, question, last[0].id)
        if not follows:
            if self._finds_erased():
                return self.for_question()
            self._adopt_the_rest()
        elif (results := _last_run(self._resent.history, "tool")) and footing.answers_waiting_calls(
            last, results
        ):
            self._store(results)
        return Footing(question)

    def for_results(self) -> Footing:
        question, last = self._resent.question, self._last
        kept = self._after_the_calls()
        if not self._fit(last[kept].position if 0 < kept < len(last) else self._end):
            if self._finds_erased():
                return self.for_results()
            self._adopt_the_rest()
        elif 0 < kept < len(last) and footing.answers_waiting_calls(last[:kept], question):
            return Footing([*last[:kept], *question], last, kept, asked=kept, replaces=self._goes_back(kept))
        return footing.fresh_footing(self._ledger, self._conversation, question)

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

    def _fit(self, end: int) -> Fit:
        return self._sent.fit(self._before(end), end) if self._sent else Fit.WHOLE

    def _before(self, end: int) -> Iterator[Message]:
        return (m for m in self._ledger.log.newest_first(self._conversation) if m.position < end)

    def _fit_without_last_turn(self) -> Fit:
        question = self._last[0]
        end, before = question.position, next((m.position for m in self._before(question.position)), 0)
        if before and before + 1 < end:
            # A replaced turn leaves a gap too, but a client that still holds it is on another branch.
            deleted = tombstones(self._ledger, self._conversation).values()
            end = max([before, *(position for position in deleted if position < end)]) + 1
        gap = end - (before + 1 if before else self._start - self._sent.erased)
        in_gap = self._resent.history[-gap:] if gap and not self._resent.replace_last else ()
        if any(_says_the_same(question, sent) for sent in in_gap):
            return Fit.NONE  # it holds the last turn, which must not pass for one that was deleted
        return self._fit(end)

    def _finds_erased(self) -> bool:
        """Asked only of a history that does not fit, since it takes two more reads."""
        if self._sent.erased or not (found := erasures.of_conversation(self._ledger, self._conversation)):
            return False
        self._sent.allow_for(found, self._engine.masked(self._resent.history))
        return bool(self._sent.erased)

    def _adopt_the_rest(self) -> None:
        if self._end == self._start:
            self._store(self._sent.after_erased())
        elif (rest := self._sent.beyond(self._before(self._end), self._end)) is not None:
            self._store(rest)
        else:
            raise ConflictError(_DIFFERS)

    def _store(self, messages: Sequence[Message]) -> None:
        engine, conversation = self._engine, self._conversation
        stored = self._ledger.update(
            lambda change: changes.add(engine, change, conversation, [*messages], None)
        )
        engine.written(self._ledger, conversation, stored)


def _last_run(messages: Sequence[Message], role: str) -> list[Message]:
    return list(takewhile(lambda message: message.role == role, reversed(messages)))[::-1]


def _shape(message: Message) -> tuple[object, ...]:
    return message.role, message.tool_call_id, [(call.id, call.name) for call in message.tool_calls]


def _says_the_same(stored: Message, sent: Message) -> bool:
    stored_text, sent_text = (with_content(message, as_text(message)) for message in (stored, sent))
    return _shape(stored) == _shape(sent) and footing.is_same([stored_text], [sent_text])


def _as_held(stored: Message, copy: Message) -> Message:
    """A copy that adds nothing is not used: clients drop the signatures that a provider wants back."""
    adds = as_text(stored) != as_text(copy) or any(isinstance(part, Block) for part in copy.parts)
    return with_content(stored, copy.content) if adds and not stored.edited_at else stored
