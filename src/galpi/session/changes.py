"""How a cache that is derived from records keeps up with them."""

from galpi.session.records import Record
from galpi.session.session import UserSession


class ChangeFeed:
    """Tells one cache which records of a kind were written or removed since it last looked.

    Keep the feed inside the cache, and the cache in a `session.slot`: both then start afresh when the session
    does. A new feed reports every record, but those of settled conversations (`galpi.session.checkpoints`).
    It never reads the store, so it knows what the session knows.

        for id in self._changes.take(session):
            self._derived.pop(id, None)

    Where applying the changes can fail, or reads the store and so may learn of more, advance afterwards:

        tick = session.tick
        self._apply(self._changes.pending(session))
        self._changes.advance(tick)
    """

    def __init__(self, kind: type[Record]) -> None:
        self._kind = kind
        self._tick = 0

    def pending(self, session: UserSession) -> list[str]:
        """The ids of the changed records, latest first. They stay pending."""
        return session.changed_since(self._tick, self._kind)

    def take(self, session: UserSession) -> list[str]:
        """The ids of the changed records, latest first. They are not reported again."""
        changed = self.pending(session)
        self.advance(session.tick)
        return changed

    def advance(self, tick: int) -> None:
        """Mark as seen all that had changed when `session.tick` had this value."""
        self._tick = tick

    def rewind(self) -> None:
        """Report every record again."""
        self._tick = 0
