"""What the rest of galpi asks of forgetting.

A request is carried out in its own conversation before its turn returns. Where the other conversations
are few, they follow at once. Otherwise a job sweeps them, and until it has, nothing crosses between
conversations, and each is swept just before it is used.
"""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from heapq import nlargest
from typing import Protocol

from galpi.facts.forgetting import hiding
from galpi.facts.forgetting.records import HiddenFact, Hiding, State
from galpi.facts.forgetting.requests import request_in
from galpi.facts.forgetting.sweep import batches, fits_one_batch
from galpi.facts.forgetting.targets import all_facts
from galpi.facts.profile import Fact, merged
from galpi.messages.message import Message
from galpi.session import muting
from galpi.session.appending import new_nonce
from galpi.session.jobs import Effort
from galpi.session.log import Place
from galpi.session.lookup import turn_around
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession

_READ_FIRST = 16  # the latest conversations, whose facts must be known before a request is worked out
_PAUSE_SECONDS = 0.002  # between batches, so that a waiting turn gets the session


class FactReader(Protocol):
    """The job that reads messages for facts."""

    def catch_up(self, session: UserSession, conversation: str) -> None:
        """Read to the conversation's end."""


class Forgetting:
    """Hides, restores and forgets. It is also the background job. Its methods take a locked session."""

    name = "forgetting"

    def __init__(self, reader: FactReader, notify: Callable[[str, str], None]) -> None:
        self._reader = reader
        self._notify = notify  # takes a user, and a conversation whose derived data needs another look

    # What a turn calls

    def is_sweeping(self, session: UserSession) -> bool:
        """Whether some conversation may still show what is hidden. If so, memory must not cross."""
        return bool(_in_state(session, "asked", "sweeping"))

    def on_written(self, session: UserSession, conversation: str, messages: Sequence[Message]) -> None:
        """Just after their commit: a request must hold for the very next context."""
        requests = [message for message in messages if request_in(message)]
        if not (requests or session.table(Hiding)):
            return
        self.settle(session, conversation, last=messages[0].position - 1 if messages else None)
        if messages and not messages[0].opens_turn:
            turn = turn_around(session, conversation, messages[0].position)
            session.update(partial(hiding.extend, conversation=conversation, turn=turn), current=True)
        self._obey(session, conversation, requests)

    def on_edited(self, session: UserSession, conversation: str, message: Message) -> None:
        """A message's new text may be a request."""
        if request_in(message):
            self._obey(session, conversation, [message])

    def settle(self, session: UserSession, conversation: str, last: int | None = None) -> None:
        """Bring one conversation in line with all requests, ahead of the job."""
        if not self.pending(session, (), "background"):
            return
        self._notify(session.user, conversation)  # the process that began the work may be gone
        if last is None:
            self._begin(session)
            last = session.conversation(conversation).next - 1
        for id in _in_state(session, "lifting"):
            self._lift(session, id, [conversation])
        for id in _in_state(session, "sweeping"):
            record = session.conversation(conversation)
            if record.exists and id not in record.hidden:
                session.update(
                    partial(hiding.sweep, id=id, conversations=[conversation], last=last), current=True
                )

    def hide(
        self,
        session: UserSession,
        conversation: str,
        message: Message | None,
        ids: Collection[str],
        places: Collection[Place] = (),
    ) -> list[Fact]:
        """Hide facts, and the messages at `places`, until this stored message is deleted, edited or replaced.

        Only what the speaker of its turn has said is hidden, never the application's. Returns the facts.
        With no message, nothing can bring them back.
        """
        self._read_latest(session)
        record = session.conversation(conversation)
        asking = message or Message("user", at=datetime.now(UTC), position=record.next, nonce=new_nonce())
        plan = partial(hiding.hide_for, conversation=conversation, message=asking, ids=ids, places=places)
        session.update(plan)
        self._finish_if_quick(session)
        self._notify(session.user, conversation)
        return self.hidden_by(session, [asking])

    def hidden_by(self, session: UserSession, messages: Sequence[Message]) -> list[Fact]:
        """The facts that these messages hide, oldest first."""
        return _facts_among(session, set(hidden_ids(session, messages)))

    def hidden(self, session: UserSession) -> list[Fact]:
        """All of the user's hidden facts, oldest first."""
        return _facts_among(session, session.table(HiddenFact))

    def finish(self, session: UserSession) -> None:
        """Do now what the job has left, for a call that shows all of a user's conversations."""
        if self.pending(session, (), "flush"):
            self.run(session, (), "flush")

    # The job

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return any(record.state != "done" for record in session.table(Hiding).values())

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        """Carry out all that is left, in every conversation. The session need not be locked."""
        with session:
            self._begin(session)
            lifting = _in_state(session, "lifting")
            sweeping = _in_state(session, "sweeping")
        for id in sweeping:
            self._in_batches(session, partial(self._sweep, session, id))
            with session:
                session.update(partial(hiding.finish, id=id), current=True)
        for id in lifting:
            self._in_batches(session, partial(self._lift, session, id))
            with session:
                self._lift(session, id, list(session.table(ConversationRecord)))  # forks made meanwhile
                session.update(partial(Transaction.remove, kind=Hiding, id=id), current=True)

    def _obey(self, session: UserSession, conversation: str, requests: Sequence[Message]) -> None:
        for message in requests:
            session.update(
                partial(hiding.note_request, conversation=conversation, message=message), current=True
            )
        self._begin(session)
        self._finish_if_quick(session)

    def _begin(self, session: UserSession) -> None:
        """Work out the requests that have only been noted, in the order in which they were made."""
        if not _in_state(session, "asked"):
            return
        self._read_latest(session)
        table = session.table(Hiding)
        for id in sorted(_in_state(session, "asked"), key=lambda id: table[id].position):
            session.update(partial(hiding.begin, id=id), current=True)

    def _read_latest(self, session: UserSession) -> None:
        records = session.active_conversations()
        for conversation in nlargest(_READ_FIRST, records, key=lambda name: records[name].written):
            self._reader.catch_up(session, conversation)

    def _finish_if_quick(self, session: UserSession) -> None:
        if not session.is_partial and fits_one_batch(session, session.table(ConversationRecord)):
            self.finish(session)

    def _in_batches(self, session: UserSession, step: Callable[[list[str]], None]) -> None:
        session.read_all_records()
        with session:
            groups = list(batches(session, list(session.table(ConversationRecord))))
        for number, group in enumerate(groups):
            if number:
                time.sleep(_PAUSE_SECONDS)
            with session:
                step(group)

    def _sweep(self, session: UserSession, id: str, conversations: list[str]) -> None:
        session.update(partial(hiding.sweep, id=id, conversations=conversations), current=True)
        for conversation in conversations:
            if id in session.conversation(conversation).hidden:
                self._notify(session.user, conversation)

    def _lift(self, session: UserSession, id: str, conversations: list[str]) -> None:
        holders = [name for name in conversations if id in session.conversation(name).hidden]

        def plan(transaction: Transaction) -> None:
            for conversation in holders:
                muting.lift(transaction, conversation, id)

        if holders:
            session.update(plan, current=True)
        for conversation in holders:
            self._notify(session.user, conversation)


def hidden_ids(session: UserSession, messages: Sequence[Message]) -> list[str]:
    """The ids of the facts that these messages hide."""
    table = session.table(Hiding)
    hidings = [table.get(hiding.hiding_id(message)) for message in messages] if table else []
    return [id for record in hidings if record and record.state != "lifting" for id in record.facts]


def _facts_among(session: UserSession, ids: Collection[str]) -> list[Fact]:
    if not ids:
        return []
    return [fact for fact in merged(all_facts(session).items()).facts(history=True) if fact.id in ids]


def _in_state(session: UserSession, *states: State) -> list[str]:
    return [id for id, record in session.table(Hiding).items() if record.state in states]
