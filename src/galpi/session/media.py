"""Images and files that came inline are stored apart from their messages, so that text is quick to read.

The message keeps the part without its data, and a `StoredMedia` that finds it again. A text file stays in
its message, since each tokenizer must count it anew.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.messages.media import digest_in, is_inline_media, measured, media_in, stand_in_for
from galpi.messages.message import Block, File, Image, Message, Part, StoredMedia, Text

Urls = Mapping[str, str]  # the data by its digest: what one entry of a media log holds

_MISSING = Text("[an image or file is missing]")


class _Splitter:
    """Takes the data out of one message's parts, and collects it."""

    def __init__(self, position: int) -> None:
        self.urls: dict[str, str] = {}
        self._position = position
        self._taken: list[StoredMedia] = []

    def part(self, part: Part) -> Part:
        if isinstance(part, Image | File) and is_inline_media(part):
            return replace(part, url=part.url[: part.url.find(",") + 1], stored=self._take(part, part.url))
        if isinstance(part, Block):
            self._taken = list(part.stored)
            data = self._json(part.data)
            return replace(part, data=data, stored=tuple(self._taken)) if self._taken else part
        return part

    def _json(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._json, value))
        if isinstance(value, dict):
            return {key: self._field(value, key) for key in value}
        return value

    def _field(self, holder: dict[str, Any], key: str) -> Any:
        value = holder[key]
        media = media_in(holder, key)
        if media is None:
            return self._json(value)
        if is_inline_media(media):
            with suppress(InputError):  # broken base64 is for the provider to judge
                if isinstance(value, dict):
                    return value | {"url": stand_in_for(media, self._take(media, value["url"]))}
                return stand_in_for(media, self._take(media, value))
        return value

    def _take(self, media: Image | File, data: str) -> StoredMedia:
        digest = blake2b(data.encode(), digest_size=8).hexdigest()
        stored = StoredMedia(self._position, digest, *measured(media))
        self.urls[digest] = data
        self._taken.append(stored)
        return stored


def split_media(message: Message) -> tuple[Message, Urls]:
    """The message without the data of its images and files, and that data."""
    if isinstance(message.content, str):
        return message, {}
    splitter = _Splitter(message.position)
    return replace(message, content=tuple(map(splitter.part, message.content))), splitter.urls


def holds_media(message: Message) -> bool:
    """Whether `split_media` would take anything out."""
    return not isinstance(message.content, str) and bool(split_media(message)[1])


def stored_media(message: Message) -> Iterator[StoredMedia]:
    """What the message lacks."""
    if not isinstance(message.content, str):
        for part in message.content:
            if isinstance(part, Block):
                yield from part.stored
            elif isinstance(part, Image | File) and part.stored:
                yield part.stored


def join_media(message: Message, urls: Urls) -> Message:
    """Undo `split_media`. Data is missing only if it is damaged, or was deleted a moment ago."""

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(filled, value))
        if isinstance(value, dict):
            return {key: filled(inner) for key, inner in value.items()}
        return urls.get(digest_in(value) or "", value) if isinstance(value, str) else value

    def whole(part: Part) -> Part:
        if isinstance(part, Block) and part.stored:
            is_there = all(stored.digest in urls for stored in part.stored)
            return replace(part, data=filled(part.data), stored=()) if is_there else _MISSING
        if isinstance(part, Image | File) and part.stored:
            url = urls.get(part.stored.digest)
            return replace(part, url=url, stored=None) if url else _MISSING
        return part

    if not any(stored_media(message)):
        return message
    return replace(message, content=tuple(map(whole, message.parts)))
