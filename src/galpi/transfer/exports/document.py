"""The shape of an export. A change that an older galpi would misread needs a new `VERSION`."""

from datetime import datetime

import msgspec
from msgspec import Struct, field

from galpi.context.trace import StoredTrace
from galpi.errors import InputError
from galpi.facts.forgetting.records import HiddenFact, Hiding
from galpi.facts.profile import Fact
from galpi.facts.records import FactCursor, FactRecord
from galpi.messages import limits
from galpi.messages.message import Json, Message
from galpi.privacy.retention import Retention
from galpi.session.audit import Event
from galpi.session.lookup import position_in
from galpi.summaries.records import Summaries

VERSION = 2


class ExportedConversation(Struct, kw_only=True):
    """One conversation in an export, with all that is needed to restore it."""

    id: str
    title: str = ""  # as given, or else the start of its first question
    titled: bool = True  # whether it was given
    created_at: datetime
    updated_at: datetime
    metadata: Json = field(default_factory=dict)
    retention: Retention | None = None
    isolated: bool = False
    forked_from: list[str] = field(default_factory=list)
    budget: int = 0
    summary: str = ""
    note: str = ""
    messages: list[Json]
    # These name messages by position, which is the number that starts an id.
    pinned: list[int] = field(default_factory=list)
    muted: list[int] = field(default_factory=list)
    hidden: dict[str, list[int]] = field(default_factory=dict)  # the muted that can return
    hidden_title: str = ""
    damaged: list[int] = field(default_factory=list)  # left out of `messages`
    deleted: dict[str, int] = field(default_factory=dict)
    traces: dict[int, StoredTrace] = field(default_factory=dict)
    summaries: Summaries | None = None
    written: list[str] = field(default_factory=list)  # every summary and note by a model that is kept
    read_for_facts: FactCursor | None = None
    # The tool calls of failed replacements, by request id. They are not imported again.
    set_aside: dict[str, list[Message]] = field(default_factory=dict)


class Export(Struct, kw_only=True):
    """All that is stored about one user."""

    format: str = "galpi"
    version: int = VERSION
    user: str
    exported_at: datetime
    consent: bool | None = None
    facts: list[Fact] = field(default_factory=list)  # with those that have ended
    conversations: list[ExportedConversation]
    statements: dict[str, FactRecord] = field(default_factory=dict)  # what the facts follow from
    hidings: dict[str, Hiding] = field(default_factory=dict)  # the requests to forget that stand
    hidden_facts: dict[str, HiddenFact] = field(default_factory=dict)
    erased: dict[str, datetime] = field(default_factory=dict)  # conversations, and when
    # What GalpiSaver and GalpiStore hold. It is not imported again: LangGraph's serialiser would
    # construct any class that a file names.
    threads: list[Json] = field(default_factory=list)
    items: list[Json] = field(default_factory=list)
    audit: list[Event] = field(default_factory=list)


def message_of(record: Json) -> Message:
    """The inverse of `as_record`."""
    message = msgspec.convert(limits.plain_data({"content": record.get("text", ""), **record}), Message)
    id = str(record.get("id"))
    position = position_in(id)
    if not position:
        raise InputError(f"{id!r:.40} is not the id of a message")
    at = limits.checked_time(message.at, "at")
    return msgspec.structs.replace(message, at=at, position=position, nonce=id[-8:], tokenizer="")
