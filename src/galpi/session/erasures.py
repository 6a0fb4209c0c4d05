"""What is kept of an erased conversation, to tell a copy that comes back from a new one under its id.

It is two check bytes for each of its first and last exchanges. No message has a check of its own, which
would give a short one away to whoever tried the possible texts.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import groupby, islice, pairwise

import msgspec
from msgspec import Struct

from galpi.errors import StoreError
from galpi.messages.message import Message
from galpi.messages.transcript import visible_texts
from galpi.session.buckets import name_digest
from galpi.session.record_cache import decoded
from galpi.session.records import ConversationRecord, messages_log
from galpi.session.rows import message_in
from galpi.session.session import Transaction, UserSession
from galpi.session.shared import write_shared
from galpi.stores.contract import SHARED, Scan, Slice, Store

_SPACE = "erased"  # in the user's partition, and in the shared one once that is erased too
_FIRST, _LAST = 8, 32  # messages
_MOST_KEPT = 8  # erasures of one id
_CONVERSATIONS_PER_READ = 50

Line = tuple[str, str]  # a role, and what was said in it


class Erasure(Struct, frozen=True, array_like=True):
    """One erasure of a conversation: when it was, and the checks that recognise a copy."""

    at: datetime
    size: int = 0  # how many messages it ever had
    checks: tuple[int, ...] = ()
    whole: bool = False  # whether the checks stand for all of it, exactly
    patchy: bool = False  # whether some messages had gone or changed before, and so have no check

    def reach(self, lines: Sequence[Line]) -> int:
        """How many of these lines, from the first on, may be the erased ones."""
        mine, theirs = self.checks, list(islice(_exchanges(lines), self.size))
        if len(mine) <= self.patchy:  # too few to go by
            return self.size
        in_a_row = set(pairwise(mine))
        ends = [end for (first, _), (second, end) in pairwise(theirs) if (first, second) in in_a_row]
        if self.patchy and len(scattered := [end for check, end in theirs if check in mine]) > 1:
            ends += scattered
        if theirs and theirs[0][0] in (mine[0], mine[-1]):
            if not (ends or self.patchy or theirs[0][0] == mine[-1] or len(mine) == 2):
                return theirs[0][1]  # many conversations open alike
            ends.append(theirs[0][1])
        return max([*ends, 0 if self.whole else self.size]) if ends else 0


def lines_of(masked: Iterable[Message]) -> list[Line]:
    return [(message.role, text) for message in masked for text in visible_texts(message)]


def note(transaction: Transaction, conversation: str) -> None:
    """Call it in the transaction that erases the conversation."""
    if new := _about_to_go(transaction.session, [conversation]).get(conversation):
        key = name_digest(conversation)
        earlier = _in_partition(transaction.session, Scan(_SPACE, key, key)).get(key, [])
        transaction.documents[_SPACE, key] = _encoded([*earlier, new])


def note_user(session: UserSession) -> None:
    """Call it just before the user's partition is erased. The ids are kept only as digests."""
    store, now = session.store, datetime.now(UTC)
    found: dict[str, list[Erasure]] = {}
    with suppress(StoreError):  # records that cannot be read must still be erased
        session.read()
        if not session.revision:
            return
        found, ids = _in_partition(session, Scan(_SPACE)), list(session.table(ConversationRecord))
        for at in range(0, len(ids), _CONVERSATIONS_PER_READ):
            for id, erasure in _about_to_go(session, ids[at : at + _CONVERSATIONS_PER_READ]).items():
                found.setdefault(name_digest(id), []).append(erasure)
    earlier = OfUser(store, session.user).by_digest
    found = {key: [*earlier.get(key, ()), *new] for key, new in found.items()} | {"": [Erasure(now)]}
    write_shared(
        store, [(_SPACE, _prefix(session.user) + key, _encoded(kept)) for key, kept in found.items()]
    )


def of_conversation(session: UserSession, conversation: str) -> list[Erasure]:
    """Oldest first."""
    key = name_digest(conversation)
    earlier = OfUser(session.store, session.user, conversation).of(conversation)
    return [*earlier, *_in_partition(session, Scan(_SPACE, key, key)).get(key, ())]


class OfUser:
    """What erasing a user has left: for all their conversations, or for one."""

    def __init__(self, store: Store, user: str, conversation: str = "") -> None:
        first = (prefix := _prefix(user)) + name_digest(conversation)
        [documents] = store.read(SHARED, scans=[Scan(_SPACE, first, first + "~")]).documents
        self.by_digest = {
            key.removeprefix(prefix): decoded(value, list[Erasure]) for key, value, _ in documents
        }

    @property
    def at(self) -> datetime | None:
        """When the user was last erased."""
        return self.by_digest[""][-1].at if "" in self.by_digest else None

    def of(self, conversation: str) -> list[Erasure]:
        return self.by_digest.get(name_digest(conversation), [])


def _about_to_go(session: UserSession, conversations: Sequence[str]) -> dict[str, Erasure]:
    records = {id: record for id in conversations if (record := session.conversation(id)).exists}
    ends = [(_FIRST, False), (_LAST, True)]
    slices = [Slice(messages_log(id), limit=limit, newest=newest) for id in records for limit, newest in ends]
    entries = session.read(slices).entries if slices else []
    return {
        id: _erasure(record, [message_in(value) for value in dict(first + last).values()])
        for (id, record), first, last in zip(records.items(), entries[::2], entries[1::2], strict=True)
    }


def _erasure(record: ConversationRecord, messages: list[Message]) -> Erasure:
    as_said = [message for message in messages if not (message.edited_at or message.interrupted)]
    size, lost_its_start = record.next - record.start, messages and messages[0].position > record.start
    patchy = len(as_said) < size and any(
        [record.tombstones, lost_its_start, *(m.edited_at for m in messages)]
    )
    unbroken = groupby(enumerate(as_said), lambda pair: patchy and pair[1].position - pair[0])
    checks = tuple(check for _, run in unbroken for check, _ in _exchanges(lines_of(m for _, m in run)))
    # A client's copy may be masked otherwise, and a question that ends it is in no exchange.
    whole = len(as_said) == size and not any("[masked " in message.text for message in as_said)
    is_answered = [role for role, _ in lines_of(as_said[-1:])] == ["assistant"]
    return Erasure(datetime.now(UTC), size, checks, whole and is_answered, patchy)


def _exchanges(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """The check of each user's line together with the next, and the number of lines up to their end."""
    for end, ((role, said), (_, following)) in enumerate(pairwise(lines), 2):
        if role == "user":
            yield int.from_bytes(blake2b(f"{said}\0{following}".encode(), digest_size=2).digest()), end


def _in_partition(session: UserSession, scan: Scan) -> dict[str, list[Erasure]]:
    return {key: decoded(value, list[Erasure]) for key, value, _ in session.read(scans=[scan]).documents[0]}


def _encoded(erasures: list[Erasure]) -> bytes:
    return msgspec.json.encode(erasures[-_MOST_KEPT:])


def _prefix(user: str) -> str:
    return name_digest(user) + "/"
