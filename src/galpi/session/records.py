"""What a user's partition holds, and under which names. A change here is a change of the stored format."""

from datetime import UTC, datetime
from typing import ClassVar

from msgspec import Struct, field

from galpi.messages.message import Json
from galpi.privacy.retention import Retention
from galpi.session.positions import Positions

STATE = "state"  # the space of all `Record`s, keyed "KIND/id", which every process follows
DATA_KEY = "key"  # in STATE: the user's data key, wrapped
CACHES = "caches"  # a space: what can be made again from records. Every commit that purges drops it.
LAST_IMPORTS = "imported"  # a space: where the last import into each conversation ended
IMPORT_ALIASES = "imported-as"  # a space: the conversation that a digest of a file's text stands for
# The kinds of record of which each conversation has one, under its id. See `galpi.session.partial_reads`.
PER_CONVERSATION = ("conversation", "cursor", "embedded", "note", "summary")
NEVER = datetime(1, 1, 2, tzinfo=UTC)


def messages_log(conversation: str) -> str:
    """The conversation's messages, by position."""
    return "messages/" + conversation


def media_log(conversation: str) -> str:
    """The data of a message's inline images and files, at its position."""
    return "media/" + conversation


def traces_log(conversation: str) -> str:
    """A turn's trace, at the position of the last message that it committed."""
    return "traces/" + conversation


def rewrites_log(conversation: str) -> str:
    """Entry N lists the positions whose content went in the conversation's Nth rewrite."""
    return "rewrites/" + conversation


def requests_space(conversation: str) -> str:
    """A `Committed` for each `request_id`, so that a retry finds what was stored."""
    return "requests/" + conversation


def attempts_space(conversation: str) -> str:
    """A failed replacement's calls, set aside for its retry, by `request_id`."""
    return "attempts/" + conversation


def tombstones_space(conversation: str) -> str:
    """The ids of deleted messages, each with the position that it had."""
    return "deleted/" + conversation


class Record(Struct, omit_defaults=True):
    """A small document that each process keeps a current copy of. Only a `Transaction` may alter one."""

    KIND: ClassVar[str]


def record_key(kind: type[Record], id: str) -> str:
    """A record's key in the `STATE` space."""
    return f"{kind.KIND}/{id}"


class Perishable(Record):
    """A record that `Retention.facts` applies to. Its kind is listed in `SessionHooks.perishable_kinds`."""

    def origin(self) -> tuple[str, datetime]:
        """The conversation that it came from ("" if none), and when it was said."""
        raise NotImplementedError


class Account(Record):
    """What is stored about the user as a whole. Its id is the empty string."""

    KIND = "account"

    consent: bool | None = None
    consent_cleared: bool = False  # on purpose, so that a refusal from before an erasure no longer holds


class ConversationRecord(Record):
    """A conversation, but for its messages. It outlives erasure, empty, so that no position is used twice."""

    KIND = "conversation"

    exists: bool = False
    created: datetime = NEVER
    updated: datetime = NEVER  # when its latest message was said
    written: datetime = NEVER
    title: str = ""  # given by the caller
    opening: str = ""  # the start of its first question
    opening_at: int = 0
    metadata: Json = field(default_factory=dict)
    retention: Retention | None = None

    next: int = 1  # the next message's position
    offset: int = 0  # the tokens of all messages before it, deleted ones too
    messages: int = 0
    turns: int = 0
    tokens: int = 0
    oldest: datetime | None = None  # when its oldest turn was said
    unordered: bool = False  # whether some message was said before an earlier one
    budget: int = 0  # of its latest turn
    full_window: tuple[int, int] | None = None  # that turn's first position and tokens, if history overflowed

    system: tuple[int, ...] = ()  # the positions of its latest run of system messages
    pins: tuple[int, ...] = ()
    muted: Positions = Positions()  # kept out of contexts, and out of all that is derived
    hidden: dict[str, Positions] = field(default_factory=dict)  # those that can return, by what hides them
    hidden_title: str = ""  # the title, while it is hidden
    isolated: bool = False  # kept out of other conversations' memory, whatever the consent
    ancestors: tuple[str, ...] = ()  # the conversations that it was forked from

    rewrites: int = 0  # grows whenever a stored message changes or goes
    start: int = 1  # its first position since it was last erased
    supplied: int = 0  # below this position lie the messages that a client brought to its first turn
    moved: Positions = Positions()  # gone because a client took another branch
    floor: int = 0  # every position below it is gone
    tombstones: bool = False  # whether it has any
    media: bool = False  # whether its media log may hold anything
    attempts: datetime | None = None  # until when something waits for a retry or a continuation
    erased: datetime | None = None


class Committed(Struct, array_like=True):
    """The messages that one `request_id` committed."""

    first: int
    last: int
    done: bool  # whether the request was finished
