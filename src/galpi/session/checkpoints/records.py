"""What is stored of a checkpoint."""

from datetime import datetime

from msgspec import Struct, field

from galpi.session.records import ConversationRecord, Record

Rank = tuple[datetime, str]  # a conversation's place in the order: its `updated`, and its id


class Page(Struct, array_like=True):
    """What can be known of a stored page of conversations without reading it."""

    key: str  # a page that changes gets a new one
    first: Rank
    # For each retention among them, a made-up record that expires as soon as any of theirs does.
    soonest: list[ConversationRecord]


class Mark(Struct, array_like=True):
    """How far a job had got: as of this revision, it had work in these conversations and in no others."""

    revision: int
    left: list[str]
    basis: str  # what else that rests on, such as the name of a model


class Checkpoint(Record):
    """The user's conversations as of one revision. Its id is the empty string."""

    KIND = "checkpoint"

    epoch: str = ""  # a copy of the store counts revisions anew, so it cannot use this
    revision: int = 0
    active: tuple[str, ...] = ()  # the last few that were written to, and those that await a retry
    pages: tuple[Page, ...] = ()  # all that exist, in order
    isolated: frozenset[str] = frozenset()
    has_rule_for_facts: bool = False  # whether one has ever had a `Retention.facts` of its own
    forks: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each with its ancestors
    marks: dict[str, Mark] = field(default_factory=dict)  # by job
