"""The changes that one transaction has collected."""

from galpi.messages.message import Message
from galpi.session.records import Record
from galpi.stores.contract import Claim


class Writes:
    """What is to be committed together, not yet encrypted. A value of None deletes."""

    def __init__(self) -> None:
        self.records: dict[str, Record | None] = {}  # by `record_key`
        self.watched: set[str] = set()  # the keys of the records that were read
        self.entries: dict[tuple[str, int], bytes | None] = {}  # by log and position
        self.documents: dict[tuple[str, str], bytes | None] = {}  # by space and key
        self.drop_logs: list[str] = []
        self.drop_spaces: list[str] = []
        # By conversation: the new messages among `entries`, with their sizes, for the message cache.
        self.appended: dict[str, list[tuple[Message, int]]] = {}
        self.release: Claim | None = None  # a lease to give up with the commit
        self.purge = False  # whether content goes, of which the store must keep no trace
        self.is_redoable = False  # whether a job would make the same again at no cost, if it were lost

    def is_empty(self) -> bool:
        return not (self.records or self.entries or self.documents or self.drop_logs or self.drop_spaces)

    def checked_keys(self) -> set[str]:
        """The keys of the records that nobody else may have changed, for the commit to apply."""
        return self.watched.union(self.records)
