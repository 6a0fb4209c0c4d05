"""Whether the messages that slow work was made from are still there when it is done."""

from typing import NamedTuple, Self

from galpi.session.session import Transaction, UserSession


class Sources(NamedTuple):
    conversation: str
    epoch: str
    rewrites: int

    @classmethod
    def of(cls, session: UserSession, conversation: str) -> Self:
        """Take it before reading."""
        return cls(conversation, session.epoch, session.conversation(conversation).rewrites)

    def stand(self, transaction: Transaction, first: int, last: int) -> bool:
        """If so, the change applies only while that stays true."""
        session, record = transaction.session, transaction.session.conversation(self.conversation)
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
