"""What an import did."""

from msgspec import Struct, field
from msgspec.structs import astuple


class Skip(Struct, frozen=True):
    """Something in a file that was not stored. It quotes no message."""

    file: str
    place: str
    reason: str
    count: int = 1

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"

    @property
    def where(self) -> str:
        """The file and the place in it."""
        return f"{self.file}, {self.place}" if self.place else self.file


class ImportReport(Struct):
    """What an import did, or on a dry run would do."""

    dry_run: bool = False
    conversations: int = 0  # new ones
    extended: int = 0  # stored before, and longer in this file
    unchanged: int = 0
    messages: int = 0  # added
    known: int = 0  # messages that were stored already
    unindexed: int = 0  # added messages whose index, facts and summaries wait for `memory.flush()`
    facts: int = 0  # restored from galpi's own export
    ids: list[str] = field(default_factory=list)  # of the file's conversations as stored, in its order
    skipped: list[Skip] = field(default_factory=list)  # on purpose
    failed: list[Skip] = field(default_factory=list)  # could not be read

    def __add__(self, other: "ImportReport") -> "ImportReport":
        pairs = zip(astuple(self)[1:], astuple(other)[1:], strict=True)
        return ImportReport(self.dry_run, *(mine + theirs for mine, theirs in pairs))
