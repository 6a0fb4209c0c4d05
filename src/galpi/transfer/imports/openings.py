"""How a conversation opens, which is all that identifies one whose file gives it no id."""

from datetime import datetime, timedelta
from hashlib import blake2b
from itertools import takewhile
from typing import Self

from msgspec import Struct

from galpi.messages.transcript import as_text
from galpi.transfer.imports.preparing import Prepared

_EVERY_LENGTH = 32  # beyond it, only powers of two
_ZONE_STEP = timedelta(minutes=15)


class Opening(Struct, array_like=True):
    """Tells conversations that begin alike apart, even once their messages are gone."""

    checks: bytes = b""  # a byte of each digest, as far as no mask has touched the text
    at: datetime | None = None

    @classmethod
    def of(cls, entry: Prepared) -> Self:
        pairs = zip(entry.source.messages[:_EVERY_LENGTH], entry.messages, strict=False)
        untouched = takewhile(lambda pair: pair[0].content == pair[1].content, pairs)
        count = sum(message.role != "system" for message, _ in untouched)
        checks = bytes.fromhex("".join(digest[:2] for digest in digests_of(entry)[:count]))
        # A time on the whole conversation may be that of saving it.
        return cls(checks, None if entry.source.created else entry.messages[0].at)

    def differs_from(self, other: Self) -> bool:
        if not (self.checks.startswith(other.checks) or other.checks.startswith(self.checks)):
            return True
        apart = abs(self.at - other.at) if self.at and other.at else timedelta()
        return apart.days > 0 or bool(apart % _ZONE_STEP)  # more than a change of time zone explains


def digests_of(entry: Prepared) -> list[str]:
    """Of the first 1, 2, 3... masked messages. A longer export has the same ones, and more."""
    digest, digests, said = blake2b(digest_size=6), [], 0
    for message in entry.messages:
        digest.update(f"{message.id}\0{message.name}\0{as_text(message)}\0".encode())
        said += message.role != "system"
        if message.role != "system" and (said <= _EVERY_LENGTH or said.bit_count() == 1):
            digests.append(digest.hexdigest())
    return digests or [digest.hexdigest()]
