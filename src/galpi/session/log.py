"""Reading messages, from the cache where it has them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar

from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.session.message_cache import PAGE, MessageCache
from galpi.session.record_cache import decoded
from galpi.session.records import messages_log, rewrites_log
from galpi.session.rows import message_in
from galpi.stores.contract import LAST_POSITION, Slice

if TYPE_CHECKING:
    from galpi.session.session import UserSession

T = TypeVar("T")

MOST_TAILS = 32
LARGEST_PAGE = 4_096
_position = attrgetter("position")

Place = tuple[str, int]  # a conversation and a position in it


class MessageLog:
    """Cached messages are shared: hand callers only those that `stream` returns."""

    def __init__(self, session: "UserSession", tails: dict[str, MessageCache]) -> None:
        self._session = session
        self._tails = tails  # least recently used first

    def newest_first(self, conversation: str) -> Iterator[Message]:
        """The conversation backwards, from the cache as it is now. What is read is cached, so stop early."""
        return self._backward(conversation, self._tail(conversation))

    def slot(self, conversation: str, kind: type[T]) -> T:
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
            entries = self._session.read([part]).entries[0]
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
            seen = self._session.read(
                [Slice(messages_log(conversation), n, n) for conversation, n in missing]
            )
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
        entries = self._session.read([Slice(rewrites_log(conversation), rewrites + 1)]).entries[0]
        if len(entries) != self._session.conversation(conversation).rewrites - rewrites:
            return None
        return {position for _, value in entries for position in decoded(value, list[int])}

    def catch_up_slice(self, conversation: str) -> Slice:
        tail = self._tails.get(conversation)
        return Slice(messages_log(conversation), tail.end if tail else 0, limit=PAGE, newest=True)

    def catch_up(self, conversation: str, asked: Slice, entries: list[tuple[int, bytes]]) -> None:
        record, tail = self._session.conversation(conversation), self._tails.pop(conversation, None)
        if len(entries) == PAGE or not tail or tail.rewrites != record.rewrites:
            tail = MessageCache(
                entries[0][0] if len(entries) == PAGE else min(asked.first, record.next), record.rewrites
            )
        if entries or tail.end != record.next:
            tail.append(self._sized(entries), record.next)
        self._keep(conversation, tail)

    def appended(self, conversation: str, sized: list[tuple[Message, int]]) -> None:
        record, tail = self._session.conversation(conversation), self._tails.get(conversation)
        if tail and tail.rewrites == record.rewrites and tail.end == sized[0][0].position:
            tail.append(sized, sized[-1][0].position + 1)

    def drop_rewritten(self) -> None:
        """So that removed text does not wait here for its conversation's next use."""
        for conversation, tail in list(self._tails.items()):
            if tail.rewrites != self._session.conversation(conversation).rewrites:
                del self._tails[conversation]

    def _backward(self, conversation: str, tail: MessageCache) -> Iterator[Message]:
        yield from reversed(tail.messages)
        while tail.start > max(1, self._session.conversation(conversation).floor):
            limit = max(PAGE, len(tail.messages))
            part = Slice(messages_log(conversation), last=tail.start - 1, limit=limit, newest=True)
            page = self._sized(self._session.read([part]).entries[0])
            tail.prepend(page, page[0][0].position if len(page) == limit else 0)
            yield from (message for message, _ in reversed(page))

    def _current(self, conversation: str) -> MessageCache | None:
        record, tail = self._session.conversation(conversation), self._tails.get(conversation)
        return tail if tail and tail.end == record.next and tail.rewrites == record.rewrites else None

    def _tail(self, conversation: str) -> MessageCache:
        if not (tail := self._current(conversation)):
            record = self._session.conversation(conversation)
            self._keep(conversation, tail := MessageCache(record.next, record.rewrites))
        return tail

    def _keep(self, conversation: str, tail: MessageCache) -> None:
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
        tokenizer = self._session.tokenizer
        return [(counted(message_in(value), tokenizer), len(value)) for _, value in entries]
