"""Conversations that have expired, and are kept out of sight until their deletion has caught up."""

from galpi.session.session import UserSession

_BYTES_PER_CONVERSATION = 100


class Withheld:
    """A session cache of those conversations. `galpi.session.expiry` fills and empties it."""

    def __init__(self) -> None:
        self.conversations: frozenset[str] = frozenset()
        # Whether more have expired than a turn has time to list. Memory must not cross until they are gone.
        self.overflows = False

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_CONVERSATION * len(self.conversations)


def withheld(session: UserSession) -> frozenset[str]:
    """Their ids: the same object until they change. Only a turn can find any."""
    return session.slot(Withheld).conversations


def awaits_deletion(session: UserSession) -> bool:
    """Whether a turn has left any expired conversation for later."""
    slot = session.slot(Withheld)
    return slot.overflows or bool(slot.conversations)


def is_shared(session: UserSession, conversation: str) -> bool:
    """Whether the user's other conversations may draw on this one, where memory crosses."""
    if conversation in withheld(session):
        return False
    checkpoint = None if session.is_active(conversation) else session.checkpoint()  # it spares a read
    if checkpoint:
        return conversation not in checkpoint.isolated
    return not session.conversation(conversation).isolated
