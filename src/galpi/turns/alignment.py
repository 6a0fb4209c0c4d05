"""Whether a history that a client sends again is the stored one. Only the spoken words are compared.

The two may differ where the store knows better: a masked value matches any, and a message that was
deleted, edited or has expired stands for whatever the client still holds in its place.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from galpi.messages.message import Message
from galpi.messages.transcript import visible_texts
from galpi.session.records import ConversationRecord
from galpi.turns.matching import matches_stored

MOST_PAIRINGS = 256  # followed at once, so that a history which repeats itself takes linear time


class Fit(IntEnum):
    """How much of the stored conversation a client's history repeats."""

    NONE = 0
    LATEST = 1  # the client holds only the latest turns
    WHOLE = 2


class SentLine(Struct, gc=False):
    """One spoken text of the client's history."""

    role: str
    text: str
    message: int  # which of the sent messages says it
    run: int  # the line at which its speaker began


class _Pairing(NamedTuple):
    """One way to pair the lines, from the newest back."""

    known: int  # the lines after these are new to the store
    confirmed: bool = False  # whether it would be believed if the history began here


class _Gap(NamedTuple):
    """A run of positions whose messages are gone or were edited."""

    size: int
    deleted: bool  # if not, it is left by an undo, and a client seldom holds anything there


class SentHistory:
    """A client's history, to be paired line by line with the stored messages, from the newest back."""

    def __init__(self, messages: Sequence[Message], record: ConversationRecord) -> None:
        self._messages = messages
        self._deletions = record.tombstones
        self._start = record.start
        self._moved = list(record.moved)
        self._lines = lines_of(messages)

    def __bool__(self) -> bool:
        return bool(self._lines)

    def fit(self, newest_first: Iterable[Message], end: int) -> Fit:
        """How it fits the stored messages before the position `end`."""
        return self._read_back(self._slots(newest_first, end), [len(self._lines)])[0]

    def goes_beyond(self, newest_first: Iterable[Message], end: int) -> bool:
        """Whether it begins with all the stored messages, and has more."""
        starts = range(len(self._lines))[-MOST_PAIRINGS:]
        return self._read_back(self._slots(newest_first, end), starts)[0] is Fit.WHOLE

    def gap_between(self, start: int, end: int) -> int:
        """How many of these empty positions a client on the stored branch may still hold a message for."""
        return end - start - (bisect_left(self._moved, end) - bisect_left(self._moved, start))

    def _slots(self, newest_first: Iterable[Message], end: int) -> Iterator[Message | _Gap]:
        """Each stored line as a message of its own, and the size of each gap between them."""
        gap = 0
        deleted = self._deletions
        for message in newest_first:
            if message.position + 1 < end:
                gap += self.gap_between(message.position + 1, end)
            if message.edited_at:
                gap += 1
                deleted = True
            end = message.position
            for text in () if message.edited_at else visible_texts(message)[::-1]:
                if gap:
                    yield _Gap(gap, deleted)
                    gap = 0
                yield Message(message.role, text, interrupted=message.interrupted)
        yield _Gap(gap + self.gap_between(self._start, end), deleted)

    def _read_back(self, slots: Iterable[Message | _Gap], starts: Iterable[int]) -> tuple[Fit, int]:
        """Try each of `starts` as the number of lines that the store knows. Returns the fit and the best."""
        pairings = {left: _Pairing(left) for left in starts}  # by the number of lines still to pair
        fit = Fit.NONE
        for slot in slots:
            if isinstance(slot, _Gap):
                pairings = _best(self._over_gap(pairings, slot))
                continue
            if len(pairings) == 1 and not slot.interrupted:  # the usual case, several times as fast
                [(left, pairing)] = pairings.items()
                if left and pairing.confirmed and is_copy(self._lines[left - 1], slot):
                    pairings = {left - 1: pairing}
                    continue
            if 0 in pairings and pairings[0].confirmed:
                fit = Fit.LATEST
            # A client may never have seen an answer that broke off.
            unseen = pairings.items() if slot.interrupted and slot.role == "assistant" else ()
            pairings = _best([*self._over_line(pairings, slot), *unseen])
            if not pairings:
                return fit, 0
            if len(pairings) > MOST_PAIRINGS:
                pairings = dict(sorted(pairings.items())[:MOST_PAIRINGS])
        return (Fit.WHOLE, pairings[0].known) if 0 in pairings else (fit, 0)

    def _over_gap(self, pairings: dict[int, _Pairing], gap: _Gap) -> Iterator[tuple[int, _Pairing]]:
        for left, pairing in pairings.items():
            yield left, pairing
            pairing = pairing if gap.deleted else _Pairing(pairing.known)
            for _ in range(gap.size):
                if not left:
                    break
                left = self._lines[left - 1].run
                yield left, pairing

    def _over_line(self, pairings: dict[int, _Pairing], stored: Message) -> Iterator[tuple[int, _Pairing]]:
        for left, pairing in pairings.items():
            if left and is_copy(self._lines[left - 1], stored):
                yield left - 1, pairing if pairing.confirmed else _Pairing(pairing.known, True)


def lines_of(messages: Sequence[Message]) -> list[SentLine]:
    lines: list[SentLine] = []
    for number, message in enumerate(messages):
        for text in visible_texts(message):
            goes_on = lines and lines[-1].role == message.role
            run = lines[-1].run if goes_on else len(lines)
            lines.append(SentLine(message.role, text, number, run))
    return lines


def _best(found: Iterable[tuple[int, _Pairing]]) -> dict[int, _Pairing]:
    return dict(sorted(found))  # of those that meet, the one that leaves least to store comes last


def is_copy(line: SentLine, stored: Message) -> bool:
    """Whether the client's line is this stored text."""
    if line.role != stored.role:
        return False
    if line.role == "assistant" and (stored.interrupted or stored.text.startswith(line.text)):
        return True  # one side stopped listening before the other
    return line.text == stored.text or matches_stored([stored], [Message(stored.role, line.text)])
