"""What must change in a stored conversation, for it to follow a client's history that does not fit it."""

from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct, field

from galpi.messages.message import Message
from galpi.messages.transcript import visible_texts
from galpi.session.records import ConversationRecord
from galpi.turns.alignment import SentLine, is_copy, lines_of

_FEWEST_TO_SHOW_TRIMMING = 2  # texts in common; one question may well be asked on two branches


class Departure(Struct):
    """The differences between the two. Everything in `left` and `rewritten` goes to a kept branch."""

    left: list[Message] = field(default_factory=list)  # stored, and no longer the client's
    rewritten: list[tuple[Message, Message]] = field(default_factory=list)  # stored, and the client's copy
    unseen: list[Message] = field(default_factory=list)  # the client's, to be stored after what stays
    deleted: Set[int] = frozenset()  # the indexes in `unseen` of those that must not be stored again
    forgotten: list[Message] = field(default_factory=list)  # copies of these stay out of contexts
    opens_alike: bool = False  # whether both begin with the same question and answer


class FromBranches(NamedTuple):
    """The indexes of the client's messages that belong to kept branches."""

    kept: Set[int]
    deleted: Set[int]


class _Slot(NamedTuple):
    """One spoken text of the stored conversation, or with no message, a position that is gone or edited."""

    position: int
    message: Message | None = None
    text: str = ""
    deleted: bool = False  # the client may well hold what was here


class _Step(NamedTuple):
    """A slot and the line that the client holds in its place. One of them may be missing."""

    slot: _Slot | None
    line: SentLine | None

    @property
    def stored(self) -> Message | None:
        return self.slot.message if self.slot else None

    @property
    def is_gap(self) -> bool:
        return self.slot is not None and self.slot.message is None

    @property
    def is_same(self) -> bool:
        if not (self.slot and self.stored and self.line):
            return False
        said = Message(self.stored.role, self.slot.text, interrupted=self.stored.interrupted)
        return is_copy(self.line, said)


def find_departure(
    stored: Sequence[Message],
    record: ConversationRecord,
    history: Sequence[Message],
    branched: FromBranches,
    *,
    deleted_positions: Set[int],
    whole_history: bool,
) -> Departure:
    """Compare all of both. Unless it sends its `whole_history`, a client may trim or summarise it.

    Text that differs between two places of agreement was rewritten, and changes in place. From any other
    difference on, the client is on another branch.
    """
    lines = lines_of(history)
    slots = list(_slots(stored, record, deleted_positions, most_in_gap=len(lines)))
    steps = list(_steps(slots, lines))
    agreements = sum(step.is_same for step in steps)
    if whole_history and agreements < _FEWEST_TO_SHOW_TRIMMING:
        steps = [_Step(slot, line) for slot, line in zip_longest(slots, lines)]
    elif not agreements and _is_shorter(lines, slots):
        # A summary in place of the history takes nothing back.
        deleted = _deleted(steps if record.tombstones else [], branched)
        return Departure(unseen=list(history), deleted=deleted)

    cut = _where_they_part(steps, history, branched)
    departure = Departure(opens_alike=_open_alike(steps))
    dropped: set[int] = set()
    has_agreed = False
    for step in steps[:cut]:
        has_agreed = has_agreed or step.is_same or bool(step.line and step.slot and step.slot.deleted)
        if step.stored and step.line and not step.is_same:
            departure.rewritten.append((step.stored, history[step.line.message]))
        elif step.stored and not step.line and whole_history and has_agreed:
            dropped.add(step.stored.position)

    last_kept = max((step.slot.position for step in steps[:cut] if step.slot), default=0)
    departure.left = [m for m in stored if m.position > last_kept or m.position in dropped]
    last_known = max((step.line.message for step in steps[:cut] if step.line), default=-1)
    first_unseen = last_known + 1
    departure.unseen = list(history[first_unseen:])
    departure.deleted = {index - first_unseen for index in _deleted(steps, branched) if index >= first_unseen}
    return departure


def _deleted(steps: list[_Step], branched: FromBranches) -> set[int]:
    """The indexes of the client's messages that stand for deleted ones."""
    in_gaps = {step.line.message for step in steps if step.is_gap and step.line}
    return {*branched.deleted, *in_gaps.difference(branched.kept)}


def _slots(
    stored: Sequence[Message], record: ConversationRecord, deleted: Set[int], most_in_gap: int
) -> Iterator[_Slot]:
    def gap(start: int, end: int) -> list[_Slot]:
        positions = [position for position in range(start, end) if position not in record.moved]
        return [_Slot(position, deleted=position in deleted) for position in positions[:most_in_gap]]

    start = record.start
    for message in stored:
        yield from gap(start, message.position)
        start = message.position + 1
        if message.edited_at:
            yield _Slot(message.position)
        else:
            yield from (_Slot(message.position, message, text) for text in visible_texts(message))
    yield from gap(start, record.next)


def _steps(slots: list[_Slot], lines: list[SentLine]) -> Iterator[_Step]:
    """Pair equal texts, and whatever lies between them in order."""
    stored_keys = [(slot.message.role if slot.message else "", slot.text) for slot in slots]
    sent_keys = [(line.role, line.text) for line in lines]
    common = 0  # the matcher takes quadratic time on texts that repeat, so it gets only what follows
    while common < min(len(slots), len(lines)) and _Step(slots[common], lines[common]).is_same:
        yield _Step(slots[common], lines[common])
        common += 1
    matcher = SequenceMatcher(None, stored_keys[common:], sent_keys[common:])
    for _, first_slot, end_slot, first_line, end_line in matcher.get_opcodes():
        theirs = lines[common + first_line : common + end_line]
        ours = slots[common + first_slot : common + end_slot]
        leads_to_agreement = not (common or first_slot or first_line) and end_line < len(lines)
        if leads_to_agreement and _is_shorter(theirs, ours) and not ours[0].deleted:
            ours = [_Slot(ours[-1].position)] * len(theirs)  # the client holds only the latest turns
        yield from _paired(ours, theirs)


def _paired(slots: Sequence[_Slot], lines: Sequence[SentLine]) -> Iterator[_Step]:
    """Pair them in order. If the client lacks some, its lines are first taken for those that were deleted."""
    deleted = [slot for slot in slots if slot.deleted]
    others = [slot for slot in slots if not slot.deleted]
    if not deleted or len(lines) >= len(slots):
        yield from (_Step(slot, line) for slot, line in zip_longest(slots, lines))
        return
    is_rewrite = len(lines) == len(others) == 1 < len(deleted)  # a client seldom holds half of a turn
    held = set(map(id, (others if is_rewrite else deleted + others)[: len(lines)]))
    remaining = iter(lines)
    yield from (_Step(slot, next(remaining) if id(slot) in held else None) for slot in slots)


def _is_shorter(lines: Sequence[SentLine], slots: Sequence[_Slot]) -> bool:
    return len(lines) < sum(1 for slot in slots if slot.message)


def _where_they_part(steps: list[_Step], history: Sequence[Message], branched: FromBranches) -> int:
    """The index of the first step from which the stored messages give way to the client's."""
    last_same = max((index for index, step in enumerate(steps) if step.is_same), default=-1)
    cut = len(steps)
    for index, step in enumerate(steps):
        if index > last_same:
            stays = step.is_gap and step.line is not None and step.line.message not in branched.kept
        elif step.line and step.line.message in branched.deleted:
            stays = step.is_gap
        else:
            stays = step.is_same or step.is_gap or not step.line or _can_be_rewritten(step, history)
        if not stays:
            cut = index
            break
    while 0 < cut < len(steps) and _share_a_stored_message(steps[cut - 1], steps[cut]):
        cut -= 1
    return cut


def _can_be_rewritten(step: _Step, history: Sequence[Message]) -> bool:
    if not (step.stored and step.line and step.stored.role == step.line.role):
        return False
    return len(visible_texts(step.stored)) == len(visible_texts(history[step.line.message])) == 1


def _share_a_stored_message(one: _Step, other: _Step) -> bool:
    return one.stored is not None and one.stored is other.stored


def _open_alike(steps: list[_Step]) -> bool:
    roles = ""
    for step in steps:
        if step.line and not step.is_same:
            break
        if step.line:
            roles += step.line.role + " "
    return "user assistant" in roles
