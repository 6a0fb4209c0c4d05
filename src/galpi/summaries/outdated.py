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
        for source, line in reversed(lines):
            places = [(source, position) for position, _, _ in line.spans]
            if places:
                sent.add(places[-1])  # it may hold its own change
                is_outdated = any(self._lacks_change(place, sent) for place in places)
            else:
                is_outdated = self._model_missed_change(source, line, sent)
            if is_outdated:
                sent.difference_update(place for place in places if place not in quoted)
            else:
                sent.update(places)
                kept.append((source, line))
        return kept[::-1]

    def _lacks_change(self, place: Place, sent: Collection[Place]) -> bool:
        changes = self.of(place)
        if not changes:
            return place in self.ended
        return not all(change in sent or self._is_in_window(change) for change in changes)

    def _is_in_window(self, place: Place) -> bool:
        conversation, position = place
        return conversation == self.conversation and position > self.summarised_to

    def _model_missed_change(self, source: str, line: SummaryLine, sent: set[Place]) -> bool:
        """A model's line names no source, so it goes by its words. It allows for the changes that it read."""
        for place, statement in self.changed_in(source).items():
            if line.first <= place[1] <= line.last:
                read = {change for change in self.of(place) if change[0] == source and change[1] <= line.last}
                if self._lacks_change(place, sent | read) and _repeats(line.text, statement):
                    return True
        return False


def _repeats(text: str, statement: str) -> bool:
    """Whether the text has half of the statement's words."""
    stated = word_keys(statement)
    return 2 * len(word_keys(text) & stated) >= len(stated) > 0
