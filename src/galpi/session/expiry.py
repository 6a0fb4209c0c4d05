"""Retention. Each call deletes what has expired before it reads, so expired data is never seen.

A turn does not wait for that when many conversations have expired at once. It deletes only its own, the
others are withheld from it, and `ExpiryJob` or any other call deletes them.

A conversation outlasts its `ttl` while a turn that began in time is running, since that turn will renew it.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from itertools import islice

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.turns import split_turns, without_system
from galpi.privacy.retention import Retention
from galpi.session import attempts, buckets, rewriting
from galpi.session.changes import ChangeFeed
from galpi.session.checkpoints.pages import Entry, MissingPageError, entries_of
from galpi.session.jobs import Effort
from galpi.session.leases import with_running_turn
from galpi.session.records import NEVER, ConversationRecord, Perishable, messages_log
from galpi.session.repairing import remove_unreadable
from galpi.session.session import Transaction, UserSession
from galpi.session.withheld import Withheld, awaits_deletion, withheld

MOST_IN_A_TURN = 32  # conversations
MOST_LISTED_IN_A_TURN = 256  # of those that are settled
_BATCHES = 32  # each may rewrite the index, so their number must not grow
_YIELD_SECONDS = 0.001
_NOT_DUE = datetime.max.replace(tzinfo=UTC)
_OVERDUE = NEVER  # earlier than any other time
_BYTES_PER_RULE = 200

_turn_in: ContextVar[str | None] = ContextVar("turn_in", default=None)


class Expired(Struct):
    """What retention removes from one conversation."""

    user: str
    conversation: str
    messages: int = 0
    whole: bool = False  # the conversation itself goes
    facts: int = 0
    lockers: int = 0  # a graph's threads and items


class _Schedule:
    """When something of this user's is next due, so that a call with nothing to delete costs nothing."""

    def __init__(self) -> None:
        self.due = _NOT_DUE
        self.default: Retention | None = None  # the store's rule that `due` rests on; None to start over
        self._tick = -1  # the session's, when it last caught up
        self._own_rules: dict[str, Retention | None] = {}  # of the conversations that have had one
        self._conversations = ChangeFeed(ConversationRecord)
        self._buckets = ChangeFeed(buckets.Bucket)
        self._facts: dict[type[Perishable], ChangeFeed] = {}

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_RULE * (1 + len(self._own_rules))

    def catch_up(self, session: UserSession, default: Retention) -> None:
        """Bring `due` up to date, looking only at the records that have changed."""
        tick = session.tick
        if self._tick == tick and self.default is default:
            return
        if self.default is not default and self.default != default:
            self.due = _activate_expired(session, default)
            self.default = default
            self._conversations.rewind()
            self._rewind_facts_and_buckets(session)
        if changed := self._conversations.pending(session):
            # `max_turns` falls due at every turn, which must not cost a look at all other conversations.
            too_long = [
                id for id in changed if _conversation_due(session.conversation(id), default) is _OVERDUE
            ]
            if 0 < len(too_long) <= MOST_IN_A_TURN:
                _commit(session, lambda transaction: _expire_conversations(transaction, too_long))
            self._follow_conversations(session, default)
        for kind, changes in self._facts.items():
            if changed := changes.pending(session):
                self._follow_facts(session, kind, changed)
                changes.advance(session.tick)
        if changed := self._buckets.pending(session):
            session.read_records(map(buckets.conversation_of, changed), ConversationRecord)
            self.due = min(self.due, *(_bucket_due(session, id) for id in changed))
            self._buckets.advance(session.tick)
        self._tick = tick

    def _follow_facts(self, session: UserSession, kind: type[Perishable], changed: list[str]) -> None:
        checkpoint = session.checkpoint()
        rules = [self.default, *self._own_rules.values()]
        if any(rule and rule.facts for rule in rules) or (checkpoint and checkpoint.has_rule_for_facts):
            self.due = min([self.due, *_fact_dues(session, kind, changed).values()])

    def _follow_conversations(self, session: UserSession, default: Retention) -> None:
        waiting = withheld(session)
        for id in self._conversations.pending(session):
            record = session.conversation(id)
            if id not in waiting:
                self.due = min(self.due, _conversation_due(record, default), record.attempts or _NOT_DUE)
            if record.retention != self._own_rules.get(id):
                self._rewind_facts_and_buckets(session)  # a new rule bears on old ones too
                self._own_rules[id] = record.retention
        self._conversations.advance(session.tick)

    def _rewind_facts_and_buckets(self, session: UserSession) -> None:
        self._facts = {kind: ChangeFeed(kind) for kind in session.hooks.perishable_kinds}
        self._buckets.rewind()


class ExpiryJob:
    """Deletes the conversations that a turn has withheld."""

    name = "expiry"

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return awaits_deletion(session)

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        with session:
            overflows = session.slot(Withheld).overflows
        if overflows:
            session.read_all_records()
        with session:
            sweep(session)


@contextmanager
def in_turn(conversation: str) -> Iterator[None]:
    """Inside, a sweep leaves bulk work for later. Read other conversations only if they are not withheld."""
    token = _turn_in.set(conversation)
    try:
        yield
    finally:
        _turn_in.reset(token)


def retention_of(session: UserSession, conversation: str) -> Retention:
    """The conversation's own rule, or else the store's."""
    own = session.conversation(conversation).retention
    return session.settings.current.retention if own is None else own


def sweep(session: UserSession) -> None:
    """Delete what has expired, if the schedule says that something has."""
    schedule = session.slot(_Schedule)
    if session.slot(Withheld).overflows:
        if own := _turn_in.get():
            session.activate([own])
        else:
            schedule.default = None
    schedule.catch_up(session, session.settings.current.retention)
    if schedule.due is not _NOT_DUE and schedule.due <= datetime.now(UTC):
        schedule.default = None
        _withhold_if_many(session)
        _commit(session, lambda transaction: _expire(transaction, later=withheld(session)))
    if withheld(session):
        own = _turn_in.get()
        if own is None:
            _delete_all_withheld(session)
        elif own in withheld(session):
            _delete_withheld(session, [own])


def before_turn(session: UserSession, conversation: str) -> None:
    """Erase the conversation if the turn comes too late. The lease that it has just got keeps sweeps off."""

    def plan(transaction: Transaction) -> None:
        if _has_lapsed(session, conversation, datetime.now(UTC)):
            rewriting.erase(transaction, conversation, "expired")

    if _has_lapsed(session, conversation, datetime.now(UTC)):
        _commit(session, plan)


def _activate_expired(session: UserSession, default: Retention) -> datetime:
    """Activate the settled conversations that have expired. Returns when the next one does.

    A turn stops if it finds too many, and takes only those that it can still see with no memory crossing.
    """
    own = _turn_in.get()
    checkpoint = session.checkpoint()
    now = datetime.now(UTC)
    due = _NOT_DUE
    expired: list[str] = []
    overflows = False
    for page in checkpoint.pages if checkpoint else ():
        soonest = min(_conversation_due(record, default) for record in page.soonest)
        if soonest > now:
            due = min(due, soonest)
            continue
        try:
            entries = entries_of(session, page)
        except MissingPageError:
            return _activate_expired(session, default)
        for entry in entries:
            when = _conversation_due(entry, default)
            if when > now:
                due = min(due, when)
            elif not session.is_active(entry.id):
                expired.append(entry.id)
        if own is not None and len(expired) > MOST_LISTED_IN_A_TURN:
            facts = [fact for kind in session.hooks.perishable_kinds for fact in session.table(kind).values()]
            expired = [own, *(fact.origin()[0] for fact in facts)]
            overflows = True
            break
    session.activate(expired)
    session.slot(Withheld).overflows = overflows
    return due


def _withhold_if_many(session: UserSession) -> None:
    default = session.settings.reload().retention
    _activate_expired(session, default)
    now = datetime.now(UTC)
    records = session.active_conversations()
    due = frozenset(id for id, record in records.items() if _conversation_due(record, default) <= now)
    if len(due) > MOST_IN_A_TURN or session.slot(Withheld).overflows:
        session.slot(Withheld).conversations = due


def _delete_all_withheld(session: UserSession) -> None:
    """In batches, between which the user's turns may have the session."""
    size = max(MOST_IN_A_TURN, len(withheld(session)) // _BATCHES)
    while withheld(session):
        _delete_withheld(session, list(islice(withheld(session), size)))
        with session.unlocked():
            time.sleep(_YIELD_SECONDS)


def _delete_withheld(session: UserSession, conversations: list[str]) -> None:
    _commit(session, lambda transaction: _expire_conversations(transaction, conversations))
    session.slot(Withheld).conversations = withheld(session).difference(conversations)
    if not withheld(session):
        session.slot(_Schedule).default = None  # a new rule may have spared some


def prune(session: UserSession, *, dry_run: bool) -> list[Expired]:
    """Look at all of the user's records, delete what has expired, and report it."""
    with session.expiry_paused():
        session.refresh()
        session.activate_all()
        if dry_run:
            return _expire(Transaction(session))
        return session.update(_expire, current=True)


def _commit(session: UserSession, plan: Callable[[Transaction], object]) -> None:
    session.settings.reload()  # never delete by a rule that has just been lifted
    with session.expiry_paused():
        session.update(plan, current=True)


def _conversation_due(record: ConversationRecord | Entry, default: Retention) -> datetime:
    """When the conversation, or its oldest turn, expires."""
    if not record.exists:
        return _NOT_DUE
    retention = default if record.retention is None else record.retention
    if retention.max_turns is not None and record.turns > retention.max_turns:
        return _OVERDUE
    due = record.written + retention.ttl if retention.ttl else _NOT_DUE
    if retention.max_age and record.oldest and record.oldest < _NOT_DUE - retention.max_age:
        due = min(due, record.oldest + retention.max_age)
    return due


def _has_lapsed(session: UserSession, conversation: str, now: datetime) -> bool:
    """Whether the conversation is past its `ttl`."""
    record = session.conversation(conversation)
    ttl = retention_of(session, conversation).ttl
    return record.exists and ttl is not None and record.written + ttl <= now


def _bucket_due(session: UserSession, id: str) -> datetime:
    bucket = session.table(buckets.Bucket).get(id)
    if bucket is None:
        return _NOT_DUE
    lifetime = buckets.lifetime(id, bucket, retention_of(session, buckets.conversation_of(id)))
    return _NOT_DUE if lifetime is None else bucket.written + lifetime


def _fact_dues(session: UserSession, kind: type[Perishable], ids: Iterable[str]) -> dict[str, datetime]:
    """When each of these facts expires, if it exists."""
    table = session.table(kind)
    facts = {id: table[id] for id in ids if id in table}
    session.read_records((fact.origin()[0] for fact in facts.values()), ConversationRecord)
    return {id: _fact_due(session, fact) for id, fact in facts.items()}


def _fact_due(session: UserSession, record: Perishable) -> datetime:
    conversation, said_at = record.origin()
    lifetime = retention_of(session, conversation).facts
    if lifetime and said_at < _NOT_DUE - lifetime:  # else the sum would overflow
        return said_at + lifetime
    return _NOT_DUE


def _expire(transaction: Transaction, later: Collection[str] = ()) -> list[Expired]:
    """Remove all that has expired: conversations and turns, attempts, facts and buckets.

    The conversations in `later` keep their messages for now.
    """
    session = transaction.session
    now = datetime.now(UTC)
    records = session.active_conversations()
    conversations = [id for id in records if id not in later]
    reports = _expire_conversations(transaction, conversations)

    def report_of(conversation: str) -> Expired:
        return reports.setdefault(conversation, Expired(session.user, conversation))

    for id, record in records.items():
        if record.attempts and record.attempts <= now:
            attempts.drop(transaction, id)
    for kind in session.hooks.perishable_kinds:
        facts = dict(session.table(kind))
        for id, due in _fact_dues(session, kind, facts).items():
            if due <= now:
                transaction.remove(kind, id)
                transaction.exclusive()
                transaction.purge = True
            if transaction.removes(kind, id):  # just now, or above with the turn that it came from
                conversation, _ = facts[id].origin()
                report_of(conversation).facts += 1
    for id in list(session.table(buckets.Bucket)):
        if _bucket_due(session, id) <= now:
            buckets.drop(transaction, id)
            report_of(buckets.conversation_of(id)).lockers += 1
    return list(reports.values())


def _expire_conversations(transaction: Transaction, conversations: list[str]) -> dict[str, Expired]:
    """Of these conversations, erase those that have expired whole, and remove the others' expired turns."""
    session = transaction.session
    now = datetime.now(UTC)
    lapsed = [id for id in conversations if _has_lapsed(session, id, now)]
    ended = set(lapsed) - with_running_turn(session.store, session.user, lapsed)
    reports: dict[str, Expired] = {}
    for conversation in conversations:
        record = session.conversation(conversation)
        retention = retention_of(session, conversation)
        if _conversation_due(record, retention) > now:
            continue
        if conversation in ended:
            rewriting.erase(transaction, conversation, "expired")
            reports[conversation] = Expired(session.user, conversation, record.messages, whole=True)
            continue
        limits_turns = retention.max_turns or retention.max_age
        if limits_turns and (count := _expire_turns(transaction, conversation, retention, now)):
            reports[conversation] = Expired(session.user, conversation, count)
    return reports


def _expire_turns(transaction: Transaction, conversation: str, retention: Retention, now: datetime) -> int:
    """Remove the turns that are too many or too old. Returns how many messages that was.

    System messages belong to no turn, and last as long as their conversation.
    """
    record = transaction.conversation(conversation)
    surplus_turns = 0 if retention.max_turns is None else record.turns - retention.max_turns
    expired: list[Message] = []
    record.oldest = None
    with transaction.session.damage.watching() as damaged:
        for turn in split_turns(without_system(transaction.session.log.without_media.stream(conversation))):
            said_at = min(message.at or now for message in turn)
            too_old = retention.max_age and now - said_at >= retention.max_age
            if surplus_turns > 0 or too_old:
                expired += turn
                if turn[0].opens_turn:
                    surplus_turns -= 1
                continue
            record.oldest = min(record.oldest or said_at, said_at)
            if not record.unordered:
                break
    rewriting.remove(transaction, conversation, expired, "expired")
    # A damaged message has no date, so it expires with the next one.
    last = expired[-1].position if expired else 0
    log = messages_log(conversation)
    if unreadable := {int(key) for name, key in damaged if name == log and int(key) < last}:
        remove_unreadable(transaction, conversation, unreadable, "expired")
    return len(expired)
