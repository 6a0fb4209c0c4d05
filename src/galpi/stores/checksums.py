"""The checksum in front of each stored value: a mark, then a CRC-32 of the value and of its place."""

from zlib import crc32

import msgspec

MARK = b"\xc1"  # begins no JSON and no MessagePack, so no value that format 1 stored
PREFIX_BYTES = 5

_SYNTAXES = (msgspec.json.Decoder(msgspec.Raw), msgspec.msgpack.Decoder(msgspec.Raw))


def with_checksum(value: bytes, place: str) -> bytes:
    """The value as it is stored. It verifies only for the same `place`."""
    return MARK + _checksum(value, place) + value


def verified(stored: bytes, place: str) -> bytes | None:
    """The value, or None if it is damaged. One that format 1 stored has no checksum, and need only parse."""
    if not stored.startswith(MARK):
        return stored if _parses(stored) else None
    value = stored[PREFIX_BYTES:]
    return value if stored[1:PREFIX_BYTES] == _checksum(value, place) else None


def place_of(user: str, name: str, key: int | str) -> str:
    """What binds a checksum, or an encrypted value, to its user, log or space, and key."""
    return f"{user}\0{name}\0{key}"


def _checksum(value: bytes, place: str) -> bytes:
    return crc32(value, crc32(place.encode())).to_bytes(4)


def _parses(value: bytes) -> bool:
    for syntax in _SYNTAXES:
        try:
            syntax.decode(value)
        except (ValueError, RecursionError):
            continue
        return True
    return False
