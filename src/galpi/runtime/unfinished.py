"""Signed reasoning that masking keeps out of the conversation, but that an unfinished turn must send again.

It is set aside, unindexed and unexported, and purged by the conversation's next change, or after a day.
"""

from collections.abc import Sequence

from galpi.ledger import attempts
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.privacy.masking.signed import with_signed
from galpi.runtime.footing import Footing


def keep_reasoning(
    change: Change, conversation: str, typed: Sequence[Message], stored: Sequence[Message]
) -> None:
    whole = (with_signed(*pair) for pair in zip(typed, stored, strict=False))
    if signed := [message for message, masked in zip(whole, stored, strict=False) if message is not masked]:
        attempts.put(change, conversation, attempts.REASONING, signed)


def restore_reasoning(ledger: Ledger, conversation: str, found: Footing) -> None:
    signed = {m.id: m for m in attempts.by_request(ledger, conversation).get(attempts.REASONING, ())}
    for n, message in enumerate(found.running[: found.kept]):
        if message.id in signed:
            found.running[n] = with_content(message, signed[message.id].content)
