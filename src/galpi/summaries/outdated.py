"""Never the old without the new: a line that was later changed is sent with the change, or not at all."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import NamedTuple

from galpi.session.log import Place
from galpi.summaries.records import SummaryLine
from galpi.text.words import word_keys


class Changes(NamedTuple):
    """What the profile knows of changes, as one conversation sees it."""

    ended: Container[Place]  # the messages with a statement that no longer holds
    changed_in: Callable[[str], Mapping[Place, str]]  # those of one conversation that may not hold
    of: Callable[[Place], Sequence[Place]]  # the later messages that may change what one stated
    conversation: str
    summarised_to: int  # the conversation's later messages are in its window

    def without_outdated(
        self, lines: Sequence[tuple[str, SummaryLine]], quoted: Collection[Place] = ()
    ) -> list[tuple[str, SummaryLine]]:
        """Of lines with their conversations, oldest first, those that are current or have the change sent."""
        sent = set(quoted)
        kept = []
        missed: dict[tuple[str, int, int], list[frozenset[str]]] = {}  # a model's lines share their range
        for source, line in reversed(lines):
            places = [(source, position) for position, _, _ in line.spans]
            if places:
                sent.add(places[-1])  # it may hold its own change
                is_outdated = any(self._lacks_change(place, sent) for place in places)
            else:
                covered = (source, line.first, line.last)
                if covered not in missed:
                    missed[covered] = self._missed_by_model(source, line, sent)
                is_outdated = _repeats_any(line.text, missed[covered])
            if is_outdated:
                sent.difference_update(place for place in places if place not in quoted)
            else:
                sent.update(places)
                kept.append((source, line))
        return kept[::-1]

    def _lacks_change(self, place: Place, sent: Collection[Place]) -> bool:
        changes = self.of(place)
        return not self._are_sent(changes, sent) if changes else place in self.ended

    def _are_sent(self, changes: Sequence[Place], sent: Collection[Place]) -> bool:
        return all(change in sent or self._is_in_window(change) for change in changes)

    def _is_in_window(self, place: Place) -> bool:
        conversation, position = place
        return conversation == self.conversation and position > self.summarised_to

    def _missed_by_model(self, source: str, line: SummaryLine, sent: set[Place]) -> list[frozenset[str]]:
        """The words of each statement that the model read, and whose change it did not, nor is that sent."""
        missed = []
        for place, statement in self.changed_in(source).items():
            if line.first <= place[1] <= line.last:
                changes = self.of(place)
                unread = [change for change in changes if change[0] != source or change[1] > line.last]
                if not self._are_sent(unread, sent) or (not changes and place in self.ended):
                    missed.append(word_keys(statement))
        return missed


def _repeats_any(text: str, statements: list[frozenset[str]]) -> bool:
    """Whether the text has half of any statement's words. A model's line names no source to go by."""
    words = word_keys(text) if statements else frozenset()
    return any(2 * len(words & stated) >= len(stated) > 0 for stated in statements)
