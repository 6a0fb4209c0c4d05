"""Keeping the messages that a client has moved away from, by an edit or a regeneration.

A kept branch is a conversation of its own, with only those messages. They are all muted, so it can be read
and exported, but gives no context, fact or search result. It is erased with its origin.
"""

from collections.abc import Iterator, Sequence, Set

from galpi.messages.message import Message
from galpi.messages.transcript import as_text, visible_texts
from galpi.session import rewriting
from galpi.session.appending import count_message, new_nonce, write_message, written_record
from galpi.session.lookup import BRANCH_MARK, branches_of, tombstones, with_units
from galpi.session.positions import Positions
from galpi.session.session import Transaction, UserSession
from galpi.turns.matching import says_the_same

_LONGEST_STEM = 200  # of an id, so that the mark fits after it


def keep(transaction: Transaction, conversation: str, messages: Sequence[Message]) -> str:
    """Copy messages to a new branch, and return its id. They keep their ids, so that `delete` finds them."""
    origin = transaction.conversation(conversation)
    id = conversation[:_LONGEST_STEM] + BRANCH_MARK + new_nonce()
    record = written_record(transaction, id, messages[0].at)
    record.offset = messages[0].offset
    for message in messages:
        record.next = message.position
        count_message(record, message)
        write_message(transaction, id, message)
    rewriting.choose_opening(record, ())
    record.title = "Earlier branch"
    record.retention = origin.retention
    record.muted = Positions.of(message.position for message in messages)
    record.isolated = True
    record.ancestors = (*origin.ancestors, conversation)
    return id


def move(transaction: Transaction, conversation: str, messages: Sequence[Message]) -> None:
    """Take messages out of the conversation, with all that was derived from them, into a new branch."""
    if not messages:
        return
    positions = {message.position for message in messages}
    record = transaction.conversation(conversation)
    forgotten = [position for position in positions if position in record.muted]
    branch = keep(transaction, conversation, messages)
    if record.tombstones:
        _move_tombstones(transaction, conversation, branch, positions)
    rewriting.remove(transaction, conversation, messages)
    record.moved = Positions.of([*record.moved, *positions])
    if forgotten:  # for a client that returns to them
        record.muted = Positions.of([*record.muted, *forgotten])


def _move_tombstones(transaction: Transaction, conversation: str, branch: str, positions: Set[int]) -> None:
    """If the conversation's end moves, what was deleted within it belongs to the branch too."""
    session = transaction.session
    record = transaction.conversation(conversation)
    staying = (m.position for m in session.log.newest_first(conversation) if m.position not in positions)
    last_staying = next(staying, 0)
    start = min((position for position in positions if position > last_staying), default=record.next)
    deleted = tombstones(session, conversation).items()
    moving = {id: position for id, position in deleted if position > start and position not in record.moved}
    for id, position in moving.items():
        rewriting.add_tombstone(transaction, branch, id, position)
    record.moved = Positions.of([*record.moved, *moving.values()])


def all_kept(session: UserSession, conversation: str) -> list[Message]:
    """The messages of all branches, the newest branch last."""
    ids = sorted(branches_of(session, conversation), key=lambda id: session.conversation(id).written)
    return [message for id in ids for message in session.log.stream(id)]


def delete_earlier_copies(transaction: Transaction, conversation: str, messages: Sequence[Message]) -> None:
    """Delete the copies that branches hold under other ids.

    A message that a client brought back has one from the same time. A regenerated question has one too.
    """
    session = transaction.session
    if not session.conversation(conversation).moved.runs:
        return
    ids = {message.id for message in messages}
    positions = {(m.role, as_text(m)): m.position for m in messages}
    times = {(m.role, as_text(m), m.at) for m in messages}

    def is_copy(kept: Message) -> bool:
        position = positions.get((kept.role, as_text(kept)))
        if position is None or kept.id in ids:
            return False
        if (kept.role, as_text(kept), kept.at) in times:
            return True
        between = session.log.stream(conversation, kept.position, position - 1)
        return kept.opens_turn and next(between, None) is None

    for branch in branches_of(session, conversation):
        if copies := list(filter(is_copy, session.log.stream(branch))):
            rewriting.delete(transaction, branch, with_units(session, branch, copies))


def deleted_among(session: UserSession, conversation: str, history: Sequence[Message]) -> set[int]:
    """The indexes of the client's messages that were deleted from a branch.

    Their text is gone, so they are known by place: they are stored nowhere, and have the same neighbours.
    """
    branches = branches_of(session, conversation)
    if not any(session.conversation(branch).tombstones for branch in branches):
        return set()
    held = {id: list(session.log.stream(id)) for id in (conversation, *branches)}
    known = [message for messages in held.values() for message in messages]
    live_positions = {message.position for message in held[conversation]}

    def places_of(messages: Sequence[Message]) -> list[int]:
        return [n for n, sent in enumerate(history) if any(says_the_same(m, sent) for m in messages)]

    known_places = set(places_of(known))
    live_places = set(places_of(held[conversation]))

    def unknown_among(indexes: range) -> Iterator[int]:
        """Those up to the first known question or answer."""
        for index in indexes:
            if index not in known_places:
                yield index
            elif visible_texts(history[index]):
                return

    deleted: set[int] = set()
    for branch in branches:
        elsewhere = live_places.difference(places_of(held[branch]))
        for first, last in Positions.of(tombstones(session, branch).values()).runs:
            size = last - first + 1
            if own := _last_spoken(held[branch], first):
                followed = [own]
            else:  # the branch began here, and where it forked is not recorded
                followed = [m for messages in held.values() if (m := _last_spoken(messages, first))]
            starts = [index + 1 for index in places_of(followed)]
            if not (own or _last_spoken(held[conversation], first)):
                starts.append(0)
            for start in starts:
                run = list(unknown_among(range(len(history))[start : start + size]))
                goes_on_elsewhere = run and run[-1] + 1 in elsewhere and first not in live_positions
                if not goes_on_elsewhere:
                    deleted.update(run)
            for end in places_of([m for m in held[branch] if m.position == last + 1]):
                deleted.update(unknown_among(range(end)[::-1][:size]))
    return deleted


def _last_spoken(messages: Sequence[Message], end: int) -> Message | None:
    """The last question or answer before the position `end`."""
    return next((m for m in reversed(messages) if m.position < end and visible_texts(m)), None)
