"""Working through stored messages in batches, while others may delete them.

Sealing and embedding both take `next_batch`, work on it with the session unlocked,
and call `reconcile_batch` in the transaction that stores the result.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct

from galpi.messages.message import Message
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession

_MIN_CHARACTERS = 40  # that a message counts for, so that a batch of empty ones ends too


class Coverage(Struct, frozen=True, array_like=True, gc=False):
    """How much of a conversation some derived data covers: all positions below `next`, except `edited`."""

    next: int = 1
    edited: tuple[int, ...] = ()

    def count_missing(self, record: ConversationRecord) -> int:
        """How many of the conversation's positions are not covered."""
        return len(self.edited) + max(0, record.next - max(self.next, record.floor))

    def after(self, removal: Removal) -> "Coverage":
        """The coverage once the removed messages are dropped. Edited ones have to be covered again."""
        if removal.positions is None:
            return Coverage()
        edited = set(self.edited) - removal.positions
        if removal.cause == "edited":
            edited.update(position for position in removal.positions if position < self.next)
        return Coverage(self.next, tuple(sorted(edited)))


CoverageOf = Callable[[str], Coverage]  # takes a conversation
RemovedPositions = dict[str, list[int] | None]  # by conversation; None means all


class _BatchPart(NamedTuple):
    """What a batch read of one conversation: the messages that `before` lacks, up to position `end`."""

    before: Coverage
    end: int
    rewrites: int  # the conversation's count of edits and deletions at that time

    def includes(self, position: int) -> bool:
        return position in self.before.edited or self.before.next <= position < self.end


class MessageBatch(NamedTuple):
    """Messages to process, and what is needed to tell later whether they have changed."""

    epoch: str
    messages: list[tuple[str, Message]]  # each with its conversation
    parts: dict[str, _BatchPart]  # by conversation
    unfinished: list[str]  # the conversations that may have more


def uncovered_messages(
    session: UserSession, conversation: str, coverage: Coverage, end: int
) -> Iterator[Message]:
    """The messages before `end` that the coverage lacks, in order. Muted ones count as deleted."""
    muted = session.conversation(conversation).muted
    if coverage.edited:
        places = [(conversation, position) for position in coverage.edited if position not in muted]
        edited = session.log.without_media.pick(places)
        yield from (edited[place] for place in sorted(edited))
    if coverage.next < end:
        for message in session.log.since(conversation, coverage.next):
            if message.position >= end:
                return
            if message.position not in muted:
                yield message


def next_batch(
    session: UserSession, conversations: list[str], coverage_of: CoverageOf, characters: int
) -> MessageBatch:
    """Uncovered messages of about so many characters in all."""
    batch = MessageBatch(session.epoch, messages=[], parts={}, unfinished=[])
    characters_left = characters
    for number, conversation in enumerate(conversations):
        record = session.conversation(conversation)
        coverage = coverage_of(conversation)
        if not coverage.count_missing(record):
            continue
        end = record.next
        for message in uncovered_messages(session, conversation, coverage, end):
            is_edited = message.position < coverage.next  # those all go in one batch
            if characters_left <= 0 and not is_edited:
                end = message.position
                break
            batch.messages.append((conversation, message))
            characters_left -= max(len(message.text), _MIN_CHARACTERS)
        batch.parts[conversation] = _BatchPart(coverage, end, record.rewrites)
        if characters_left <= 0:
            batch.unfinished.extend(conversations[number:])
            break
    return batch


def reconcile_batch(
    transaction: Transaction, batch: MessageBatch, coverage_of: CoverageOf
) -> tuple[dict[str, Coverage], RemovedPositions]:
    """Check a batch against what has been edited or deleted since it was read.

    Returns the coverage to store with the batch's result, and the messages to leave out of that result.
    The transaction then fails if anything more is removed before it commits.
    """
    session = transaction.session
    covered: dict[str, Coverage] = {}
    removed: RemovedPositions = {}
    for conversation, part in batch.parts.items():
        rewritten: set[int] | None = set()
        if session.epoch != batch.epoch or coverage_of(conversation) != part.before:
            rewritten = None  # the user was erased, or another process did the work
        elif session.conversation(conversation).rewrites != part.rewrites:
            rewritten = session.log.rewritten_since(conversation, part.rewrites)

        if rewritten is None:
            removed[conversation] = None
        else:
            stale = sorted(filter(part.includes, rewritten))
            covered[conversation] = Coverage(part.end, edited=tuple(stale))
            removed[conversation] = stale
    if covered:
        transaction.exclusive()
    return covered, removed
