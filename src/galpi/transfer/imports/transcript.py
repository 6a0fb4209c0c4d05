"""What every reader makes of its format."""

from collections import Counter
from datetime import datetime, tzinfo

from msgspec import Struct, field

from galpi.errors import InputError
from galpi.facts.records import FactRecord
from galpi.messages.limits import checked_id, checked_text
from galpi.messages.message import Json, Message
from galpi.transfer.exports.document import ExportedConversation

FORMATS = (
    "openai",
    "chatgpt",
    "claude",
    "open-webui",
    "langchain",
    "langgraph",
    "sharegpt",
    "kakaotalk",
    "galpi",
)

# Kinds of thing that several readers leave out.
EMPTY = "empty messages"
MEDIA = "images, sounds and files that the conversation only names"
OTHER_BRANCHES = "messages off the active branch"
CITATIONS = "citations and the sources that an answer drew on"
REASONING = "passages of a model's reasoning"


class Options(Struct, frozen=True):
    """The caller's choices for one import."""

    zone: tzinfo  # of times that state none
    format: str | None = None
    speaker: str | None = None  # the user's name in a group chat, or "*" for every person
    encoding: str | None = None
    prefix: str = ""  # of conversation ids
    only: frozenset[str] | None = None  # the source's ids of the conversations to take

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"There is no format {self.format!r:.40}. Choose from {', '.join(FORMATS)}.")
        checked_id(checked_text(self.prefix, "The prefix") + " " * 32 + "id", "prefix, with an id,")
        checked_text(self.speaker or "", "The speaker")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(f"There is no text encoding {self.encoding!r:.40}.") from None


class Transcript(Struct):
    """One conversation as a file has it, not yet masked."""

    messages: list[Message] = field(default_factory=list)
    id: str = ""  # the source's own
    title: str = ""
    created: datetime | None = None
    metadata: Json = field(default_factory=dict)
    isolated: bool = False
    room: str = ""  # a name that later exports share, even if they start later
    unique_ids: bool = False  # no other conversation has messages with the same ids
    needs_speaker: bool = False  # it has names, but no roles
    owner: str = ""  # the name of whoever exported it, if the file shows that
    abandoned: frozenset[str] = frozenset()  # the ids of messages on other branches
    left_out: Counter[str] = field(default_factory=Counter)  # how many of each kind of thing
    exported: ExportedConversation | None = None  # the rest of what galpi's own export holds
    exported_at: datetime | None = None
    statements: dict[str, FactRecord] = field(default_factory=dict)  # the facts stated in it


class Unreadable(Struct, frozen=True):
    """An entry of a file that could not be read, and why."""

    cause: str


class Ignored(Struct, frozen=True):
    """Something that is sound, but is no conversation."""

    what: str
    count: int = 1
