"""Reading messages, from the cache where it has them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from galpi.messages import turns
from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.session.message_cache import PAGE, MessageCache, SizedMessage
from galpi.session.record_cache import decoded
from galpi.session.records import ConversationRecord, messages_log, rewrites_log
from galpi.session.replica import Replica
from galpi.session.rows import message_in
from galpi.stores.contract import LAST_POSITION, Slice

T = TypeVar("T")

_LARGEST_PAGE = 4_096

Place = tuple[str, int]  # a conversation and a position in it


class MessageLog:
    """Reads one user's messages. Cached ones are shared, so give callers only those that `stream` returns."""

    def __init__(self, replica: Replica, tokenizer: Tokenizer) -> None:
        self._replica = replica
        self._caches = replica.messages
        self._tokenizer = tokenizer

    def newest_first(self, conversation: str) -> Iterator[Message]:
        """The conversation backwards, from the cache as it is now. What is read is cached, so stop early."""
        cache = self._caches.current_or_new(conversation, self._record(conversation))
        return self._backward(conversation, cache)

    def slot(self, conversation: str, kind: type[T]) -> T:
        """A cache of the caller's own, which goes when a cached message changes or leaves."""
        return self._caches.current_or_new(conversation, self._record(conversation)).slots.of(kind)

    def last_turn(self, conversation: str) -> list[Message]:
        """The newest turn, without system messages."""
        return turns.last_turn(turns.without_system(self.newest_first(conversation)))

    def since(self, conversation: str, first: int) -> Iterable[Message]:
        """The messages from a position on, oldest first."""
        cache = self._cache(conversation)
        if cache and first >= cache.start:
            return cache.since(first)
        return self.stream(conversation, first)

    def stream(
        self, conversation: str, first: int = 0, last: int = LAST_POSITION, *, backward: bool = False
    ) -> Iterator[Message]:
        """A range of messages, read from the store in growing pages and not cached."""
        limit = PAGE
        while first <= last:
            entries = self._read(Slice(messages_log(conversation), first, last, limit, newest=backward))
            for _, value in reversed(entries) if backward else entries:
                yield message_in(value)
            if len(entries) < limit:
                return
            if backward:
                last = entries[0][0] - 1
            else:
                first = entries[-1][0] + 1
            limit = min(limit * 4, _LARGEST_PAGE)

    def pick(self, places: Iterable[Place], *, keep: bool = False) -> dict[Place, Message]:
        """Those of the messages that exist, in at most one round trip. `keep` caches them."""
        found: dict[Place, Message] = {}
        missing: list[Place] = []
        for conversation, position in places:
            cache = self._cache(conversation)
            if cache and (message := cache.get(position)):
                found[conversation, position] = message
            else:
                missing.append((conversation, position))
        if not missing:
            return found
        slices = [Slice(messages_log(conversation), position, position) for conversation, position in missing]
        snapshot = self._replica.read(slices)
        for (conversation, position), entries in zip(missing, snapshot.entries, strict=True):
            for _, value in entries:
                message = message_in(value)
                found[conversation, position] = message
                if keep and (cache := self._cache(conversation)):
                    cache.keep_older(message, len(value))
        return found

    def rewritten_since(self, conversation: str, rewrites: int) -> set[int] | None:
        """The positions whose content was deleted or edited since the record's `rewrites` had this value.

        None if that is no longer known, as after an erasure: drop all that came from the conversation.
        """
        entries = self._read(Slice(rewrites_log(conversation), rewrites + 1))
        if len(entries) != self._record(conversation).rewrites - rewrites:
            return None
        return {position for _, value in entries for position in decoded(value, list[int])}

    def catch_up_slice(self, conversation: str) -> Slice:
        """What to read for the messages that are newer than the cached ones."""
        return Slice(messages_log(conversation), self._caches.end(conversation), limit=PAGE, newest=True)

    def catch_up(self, conversation: str, asked: Slice, entries: list[tuple[int, bytes]]) -> None:
        """Cache the store's answer to `catch_up_slice`."""
        self._caches.add_read(conversation, self._record(conversation), asked.first, self._decode(entries))

    def _backward(self, conversation: str, cache: MessageCache) -> Iterator[Message]:
        """The cached messages, then older ones, read in pages that each double the cache."""
        yield from reversed(cache.messages)
        while cache.start > max(1, self._record(conversation).floor):
            limit = max(PAGE, len(cache.messages))
            older = Slice(messages_log(conversation), last=cache.start - 1, limit=limit, newest=True)
            page = self._decode(self._read(older))
            reached_start = len(page) < limit
            cache.prepend(page, 0 if reached_start else page[0][0].position)
            yield from (message for message, _ in reversed(page))

    def _record(self, conversation: str) -> ConversationRecord:
        return self._replica.records.conversation(conversation)

    def _cache(self, conversation: str) -> MessageCache | None:
        return self._caches.current(conversation, self._record(conversation))

    def _read(self, part: Slice) -> list[tuple[int, bytes]]:
        return self._replica.read([part]).entries[0]

    def _decode(self, entries: list[tuple[int, bytes]]) -> list[SizedMessage]:
        return [(counted(message_in(value), self._tokenizer), len(value)) for _, value in entries]
