"""The cached end of one conversation."""

from itertools import starmap

from galpi.messages.message import Message
from galpi.session.slots import CacheSlots

PAGE = 64
_BYTES_PER_MESSAGE = 800  # in memory, beyond its content


def _weight(message: Message, size: int) -> int:
    """One emoji widens each character of a string to four bytes, which its JSON's `size` does not show."""
    return max(2 * size, message.text.__sizeof__()) + _BYTES_PER_MESSAGE


class MessageCache:
    """Holds every stored message with a position from `start` up to, but not including, `end`."""

    def __init__(self, end: int, rewrites: int) -> None:
        self.start = self.end = end
        self.rewrites = rewrites
        self.messages: list[Message] = []
        self.picked: dict[int, Message] = {}  # older pins and system messages
        self.attachments = CacheSlots()
        self.depth = PAGE  # how far back it has had to reach
        self.nbytes = 0
        self._sizes: list[int] = []

    def append(self, sized: list[tuple[Message, int]], end: int) -> None:
        self._insert(len(self.messages), sized)
        self.end = end
        if (surplus := len(self.messages) - self.depth) > self.depth:
            self.nbytes -= sum(self._sizes[:surplus])
            self.messages, self._sizes = self.messages[surplus:], self._sizes[surplus:]
            self.start, self.attachments = self.messages[0].position, CacheSlots()

    def prepend(self, sized: list[tuple[Message, int]], start: int) -> None:
        self._insert(0, sized)
        self.start = start
        self.depth = max(self.depth, len(self.messages))

    def pick(self, message: Message, size: int) -> None:
        self.picked[message.position] = message
        self.nbytes += _weight(message, size)

    def _insert(self, index: int, sized: list[tuple[Message, int]]) -> None:
        sizes = list(starmap(_weight, sized))
        self.messages[index:index] = [message for message, _ in sized]
        self._sizes[index:index] = sizes
        self.nbytes += sum(sizes)
