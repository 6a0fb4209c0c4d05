"""Statements stored with their source."""

import secrets
from collections.abc import Sequence
from datetime import tzinfo

from galpi.facts.records import FactRecord, Origin
from galpi.facts.rules.statement import INSTRUCTION, Statement
from galpi.messages.message import Message
from galpi.session.records import NEVER
from galpi.session.session import Transaction
from galpi.text.dates import dated


def store(
    transaction: Transaction,
    conversation: str,
    message: Message,
    found: Sequence[Statement],
    by: Origin,
    zone: tzinfo,
    quotes: int = 0,
) -> None:
    """Store each statement that was found in `message` as a fact."""
    at = message.at or NEVER
    for order, statement in enumerate(found):
        transaction.exclusive()
        is_instruction = statement.slot.startswith(INSTRUCTION)
        fact = FactRecord(
            text=statement.text if is_instruction else dated(statement.text, at.astimezone(zone)),
            slot=statement.slot,
            value=statement.value,
            effect=statement.effect,
            asked=statement.asked,
            by=by,
            at=at,
            conversation=conversation,
            position=message.position,
            order=order,
            message=message.id,
            speaker=message.name or "",
            quotes=quotes if statement.asked else 0,
        )
        transaction.put(secrets.token_hex(6), fact)
