"""Signed reasoning cannot be changed, so masking drops a block that holds a value."""

from galpi.messages.cost import with_content
from galpi.messages.message import Message, is_signed


def with_signed(typed: Message, masked: Message) -> Message:
    """`masked` with the dropped blocks back in their places; the same object if none was dropped."""
    if len(typed.parts) <= len(masked.parts):
        return masked
    rest = iter(masked.parts)
    parts = (p if is_signed(p) and p not in masked.parts else next(rest, None) for p in typed.parts)
    return with_content(masked, tuple(part for part in parts if part))
