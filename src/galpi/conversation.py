"""One conversation of one user."""

from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypedDict, Unpack

from msgspec.structs import asdict
from msgspec.structs import replace as replaced

from galpi.asking import ModelTurn
from galpi.async_twin import async_twin
from galpi.context.context import Context
from galpi.context.policy import Policy
from galpi.context.trace import Trace, Usage
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages import limits
from galpi.messages.formats.caching import read_marks
from galpi.messages.formats.tools import read_tools
from galpi.messages.message import EditedMessage, Json, Message, detached
from galpi.messages.reading import message_items, read_messages
from galpi.privacy.retention import Retention
from galpi.recall.search_query import recent_talk, stand_alone
from galpi.session import audit, expiry, forking, rewriting
from galpi.session.lookup import messages_by_id
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.tools.memory_tools import MemoryTools
from galpi.tools.schemas import offered_in
from galpi.turn import Turn
from galpi.turns import browsing, edits
from galpi.turns.previews import compose_for_question
from galpi.turns.request import TurnRequest, read_client_messages, read_context_options, read_question
from galpi.turns.traces import stored_trace, stored_usage

MessageId = str | Message


class TurnOptions(TypedDict, total=False):
    """The keyword arguments of `Conversation.turn`."""

    system: str | None
    tools: Iterable[object] | None
    documents: Iterable[object] | None
    budget: int | None
    request_id: str | None
    metadata: Mapping[str, Any] | None
    replace: MessageId | None
    at: datetime | None
    timeout: float


class Conversation:
    """One conversation, from `Memory.conversation`, with its `id` and `user`.

    A `MessageId` is a stored `Message`, its `id`, or the `"id"` that it came with.
    """

    def __init__(self, engine: Engine, user: object, id: object) -> None:
        self._engine = engine
        self.user = limits.checked_id(user, "user id")
        self.id = limits.checked_id(id, "conversation id")

    def __repr__(self) -> str:
        return f"<Conversation {self.id!r} of {self.user!r}>"

    def turn(
        self,
        question: object = None,
        *,
        system: str | None = None,
        tools: Iterable[object] | None = None,
        documents: Iterable[object] | None = None,
        budget: int | None = None,
        model: str | None = None,
        request_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        replace: MessageId | None = None,
        at: datetime | None = None,
        timeout: float = 60,
    ) -> Turn:
        """A turn for your own model call. `question` is text, messages, or the results of an open turn.

        `model` names the model that you will call, such as "gpt-5.6", for its token counts and cache marks.
        `documents` are your retrieved texts, best first. `request_id` makes the turn happen once. `metadata`
        is stored with a new question. `replace` swaps the last turn in one commit: with a question it edits,
        and without one it regenerates. `timeout` is how many seconds to wait for the conversation.
        `at` is when the turn is said, if not now: it dates the context, the question and the answer.
        """
        regenerates = question is None and replace is not None
        items = message_items(question)
        asked = None if regenerates else read_question(items)
        if asked and metadata is not None:
            asked[-1] = replaced(asked[-1], metadata=asked[-1].metadata | limits.checked_metadata(metadata))
        elif metadata:
            raise InputError("metadata goes with a question. Give the question again, or pass it to reply().")
        options = read_context_options(
            self._engine,
            system=system,
            tools=tools,
            documents=documents,
            budget=budget,
            model=model,
            marks=read_marks(items),
        )
        request = TurnRequest(
            user=self.user,
            conversation=self.id,
            question=asked,
            options=options,
            id=_checked_request_id(request_id),
            replace=_optional_id(replace),
            at=_optional_time(at),
        )
        return Turn(self._engine, request, timeout)

    def turn_for(
        self,
        messages: object,
        *,
        tools: Iterable[object] | None = None,
        documents: Iterable[object] | None = None,
        budget: int | None = None,
        model: str | None = None,
        request_id: str | None = None,
        replace_last: bool = False,
        whole_history: bool = False,
        at: datetime | None = None,
        timeout: float = 60,
    ) -> Turn:
        """A turn for a chat client's message list: only what is new, or its whole history again.

        Where the history departs from the stored one, galpi follows it and keeps the old branch. A lone
        question is a new turn, unless `replace_last` is set, or the client always sends its `whole_history`.
        """
        items = message_items(messages)
        client = read_client_messages(items, replace_last=replace_last, whole_history=whole_history)
        options = read_context_options(
            self._engine,
            system=client.system,
            tools=tools,
            documents=documents,
            budget=budget,
            model=model,
            marks=read_marks(items),
        )
        request = TurnRequest(
            user=self.user,
            conversation=self.id,
            question=client.question,
            options=options,
            id=_checked_request_id(request_id),
            client=client,
            at=_optional_time(at),
        )
        return Turn(self._engine, request, timeout)

    def ask(self, question: object = None, **options: Unpack[TurnOptions]) -> str:
        """A whole turn through the Memory's model. `options` are those of `turn`.

        If you pass `chat.tools()` in `tools`, it also runs the model's calls to them.
        """
        return "".join(self._model_turn(question, options, stream=False).pieces())

    async def aask(self, question: object = None, **options: Unpack[TurnOptions]) -> str:
        return "".join([text async for text in self._model_turn(question, options, stream=False).apieces()])

    def stream(self, question: object = None, **options: Unpack[TurnOptions]) -> Generator[str, None, None]:
        """Like `ask`, in pieces. If it is closed early, what came is stored, marked as interrupted."""
        return self._model_turn(question, options, stream=True).pieces()

    def astream(self, question: object = None, **options: Unpack[TurnOptions]) -> AsyncGenerator[str, None]:
        return self._model_turn(question, options, stream=True).apieces()

    def context(
        self,
        question: object = None,
        *,
        system: str | None = None,
        tools: Iterable[object] | None = None,
        documents: Iterable[object] | None = None,
        budget: int | None = None,
        model: str | None = None,
        at: datetime | None = None,
        policy: Policy | None = None,
    ) -> Context:
        """The context that a turn would get, storing nothing. `at` is the time to build it for, if not now.

        With no question it is for a bot that speaks first, and shows what is due.
        """
        engine = self._engine
        items = [] if question is None else message_items(question)
        asked = [] if question is None else read_question(items)
        now = _optional_time(at) or datetime.now(UTC)
        options = read_context_options(
            engine,
            system=system,
            tools=tools,
            documents=documents,
            budget=budget,
            policy=policy,
            model=model,
            marks=read_marks(items),
        )
        with engine.session_for_turn(self.user, self.id) as session:
            session.refresh(self.id)
            prefix, calls = compose_for_question(engine, session, self.id, options, asked, now)
        return prefix.completed(calls)

    def tools(self) -> MemoryTools:
        """Tools with which the model searches its memory, reads a result again, remembers and forgets."""
        return MemoryTools(self._engine, self.user, self.id)

    def query(self, question: str) -> str:
        """A follow-up as a stand-alone search query, for your own retriever. Nothing is stored."""
        return self._prepare_query(question)()

    async def aquery(self, question: str) -> str:
        from galpi.threads import in_model_thread, in_thread

        return await in_model_thread(await in_thread(lambda: self._prepare_query(question)))

    def add(
        self, messages: object, *, at: datetime | None = None, request_id: str | None = None
    ) -> list[Message]:
        """Append messages in one commit, without waiting for a running turn, and return what was stored.

        `at` is when they were said. They are still added at the end, whatever `at` says.
        """
        given = read_messages(messages)
        said_at = _optional_time(at)
        with self._session() as session:
            expiry.sweep(session)  # or this write would revive an expired conversation
            stored = session.update(
                lambda change: edits.add_once(self._engine, change, self.id, given, said_at, request_id),
                current=True,
            )
            self._engine.written(session, self.id, stored)
        return list(map(detached, stored))

    def messages(
        self,
        *,
        role: str | None = None,
        name: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        before: MessageId | None = None,
        after: MessageId | None = None,
        limit: int | None = None,
    ) -> list[Message]:
        """Stored messages, oldest first, from `since` to just before `until`.

        `limit` takes the newest, and `before` pages back. With `after`, it takes the oldest.
        """
        speaker = self._engine.masking.text(name) if isinstance(name, str) else name
        wanted = browsing.matcher(role, speaker, since, until)
        limit = None if limit is None else limits.checked_count(limit, "limit")
        with self._session() as session:
            session.refresh()
            return browsing.page(session, self.id, wanted, _optional_id(after), _optional_id(before), limit)

    def message(self, id: MessageId) -> Message:
        """One stored message."""
        with self._session() as session:
            session.refresh()
            return detached(messages_by_id(session, self.id, [_id_of(id)])[0])

    def trace(self, message_id: MessageId) -> Trace:
        """What the context held in the turn that this message belongs to."""
        with self._session() as session:
            session.refresh()
            [message] = messages_by_id(session, self.id, [_id_of(message_id)])
            return stored_trace(self._engine, session, self.id, message)

    def usage(self, *, before: MessageId | None = None, limit: int | None = None) -> list[Usage]:
        """The token totals of each turn that has a trace, oldest first. `limit` takes the newest."""
        limit = None if limit is None else limits.checked_count(limit, "limit")
        with self._session() as session:
            session.refresh()
            last = browsing.last_before(session, self.id, _optional_id(before))
            return stored_usage(session, self.id, last, limit)

    def exists(self) -> bool:
        """Whether it has been written to, and not erased since."""
        return self._record().exists

    @property
    def title(self) -> str:
        """The title given, or else the start of the first question."""
        record = self._record()
        return record.title or record.opening

    @property
    def summary(self) -> str:
        """The summary of the earlier turns; empty until there is one."""
        with self._session() as session:
            session.refresh()
            self._engine.forgetting.settle(session, self.id)
            return self._engine.summaries.text(session, self.id)

    @property
    def metadata(self) -> Json:
        """What `update` set. It is never sent to a model."""
        return limits.checked_metadata(self._record().metadata)

    def update(
        self,
        title: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        retention: Retention | None = None,
    ) -> None:
        """Set what is given and leave the rest. `metadata` replaces the old as a whole."""
        plan = edits.plan_update(self._engine, self.id, title, metadata, retention)
        with self._session() as session:
            session.update(plan)
        self._engine.worker.update_checkpoint(self.user)

    def edit(
        self, id: MessageId, text: str | None = None, metadata: Mapping[str, Any] | None = None
    ) -> EditedMessage:
        """Replace a message's text, its metadata, or both. Its id, calls, images and files stay.

        Forks are not changed: the result's `forks` names those that still hold the old text.
        """
        with self._session() as session:
            edited = session.update(
                lambda change: edits.edit(self._engine, change, self.id, _id_of(id), text, metadata)
            )
            self._engine.written(session, self.id)
            self._engine.forgetting.on_edited(session, self.id, edited)
            copies = forking.forks_with_copy_of(session, self.id, edited)
        forks = tuple(fork for fork, copy in copies.items() if copy.text != edited.text)
        return EditedMessage(**asdict(detached(edited)), forks=forks)

    def pin(self, id: MessageId, pinned: bool = True) -> None:
        """Put a message in every context of this conversation, unless it is forgotten."""
        with self._session() as session:
            session.update(lambda change: edits.pin(change, self.id, _id_of(id), pinned))

    def delete(self, ids: MessageId | Iterable[MessageId]) -> None:
        """Delete messages and all that was derived from them. A call and its results go together."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            ids = [ids]
        wanted = [_id_of(id) for id in ids]
        with self._session() as session:
            for batch in edits.deletion_batches(session, self.id, wanted):
                count = session.update(partial(edits.delete, conversation=self.id, ids=batch))
                self._after_removal(session, "delete", count)

    def undo(self, *, request_id: str | None = None) -> list[Message]:
        """Remove the last turn and return its messages."""
        with self._session() as session:
            turn = session.update(lambda change: edits.undo(change, self.id, request_id))
            self._after_removal(session, "undo", len(turn))
        return list(map(detached, turn))

    def fork(self, new_id: str, at_message: MessageId | None = None) -> "Conversation":
        """A copy up to and including `at_message`, or of all, under an id that was never used."""
        new = Conversation(self._engine, self.user, new_id)
        last = _optional_id(at_message)
        with self._session() as session:
            session.update(lambda change: forking.fork(change, self.id, new.id, last))
            self._engine.written(session, new.id)
        return new

    def forks(self, message: MessageId | None = None) -> list[str]:
        """The ids of the forks that hold a copy of `message`, or of any message.

        With no `message`, it also works on an erased conversation.
        """
        with self._session() as session:
            session.refresh()
            if message is None:
                return forking.forks_with_copies(session, self.id)
            [original] = messages_by_id(session, self.id, [_id_of(message)])
            return list(forking.forks_with_copy_of(session, self.id, original))

    def erase(self) -> list[str]:
        """Delete the conversation and all that was derived from it. Its id can be reused.

        Its forks stay. Returns the ids of those that still hold its text.
        """
        with self._session() as session:
            session.refresh()
            forks = forking.forks_with_copies(session, self.id)
            session.update(lambda change: rewriting.erase(change, self.id))
            forks = [fork for fork in forks if session.conversation(fork).exists]  # its branches went too
        audit.record(self._engine.sessions.store, self.user, "erase conversation", self.id)
        return forks

    acontext = async_twin(context)
    aadd = async_twin(add)
    amessages = async_twin(messages)
    amessage = async_twin(message)
    atrace = async_twin(trace)
    ausage = async_twin(usage)
    aexists = async_twin(exists)
    aupdate = async_twin(update)
    aedit = async_twin(edit)
    apin = async_twin(pin)
    adelete = async_twin(delete)
    aundo = async_twin(undo)
    afork = async_twin(fork)
    aforks = async_twin(forks)
    aerase = async_twin(erase)

    def _session(self) -> UserSession:
        return self._engine.session(self.user)

    def _record(self) -> ConversationRecord:
        with self._session() as session:
            session.refresh()
            self._engine.forgetting.settle(session, self.id)
            return session.conversation(self.id)

    def _model_turn(self, question: object, options: TurnOptions, *, stream: bool) -> ModelTurn:
        if self._engine.model is None:
            raise InputError(
                'There is no model to ask. Use Memory(..., model="provider:name"), or chat.turn().'
            )
        if unknown := options.keys() - TurnOptions.__optional_keys__:
            raise InputError(
                f"A turn has no option {min(unknown)!r}. The model's own go in Memory(model_options=...)."
            )
        schemas = read_tools(options.get("tools"))
        options["tools"] = schemas  # they may have been an iterator
        turn = self.turn(question, **options)
        return ModelTurn(turn, self._engine.model, stream, self.tools(), offered_in(schemas))

    def _prepare_query(self, question: str) -> Callable[[], str]:
        """Reads the store, and returns the part that waits for the model."""
        engine = self._engine
        question = limits.checked_text(question, "The question")
        with self._session() as session:
            session.refresh(self.id)
            recent = recent_talk(session, self.id, question)
        if engine.masking.before_model:
            question = engine.masking.text(question)
        return lambda: stand_alone(question, recent, engine.digest_model)

    def _after_removal(self, session: UserSession, action: str, count: int) -> None:
        if count:
            self._engine.written(session, self.id)
            audit.record(self._engine.sessions.store, self.user, action, self.id, count)


def _id_of(message: MessageId) -> str:
    return message.id if isinstance(message, Message) else limits.checked_id(message, "message id")


def _optional_id(message: MessageId | None) -> str | None:
    return None if message is None else _id_of(message)


def _optional_time(at: datetime | None) -> datetime | None:
    return None if at is None else limits.checked_time(at, "at")


def _checked_request_id(request_id: str | None) -> str | None:
    return None if request_id is None else limits.checked_id(request_id, "request_id")
