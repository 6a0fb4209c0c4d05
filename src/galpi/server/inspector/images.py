"""A message's images, and which of them a page can show."""

from galpi import Message
from galpi.messages.media import media_type_of
from galpi.messages.message import Image

# Not SVG, which can hold a script.
_SHOWN_TYPES = {f"image/{kind}" for kind in ("png", "jpeg", "jpg", "gif", "webp", "avif", "bmp")}


def images_of(message: Message) -> list[Image]:
    return [part for part in message.parts if isinstance(part, Image)]


def is_showable(image: Image) -> bool:
    """Whether it is stored here. Fetching one from elsewhere would tell that site who is looking."""
    return media_type_of(image.url) in _SHOWN_TYPES
