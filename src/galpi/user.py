"""All that is held on one user."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from os import PathLike
from typing import Literal, overload

from msgspec import Struct

from galpi.async_twin import async_twin
from galpi.engine import Engine
from galpi.errors import InputError, NotFoundError
from galpi.facts.profile import Fact
from galpi.messages import limits
from galpi.messages.message import Json
from galpi.recall.results import Found, Scope
from galpi.session import audit, buckets, erasures
from galpi.session.records import Account, ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import LAST_POSITION
from galpi.summaries.latest import AllConversations
from galpi.transfer.imports.report import ImportReport
from galpi.turns.running import note_running_secrets


class ConversationInfo(Struct, frozen=True):
    """One item of `User.conversations`."""

    id: str
    title: str
    created_at: datetime
    updated_at: datetime
    messages: int
    metadata: Json
    note: str = ""  # a few lines: its subject, what was decided, and what is open


class User:
    """All that is held on one user, from `Memory.user`, with their `id`."""

    def __init__(self, engine: Engine, id: object) -> None:
        self._engine = engine
        self.id = limits.checked_id(id, "user id")

    def __repr__(self) -> str:
        return f"<User {self.id!r}>"

    def exists(self) -> bool:
        """Whether anything has been stored for this user, and they have not been erased since."""
        with self._session() as session:
            session.refresh()
            return bool(session.epoch)

    def conversations(
        self, limit: int | None = None, before: ConversationInfo | datetime | str | None = None
    ) -> list[ConversationInfo]:
        """Newest first. For the next page, pass the last one, or its id, as `before`. A time works too."""
        limit = None if limit is None else limits.checked_count(limit, "limit")
        with self._session() as session:
            session.refresh()
            self._engine.forgetting.finish(session)
            end = None if before is None else _place_of(before, session)
            ids = _page_of_ids(session, end, limit)
            records = {id: session.conversation(id) for id in ids}
            notes = self._engine.summaries.notes(session, ids)
        return [_info(id, records[id], note) for id, note in zip(ids, notes, strict=True)]

    def search(
        self,
        query: str | None = None,
        limit: int = 10,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        conversation: str | None = None,
    ) -> list[Found]:
        """The messages that match, best first, from one conversation or from all, whatever the consent.

        `since` and `until` bound when they were said, and `until` is excluded. With no query, it lists
        the messages within those bounds, newest first.
        """
        words = "" if query is None else limits.checked_text(query, "The query")
        limit = limits.checked_count(limit, "limit")
        scope = Scope(
            conversation="" if conversation is None else limits.checked_id(conversation, "conversation id"),
            crosses=conversation is None,
            window_start=LAST_POSITION,
            since=None if since is None else limits.checked_time(since, "since"),
            until=None if until is None else limits.checked_time(until, "until"),
        )
        if not (words.strip() or scope.conversation or scope.since or scope.until):
            return []
        with self._session() as session:
            session.refresh()
            self._engine.forgetting.finish(session)
            now = datetime.now(self._engine.timezone)
            return self._engine.retriever.search(session, words, now, limit, scope)

    def facts(self, *, history: bool = False, about: str | None = None) -> list[Fact]:
        """What holds now, oldest first. With `history`, also what was replaced or taken back.

        With `about`, only the few that bear on that text, best first.
        """
        about = None if about is None else limits.checked_text(about, "about")
        with self._session() as session:
            session.refresh()
            self._engine.forgetting.finish(session)
            return self._engine.facts.find(session, history=history, about=about)

    def hidden_facts(self) -> list[Fact]:
        """What requests in the chat have hidden, oldest first. It is held until you `forget` it."""
        with self._session() as session:
            session.refresh()
            self._engine.forgetting.finish(session)
            return self._engine.forgetting.hidden(session)

    def remember(self, text: str, key: str | None = None, *, request_id: str | None = None) -> Fact:
        """Keep a fact for all conversations, unless consent is False. A key replaces its earlier value."""
        text = limits.checked_text(text, "The fact")
        key = None if key is None else limits.checked_id(key, "key")
        request = None if request_id is None else limits.checked_id(request_id, "request_id")
        with self._session() as session:
            note_running_secrets(self._engine, session)
            if key:
                self._engine.masking.note_keyed(key, text, self.id)
            masked_key = key and self._masked(key)
            return self._engine.facts.remember(session, self._masked(text), masked_key, request)

    def correct(self, fact_id: str | Fact, text: str) -> Fact:
        """Reword a fact, under a new id. It reaches the same conversations. The old words are forgotten."""
        id = _id_of(fact_id)
        text = limits.checked_text(text, "The fact")
        with self._session() as session:
            session.refresh()
            note_running_secrets(self._engine, session)
            return self._engine.facts.correct(session, id, self._masked(text))

    def forget(self, fact_id: str | Fact) -> None:
        """Remove a fact and its history for good, and keep all that says or repeats them out of contexts."""
        id = _id_of(fact_id)
        with self._session() as session:
            session.refresh()
            self._engine.facts.forget(session, id)
        self._audit("forget")

    def consent(self, given: bool | None) -> None:
        """Whether memory may cross this user's conversations. None leaves it to `long_term`."""
        if not isinstance(given, bool | None):
            raise InputError(f"Consent is True, False or None, not {given!r:.40}.")

        def plan(transaction: Transaction) -> None:
            account = transaction.edit(Account, "")
            account.consent = given
            account.consent_cleared = given is None

        with self._session() as session:
            session.update(plan)
        self._audit({True: "give consent", False: "withdraw consent", None: "clear consent"}[given])

    def consented(self) -> bool | None:
        """What `consent` last set."""
        with self._session() as session:
            session.refresh()
            return session.account.consent

    def import_(
        self,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        speaker: str | None = None,
        encoding: str | None = None,
        only: Iterable[str] | None = None,
        prefix: str = "",
        index: bool | None = None,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> ImportReport:
        """Add what is new in a file, a zip archive or a folder. `speaker` is the user's name in a group chat.

        `only` picks conversations by the source's ids, and `prefix` goes before each id. `index` is whether
        to start background work; by default, unless the import is large. `progress` gets the bytes read and
        their total.
        """
        from galpi.transfer.imports.importing import import_path
        from galpi.transfer.imports.transcript import Options

        listed = limits.plain_data(limits.checked_list(only, "only"))
        ids = None if only is None else frozenset(map(str, listed))
        options = Options(self._engine.timezone, format, speaker, encoding, prefix, ids)
        return import_path(
            self._engine, self.id, path, options, index=index, dry_run=dry_run, progress=progress
        )

    @overload
    def export(self, format: Literal["json"] = "json") -> Json: ...
    @overload
    def export(self, format: Literal["markdown", "openai"]) -> str: ...
    def export(self, format: str = "json") -> Json | str:
        """All that is held on this user: a dict of JSON's types, Markdown, or OpenAI JSON Lines."""
        from galpi.transfer.exports.writing import exported

        return exported(self._engine, self.id, format)

    def erase(self) -> None:
        """Delete all that is held on this user, and their data key."""
        with self._session() as session:
            erasures.note_user(session)
            session.erase()
        with self._engine.session(buckets.APPLICATION) as shared:
            shared.update(lambda transaction: buckets.drop_items_naming(transaction, self.id))
        self._audit("erase user")

    aexists = async_twin(exists)
    aconversations = async_twin(conversations)
    asearch = async_twin(search)
    afacts = async_twin(facts)
    ahidden_facts = async_twin(hidden_facts)
    aremember = async_twin(remember)
    acorrect = async_twin(correct)
    aforget = async_twin(forget)
    aconsent = async_twin(consent)
    aconsented = async_twin(consented)
    aimport_ = async_twin(import_)
    aexport = async_twin(export)
    aerase = async_twin(erase)

    def _session(self) -> UserSession:
        return self._engine.session(self.id)

    def _masked(self, text: str) -> str:
        return self._engine.masking.text(text, user=self.id)

    def _audit(self, action: str) -> None:
        audit.record(self._engine.sessions.store, self.id, action)


def _id_of(fact: str | Fact) -> str:
    return fact.id if isinstance(fact, Fact) else limits.checked_id(fact, "fact id")


def _info(id: str, record: ConversationRecord, note: str) -> ConversationInfo:
    metadata = limits.plain_data(record.metadata)
    return ConversationInfo(
        id, record.title or record.opening, record.created, record.updated, record.messages, metadata, note
    )


def _page_of_ids(session: UserSession, end: tuple[datetime, str] | None, limit: int | None) -> list[str]:
    """The ids for one page of a listing. Their records are read too, and agree with the order."""
    tick = session.tick
    ids = list(islice(session.slot(AllConversations).before(session, end), limit))
    session.read_conversations(ids)
    if set(ids).isdisjoint(session.changed_since(tick, ConversationRecord)):
        return ids
    session.activate_all()  # one has just moved or gone; now the order takes no read, so none can again
    return _page_of_ids(session, end, limit)


def _place_of(before: ConversationInfo | datetime | str, session: UserSession) -> tuple[datetime, str]:
    if isinstance(before, ConversationInfo):
        return before.updated_at, before.id
    if not isinstance(before, str):
        return limits.checked_time(before, "before"), ""
    record = session.conversation(before)
    if not record.exists:
        raise NotFoundError(f"There is no conversation {before!r} to page from.")
    return record.updated, before
