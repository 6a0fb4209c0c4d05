"""Reading messages, from the cache where it has them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar

from galpi.ledger.records import messages_log, rewrites_log
from galpi.ledger.rows import message_in
from galpi.ledger.state import decoded
from galpi.ledger.tail import PAGE, Tail
from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.stores.contract import LAST_POSITION, Slice

if TYPE_CHECKING:
    from galpi.ledger.ledger import Ledger

T = TypeVar("T")

MOST_TAILS = 32
LARGEST_PAGE = 4_096
_position = attrgetter("position")

Place = tuple[str, int]  # a conversation and a position in it


class MessageLog:
    """Cached messages are shared: hand callers only those that `stream` returns."""

    def __init__(self, ledger: "Ledger", tails: dict[str, Tail]) -> None:
        self._ledger = ledger
        self._tails = tails  # least recently used first

    def newest_first(self, conversation: str) -> Iterator[Message]:
        """The conversation backwards, from the cache as it is now. What is read is cached, so stop early."""
        return self._backward(conversation, self._tail(conversation))

    def attached(self, conversation: str, kind: type[T]) -> T:
        """A cache of the caller's own, which goes when a cached message changes or leaves."""
        return self._tail(conversation).attachments.of(kind)

    def last_turn(self, conversation: str) -> list[Message]:
        turn = []
        for message in self.newest_first(conversation):
            if message.role != "system":
                turn.append(message)
            if message.opens_turn:
                break
        return turn[::-1]

    def since(self, conversation: str, first: int) -> Iterable[Message]:
        """The messages from a position on, oldest first."""
        if (tail := self._current(conversation)) and first >= tail.start:
            return tail.messages[bisect_left(tail.messages, first, key=_position) :]
        return self.stream(conversation, first)

    def stream(
        self, conversation: str, first: int = 0, last: int = LAST_POSITION, *, backward: bool = False
    ) -> Iterator[Message]:
        """A range of messages, read from the store in growing pages and not cached."""
        limit = PAGE
        while first <= last:
            part = Slice(messages_log(conversation), first, last, limit, backward)
            entries = self._ledger.read([part]).entries[0]
            yield from (message_in(value) for _, value in (reversed(entries) if backward else entries))
            if len(entries) < limit:
                return
            first, last = (first, entries[0][0] - 1) if backward else (entries[-1][0] + 1, last)
            limit = min(limit * 4, LARGEST_PAGE)

    def pick(self, places: Iterable[Place], *, keep: bool = False) -> dict[Place, Message]:
        """Those of the messages that exist, in at most one round trip. `keep` caches them."""
        found: dict[Place, Message] = {}
        missing: list[Place] = []
        for place in places:
            if message := self._cached(*place):
                found[place] = message
            else:
                missing.append(place)
        if missing:
            seen = self._ledger.read([Slice(messages_log(conversation), n, n) for conversation, n in missing])
            for place, entries in zip(missing, seen.entries, strict=True):
                for _, value in entries:
                    found[place] = message_in(value)
                    if keep and (tail := self._current(place[0])):
                        tail.pick(found[place], len(value))
        return found

    def rewritten_since(self, conversation: str, rewrites: int) -> set[int] | None:
        """The positions whose content was deleted or edited since `Head.rewrites` had this value.

        None if that is no longer known, as after an erasure: drop all that came from the conversation.
        """
        entries = self._ledger.read([Slice(rewrites_log(conversation), rewrites + 1)]).entries[0]
        if len(entries) != self._ledger.head(conversation).rewrites - rewrites:
            return None
        return {position for _, value in entries for position in decoded(value, list[int])}

    def catch_up_slice(self, conversation: str) -> Slice:
        tail = self._tails.get(conversation)
        return Slice(messages_log(conversation), tail.end if tail else 0, limit=PAGE, newest=True)

    def catch_up(self, conversation: str, asked: Slice, entries: list[tuple[int, bytes]]) -> None:
        head, tail = self._ledger.head(conversation), self._tails.pop(conversation, None)
        if len(entries) == PAGE or not tail or tail.rewrites != head.rewrites:
            tail = Tail(entries[0][0] if len(entries) == PAGE else min(asked.first, head.next), head.rewrites)
        if entries or tail.end != head.next:
            tail.append(self._sized(entries), head.next)
        self._keep(conversation, tail)

    def appended(self, conversation: str, sized: list[tuple[Message, int]]) -> None:
        head, tail = self._ledger.head(conversation), self._tails.get(conversation)
        if tail and tail.rewrites == head.rewrites and tail.end == sized[0][0].position:
            tail.append(sized, sized[-1][0].position + 1)

    def drop_rewritten(self) -> None:
        """So that removed text does not wait here for its conversation's next use."""
        for conversation, tail in list(self._tails.items()):
            if tail.rewrites != self._ledger.head(conversation).rewrites:
                del self._tails[conversation]

    def _backward(self, conversation: str, tail: Tail) -> Iterator[Message]:
        yield from reversed(tail.messages)
        while tail.start > max(1, self._ledger.head(conversation).floor):
            limit = max(PAGE, len(tail.messages))
            part = Slice(messages_log(conversation), last=tail.start - 1, limit=limit, newest=True)
            page = self._sized(self._ledger.read([part]).entries[0])
            tail.prepend(page, page[0][0].position if len(page) == limit else 0)
            yield from (message for message, _ in reversed(page))

    def _current(self, conversation: str) -> Tail | None:
        head, tail = self._ledger.head(conversation), self._tails.get(conversation)
        return tail if tail and tail.end == head.next and tail.rewrites == head.rewrites else None

    def _tail(self, conversation: str) -> Tail:
        if not (tail := self._current(conversation)):
            head = self._ledger.head(conversation)
            self._keep(conversation, tail := Tail(head.next, head.rewrites))
        return tail

    def _keep(self, conversation: str, tail: Tail) -> None:
        self._tails[conversation] = tail
        if len(self._tails) > MOST_TAILS:
            del self._tails[next(iter(self._tails))]

    def _cached(self, conversation: str, position: int) -> Message | None:
        if not (tail := self._current(conversation)):
            return None
        index = bisect_left(tail.messages, position, key=_position)
        if index < len(tail.messages) and tail.messages[index].position == position:
            return tail.messages[index]
        return tail.picked.get(position)

    def _sized(self, entries: list[tuple[int, bytes]]) -> list[tuple[Message, int]]:
        tokenizer = self._ledger.common.tokenizer
        return [(counted(message_in(value), tokenizer), len(value)) for _, value in entries]
