"""Editing and deleting stored messages. Every removal of content, expiry too, goes through here."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

import msgspec

from galpi.ledger import attempts, erasures, records
from galpi.ledger.appending import note_opening, note_request
from galpi.ledger.change import Cause, Change, Removal
from galpi.ledger.lookup import forks_of
from galpi.ledger.positions import Positions
from galpi.ledger.records import Head
from galpi.ledger.rows import row_of
from galpi.messages.cost import counted
from galpi.messages.message import Message

REMEMBERED_REWRITES = 256  # a process that is further behind reads the conversation again


def restate(change: Change, conversation: str, message: Message) -> None:
    """Store a message again with the same content, but other flags or metadata."""
    _note_rewrite(change, conversation, ())
    change.entries[records.messages_log(conversation), message.position] = row_of(message)


def edit(change: Change, conversation: str, old: Message, new: Message) -> Message:
    new = counted(new, change.ledger.common.tokenizer)
    head = _note_rewrite(change, conversation, [old.position])
    change.entries[records.messages_log(conversation), new.position] = row_of(new)
    if new.role != "system":
        head.tokens += new.tokens - old.tokens
        head.turns += new.opens_turn - old.opens_turn
    if head.opening_at == new.position:
        note_opening(head, new)
    change.announce(Removal(conversation, "edited", frozenset([old.position])))
    return new


def remove(change: Change, conversation: str, messages: Sequence[Message], cause: Cause = "deleted") -> None:
    gone = frozenset(message.position for message in messages)
    if not gone:
        return
    head = _note_rewrite(change, conversation, gone)
    for message in messages:
        change.entries[records.messages_log(conversation), message.position] = None
        change.entries[records.traces_log(conversation), message.position] = None
        if cause == "deleted" and message.role in ("user", "tool"):  # its id may be a generated request_id
            answered = records.Committed(message.position, message.position, True)
            note_request(change, conversation, message.id, answered)
        if message.role != "system":
            head.messages -= 1
            head.turns -= message.opens_turn
            head.tokens = max(0, head.tokens - message.tokens)
    if head.system and gone.issuperset(head.system):
        head.system = _system_before(change, conversation, head.system[0], gone)
    head.system, head.pins = (tuple(n for n in kept if n not in gone) for kept in (head.system, head.pins))
    if any(position in head.muted for position in gone):
        head.muted = Positions.of(n for n in head.muted if n not in gone)
    if head.opening_at in gone:
        head.opening, head.opening_at = "", 0
        for message in change.ledger.log.stream(conversation):
            if message.opens_turn and message.text and message.position not in gone:
                note_opening(head, message)
                break
    change.announce(Removal(conversation, cause, gone))


def bury(change: Change, conversation: str, id: str, position: int) -> None:
    """Leave a tombstone, so that a message with this id is not stored again."""
    change.head(conversation).tombstones = True
    change.documents[records.tombstones_space(conversation), id] = b"%d" % position


def delete(
    change: Change, conversation: str, messages: Sequence[Message], only_in_forks: Collection[Message] = ()
) -> None:
    """Remove messages for good: here, and wherever a fork copied them."""
    for holder, copies in _with_forks(change, conversation, [*messages, *only_in_forks]):
        remove(change, holder, messages if holder == conversation else copies)
        for message in copies:
            for id in {message.id, message.source_id or message.id}:
                bury(change, holder, id, message.position)


def mute(change: Change, conversation: str, positions: Collection[int]) -> None:
    """Keep messages stored, but out of recall, summaries and facts: here, and in forks."""
    found = change.ledger.log.pick((conversation, position) for position in positions)
    for holder, copies in _with_forks(change, conversation, list(found.values())):
        muted = change.head(holder).muted
        if new := {message.position for message in copies if message.position not in muted}:
            head = _note_rewrite(change, holder, new)
            head.muted = Positions.of([*muted, *new])
            change.announce(Removal(holder, "muted", frozenset(new)))


def erase(change: Change, conversation: str, cause: Cause = "erased") -> None:
    attempts.drop(change, conversation)
    erasures.note(change, conversation)
    old = change.head(conversation)
    erased = datetime.now(UTC) if cause == "erased" else old.erased
    head = Head(
        next=old.next,
        start=old.next,
        floor=old.next,
        rewrites=old.rewrites + 1,
        erased=erased,
        tombstones=old.tombstones,
    )
    head.retention = old.retention if cause == "expired" else None  # its facts may outlive it
    change.put(conversation, head)
    change.drop_logs += [
        log(conversation) for log in (records.messages_log, records.traces_log, records.rewrites_log)
    ]
    change.drop_spaces.append(records.requests_space(conversation))
    change.announce(Removal(conversation, cause))


def _note_rewrite(change: Change, conversation: str, positions: Collection[int]) -> Head:
    head, log = change.head(conversation), records.rewrites_log(conversation)
    attempts.drop(change, conversation)
    head.rewrites += 1
    change.entries[log, head.rewrites] = msgspec.json.encode(sorted(positions))
    if head.rewrites > REMEMBERED_REWRITES:
        change.entries[log, head.rewrites - REMEMBERED_REWRITES] = None
    return head


def _system_before(change: Change, conversation: str, end: int, gone: frozenset[int]) -> tuple[int, ...]:
    """The positions of the latest run of system messages that stays."""
    earlier = change.ledger.log.stream(conversation, last=end - 1, backward=True)
    runs = groupby((m for m in earlier if m.position not in gone), lambda m: m.role == "system")
    return next((tuple(sorted(m.position for m in run)) for is_system, run in runs if is_system), ())


def _with_forks(
    change: Change, conversation: str, messages: Sequence[Message]
) -> Iterator[tuple[str, Sequence[Message]]]:
    yield conversation, messages
    ledger, ids = change.ledger, {message.id for message in messages}
    for fork in forks_of(ledger, conversation):
        copies = ledger.log.pick((fork, message.position) for message in messages).values()
        yield fork, [copy for copy in copies if copy.id in ids]
