"""Reading messages whole, with the images and files that are stored apart from them."""

from collections.abc import Iterable, Iterator, Sequence

from galpi.messages.message import Message
from galpi.session.log import MessageLog, Place
from galpi.session.media import join_media, stored_media
from galpi.session.record_cache import decoded_or_none
from galpi.session.records import media_log
from galpi.stores.contract import LAST_POSITION, Slice


class WholeMessageLog(MessageLog):
    """A `MessageLog` whose `stream`, `pick` and `last_turn` also read images and files.

    `newest_first` and `since` do not: pass what is to be sent or shown through `with_media`.
    """

    @property
    def without_media(self) -> MessageLog:
        """For a reader that needs only the text."""
        return MessageLog(self._replica, self._tokenizer)

    def last_turn(self, conversation: str) -> list[Message]:
        return self.with_media(conversation, super().last_turn(conversation))

    def since(self, conversation: str, first: int) -> Iterable[Message]:
        return self.without_media.since(conversation, first)

    def stream(
        self, conversation: str, first: int = 0, last: int = LAST_POSITION, *, backward: bool = False
    ) -> Iterator[Message]:
        for message in super().stream(conversation, first, last, backward=backward):
            yield self._whole(conversation, message)

    def pick(self, places: Iterable[Place], *, keep: bool = False) -> dict[Place, Message]:
        found = super().pick(places, keep=keep)
        return {place: self._whole(place[0], message) for place, message in found.items()}

    def with_media(
        self, conversation: str, messages: Sequence[Message], *, keep: bool = False
    ) -> list[Message]:
        """The messages whole, in at most one round trip. `keep` caches their data, in place of any other."""
        rich = [message for message in messages if type(message.content) is not str]
        needed = [stored for message in rich for stored in stored_media(message)]
        cache = self._cache(conversation)
        urls = dict(cache.media) if cache else {}
        if positions := sorted({stored.position for stored in needed if stored.digest not in urls}):
            snapshot = self._replica.read([Slice(media_log(conversation), n, n) for n in positions])
            for entries in snapshot.entries:
                for _, value in entries:
                    urls |= decoded_or_none(value, dict[str, str]) or {}
        if keep and cache and urls:
            cache.keep_media(
                {stored.digest: urls[stored.digest] for stored in needed if stored.digest in urls}
            )
        return [join_media(message, urls) for message in messages] if needed else list(messages)

    def _whole(self, conversation: str, message: Message) -> Message:
        if type(message.content) is str:
            return message
        return self.with_media(conversation, [message])[0]
