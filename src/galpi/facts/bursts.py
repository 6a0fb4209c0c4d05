"""A user's consecutive messages, which are read as one utterance."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from galpi.messages.message import Message
from galpi.session.positions import Positions

MOST_MESSAGES = 8
LONGEST_PAUSE = timedelta(minutes=10)


class Burst(NamedTuple):
    """One speaker's messages with nothing between them, and the bot's message before."""

    messages: list[Message]
    question: Message | None


def bursts_in(messages: Iterable[Message], muted: Positions) -> list[Burst]:
    """The bursts among consecutive messages. A muted message is in none, and ends one."""
    bursts: list[Burst] = []
    before: Message | None = None
    for message in messages:
        if message.position in muted:
            before = None
        elif message.role != "system":
            if message.role == "user":
                if before and _goes_on(before, message) and len(bursts[-1].messages) < MOST_MESSAGES:
                    bursts[-1].messages.append(message)
                else:
                    bursts.append(Burst([message], before if before and before.role == "assistant" else None))
            before = message
    return bursts


def _goes_on(before: Message, message: Message) -> bool:
    if before.role != "user" or before.name != message.name:
        return False
    return not (before.at and message.at) or abs(message.at - before.at) <= LONGEST_PAUSE
