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
    at = message.at or NEVER
    for order, fact in enumerate(found):
        transaction.exclusive()
        said = FactRecord(
            fact.text if fact.slot.startswith(INSTRUCTION) else dated(fact.text, at.astimezone(zone)),
            fact.slot,
            fact.value,
            fact.effect,
            fact.asked,
            by,
            at,
            conversation,
            message.position,
            order,
            message.id,
            message.name or "",
            quotes if fact.asked else 0,
        )
        transaction.put(secrets.token_hex(6), said)
