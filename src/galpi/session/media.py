"""Images and files that came inline are stored apart from their messages, so that text is quick to read.

The message keeps the part without its data, and a `StoredMedia` that finds it again.
"""

from collections.abc import Iterator, Mapping
from hashlib import blake2b

from msgspec.structs import replace

from galpi.messages.media import is_inline_media, measured
from galpi.messages.message import File, Image, Message, Part, StoredMedia, Text

Urls = Mapping[str, str]  # `data:` URLs by digest: what one entry of a media log holds

_MISSING = Text("[an image or file is missing]")


def split_media(message: Message) -> tuple[Message, Urls]:
    """The message without the data of its images and files, and that data."""
    if isinstance(message.content, str):
        return message, {}
    urls = {}
    parts: list[Part] = []
    for part in message.content:
        if isinstance(part, Image | File) and is_inline_media(part):
            digest = blake2b(part.url.encode(), digest_size=8).hexdigest()
            urls[digest] = part.url
            header = part.url[: part.url.find(",") + 1]
            part = replace(part, url=header, stored=StoredMedia(message.position, digest, *measured(part)))
        parts.append(part)
    return replace(message, content=tuple(parts)), urls


def stored_media(message: Message) -> Iterator[StoredMedia]:
    """What the message lacks."""
    if not isinstance(message.content, str):
        for part in message.content:
            if isinstance(part, Image | File) and part.stored:
                yield part.stored


def join_media(message: Message, urls: Urls) -> Message:
    """Undo `split_media`. Data is missing only if it is damaged, or was deleted a moment ago."""

    def whole(part: Part) -> Part:
        if not (isinstance(part, Image | File) and part.stored):
            return part
        url = urls.get(part.stored.digest)
        return replace(part, url=url, stored=None) if url else _MISSING

    if not any(stored_media(message)):
        return message
    return replace(message, content=tuple(map(whole, message.parts)))
