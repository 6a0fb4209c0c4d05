"""Retention. Each call deletes what has expired before it reads, so expired data is never seen."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

from msgspec import Struct

from galpi.ledger import attempts, lockers, rewriting
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import NEVER, Head, Perishable
from galpi.messages.message import Message
from galpi.privacy.retention import Retention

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


def retention_of(ledger: Ledger, conversation: str) -> Retention:
    own = ledger.head(conversation).retention
    return ledger.common.settings.current.retention if own is None else own


def sweep(ledger: Ledger) -> None:
    schedule, retention = ledger.attached(_Schedule), ledger.common.settings.current.retention
    if schedule.retention is not retention and schedule.retention != retention:
        schedule.retention, schedule.tick, schedule.due = retention, 0, _FAR
    if schedule.tick != ledger.state.tick:
        _follow(ledger, schedule, retention)
    if schedule.due is not _FAR and schedule.due <= datetime.now(UTC):
        schedule.retention = None
        _commit(ledger, _expire)


def prune(ledger: Ledger, *, dry_run: bool) -> list[Expired]:
    with ledger.unswept():
        ledger.refresh()
        return _expire(Change(ledger)) if dry_run else ledger.update(_expire, current=True)


def _commit(ledger: Ledger, plan: Callable[[Change], object]) -> None:
    ledger.common.settings.reload()  # never delete by a rule that has just been lifted
    with ledger.unswept():
        ledger.update(plan, current=True)


def _follow(ledger: Ledger, schedule: _Schedule, default: Retention) -> None:
    """Bring the schedule up to date, looking only at what has changed."""
    changed, since = ledger.state.changed_since(schedule.tick), schedule.tick
    # `max_turns` falls due at every turn, which must not cost a look at all other conversations.
    if too_long := [id for id in changed if _due(ledger.head(id), default) is NEVER]:
        _commit(ledger, lambda change: _expire_conversations(change, too_long))
        changed = ledger.state.changed_since(since)
    for id in changed:
        head = ledger.head(id)
        schedule.due = min(schedule.due, _due(head, default), head.attempts or _FAR)
        if head.retention != schedule.own_rules.get(id):  # a new rule bears on old facts too
            schedule.own_rules[id], since = head.retention, 0
            schedule.nbytes = 200 * (1 + len(schedule.own_rules))
    if ledger.state.tick - since > len(changed):  # more than these heads
        schedule.due = min([schedule.due, *_other_dues(ledger, since)])
    schedule.tick = ledger.state.tick


def _other_dues(ledger: Ledger, tick: int) -> Iterator[datetime]:
    for kind in ledger.common.perishable:
        for id in ledger.state.changed_since(tick, kind):
            if record := ledger.table(kind).get(id):
                yield _fact_due(ledger, record)
    for id in ledger.state.changed_since(tick, lockers.Locker):
        yield _locker_due(ledger, id)


def _locker_due(ledger: Ledger, id: str) -> datetime:
    if (locker := ledger.table(lockers.Locker).get(id)) is None:
        return _FAR
    span = lockers.lifetime(id, locker, retention_of(ledger, lockers.conversation_of(id)))
    return _FAR if span is None else locker.written + span


def _fact_due(ledger: Ledger, record: Perishable) -> datetime:
    conversation, said = record.origin()
    span = retention_of(ledger, conversation).facts
    return said + span if span and said < _FAR - span else _FAR


def _expire(change: Change) -> list[Expired]:
    ledger, now = change.ledger, datetime.now(UTC)
    found = _expire_conversations(change, list(ledger.table(Head)))
    for id in [id for id, head in ledger.table(Head).items() if head.attempts and head.attempts <= now]:
        attempts.drop(change, id)
    for kind in ledger.common.perishable:
        for id, record in list(ledger.table(kind).items()):
            if _fact_due(ledger, record) <= now:
                change.remove(kind, id)
                change.exclusive()
                change.purge = True
            if change.records.get(f"{kind.KIND}/{id}", record) is None:
                conversation = record.origin()[0]
                found.setdefault(conversation, Expired(ledger.user, conversation)).facts += 1
    for id in [id for id in ledger.table(lockers.Locker) if _locker_due(ledger, id) <= now]:
        lockers.drop(change, id)
        conversation = lockers.conversation_of(id)
        found.setdefault(conversation, Expired(ledger.user, conversation)).lockers += 1
    return list(found.values())


def _expire_conversations(change: Change, conversations: list[str]) -> dict[str, Expired]:
    ledger, now = change.ledger, datetime.now(UTC)
    found: dict[str, Expired] = {}
    for conversation in conversations:
        head, retention = ledger.head(conversation), retention_of(ledger, conversation)
        if _due(head, retention) > now:
            continue
        if retention.ttl and head.written + retention.ttl <= now:
            rewriting.erase(change, conversation, "expired")
            found[conversation] = Expired(ledger.user, conversation, head.messages, whole=True)
        elif count := _expire_turns(change, conversation, retention, now):
            found[conversation] = Expired(ledger.user, conversation, count)
    return found


def _due(head: Head, default: Retention) -> datetime:
    retention, due = default if head.retention is None else head.retention, _FAR
    if not head.exists:
        return due
    if retention.max_turns is not None and head.turns > retention.max_turns:
        return NEVER
    if retention.ttl:
        due = head.written + retention.ttl
    if retention.max_age and head.oldest and head.oldest < _FAR - retention.max_age:
        due = min(due, head.oldest + retention.max_age)
    return due


def _expire_turns(change: Change, conversation: str, retention: Retention, now: datetime) -> int:
    head = change.head(conversation)
    surplus = 0 if retention.max_turns is None else head.turns - retention.max_turns
    gone: list[Message] = []
    head.oldest = None
    for turn in _turns(change.ledger.log.stream(conversation)):
        said = min(message.at or now for message in turn)
        if surplus > 0 or (retention.max_age and now - said >= retention.max_age):
            surplus -= turn[0].opens_turn
            gone += turn
            continue
        head.oldest = min(head.oldest or said, said)
        if not head.unordered:
            break
    rewriting.remove(change, conversation, gone, "expired")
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
