"""Signed reasoning that masking keeps out of the conversation, but that an unfinished turn must send again.

It is set aside, unindexed and unexported, and purged by the conversation's next change, or after a day.
"""

from collections.abc import Sequence

from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.privacy.masking.signed import with_signed
from galpi.session import attempts
from galpi.session.session import Transaction, UserSession
from galpi.turns.state import TurnState


def keep_reasoning(
    transaction: Transaction, conversation: str, typed: Sequence[Message], stored: Sequence[Message]
) -> None:
    whole = (with_signed(*pair) for pair in zip(typed, stored, strict=False))
    if signed := [message for message, masked in zip(whole, stored, strict=False) if message is not masked]:
        attempts.put(transaction, conversation, attempts.REASONING, signed)


def restore_reasoning(session: UserSession, conversation: str, found: TurnState) -> None:
    signed = {m.id: m for m in attempts.by_request(session, conversation).get(attempts.REASONING, ())}
    for n, message in enumerate(found.running[: found.kept]):
        if message.id in signed:
            found.running[n] = with_content(message, signed[message.id].content)
