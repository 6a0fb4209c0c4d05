"""Whether the messages that slow work was made from are still there when it is done."""

from typing import NamedTuple, Self

from galpi.session.session import Transaction, UserSession


class SourceSnapshot(NamedTuple):
    """A conversation as it stood when a job began to read it."""

    conversation: str
    epoch: str
    rewrites: int

    @classmethod
    def take(cls, session: UserSession, conversation: str) -> Self:
        """Take it before reading."""
        return cls(conversation, session.epoch, session.conversation(conversation).rewrites)

    def unchanged(self, transaction: Transaction, first: int, last: int) -> bool:
        """Whether the messages `first` to `last` are as they were. If so, the commit depends on it."""
        session = transaction.session
        record = session.conversation(self.conversation)
        if session.epoch != self.epoch or not record.exists:
            return False
        gone = (
            session.log.rewritten_since(self.conversation, self.rewrites)
            if record.rewrites != self.rewrites
            else ()
        )
        if gone is None or any(first <= position <= last for position in gone):
            return False
        transaction.exclusive()
        return True
