"""Statements stored with their source."""

import secrets
from collections.abc import Sequence
from datetime import tzinfo

from galpi.digest.dating import dated
from galpi.digest.records import Origin, Said
from galpi.digest.rules.statement import INSTRUCTION, Statement
from galpi.ledger.change import Change
from galpi.ledger.records import NEVER
from galpi.messages.message import Message


def store(
    change: Change,
    conversation: str,
    message: Message,
    found: Sequence[Statement],
    by: Origin,
    zone: tzinfo,
    quotes: int = 0,
) -> None:
    at = message.at or NEVER
    for order, fact in enumerate(found):
        change.exclusive()
        said = Said(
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
        change.put(secrets.token_hex(6), said)
