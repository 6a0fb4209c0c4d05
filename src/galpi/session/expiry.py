"""Retention. Each call deletes what has expired before it reads, so expired data is never seen."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

from msgspec import Struct

from galpi.messages.message import Message
from galpi.privacy.retention import Retention
from galpi.session import attempts, buckets, rewriting
from galpi.session.records import NEVER, ConversationRecord, Perishable
from galpi.session.session import Transaction, UserSession

_FAR = datetime.max.replace(tzinfo=UTC)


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
        self.nbytes = 200
        self.retention: Retention | None = None
        self.own_rules: dict[str, Retention | None] = {}  # by conversation
        self.tick, self.due = 0, _FAR


def retention_of(session: UserSession, conversation: str) -> Retention:
    own = session.conversation(conversation).retention
    return session.settings.current.retention if own is None else own


def sweep(session: UserSession) -> None:
    schedule, retention = session.slot(_Schedule), session.settings.current.retention
    if schedule.retention is not retention and schedule.retention != retention:
        schedule.retention, schedule.tick, schedule.due = retention, 0, _FAR
    if schedule.tick != session.state.tick:
        _follow(session, schedule, retention)
    if schedule.due is not _FAR and schedule.due <= datetime.now(UTC):
        schedule.retention = None
        _commit(session, _expire)


def prune(session: UserSession, *, dry_run: bool) -> list[Expired]:
    with session.unswept():
        session.refresh()
        return _expire(Transaction(session)) if dry_run else session.update(_expire, current=True)


def _commit(session: UserSession, plan: Callable[[Transaction], object]) -> None:
    session.settings.reload()  # never delete by a rule that has just been lifted
    with session.unswept():
        session.update(plan, current=True)


def _follow(session: UserSession, schedule: _Schedule, default: Retention) -> None:
    """Bring the schedule up to date, looking only at what has changed."""
    changed, since = session.state.changed_since(schedule.tick), schedule.tick
    # `max_turns` falls due at every turn, which must not cost a look at all other conversations.
    if too_long := [id for id in changed if _due(session.conversation(id), default) is NEVER]:
        _commit(session, lambda transaction: _expire_conversations(transaction, too_long))
        changed = session.state.changed_since(since)
    for id in changed:
        record = session.conversation(id)
        schedule.due = min(schedule.due, _due(record, default), record.attempts or _FAR)
        if record.retention != schedule.own_rules.get(id):  # a new rule bears on old facts too
            schedule.own_rules[id], since = record.retention, 0
            schedule.nbytes = 200 * (1 + len(schedule.own_rules))
    if session.state.tick - since > len(changed):  # more than these heads
        schedule.due = min([schedule.due, *_other_dues(session, since)])
    schedule.tick = session.state.tick


def _other_dues(session: UserSession, tick: int) -> Iterator[datetime]:
    for kind in session.common.perishable:
        for id in session.state.changed_since(tick, kind):
            if record := session.table(kind).get(id):
                yield _fact_due(session, record)
    for id in session.state.changed_since(tick, buckets.Bucket):
        yield _bucket_due(session, id)


def _bucket_due(session: UserSession, id: str) -> datetime:
    if (bucket := session.table(buckets.Bucket).get(id)) is None:
        return _FAR
    span = buckets.lifetime(id, bucket, retention_of(session, buckets.conversation_of(id)))
    return _FAR if span is None else bucket.written + span


def _fact_due(session: UserSession, record: Perishable) -> datetime:
    conversation, said = record.origin()
    span = retention_of(session, conversation).facts
    return said + span if span and said < _FAR - span else _FAR


def _expire(transaction: Transaction) -> list[Expired]:
    session, now = transaction.session, datetime.now(UTC)
    found = _expire_conversations(transaction, list(session.table(ConversationRecord)))
    for id in [
        id
        for id, conversation_record in session.table(ConversationRecord).items()
        if conversation_record.attempts and conversation_record.attempts <= now
    ]:
        attempts.drop(transaction, id)
    for kind in session.common.perishable:
        for id, record in list(session.table(kind).items()):
            if _fact_due(session, record) <= now:
                transaction.remove(kind, id)
                transaction.exclusive()
                transaction.purge = True
            if transaction.records.get(f"{kind.KIND}/{id}", record) is None:
                conversation = record.origin()[0]
                found.setdefault(conversation, Expired(session.user, conversation)).facts += 1
    for id in [id for id in session.table(buckets.Bucket) if _bucket_due(session, id) <= now]:
        buckets.drop(transaction, id)
        conversation = buckets.conversation_of(id)
        found.setdefault(conversation, Expired(session.user, conversation)).lockers += 1
    return list(found.values())


def _expire_conversations(transaction: Transaction, conversations: list[str]) -> dict[str, Expired]:
    session, now = transaction.session, datetime.now(UTC)
    found: dict[str, Expired] = {}
    for conversation in conversations:
        record, retention = session.conversation(conversation), retention_of(session, conversation)
        if _due(record, retention) > now:
            continue
        if retention.ttl and record.written + retention.ttl <= now:
            rewriting.erase(transaction, conversation, "expired")
            found[conversation] = Expired(session.user, conversation, record.messages, whole=True)
        elif count := _expire_turns(transaction, conversation, retention, now):
            found[conversation] = Expired(session.user, conversation, count)
    return found


def _due(record: ConversationRecord, default: Retention) -> datetime:
    retention, due = default if record.retention is None else record.retention, _FAR
    if not record.exists:
        return due
    if retention.max_turns is not None and record.turns > retention.max_turns:
        return NEVER
    if retention.ttl:
        due = record.written + retention.ttl
    if retention.max_age and record.oldest and record.oldest < _FAR - retention.max_age:
        due = min(due, record.oldest + retention.max_age)
    return due


def _expire_turns(transaction: Transaction, conversation: str, retention: Retention, now: datetime) -> int:
    record = transaction.conversation(conversation)
    surplus = 0 if retention.max_turns is None else record.turns - retention.max_turns
    gone: list[Message] = []
    record.oldest = None
    for turn in _turns(transaction.session.log.stream(conversation)):
        said = min(message.at or now for message in turn)
        if surplus > 0 or (retention.max_age and now - said >= retention.max_age):
            surplus -= turn[0].opens_turn
            gone += turn
            continue
        record.oldest = min(record.oldest or said, said)
        if not record.unordered:
            break
    rewriting.remove(transaction, conversation, gone, "expired")
    return len(gone)


def _turns(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """System messages belong to no turn, and last as long as their conversation."""
    turn: list[Message] = []
    for message in messages:
        if message.opens_turn and turn:
            yield turn
            turn = []
        if message.role != "system":
            turn.append(message)
    if turn:
        yield turn
