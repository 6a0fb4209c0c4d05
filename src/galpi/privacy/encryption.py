"""AES-GCM. A master key wraps one data key for each user, and a data key seals that user's records."""

import base64
import os

from galpi.errors import InputError, StoreError
from galpi.extras import needs_extra

KEY_BYTES = 32
_NONCE_BYTES = 12


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


def read_key(key: object) -> bytes:
    """32 bytes, or their base64."""
    if isinstance(key, str | bytes) and len(key) != KEY_BYTES:
        try:
            text = (key.encode() if isinstance(key, str) else key).strip().rstrip(b"=")
            key = base64.b64decode(text.replace(b"-", b"+").replace(b"_", b"/") + b"=", validate=True)
        except ValueError:
            key = None
    if not isinstance(key, bytes) or len(key) != KEY_BYTES:
        raise InputError(
            "The key must be 32 random bytes or their base64, never a passphrase. "
            "Make one with: openssl rand -base64 32"
        )
    return key


class Cipher:
    """Binds each value to a place, so that a value moved elsewhere does not open."""

    def __init__(self, key: bytes) -> None:
        with needs_extra("encryption"):
            from cryptography.exceptions import InvalidTag
            from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        self.key = key
        self._aes = AESGCM(key)
        self._failures = (InvalidTag, ValueError)

    def seal(self, value: bytes, place: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, value, place.encode())

    def try_open(self, sealed: bytes, place: str) -> bytes | None:
        try:
            return self._aes.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], place.encode())
        except self._failures:
            return None

    def open(self, sealed: bytes, place: str) -> bytes:
        value = self.try_open(sealed, place)
        if value is None:
            raise StoreError("An encrypted record was changed, moved or damaged. Restore it from a backup.")
        return value
