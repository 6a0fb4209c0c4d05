"""What is kept of an erased conversation, to tell a copy that comes back from a new one under its id.

It is one check byte for each of its first and last messages: too little to find a text from.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from galpi.errors import StoreError
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.lockers import short
from galpi.ledger.records import Head, messages_log
from galpi.ledger.rows import message_in
from galpi.ledger.shared import write_shared
from galpi.ledger.state import decoded
from galpi.messages.message import Message
from galpi.messages.spoken import spoken
from galpi.stores.contract import SHARED, Scan, Slice, Store

_SPACE = "erased"  # in the user's partition, and in the shared one once that is erased too
_FIRST, _LAST = 8, 32  # messages
_MOST_KEPT = 8  # erasures of one id
_CONVERSATIONS_PER_READ = 50


class Erasure(Struct, frozen=True, array_like=True):
    at: datetime
    size: int = 0  # how many messages it ever had
    checks: bytes = b""
    opening: bytes = b""  # both bytes of the first check, since it may have to decide alone
    whole: bool = False  # whether the checks stand for all of it, exactly
    blind: bool = False  # so much had been deleted before that too few checks are left to go by

    def reach(self, checks: Sequence[bytes]) -> int:
        """How many of these lines, from the first on, may be the erased ones."""
        mine, theirs = self.checks, _short(checks[: max(self.size, len(self.checks))])
        ends = [n + 3 for n in range(len(theirs) - 2) if theirs[n : n + 3] in mine]
        if len(theirs) > 1 and theirs[:2] in (mine[:2], mine[-2:]):
            ends.append(2)
        if checks and checks[0] == self.opening:
            ends.append(1)
        if self.whole:
            return max(ends, default=0)
        return max([self.size, *ends]) if ends or self.blind else 0


def checks_of(masked: Sequence[Message]) -> list[bytes]:
    """One for each spoken line."""
    lines = (f"{message.role}\0{text}" for message in masked for text in spoken(message))
    return [blake2b(line.encode(), digest_size=2).digest() for line in lines]


def note(change: Change, conversation: str) -> None:
    """Call it in the change that erases the conversation."""
    if new := _about_to_go(change.ledger, [conversation]).get(conversation):
        key = short(conversation)
        earlier = _in_partition(change.ledger, Scan(_SPACE, key, key)).get(key, [])
        change.documents[_SPACE, key] = _encoded([*earlier, new])


def note_user(ledger: Ledger) -> None:
    """Call it just before the user's partition is erased. The ids are kept only as digests."""
    store, now = ledger.common.store, datetime.now(UTC)
    found: dict[str, list[Erasure]] = {}
    with suppress(StoreError):  # records that cannot be read must still be erased
        ledger.read()
        if not ledger.revision:
            return
        found, ids = _in_partition(ledger, Scan(_SPACE)), list(ledger.table(Head))
        for at in range(0, len(ids), _CONVERSATIONS_PER_READ):
            for id, erasure in _about_to_go(ledger, ids[at : at + _CONVERSATIONS_PER_READ]).items():
                found.setdefault(short(id), []).append(erasure)
    earlier = OfUser(store, ledger.user).by_digest
    found = {key: [*earlier.get(key, ()), *new] for key, new in found.items()} | {"": [Erasure(now)]}
    write_shared(store, [(_SPACE, _prefix(ledger.user) + key, _encoded(kept)) for key, kept in found.items()])


def of_conversation(ledger: Ledger, conversation: str) -> list[Erasure]:
    """Oldest first."""
    key = short(conversation)
    earlier = OfUser(ledger.common.store, ledger.user, conversation).of(conversation)
    return [*earlier, *_in_partition(ledger, Scan(_SPACE, key, key)).get(key, ())]


class OfUser:
    """What erasing a user has left: for all their conversations, or for one."""

    def __init__(self, store: Store, user: str, conversation: str = "") -> None:
        first = (prefix := _prefix(user)) + short(conversation)
        [documents] = store.read(SHARED, scans=[Scan(_SPACE, first, first + "~")]).documents
        self.by_digest = {
            key.removeprefix(prefix): decoded(value, list[Erasure]) for key, value, _ in documents
        }

    @property
    def at(self) -> datetime | None:
        """When the user was last erased."""
        return self.by_digest[""][-1].at if "" in self.by_digest else None

    def of(self, conversation: str) -> list[Erasure]:
        return self.by_digest.get(short(conversation), [])


def _about_to_go(ledger: Ledger, conversations: Sequence[str]) -> dict[str, Erasure]:
    heads = {id: head for id in conversations if (head := ledger.head(id)).exists}
    ends = [(_FIRST, False), (_LAST, True)]
    slices = [Slice(messages_log(id), limit=limit, newest=newest) for id in heads for limit, newest in ends]
    entries = ledger.read(slices).entries if slices else []
    return {
        id: _erasure(head, [message_in(value) for value in dict(first + last).values()])
        for (id, head), first, last in zip(heads.items(), entries[::2], entries[1::2], strict=True)
    }


def _erasure(head: Head, messages: list[Message]) -> Erasure:
    as_said = [message for message in messages if not message.edited_at]
    checks, size = checks_of(as_said), head.next - head.start
    erasure = Erasure(datetime.now(UTC), size, _short(checks), b"".join(checks[:1]))
    if len(as_said) == size:  # but a client's copy may be masked or cut off otherwise
        return replace(erasure, whole=not any(m.interrupted or "[masked " in m.text for m in messages))
    had_deletions = head.tombstones or len(as_said) < len(messages)
    return replace(erasure, blind=not checks or (had_deletions and len(checks) < 4))


def _in_partition(ledger: Ledger, scan: Scan) -> dict[str, list[Erasure]]:
    return {key: decoded(value, list[Erasure]) for key, value, _ in ledger.read(scans=[scan]).documents[0]}


def _short(checks: Sequence[bytes]) -> bytes:
    return bytes(check[0] for check in checks)


def _encoded(erasures: list[Erasure]) -> bytes:
    return msgspec.json.encode(erasures[-_MOST_KEPT:])


def _prefix(user: str) -> str:
    return short(user) + "/"
