"""How long things are kept."""

from datetime import timedelta

from msgspec import Struct

from galpi.errors import InputError
from galpi.messages.limits import checked_count

FOREVER = timedelta(days=365_000)


class Retention(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How long things are kept. The first limit reached applies; `galpi.FOREVER` is never reached."""

    ttl: timedelta | None = None  # a whole conversation goes this long after its last write
    max_age: timedelta | None = None  # a turn goes this long after it was said
    max_turns: int | None = None  # only so many of the latest turns stay
    facts: timedelta | None = None  # a fact goes this long after it was said; None: with its source

    def __post_init__(self) -> None:
        for name in ("ttl", "max_age", "facts"):
            span = getattr(self, name)
            if not (span is None or _is_span(span)):
                raise InputError(f"{name} must be a positive timedelta, such as timedelta(days=30).")
        if self.max_turns is not None:
            checked_count(self.max_turns, "max_turns", 1)


def _is_span(value: object) -> bool:
    return isinstance(value, timedelta) and timedelta(0) < value <= FOREVER
