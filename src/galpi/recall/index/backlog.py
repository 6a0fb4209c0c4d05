"""Working through stored messages in batches while others may delete them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct

from galpi.messages.message import Message
from galpi.session.records import ConversationRecord
from galpi.session.session import Removal, Transaction, UserSession

_LEAST_CHARACTERS = 40  # that a message counts for, so that a batch of empty ones ends too


class Coverage(Struct, frozen=True, array_like=True, gc=False):
    """How much of a conversation some derived data covers: all below `next`, but for `edited`."""

    next: int = 1
    edited: tuple[int, ...] = ()

    def lacks(self, record: ConversationRecord) -> int:
        return len(self.edited) + max(0, record.next - max(self.next, record.floor))

    def after(self, removal: Removal) -> "Coverage":
        if removal.positions is None:
            return Coverage()
        edited = set(self.edited) - removal.positions
        if removal.cause == "edited":
            edited.update(position for position in removal.positions if position < self.next)
        return Coverage(self.next, tuple(sorted(edited)))


CoverageOf = Callable[[str], Coverage]
Gone = dict[str, list[int] | None]  # positions by conversation; None means all


class _Reading(NamedTuple):
    before: Coverage
    after: Coverage
    rewrites: int


class Batch(NamedTuple):
    epoch: str
    messages: list[tuple[str, Message]]
    readings: dict[str, _Reading]
    unfinished: list[str]  # the conversations that may have more


def uncovered(session: UserSession, conversation: str, coverage: Coverage, end: int) -> Iterator[Message]:
    """The messages before `end` that the coverage lacks, in order. Muted ones count as deleted."""
    muted = session.conversation(conversation).muted
    if coverage.edited:
        found = session.log.pick((conversation, n) for n in coverage.edited if n not in muted)
        yield from (found[place] for place in sorted(found))
    if coverage.next < end:
        for message in session.log.since(conversation, coverage.next):
            if message.position >= end:
                return
            if message.position not in muted:
                yield message


def next_batch(
    session: UserSession, conversations: list[str], coverage_of: CoverageOf, characters: int
) -> Batch:
    """Uncovered messages of about so many characters in all."""
    batch = Batch(session.epoch, [], {}, [])
    for number, conversation in enumerate(conversations):
        record, before = session.conversation(conversation), coverage_of(conversation)
        if not before.lacks(record):
            continue
        end = record.next
        for message in uncovered(session, conversation, before, end):
            if characters <= 0 and message.position >= before.next:
                end = message.position
                break
            batch.messages.append((conversation, message))
            characters -= max(len(message.text), _LEAST_CHARACTERS)
        batch.readings[conversation] = _Reading(before, Coverage(end), record.rewrites)
        if characters <= 0:
            batch.unfinished.extend(conversations[number:])
            break
    return batch


def settled(
    transaction: Transaction, batch: Batch, coverage_of: CoverageOf
) -> tuple[dict[str, Coverage], Gone]:
    """The coverage to store with what was made from the batch, and what must be left out of that.

    The change then fails if anything more is removed before it commits.
    """
    session = transaction.session
    covered: dict[str, Coverage] = {}
    gone: Gone = {}
    for conversation, (before, after, rewrites) in batch.readings.items():
        rewritten: set[int] | None = set()
        if session.epoch != batch.epoch or coverage_of(conversation) != before:
            rewritten = None
        elif session.conversation(conversation).rewrites != rewrites:
            rewritten = session.log.rewritten_since(conversation, rewrites)
        if rewritten is None:
            gone[conversation] = None
            continue
        taken = [n for n in sorted(rewritten) if n in before.edited or before.next <= n < after.next]
        covered[conversation], gone[conversation] = Coverage(after.next, tuple(taken)), taken
    if covered:
        transaction.exclusive()
    return covered, gone
