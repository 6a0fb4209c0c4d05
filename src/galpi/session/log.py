"""Reading messages, from the cache where it has them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from galpi.messages import turns
from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.session.damage import Address
from galpi.session.message_cache import PAGE, MessageCache, SizedMessage
from galpi.session.record_cache import decoded_or_none
from galpi.session.records import ConversationRecord, messages_log, rewrites_log
from galpi.session.replica import Replica
from galpi.session.rows import message_or_none
from galpi.stores.contract import LAST_POSITION, Slice

T = TypeVar("T")

_LARGEST_PAGE = 4_096

Place = tuple[str, int]  # a conversation and a position in it


class MessageLog:
    """Reads one user's messages. Damaged ones are skipped.

    Cached ones are shared, so give callers only those that `stream` returns.
    """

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

    def cached_above(self, conversation: str, nbytes: int) -> list[Message]:
        """Those of the cached messages that take more memory than this. It reads nothing."""
        cache = self._cache(conversation) if self._caches.end(conversation) else None
        return cache.above(nbytes) if cache else []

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
            for position, value in reversed(entries) if backward else entries:
                if message := self._message(conversation, position, value):
                    yield message
            if len(entries) < limit:
                return
            if backward:
                last = entries[0][0] - 1
            else:
                first = entries[-1][0] + 1
            limit = min(limit * 4, _LARGEST_PAGE)

    def at_one_moment(self, conversation: str) -> list[Message]:
        """All of the messages from one read, which brings the records to the same moment."""
        entries = self._read(Slice(messages_log(conversation)))
        found = (self._message(conversation, position, value) for position, value in entries)
        return [message for message in found if message]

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
                message = self._message(conversation, position, value)
                if message is None:
                    continue
                found[conversation, position] = message
                if keep and (cache := self._cache(conversation)):
                    cache.keep_older(message, len(value))
        return found

    def rewritten_since(self, conversation: str, rewrites: int) -> set[int] | None:
        """The positions whose content was deleted or edited since the record's `rewrites` had this value.

        None if that is no longer known, as after an erasure: drop all that came from the conversation.
        """
        entries = self._read(Slice(rewrites_log(conversation), rewrites + 1))
        lists = [decoded_or_none(value, list[int]) for _, value in entries]
        if len(lists) != self._record(conversation).rewrites - rewrites or None in lists:
            return None
        return {position for positions in lists for position in positions or ()}

    def catch_up_slice(self, conversation: str) -> Slice:
        """What to read for the messages that are newer than the cached ones."""
        return Slice(messages_log(conversation), self._caches.end(conversation), limit=PAGE, newest=True)

    def catch_up(self, conversation: str, asked: Slice, entries: list[tuple[int, bytes]]) -> None:
        """Cache the store's answer to `catch_up_slice`, damaged values included."""
        if entries and entries[-1][0] >= self._record(conversation).next:
            self._replica.records.distrust(ConversationRecord, conversation)  # or it would overwrite them
        sized = self._decode(conversation, entries)
        if len(sized) < len(entries) == PAGE:  # the cache would take a short page for all that there is
            return
        self._caches.add_read(conversation, self._record(conversation), asked.first, sized)

    def ensure_cached(self, conversation: str) -> None:
        """Read the newest messages unless some are cached. That also shows if the record lags behind them."""
        if not self._caches.end(conversation):
            asked = self.catch_up_slice(conversation)
            snapshot = self._replica.read([asked], keep_damaged=True, focus=conversation)
            self.catch_up(conversation, asked, snapshot.entries[0])

    def _backward(self, conversation: str, cache: MessageCache) -> Iterator[Message]:
        """The cached messages, then older ones, read in pages that each double the cache."""
        yield from reversed(cache.messages)
        while cache.start > max(1, self._record(conversation).floor):
            limit = max(PAGE, len(cache.messages))
            older = Slice(messages_log(conversation), last=cache.start - 1, limit=limit, newest=True)
            entries = self._read(older)
            page = self._decode(conversation, entries)
            reached_start = len(entries) < limit
            cache.prepend(page, 0 if reached_start else entries[0][0])
            yield from (message for message, _ in reversed(page))

    def _record(self, conversation: str) -> ConversationRecord:
        return self._replica.records.conversation(conversation)

    def _cache(self, conversation: str) -> MessageCache | None:
        if not self._caches.end(conversation):
            return None  # without asking for a record that may have to be read
        return self._caches.current(conversation, self._record(conversation))

    def _read(self, part: Slice) -> list[tuple[int, bytes]]:
        return self._replica.read([part], keep_damaged=True).entries[0]

    def _decode(self, conversation: str, entries: list[tuple[int, bytes]]) -> list[SizedMessage]:
        return [
            (counted(message, self._tokenizer), len(value))
            for position, value in entries
            if (message := self._message(conversation, position, value))
        ]

    def _message(self, conversation: str, position: int, value: bytes) -> Message | None:
        message = message_or_none(value)
        if message is None or message.position != position:
            self._replica.damage.note(Address(messages_log(conversation), position))
            return None
        return message
