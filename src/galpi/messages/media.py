"""`data:` URLs, and what an image or a file costs."""

import base64
import io
import re
from math import ceil
from urllib.parse import unquote_to_bytes

from galpi.errors import InputError
from galpi.messages.message import File, Image, Json, StoredMedia
from galpi.messages.tokenizer import Tokenizer

PATCH_PIXELS = 28
MOST_ORIGINAL_PATCHES = 10_000
PAGE_TOKENS = 2_500  # providers send a page's text and its picture
AUDIO_BYTES_PER_TOKEN = 125  # 32 tokens a second at 32 kbit/s
VIDEO_BYTES_PER_TOKEN = 200  # 300 tokens a second at 480 kbit/s
OTHER_BYTES_PER_TOKEN = 4
_STAND_IN = r"(data:[^,]{1,200},)stored (\w{16}) (\d{1,10})x(\d{1,10}) (\d{1,10})"


def data_url(media_type: str, encoded: str) -> str:
    """A `data:` URL for content that is in base64 already."""
    return f"data:{media_type};base64,{encoded}"


def media_type_of(url: str) -> str:
    """The type that a `data:` URL states, or "" for any other URL."""
    return url[5:200].partition(",")[0].partition(";")[0].lower() if url.startswith("data:") else ""


def bytes_of(url: str) -> bytes:
    """The content of a `data:` URL."""
    header, _, payload = url.partition(",")
    try:
        return base64.b64decode(payload + "==") if header.endswith(";base64") else unquote_to_bytes(payload)
    except ValueError as error:
        raise InputError(f"An image or file holds broken base64: {error}.") from error


def base64_of(url: str) -> str:
    """The content of a `data:` URL, in base64."""
    header, _, payload = url.partition(",")
    return payload if header.endswith(";base64") else base64.b64encode(bytes_of(url)).decode()


def text_of(file: File) -> str | None:
    """The content of a text file that came inline."""
    return bytes_of(file.url).decode(errors="replace") if _is_text(file) else None


def is_inline_media(part: Image | File) -> bool:
    """Whether the part holds its own data, and that is not text."""
    return bool(media_type_of(part.url)) and not part.stored and not _is_text(part)


def measured(part: Image | File) -> tuple[tuple[int, int] | None, int]:
    """What its cost rests on under any tokenizer: an image's pixels, or else the tokens themselves."""
    if isinstance(part, Image) or media_type_of(part.url).startswith("image/"):
        return _pixels(part), 0
    return None, _binary_tokens(part)


def _is_text(part: Image | File) -> bool:
    return isinstance(part, File) and media_type_of(part.url).startswith(("text/", "application/json"))


def media_in(holder: Json, key: str) -> Image | File | None:
    """The image or file that this field holds, in an object at any depth of a provider's own block."""
    value = holder[key]
    kind = str(holder.get("type"))
    if isinstance(value, dict) and key.endswith("_url"):
        value = value.get("url")
    if not isinstance(value, str) or not value:
        return None
    if found := re.fullmatch(_STAND_IN, value):
        header, digest, width, height, tokens = found.groups()
        return File(header, stored=StoredMedia(0, digest, (int(width), int(height)), int(tokens)))
    if kind == "image_generation_call" and key == "result":
        return Image(data_url("image/png", value))
    stated_type = holder.get("media_type") or holder.get("mime_type") or holder.get("mimeType")
    if key in ("data", "base64", "blob") and stated_type and kind != "text":
        return File(data_url(str(stated_type), value))
    is_image = key == "image_url" or (key in ("url", "file_id") and kind in ("image", "computer_screenshot"))
    if is_image:
        return Image(value)
    is_inline = value.startswith("data:") and ";base64," in value[:200]
    is_video = kind == "input_video_reference" and key.endswith("_id")
    return File(value) if is_inline or is_video or key in ("video_url", "audio_url") else None


def stand_in_for(media: Image | File, stored: StoredMedia) -> str:
    """What a provider's block holds while its data is stored apart. `media_in` gives it the same cost."""
    width, height = stored.pixels or (0, 0)
    media_type = "image/*" if isinstance(media, Image) else media_type_of(media.url)
    return f"data:{media_type},stored {stored.digest} {max(width, 0)}x{max(height, 0)} {stored.tokens}"


def digest_in(value: str) -> str | None:
    """The digest of the data that this stands in for, if it does."""
    found = re.fullmatch(_STAND_IN, value)
    return found[2] if found else None


def media_tokens(media: Image | File, tokenizer: Tokenizer) -> int:
    """The cost of what `media_in` found. Broken base64 there is left for the provider to judge."""
    try:
        return image_tokens(media, tokenizer) if isinstance(media, Image) else file_tokens(media, tokenizer)
    except InputError:
        return len(media.url)


def image_tokens(image: Image, tokenizer: Tokenizer) -> int:
    """The most that OpenAI or Anthropic charges for an image of this size."""
    if not media_type_of(image.url):
        return tokenizer.most_image_tokens
    width, height = _pixels(image)
    if min(width, height) <= 0:
        return tokenizer.most_image_tokens
    by_anthropic = min(_anthropic_image_tokens(width, height), tokenizer.most_image_tokens)
    if image.detail == "original":
        return max(_unscaled_image_tokens(width, height), by_anthropic)
    return max(_openai_image_tokens(width, height), by_anthropic)


def _pixels(image: Image | File) -> tuple[int, int]:
    """Its width and height, or zeros if they cannot be told."""
    if image.stored:
        return image.stored.pixels or (0, 0)
    import imagesize

    file = io.BytesIO(bytes_of(image.url))
    try:
        width, height = imagesize.get(file)
    except ValueError:
        return 0, 0
    return ceil(width), ceil(height)


def _openai_image_tokens(width: float, height: float) -> int:
    """OpenAI scales an image down, and charges for each tile of 512 by 512 pixels."""
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    tiles = ceil(width * scale / 512) * ceil(height * scale / 512)
    return 85 + 170 * tiles


def _unscaled_image_tokens(width: float, height: float) -> int:
    """In its original detail, OpenAI charges for each patch of 32 by 32 pixels. A fifth is a margin."""
    return ceil(min(ceil(width / 32) * ceil(height / 32), MOST_ORIGINAL_PATCHES) * 1.2)


def _anthropic_image_tokens(width: float, height: float) -> int:
    """Anthropic pads an image to whole patches, and charges for its area up to the model's limit."""
    padded_area = ceil(width / PATCH_PIXELS) * ceil(height / PATCH_PIXELS) * PATCH_PIXELS**2
    return ceil(padded_area / 750)


def file_tokens(file: File, tokenizer: Tokenizer) -> int:
    """An estimate by the file's kind: its text, its pages or its size. A linked file counts as one page."""
    if (text := text_of(file)) is not None:
        return tokenizer.count(text)
    media_type = media_type_of(file.url)
    if not media_type:
        return PAGE_TOKENS
    if media_type.startswith("image/"):
        return image_tokens(Image(file.url, stored=file.stored), tokenizer)
    return file.stored.tokens if file.stored else _binary_tokens(file)


def _binary_tokens(file: File) -> int:
    media_type = media_type_of(file.url)
    data = bytes_of(file.url)
    if media_type == "application/pdf" and (pages := _pages(data)):
        return PAGE_TOKENS * pages
    rates = {"audio": AUDIO_BYTES_PER_TOKEN, "video": VIDEO_BYTES_PER_TOKEN}
    bytes_per_token = rates.get(media_type.partition("/")[0], OTHER_BYTES_PER_TOKEN)
    return ceil(len(data) / bytes_per_token)


def _pages(pdf: bytes) -> int:
    """The number of pages, or 0 if the PDF cannot be read."""
    import pypdf

    try:
        return len(pypdf.PdfReader(io.BytesIO(pdf)).pages)
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError, ValueError, LookupError, AttributeError):
        return 0
