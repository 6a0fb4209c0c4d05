"""The newest messages of a user's recently used conversations."""

from bisect import bisect_left
from itertools import starmap
from operator import attrgetter

from galpi.messages.message import Message
from galpi.session.record_cache import RecordCache
from galpi.session.records import ConversationRecord
from galpi.session.slots import CacheSlots

PAGE = 64  # messages
_MAX_CONVERSATIONS = 32
_BYTES_PER_MESSAGE = 800  # in memory, beyond its content
_position = attrgetter("position")

SizedMessage = tuple[Message, int]  # with the length of its stored value


class MessageCache:
    """Holds every stored message of a conversation from position `start` up to, but not including, `end`."""

    def __init__(self, end: int, rewrites: int) -> None:
        self.start = end
        self.end = end
        self.rewrites = rewrites  # the conversation's count when this was filled
        self.messages: list[Message] = []
        self.slots = CacheSlots()
        self.nbytes = 0
        self.media: dict[str, str] = {}  # by digest: the `data:` URLs that the latest context sent
        self._older: dict[int, Message] = {}  # single messages before `start`: pins and system messages
        self._depth = PAGE  # how many messages readers have needed
        self._sizes: list[int] = []  # of `messages`, in memory

    def get(self, position: int) -> Message | None:
        index = bisect_left(self.messages, position, key=_position)
        if index < len(self.messages) and self.messages[index].position == position:
            return self.messages[index]
        return self._older.get(position)

    def since(self, first: int) -> list[Message]:
        """The messages from a position on, which must not lie before `start`."""
        return self.messages[bisect_left(self.messages, first, key=_position) :]

    def above(self, nbytes: int) -> list[Message]:
        """The messages that take more memory than this."""
        if max(self._sizes, default=0) <= nbytes:
            return []
        return [message for message, size in zip(self.messages, self._sizes, strict=True) if size > nbytes]

    def append(self, sized: list[SizedMessage], end: int) -> None:
        """Add newer messages. Once it holds twice what readers need, the oldest go."""
        self._insert(len(self.messages), sized)
        self.end = end
        surplus = len(self.messages) - self._depth
        if surplus > self._depth:
            self.nbytes -= sum(self._sizes[:surplus])
            self.messages = self.messages[surplus:]  # a new list, since a reader may be on the old one
            self._sizes = self._sizes[surplus:]
            self.start = self.messages[0].position
            self.slots = CacheSlots()

    def prepend(self, sized: list[SizedMessage], start: int) -> None:
        """Add the messages just before `start`."""
        self._insert(0, sized)
        self.start = start
        self._depth = max(self._depth, len(self.messages))

    def keep_older(self, message: Message, size: int) -> None:
        """Add a single message from before `start`."""
        self._older[message.position] = message
        self.nbytes += _bytes_in_memory(message, size)

    def keep_media(self, urls: dict[str, str]) -> None:
        """Hold these in place of the earlier ones."""
        self.nbytes += sum(map(len, urls.values())) - sum(map(len, self.media.values()))
        self.media = urls

    def _insert(self, index: int, sized: list[SizedMessage]) -> None:
        sizes = list(starmap(_bytes_in_memory, sized))
        self.messages[index:index] = [message for message, _ in sized]
        self._sizes[index:index] = sizes
        self.nbytes += sum(sizes)


class MessageCaches:
    """A `MessageCache` for each recently used conversation. Its record tells whether one is still good."""

    def __init__(self) -> None:
        self._caches: dict[str, MessageCache] = {}  # least recently used first

    @property
    def nbytes(self) -> int:
        return sum([cache.nbytes for cache in self._caches.values()])

    def end(self, conversation: str) -> int:
        """The first position after the cached messages. 0 if there is no cache."""
        cache = self._caches.get(conversation)
        return cache.end if cache else 0

    def current(self, conversation: str, record: ConversationRecord) -> MessageCache | None:
        """The conversation's cache, unless a message has been added or rewritten that it does not know of."""
        cache = self._caches.get(conversation)
        if cache and cache.end == record.next and cache.rewrites == record.rewrites:
            return cache
        return None

    def current_or_new(self, conversation: str, record: ConversationRecord) -> MessageCache:
        cache = self.current(conversation, record)
        if cache is None:
            cache = MessageCache(record.next, record.rewrites)
            self._put(conversation, cache)
        return cache

    def add_read(
        self, conversation: str, record: ConversationRecord, first: int, sized: list[SizedMessage]
    ) -> None:
        """Add what a read found: the newest messages from position `first` on, a page at most."""
        cache = self._caches.pop(conversation, None)
        if len(sized) == PAGE:  # there may be more between the cached messages and these
            cache = MessageCache(sized[0][0].position, record.rewrites)
        elif not cache or cache.rewrites != record.rewrites:
            cache = MessageCache(min(first, record.next), record.rewrites)
        if sized or cache.end != record.next:
            cache.append(sized, record.next)
        self._put(conversation, cache)

    def add_committed(self, conversation: str, record: ConversationRecord, sized: list[SizedMessage]) -> None:
        """Add what this process has just stored, if it follows straight on from the cached messages."""
        cache = self._caches.get(conversation)
        if cache and cache.rewrites == record.rewrites and cache.end == sized[0][0].position:
            cache.append(sized, sized[-1][0].position + 1)

    def drop_rewritten(self, records: RecordCache) -> None:
        """Drop the caches of rewritten conversations now, so that removed text does not linger here."""
        for conversation, cache in list(self._caches.items()):
            if cache.rewrites != records.conversation(conversation).rewrites:
                del self._caches[conversation]

    def _put(self, conversation: str, cache: MessageCache) -> None:
        self._caches[conversation] = cache
        if len(self._caches) > _MAX_CONVERSATIONS:
            del self._caches[next(iter(self._caches))]


def _bytes_in_memory(message: Message, size: int) -> int:
    """One emoji widens each character of a string to four bytes, which its JSON's `size` does not show."""
    return max(2 * size, message.text.__sizeof__()) + _BYTES_PER_MESSAGE
