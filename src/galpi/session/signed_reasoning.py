"""Signed reasoning that holds a secret. It cannot be masked or stored, but an open turn must send it again.

So it waits in the memory of the process that saw it, until its turn ends.
"""

from collections.abc import Sequence

from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.privacy.masking.signed import with_signed
from galpi.session.session import Removal, Transaction

_BYTES_PER_CHARACTER = 4


class SignedReasoning:
    """A slot of a user's session."""

    def __init__(self) -> None:
        # By conversation: each message as it was stored, and with its reasoning.
        self._waiting: dict[str, list[tuple[Message, Message]]] = {}
        self._sizes: dict[str, int] = {}

    @property
    def nbytes(self) -> int:
        return sum(self._sizes.values())

    def keep(self, conversation: str, unmasked: Sequence[Message], masked: Sequence[Message]) -> None:
        """Hold what masking dropped from an open turn, in place of all that the conversation had here."""
        self.drop(conversation)
        pairs = zip(masked, map(with_signed, unmasked, masked), strict=True)
        if waiting := [(stored, whole) for stored, whole in pairs if whole is not stored]:
            self._waiting[conversation] = waiting
            self._sizes[conversation] = _BYTES_PER_CHARACTER * len(repr(waiting))

    def restored(self, conversation: str, message: Message) -> Message:
        """A stored message with its reasoning back, if that is held here."""
        for stored, whole in self._waiting.get(conversation, ()):
            if message.tool_calls and stored.content == message.content:
                return with_content(message, whole.content)
        return message

    def drop(self, conversation: str) -> None:
        self._waiting.pop(conversation, None)
        self._sizes.pop(conversation, None)


def on_removal(transaction: Transaction, removal: Removal) -> None:
    transaction.session.slot(SignedReasoning).drop(removal.conversation)
