"""Masks a text file inside a `data:` URL, and leaves other media unread."""

import binascii
import codecs
from base64 import b64decode, b64encode
from collections.abc import Callable
from urllib.parse import quote_from_bytes, unquote_to_bytes

from galpi.privacy.masking.detectors.passage import pattern

_HEADER = pattern(r"(?i)data:(?P<type>[\w.+-]+/[\w.+-]+)?(?:;[\w.+-]+=[\w.+-]+){0,4}(?P<base64>;base64)?,")
_TEXT_TYPE = pattern(
    r"(?i)text/.*|message/.*|application/(?:.*\+|x-)?(?:json|ndjson|xml|yaml|toml|sql|sh|javascript|pem-file)"
)
_PAYLOAD = pattern(r"[\w+/=%\r\n-]*+")


def mask_data_url(url: str, mask: Callable[[str], str]) -> str | None:
    """None if it is no well-formed `data:` URL."""
    header = _HEADER.match(url)
    if not header:
        return None
    if not _TEXT_TYPE.fullmatch(header["type"] or "text/plain"):
        return url if not header["base64"] or _PAYLOAD.fullmatch(url, header.end()) else None
    try:
        content = unquote_to_bytes(url[header.end() :])
        if header["base64"]:
            content = b"".join(content.split())
            content = b64decode(content + b"=" * (-len(content) % 4), validate=True)
    except (binascii.Error, UnicodeEncodeError):
        return None
    text, encoding = _decoded(content)
    masked = mask(text)
    if masked == text:
        return url
    content = masked.encode(encoding, "replace")
    return header[0] + (b64encode(content).decode() if header["base64"] else quote_from_bytes(content))


def _decoded(content: bytes) -> tuple[str, str]:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_wide else ("utf-8", "cp949"):
        try:
            return content.decode(encoding), encoding
        except UnicodeDecodeError:
            continue
    return content.decode("latin-1"), "latin-1"
